"""A reviewed project as the rows of the warehouse's tables."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product
from typing import Any

import pandas as pd

from cohort_audit.contracts.cells.identifiers import accessions_in_name
from cohort_audit.contracts.cells.maps import as_number
from cohort_audit.contracts.declarations.study import Fields
from cohort_audit.contracts.findings import Findings, severity
from cohort_audit.contracts.graph import Bar, Tie
from cohort_audit.contracts.links import StudyLink, is_overlap_known
from cohort_audit.contracts.review import Review
from cohort_audit.contracts.state import ProjectState, StudyState
from cohort_audit.contracts.values.coverage import coverage

Row = Sequence[Any]


def _frame(rows: Iterable[Row], columns: str) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=columns.split())


def _lists_as_text(row: Row) -> Row:
    """As schema.sql stores them."""
    return ["".join(f"\x1f{item}" for item in cell) if isinstance(cell, list) else cell for cell in row]


def _studies(review: Review) -> Iterator[Row]:
    lifted = [{link.study_a, link.study_b} for link in review.project.links if link.lifted]
    for study in review.project:
        config, records, linked = study.config, study.records, review.project.linked[study.id]
        freed = {other for pair in lifted if study.id in pair for other in pair} - linked - {study.id}
        yield (
            *(study.id, config.role, records.file, config.aliases, config.country, config.condition),
            review.project.publications(study),
            records.profiles.value_unit if records.profiles else None,
            *(config.label_of, study.has_subjects, sorted(linked), sorted(freed)),
            records.processing.description if records.processing else None,
            [records.file, *records.data_hashes],
            [lean.name for lean in study.leans.picture] if study.leans else [],
            is_overlap_known(study.id, linked, review.project.links),
        )


def _accession(study: StudyState, sample: str) -> str | None:
    stated = study.values("accession", sample)
    return (
        ";".join(stated or [a for key in study.values("id", sample) for a in accessions_in_name(key)]) or None
    )


def _samples(review: Review) -> Iterator[Row]:
    unit_of = review.project.unit_of
    doubted = {(found.study, found.sample) for _, found in review.findings.items if found.doubts}
    for study in review.project:
        for sample in study.samples:
            specimen, label = study.specimen(sample), study.label(sample)
            yield (
                *(study.id, sample, _accession(study, sample)),
                next(iter(study.values("alias", sample)), None),
                *(study.value("subject", sample), study.specimen_name(sample)),
                specimen.site if specimen else None,
                None if label == "exclude" else label,
                *(study.reads(sample), study.status(sample)),
                "/".join(unit_of.get((study.id, sample), (study.id, sample))),
                sample in study.records.profile_row,
                (study.id, sample) in doubted,
            )


def _evidence(project: ProjectState) -> Iterator[Row]:
    for study in project:
        decided = [
            (field, {s: [item] for s, item in items.items()}) for field, items in study.settled.items()
        ]
        fields = ("id", *Fields.model_fields, *study.covariate_names)
        for field, by_sample in (*((field, study.records.evidence[field]) for field in fields), *decided):
            for sample, items in by_sample.items():
                for meaning, raw, file, sha256, row, column, _ in items:
                    yield study.id, sample, field, meaning.value, raw, file, sha256, row, column


def _covariates(project: ProjectState) -> Iterator[Row]:
    for study in project:
        for name in study.covariate_names:
            for sample in study.records.described:
                if (value := study.value(name, sample)) is not None:
                    yield study.id, sample, name, value, as_number(value)


def _batches(project: ProjectState) -> Iterator[Row]:
    for study in project:
        counted = study.records.profiles is not None and study.records.profiles.value_unit == "counts"
        for name, found in sorted(study.roles.items()):
            # Where the table has reads, a column of depths adds nothing.
            if found.role == "batch" and not (counted and found.kind == "depth"):
                cells = study.records.columns[name].dropna()
                yield from ((study.id, sample, name, cell) for sample, cell in cells.items())


def _contrast_samples(review: Review) -> Iterator[Row]:
    for contrast in review.project.config.contrasts:
        for study in review.project:
            if review.contrasts[contrast.name].studies[study.id].active:
                for sample in study.of_specimens(contrast):
                    yield contrast.name, study.id, sample, contrast.side(study.label(sample)) or "other"


def _contrast_facts(review: Review) -> Iterator[Row]:
    """What depends on the label, as `validated.studies` has it for a project without contrasts."""
    for rule, found in review.findings.items:
        if found.contrast and (found.spoils or found.against):
            for id in [found.study] if found.study else review.project.studies:
                yield found.contrast, id, "spoiled by", rule.id, found.against or None
    for contrast in review.project.config.contrasts:
        for group in review.project.left_out_of(contrast):
            yield contrast.name, None, "leaves out", group, None
        for whole, own in zip(review.project, review.contrasts[contrast.name], strict=True):
            facts = {
                "picture": [lean.name for lean in own.leans.picture] if own.leans else [],
                "no covariate": sorted(set(whole.covariate_names).difference(own.covariate_names)),
                "no batch": [h for h, was in whole.roles.items() if was.role == "batch" != own.roles[h].role],
            }
            yield from ((contrast.name, own.id, fact, name, None) for fact in facts for name in facts[fact])


def _decisions(project: ProjectState) -> Iterator[Row]:
    for ruling in project.rulings:
        said = ruling.decision
        targets, matched = said.samples or said.studies, sorted(ruling.matched | ruling.applied)
        yield ruling.study, ruling.file, said.rule, said.action, said.value, targets, matched, said.reason


def _read_tracking(study: StudyState) -> pd.DataFrame:
    processing = study.records.processing
    assert processing is not None
    sample_of = {item.run: sample for sample, items in study.records.evidence["id"].items() for item in items}
    runs = processing.tracking["sample"]
    return processing.tracking[["reads_in", "merged", "passed", "mapped", "fastq", "fastq_sha256"]].assign(
        study=study.id,
        sample=[sample_of.get(run, run) for run in runs],
        run=runs,
        options=json.dumps(dict(processing.options), sort_keys=True),
        **processing.tools,
    )


def _pairs(ties: Iterable[Tie]) -> list[Row]:
    """Each linked pair once for each kind. A group of over 30 is listed as a star, not as all its pairs."""
    pairs = {}
    for tie in (tie for tie in ties if tie.bar >= Bar.LINK):
        first, *others = tie.members
        for a, b in combinations(tie.members, 2) if len(others) < 30 else product([first], others):
            pairs[(*a, *b, tie.kind)] = tie.score
    return [(*pair, score) for pair, score in sorted(pairs.items())]


def _stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def record_frames(review: Review) -> dict[str, pd.DataFrame]:
    project = review.project
    samples = _frame(
        _samples(review),
        "study sample accession alias subject specimen site label reads status unit has_profile doubted",
    )
    names = {study.id: study.records.feature_names for study in project}
    return {
        "studies": _frame(
            map(_lists_as_text, _studies(review)),
            "study role file aliases country condition publications value_unit label_of has_subjects "
            "linked lifted processing data_files picture overlap_known",
        ),
        "samples": samples.assign(sample_id=samples.index),
        "evidence": _frame(
            _evidence(project), "study sample field value raw_value file sha256 source_row source_column"
        ),
        "covariates": _frame(_covariates(project), "study sample name value number"),
        "batches": _frame(_batches(project), "study sample name value"),
        "contrast_samples": _frame(_contrast_samples(review), "contrast study sample label"),
        "contrast_facts": _frame(_contrast_facts(review), "contrast study fact name against"),
        "columns": _frame(
            ((s.id, name, r.role, r.declared) for s in project for name, r in sorted(s.roles.items())),
            "study column role declared",
        ),
        "exclusions": _frame(
            ((s.id, sample, *why) for s in project for sample, why in sorted(s.excluded.items())),
            "study sample rule reason by_decision",
        ),
        "decisions": _frame(
            map(_lists_as_text, _decisions(project)), "study file rule action value targets matched reason"
        ),
        "study_links": _frame(review.project.links, " ".join(StudyLink._fields)),
        "sample_links": _frame(_pairs(project.ties), "study_a sample_a study_b sample_b kind score"),
        "feature_names": _stacked(
            [fates.assign(study=id) for id, fates in names.items() if fates is not None]
        ),
        "coverage": pd.DataFrame(list(coverage(project))),
        "read_tracking": _stacked([_read_tracking(study) for study in project if study.records.processing]),
    }


def finding_frames(findings: Findings) -> dict[str, pd.DataFrame]:
    rows = []
    for rule, f in findings.items:
        message = ". ".join(filter(None, [f.message, f.detail]))
        rows.append((rule.id, severity(rule, f), f.study, f.sample, message, f.contrast or None))
    outcomes = (
        (rule, study, outcome.status, outcome.missing or None)
        for rule, by_study in findings.outcomes.items()
        for study, outcome in by_study.items()
    )
    return {
        "findings": _frame(rows, "rule severity study sample message contrast"),
        "rule_results": _frame(outcomes, "rule study status missing"),
    }
