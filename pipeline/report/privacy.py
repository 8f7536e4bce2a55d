"""The results as the report files have them: with nothing that ties a sample to its label."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from cohort_audit.contracts.findings import Finding, Rule
from cohort_audit.contracts.review import Review
from cohort_audit.contracts.state import ProjectState
from cohort_audit.pipeline.protocol.lock import published_files
from cohort_audit.pipeline.report.build import finding_groups
from cohort_audit.pipeline.report.model import Decision, InputFile, Results

# Under any other rule the samples are only counted. To fail "no case is under 18", or to have an odd
# `tumour_stage`, is to be a case; and a profile without metadata goes by its heading or its file's name.
_NAMING_RULES = (
    "identity.duplicate_key",
    "independence.",
    "label.conflict",
    "profile.",
    "reads.",
    "results.",
    "specimen.",
)
_NAMING_FIELDS = ("id", "accession", "alias", "subject")


def _as_word(name: str) -> str:
    return rf"(?<![^\W_]){re.escape(name)}(?![^\W_])"


def _findings(review: Review) -> Iterator[tuple[Rule, Finding]]:
    # To belong to a study of one label, or to be the copy of one of its samples, is to have that label.
    one_label = [study.id for study in review.project if study.has_one_label]
    for rule, finding in review.findings.items:
        message, named = finding.published or finding.message, rule.id.startswith(_NAMING_RULES)
        telling = any(study == finding.study or re.search(_as_word(study), message) for study in one_label)
        # An id that no study has stands as it was typed, and may be a path.
        if named and finding.sample is not None and (telling or finding.study is None):
            message, named = rule.summary.rstrip("."), False
        yield rule, replace(finding, message=message, anonymous=finding.anonymous or not named)


def _decisions(decisions: Sequence[Decision], project: ProjectState) -> Iterator[Decision]:
    """A reason is free text, such as "S3 turned out to have colitis", so no sample stands in or beside it."""
    names = {name for ruling in project.rulings for name in ruling.decision.ids}
    for study in project if decisions else ():
        names |= study.known
        names.update(v for field in _NAMING_FIELDS for s in study.known for v in study.values(field, s))
    by_length = sorted(map(str.casefold, names), key=len, reverse=True)
    for decision, ruling in zip(decisions, project.rulings, strict=True):
        reason, folded = decision.reason, decision.reason.casefold()
        if held := [_as_word(name) for name in by_length if name in folded]:
            reason = re.sub("|".join(held), "[sample]", reason, flags=re.IGNORECASE)
        targets = [] if ruling.decision.samples else decision.targets
        yield decision.model_copy(update={"targets": targets, "reason": reason})


def _inputs(inputs: Sequence[InputFile], project: ProjectState) -> Iterator[InputFile]:
    personal = {sha256 for study in project for sha256 in study.records.personal}
    yield from (file for file in inputs if file.sha256 not in personal)
    for study in project:
        records = study.records
        own = [file for file in inputs if file.sha256 in records.personal]
        hosts = (f"{url.scheme}://{url.hostname}" for file in own if (url := urlsplit(file.url or "")).scheme)
        for name, sha256 in published_files(study).items():
            if name not in records.data_hashes:
                yield InputFile(
                    name=f"{name} of {study.id}",
                    sha256=sha256,
                    url=min(hosts, default=None),
                    pinned=all(file.pinned for file in own),
                    files=sum(one in records.personal for one in records.data_hashes.values()),
                )


def published(results: Results, review: Review) -> Results:
    return results.model_copy(
        update={
            "findings": list(finding_groups(_findings(review), review.project)),
            "decisions": list(_decisions(results.decisions, review.project)),
            "inputs": list(_inputs(results.inputs, review.project)),
        }
    )
