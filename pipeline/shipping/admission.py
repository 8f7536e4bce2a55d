"""The contracts that a new table has to keep: which samples get no score, and which tables none at all."""

import numpy as np
import pandas as pd

from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.features.profiles import StudyProfiles
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.site.judge import strangers
from cohort_audit.contracts.wording import count
from cohort_audit.pipeline.shipping.controls import named_as_controls
from cohort_audit.pipeline.shipping.model import Features, Model
from cohort_audit.pipeline.shipping.steps import use_whole_table
from cohort_audit.pipeline.shipping.table import NewSamples

REFUSE_BELOW = 1 / 3
WARN_BELOW = 0.9
FEWEST_TO_STANDARDISE = 10
_COMMON = 1 / 3  # of the training samples; one such feature can move a score
_FEW_SAMPLES = 5
_NAMED = 3


def admit(model: Model, table: NewSamples) -> tuple[dict[str, str], dict[str, str], list[str]]:
    """Why each sample that gets no score gets none; the same for those that get none if they are also far
    from the training data; and warnings about the whole table."""
    kind, profiles, warnings = KINDS[model.features.kind], table.profiles, []
    reasons = _shallow(profiles, model.eligibility.min_reads)
    doubts: dict[str, str] = {}
    if "abundances" in kind.traits:
        sites = model.eligibility.sites
        found, unjudged = strangers(profiles, sites)
        lead = f"wrong site: the model is for {' or '.join(sites)} samples, and this " if sites else ""
        doubts = {sample: f"{lead}looks like {stranger.like}" for sample, stranger in found.items()}
        reasons = {sample: doubts[sample] for sample in found if found[sample].sure} | reasons
        if unjudged:
            warnings.append("The body site could not be checked: too few of the table's genera are known.")
        if profiles.value_unit != "counts":
            warnings.append(f"Depth could not be checked: the table holds {profiles.value_unit}, not counts.")
    if use_whole_table(model.steps):
        reasons |= named_as_controls(table.order)
    reasons |= table.unusable
    if len(reasons) < len(table.order):
        warnings += _coverage(model.features, table, reasons)
        reasons = _bare(model.features, profiles) | reasons
    remaining = len(table.order) - len(reasons)
    if use_whole_table(model.steps) and 0 < remaining < FEWEST_TO_STANDARDISE:
        raise InputError(
            f"{table.name}: this model standardises each feature within the table, which takes at least "
            f"{FEWEST_TO_STANDARDISE} usable samples, and the table has {remaining}. "
            'Give the whole study at once, or train with transform = "rank" under [model].'
        )
    return reasons, doubts, warnings


def _shallow(profiles: StudyProfiles, min_reads: int) -> dict[str, str]:
    if profiles.value_unit != "counts":
        return {}
    least = max(min_reads, 1)
    return {
        sample: f"too shallow: {reads:,.0f} reads; the minimum is {least:,}"
        for sample, reads in zip(profiles.features.samples, profiles.totals, strict=True)
        if reads < least
    }


def _coverage(features: Features, table: NewSamples, reasons: dict[str, str]) -> list[str]:
    """A feature counts as much as it was common in training, so lacking a rare one costs little."""
    kind, weights, samples = KINDS[features.kind], features.prevalence, len(table.order) - len(reasons)
    listed = pd.Index(features.names).isin(table.profiles.features.features)
    # Many profilers list only what they found, and a few samples cannot hold every taxon.
    expected = weights * (1 - (1 - weights) ** samples) if kind.sparse else weights
    share = weights[listed].sum() / expected.sum()
    if share >= WARN_BELOW and expected[~listed].max(initial=0) < _COMMON:
        return []
    lacking = sorted(np.flatnonzero(~listed), key=lambda column: -weights[column])
    lacks = (
        f"lacks {len(lacking):,} of the model's {count(len(listed), 'feature')}, such as "
        f"{', '.join(features.names[column] for column in lacking[:_NAMED])}"
    )
    # A few poor samples lack most taxa, but what they have goes by the model's names.
    merely_poor = kind.sparse and samples <= _FEW_SAMPLES and _mostly_known(features, table.profiles)
    if share >= REFUSE_BELOW or merely_poor:
        stand_in = "zero" if kind.sparse else "average"
        return [f"The table {lacks}. They count as {stand_in}, which can shift scores."]
    cause, remedy = "", "Give a table that was made as the training tables were"
    if 2 * len(reasons) > len(table.order):
        cause = f"{len(reasons):,} of {len(table.order):,} samples cannot be scored, such as "
        cause += f"{min(reasons)}: {reasons[min(reasons)]}. "
    elif options := kind.profile_keys & {"taxonomy", "annotation"}:
        remedy += f", with --{min(options)} if its features are ids"
    raise InputError(
        f"{table.name}: {cause}The table {lacks}: too much of the vocabulary for a score to mean anything. "
        f"{remedy}."
    )


def _mostly_known(features: Features, profiles: StudyProfiles) -> bool:
    """Whether the model's features hold most of the table's abundance."""
    own = profiles.features
    known = pd.Index(own.features).isin(features.names)
    return bool(2 * (own.values @ known).sum() > own.values.sum())


def _bare(features: Features, profiles: StudyProfiles) -> dict[str, str]:
    """The samples that give the model too little to look at, whatever the others have."""
    own = profiles.features
    weights = pd.Series(features.prevalence, features.names).reindex(own.features).fillna(0.0).to_numpy()
    if isinstance(own.values, np.ndarray):
        values, weights = own.values[:, weights > 0], weights[weights > 0]
        measured = ~np.isnan(values) @ weights / features.prevalence.sum()
        bare = (measured < REFUSE_BELOW) | ~np.nan_to_num(values).any(axis=1)
    else:
        bare = own.values @ weights == 0
    return {
        own.samples[row]: "has a value for too few of the model's features" for row in np.flatnonzero(bare)
    }
