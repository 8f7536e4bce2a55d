"""Fills in a model's card from its project."""

from pathlib import Path

import numpy as np

from cohort_audit.audits.models.description import describe_estimator
from cohort_audit.audits.models.samples import Samples
from cohort_audit.contracts.declarations.contrasts import Contrast
from cohort_audit.pipeline.protocol.lock import published_files, settings, table_versions, versions
from cohort_audit.pipeline.report import conclusions
from cohort_audit.pipeline.run.examine import Examined
from cohort_audit.pipeline.run.model_results import kept_results
from cohort_audit.pipeline.shipping import accessions
from cohort_audit.pipeline.shipping.card import RESEARCH_ONLY, Card, CardVerdict, Protocol, Source
from cohort_audit.registry.layout import WAREHOUSE


def last_verdicts(examined: Examined, out: Path, contrast: str) -> list[CardVerdict]:
    """Those on the project's model, if the last run had these very inputs and settings."""
    verdicts, last = [], kept_results(out / WAREHOUSE, examined.fingerprint)
    for verdict in last.verdicts:
        if verdict.result is not None or verdict.of_signature or (verdict.contrast or "") != contrast:
            continue
        outcome = ", ".join(filter(None, [verdict.verdict, conclusions.figure(verdict)]))
        fields = verdict.model_dump(include=set(CardVerdict.model_fields))
        text = f"{conclusions.question(verdict)}: {outcome}"
        verdicts.append(CardVerdict(**fields, text=text, quick=last.quick))
    return verdicts


def _source(examined: Examined, samples: Samples) -> Source:
    own = samples.data.samples.iloc[samples.rows]
    facts = samples.data.studies[own["study"].iloc[0]]
    study = examined.review.project.studies[facts.id]
    cases = int((own["label"] == "case").sum())
    return Source(
        study=facts.id,
        country=facts.country,
        cases=cases,
        controls=len(own) - cases,
        units=own["unit"].nunique(),
        with_accession=sum(bool(accessions.of_training_sample(study, sample)) for sample in own["sample"]),
        spoiled_by=list(facts.spoiled_by),
        files={study.records.file: study.records.sha256, **published_files(study)},
    )


def make_card(
    examined: Examined,
    contrast: Contrast,
    samples: Samples,
    verdicts: list[CardVerdict],
    labels: np.ndarray,
    called: np.ndarray,
) -> Card:
    """`called` tells which of the training samples reach the threshold out of fold."""
    project = examined.review.project
    return Card(
        use=RESEARCH_ONLY,
        project=project.config.name,
        target=project.config.target + (f" ({contrast.in_words})" if contrast.name else ""),
        simulated=project.config.simulated,
        model=describe_estimator(project.config.model),
        trained_on=[_source(examined, study) for study in samples.by_study()],
        verdicts=verdicts,
        sensitivity=float(called[labels].mean()),
        specificity=float((~called[~labels]).mean()),
        protocol=Protocol(
            id=examined.protocol_id,
            frozen=examined.lock is not None,
            # Not the whole protocol: trying every labelling would undo its digest of a small study.
            settings={name: table for name, table in settings(project).items() if name != "analyses"},
            files={project.records.file: project.records.sha256},
            versions=versions(with_gates=False) | table_versions(project),
        ),
    )
