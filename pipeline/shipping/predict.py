"""Scores a table with a stored model."""

from collections.abc import Container, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cohort_audit.contracts.features.expression import rows_add_up
from cohort_audit.contracts.features.gene_names import GENE_TABLE_VERSION
from cohort_audit.contracts.features.gene_rows import read_rows
from cohort_audit.contracts.features.profiles import Profiles, ValueUnit
from cohort_audit.contracts.features.scales import logarithms
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.taxonomy import TABLE_VERSION
from cohort_audit.pipeline.shipping import accessions
from cohort_audit.pipeline.shipping.admission import admit
from cohort_audit.pipeline.shipping.controls import usual_rows
from cohort_audit.pipeline.shipping.model import Features, Model
from cohort_audit.pipeline.shipping.steps import transformed, use_whole_table
from cohort_audit.pipeline.shipping.table import NewSamples

FAR = "far from the training data"
TRAINED_ON = "its accession was trained on, so the score is no test"
DEPENDS = "depends on the other samples in the table"
NO_SAY = "may be a blank, a pool or a failed sample, so it has no say in the others' scores"
_CELLS_AT_ONCE = 4_000_000


class Scored(NamedTuple):
    sample: str
    score: float | None
    notes: list[str]
    """Without a score, the reason."""


def predict(model: Model, table: NewSamples) -> tuple[list[Scored], list[str]]:
    """Every sample, in the table's order, and warnings about the whole table."""
    reasons, doubts, warnings = admit(model, table)
    scored = {sample: Scored(sample, None, [reason]) for sample, reason in reasons.items()}
    dependence, trained_on = _dependence(model, table), set(model.accessions)
    for block in _blocks(model, table.profiles.features, reasons):
        found = _scores(model, block, table.profiles.value_unit)
        for sample, score, is_far, is_usual in zip(block.samples, *found, strict=True):
            if not np.isfinite(score):
                scored[sample] = Scored(sample, None, ["its values are too large to compute with"])
            elif is_far and sample in doubts:
                scored[sample] = Scored(sample, None, [doubts[sample]])
            else:
                was_seen = not trained_on.isdisjoint(accessions.of_id(sample))
                notes = {TRAINED_ON: was_seen, FAR: is_far, NO_SAY: not is_usual, DEPENDS: dependence}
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


def _scores(model: Model, profiles: Profiles, scale: ValueUnit) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each sample's score, whether it is far from the training data, and whether it is a usual one."""
    kind, names = KINDS[model.features.kind], model.features.names
    values = profiles.dense(names, kind.absent)
    if "abundances" in kind.traits:
        values /= profiles.values.sum(axis=1)[:, None]

    def inputs_by(usual: np.ndarray) -> np.ndarray:
        if not model.features.logged:
            return transformed(model.steps, values, usual)
        logs = replace(profiles, values=logarithms(profiles.values, scale, usual))
        return transformed(model.steps, logs.dense(names, kind.absent), usual)

    with np.errstate(all="ignore"):  # what overflows gets no score
        usual = np.ones(len(values), dtype=bool)
        if use_whole_table(model.steps):
            logs = values if "expression" in kind.traits else logarithms(values, scale)
            logs = logs * np.log2(10) if scale == "log10" and not kind.traits else logs
            usual = usual_rows(profiles.samples, logs, model.familiar, inputs_by)
        inputs = inputs_by(usual)
        scores = model.calibration.apply(model.scorer.probabilities(inputs))
        return scores, model.familiar.is_far(values, inputs), usual


def _dependence(model: Model, table: NewSamples) -> str | None:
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


def _chose_among_probes(features: Features, table: NewSamples) -> bool:
    profiles = table.profiles
    are_genes = "expression" in KINDS[features.kind].traits
    if not are_genes or rows_add_up(profiles.deposited, profiles.value_unit):
        return False
    wanted = set(features.names)
    rows = read_rows(profiles.deposited.features, profiles.names)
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
