"""Scores a table with a stored model."""

from collections.abc import Container, Iterator
from typing import NamedTuple

import numpy as np

from cohort_audit.contracts.features.gene_names import GENE_TABLE_VERSION
from cohort_audit.contracts.features.gene_rows import read_rows
from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.taxonomy import TABLE_VERSION
from cohort_audit.pipeline.shipping import accessions
from cohort_audit.pipeline.shipping.admission import admit
from cohort_audit.pipeline.shipping.model import Features, Model
from cohort_audit.pipeline.shipping.sites import doubtful_sites
from cohort_audit.pipeline.shipping.steps import transformed, use_whole_table
from cohort_audit.pipeline.shipping.table import Table

FAR = "far from the training data"
TRAINED_ON = "its accession was trained on, so the score is no test"
DEPENDS = "depends on the other samples in the table"
_CELLS_AT_ONCE = 4_000_000


class Scored(NamedTuple):
    sample: str
    score: float | None
    notes: list[str]
    """Without a score, the reason."""


def predict(model: Model, table: Table) -> tuple[list[Scored], list[str]]:
    """Every sample, in the table's order, and warnings about the whole table."""
    reasons, warnings = admit(model, table)
    scored = {sample: Scored(sample, None, [reason]) for sample, reason in reasons.items()}
    doubts = doubtful_sites(table.profiles, model.eligibility.sites)
    dependence, trained_on = _dependence(model, table), set(model.accessions)
    for block in _blocks(model, table.profiles.features, reasons):
        for sample, score, is_far in zip(block.samples, *_scores(model, block), strict=True):
            if not np.isfinite(score):
                scored[sample] = Scored(sample, None, ["its values are too large to compute with"])
            elif is_far and sample in doubts:
                scored[sample] = Scored(sample, None, [doubts[sample]])
            else:
                was_seen = not trained_on.isdisjoint(accessions.of_id(sample))
                notes = {TRAINED_ON: was_seen, FAR: is_far, DEPENDS: dependence}
                scored[sample] = Scored(sample, float(score), [note for note in notes if notes[note]])
    if dependence:
        warnings.append(f"Each score {DEPENDS}: {dependence}")
    return [scored[sample] for sample in table.order], [*warnings, *_changed_names(model)]


def _blocks(model: Model, profiles: Profiles, left_out: Container[str]) -> Iterator[Profiles]:
    """The samples to score, few enough at a time to be made dense, unless the model needs them together."""
    rows = [row for row, sample in enumerate(profiles.samples) if sample not in left_out]
    size = max(1, len(rows) if use_whole_table(model.steps) else _CELLS_AT_ONCE // len(model.features.names))
    for start in range(0, len(rows), size):
        yield profiles.take(rows[start : start + size])


def _scores(model: Model, profiles: Profiles) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's score, and whether it is far from the training data."""
    kind = KINDS[model.features.kind]
    values = profiles.dense(model.features.names, kind.absent)
    if "abundances" in kind.traits:
        values /= profiles.values.sum(axis=1)[:, None]
    with np.errstate(all="ignore"):  # what overflows gets no score
        inputs = transformed(model.steps, values)
        return model.calibration.apply(model.scorer.probabilities(inputs)), model.familiar.is_far(
            values, inputs
        )


def _dependence(model: Model, table: Table) -> str | None:
    if use_whole_table(model.steps):
        return (
            "the model standardises each feature within the table. Give one whole study at a time, with both "
            "cases and controls; the threshold holds only for a mix like that of the training studies."
        )
    if _chose_among_probes(model.features, table):
        return (
            "where several rows measure one gene, the one with the highest mean in the table stands for it."
        )
    return None


def _chose_among_probes(features: Features, table: Table) -> bool:
    if "expression" not in KINDS[features.kind].traits:
        return False
    wanted = set(features.names)
    rows = read_rows(table.profiles.deposited.features, table.profiles.names)
    genes = [row.gene for row in rows if row.gene in wanted]
    return len(genes) > len(set(genes))


def _changed_names(model: Model) -> list[str]:
    then = model.card.protocol.versions
    return [
        f"The model's names come from {name} {then[name]}, and this release has {now}. A feature that was "
        "renamed since counts as lacking."
        for name, now in {"taxonomy table": str(TABLE_VERSION), "gene table": GENE_TABLE_VERSION}.items()
        if then.get(name, now) != now
    ]
