"""The ledger: each distinct protocol under which a study's labels were used, in a file meant for git."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ValidationError

from cohort_audit.contracts.cells.identifiers import accessions_in_name
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.state import ProjectState, StudyState
from cohort_audit.pipeline.files import replace_file
from cohort_audit.pipeline.protocol.lock import digest, now

LEDGER_FILE = "audit.ledger"
_MARKS_KEPT = 8
_MIN_VALUES_IN_MARK = 5


class Look(BaseModel):
    format: Literal[1] = 1
    date: str
    study: str
    role: Literal["source", "benchmark"]
    protocol: str
    """The project's protocol; `splitter`; or, for an outside result, `result` and a digest of its scores."""
    frozen: bool
    labels: str
    """A digest of which profiles had which label: relabelling or dropping samples is another look."""
    setup: str = ""
    """A digest of what else decides the study's score: its features' names, and its links to sources."""
    marks: list[str]
    """Digests of a few profiles and accessions, by which the study is known under any name."""


class Content(NamedTuple):
    labels: str
    setup: str
    profiles: frozenset[str]
    accessions: frozenset[str]


class Standing(NamedTuple):
    standing: Literal["confirmatory", "exploratory"] | None
    looks: int


def _mark(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _setup(profiles: Profiles, linked: Iterable[StudyState]) -> str:
    values = profiles.values
    totals = np.nansum(values, axis=0) if isinstance(values, np.ndarray) else values.sum(axis=0)
    features = sorted(
        f"{name} {total:.6g}" for name, total in zip(profiles.features, totals, strict=True) if total
    )
    sources = [
        sorted(s.records.data_hashes.values()) for s in linked if s.config.role == "source" and s.fittable
    ]
    return digest([features, sorted(sources)])[:16]


def content_of(study: StudyState, project: ProjectState) -> Content:
    """Free of ids, and of the order of rows and columns."""
    samples = study.profiled
    if not samples:  # only an outside result can score such a study, and it goes by ids
        labels = sorted([sample, study.label(sample) or ""] for sample in study.active)
        return Content(digest(labels)[:16], "", frozenset(), _accessions(study, study.active))
    profiles = study.profiles(samples)
    marks = [(_mark(np.sort(row).astype("<f4").tobytes()), len(row)) for row in profiles.as_written()]
    labels = sorted([mark, study.label(s) or ""] for s, (mark, _) in zip(samples, marks, strict=True))
    return Content(
        digest(labels)[:16],
        _setup(profiles.features, (project.studies[other] for other in project.linked[study.id])),
        frozenset(mark for mark, size in marks if size >= _MIN_VALUES_IN_MARK),
        _accessions(study, samples),
    )


def _accessions(study: StudyState, samples: Iterable[str]) -> frozenset[str]:
    cells = (cell for s in samples for field in ("id", "accession") for cell in study.values(field, s))
    return frozenset(_mark(found.encode()) for cell in cells for found in accessions_in_name(cell))


def read_ledger(root: Path) -> list[Look]:
    path = root / LEDGER_FILE
    looks = []
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else [], 1):
        try:
            looks += [Look.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            raise InputError(
                f"{LEDGER_FILE}, line {number}: damaged, or written by a newer cohort-audit. After a merge, "
                "keep the lines of both sides and delete the conflict markers."
            ) from error
    return looks


def looks_at(content: Content, ledger: Iterable[Look]) -> list[Look]:
    marks = content.profiles | content.accessions
    return [look for look in ledger if look.labels == content.labels or not marks.isdisjoint(look.marks)]


def new_look(
    study: StudyState, content: Content, protocol: str, frozen: bool, ledger: Sequence[Look]
) -> Look | None:
    """None where the ledger has this look already."""
    if any((x.protocol, x.labels, x.setup) == (protocol, content.labels, content.setup) for x in ledger):
        return None
    return Look(
        date=now(),
        study=study.id,
        role=study.config.role,
        protocol=protocol,
        frozen=frozen,
        labels=content.labels,
        setup=content.setup,
        marks=[*sorted(content.profiles)[:_MARKS_KEPT], *sorted(content.accessions)[:_MARKS_KEPT]],
    )


def append_looks(root: Path, looks: Sequence[Look]) -> None:
    path = root / LEDGER_FILE
    if not looks:
        return
    earlier = path.read_text("utf-8").splitlines() if path.exists() else []
    replace_file(path, "".join(f"{line}\n" for line in (*earlier, *(x.model_dump_json() for x in looks))))


def standing(looks: Sequence[Look], protocol: str, frozen: bool) -> Standing:
    """Confirmatory only where the one look ever taken was under the protocol that is frozen now."""
    scored = {(look.protocol, look.labels, look.setup) for look in looks if look.role == "benchmark"}
    # Its samples may also have served in a source: no second look under one protocol, but never unseen.
    count = len(scored) + len({look.protocol for look in looks} - {look[0] for look in scored})
    if not count:
        return Standing(None, 0)
    untouched = all((x.role, x.frozen, x.protocol) == ("benchmark", True, protocol) for x in looks)
    return Standing("confirmatory" if frozen and untouched and count == 1 else "exploratory", count)
