"""The effects in each study, their summary over the sources, and their replication in the benchmarks."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import chdtrc

from cohort_audit.audits.analyses.associations.design import Design, LeftOut, design_of
from cohort_audit.audits.analyses.associations.sizes import doublings, log_levels
from cohort_audit.audits.evaluation.blocks import blocks, is_capped
from cohort_audit.audits.evaluation.context import Unsupported
from cohort_audit.audits.evaluation.layout import Rows, layout_of
from cohort_audit.audits.models.samples import Samples
from cohort_audit.audits.stats.differential import benjamini_hochberg
from cohort_audit.audits.stats.effect_summary import as_one, summarise
from cohort_audit.audits.stats.mean_effects import MeanEffects, mean_effects
from cohort_audit.audits.stats.meta import heterogeneity
from cohort_audit.audits.stats.rank_effects import Effects, basis_of, explained, rank_effects, rank_scores
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.validated import Validated
from cohort_audit.contracts.wording import listed

FDR = 0.05
MIN_CARRIERS = 5
_CELLS_AT_ONCE = 1_000_000
_BEYOND_CHANCE = 0.001


@dataclass(frozen=True, eq=False)
class StudyEffects:
    design: Design
    adjusted: Effects
    unadjusted: Effects
    means: MeanEffects
    """Of `log_levels`, for the features that have an adjusted effect."""
    carriers: np.ndarray
    """Two rows: the cases and the controls that have the feature. A unit counts by its samples' share."""
    by_label: np.ndarray
    by_confounder: dict[str, np.ndarray]
    """What each explains of the features by itself: see `explained`."""


@dataclass(frozen=True, eq=False)
class Found:
    features: pd.Index
    sources: dict[str, StudyEffects]
    benchmarks: dict[str, StudyEffects]
    left_out: dict[str, str]
    """Why, for each study that has no effects."""
    summary: pd.DataFrame
    """By feature, the smallest p first."""
    replications: dict[str, pd.DataFrame]
    """For each benchmark, the discoveries that it could test: `same_direction` and `replicated`."""


def search(data: Validated) -> Found:
    """Raises Unsupported."""
    left_out: dict[str, str] = {}
    designs = _source_designs(data, left_out)
    if not designs:
        reasons = [f"{study} is left out: {why}." for study, why in sorted(left_out.items())]
        raise Unsupported(" ".join(["No source study has an adjusted effect.", *reasons[:3]]))
    source_rows = np.sort(np.concatenate([design.rows for design in designs.values()]))
    features = _testable(data, source_rows)
    sources = {study: _effects(data, design, features) for study, design in sorted(designs.items())}
    adjusted = _by_block(data, {study: own.adjusted for study, own in sources.items()})
    unadjusted = _by_block(data, {study: own.unadjusted for study, own in sources.items()})
    summary = summarise(adjusted, features)
    if summary.empty:
        raise Unsupported("No feature varies in enough source samples to be tested.")
    summary.insert(5, "i2", _i2(data, sources, features))
    summary["q_fixed"] = summarise(adjusted, features, fixed=True)["q"]
    summary["q_unadjusted"] = summarise(unadjusted, features)["q"]
    summary["confounder"] = _best_rival(list(sources.values()), features)
    summary = summary.join(_sizes(data, sources, features))

    benchmarks, replications = {}, {}
    for study in _with_role(data, "benchmark"):
        apart = {source: own for source, own in sources.items() if source not in data.studies[study].linked}
        try:
            if not apart:
                raise LeftOut("no source in the summary is independent of it")
            design = _design(data, study, [own.design for own in apart.values()])
        except LeftOut as reason:
            left_out[study] = str(reason)
            continue
        benchmarks[study] = _effects(data, design, features)
        discovery = summarise(_by_block(data, {s: own.adjusted for s, own in apart.items()}), features)
        replications[study] = _replication(discovery, summarise([benchmarks[study].adjusted], features))
    order = np.lexsort((-summary["effect"].abs().round(9), summary["p"].map("{:.8e}".format).astype(float)))
    return Found(features, sources, benchmarks, left_out, summary.iloc[order], replications)


def _with_role(data: Validated, role: str) -> list[str]:
    return [study for study in layout_of(data).ids if data.studies[study].role == role]


def _design(data: Validated, study: str, counted: Iterable[Design] = ()) -> Design:
    """Without the units that another study has brought in."""
    if rules := data.studies[study].spoiled_by:
        raise LeftOut(f"an open finding of {listed(rules)} could explain any difference in it")
    layout = layout_of(data)
    rows = everyone = layout.rows_of(study)
    for other in counted:
        rows = rows[~np.isin(layout.unit[rows], other.groups.unit)]
    try:
        return design_of(data, rows)
    except LeftOut as reason:
        shared = "without the units that it shares with other studies, " if len(rows) < len(everyone) else ""
        raise LeftOut(f"{shared}{reason}") from reason


def _source_designs(data: Validated, left_out: dict[str, str]) -> dict[str, Design]:
    """Adds to `left_out`."""
    designs: dict[str, Design] = {}
    for study in (study for block in blocks(data, _with_role(data, "source")) for study in block):
        try:
            designs[study] = _design(data, study, designs.values())
        except LeftOut as reason:
            left_out[study] = str(reason)
    return designs


def _by_block(data: Validated, effects: Mapping[str, Effects]) -> list[Effects]:
    return [as_one([effects[s] for s in block], is_capped(data, block)) for block in blocks(data, effects)]


def _testable(data: Validated, rows: Rows) -> pd.Index:
    """Whatever the model's vocabulary: a floor on the share of carriers would lose the rare markers."""
    features, values = pd.Index(data.profiles.features, dtype="str", name="feature"), data.profiles.values
    if isinstance(values, np.ndarray):
        return features
    units = layout_of(data).units_in(rows)
    members = sparse.csr_array((np.ones(len(rows)), (units, np.arange(len(rows)))))
    return features[((members @ values[rows]) > 0).sum(axis=0) >= MIN_CARRIERS]


def _effects(data: Validated, design: Design, features: pd.Index) -> StudyEffects:
    groups, samples = design.groups, Samples(data, design.rows)
    label = basis_of(groups.is_case[:, None].astype(float))
    parts = max(1, -(-len(features) * len(samples) // _CELLS_AT_ONCE))
    adjusted, unadjusted, sums, means, carriers = [], [], [], [], []
    for part in np.array_split(np.arange(len(features)), parts):
        # Single precision, so that rounding in a sample's total cannot break a tie.
        values = samples.values(tuple(features[part])).to_numpy(dtype=np.float32)
        scores = rank_scores(values, groups)
        adjusted.append(rank_effects(scores, groups, design.basis))
        unadjusted.append(rank_effects(scores, groups, design.basis[:, :1]))
        sizes = mean_effects(log_levels(data, design.rows, tuple(features[part])), groups)
        means.append(np.where(np.isnan(adjusted[-1].effect), np.nan, sizes))
        carriers.append(
            np.array([groups.is_case, ~groups.is_case]) @ groups.means((values > 0).astype(float))
        )
        sums.append([explained(scores, basis) for basis in (label, *design.confounders.values())])
    by_label, *by_confounder = np.concatenate(sums, axis=-1)
    return StudyEffects(
        design,
        Effects(*np.concatenate(adjusted, axis=-1)),
        Effects(*np.concatenate(unadjusted, axis=-1)),
        MeanEffects(*np.concatenate(means, axis=-1)),
        np.concatenate(carriers, axis=-1),
        by_label,
        dict(zip(design.confounders, by_confounder, strict=True)),
    )


def _i2(data: Validated, sources: Mapping[str, StudyEffects], features: pd.Index) -> pd.Series:
    """Of Hedges' g, as metafor's `rma(g, sei = se, method = "DL")` gives it (Higgins and Thompson, 2002).

    Not of the effect on ranks: that is the same in all studies whose cases and controls do not overlap.
    """
    zeros = np.zeros(len(features))
    sizes = {study: Effects(own.means.g, own.means.se**2, zeros, zeros) for study, own in sources.items()}
    g, variance, _, _ = np.array(_by_block(data, sizes)).swapaxes(0, 1)
    with np.errstate(invalid="ignore"):
        return pd.Series(
            heterogeneity(np.nan_to_num(g), np.where(np.isnan(g), np.inf, variance))[1], features
        )


def _sizes(data: Validated, sources: Mapping[str, StudyEffects], features: pd.Index) -> pd.DataFrame:
    """The fold change is a ratio of geometric means within studies, and prevalence is over all the sources.

    Neither is adjusted. Only taxa have a prevalence.
    """
    changes = np.array([own.means.difference * doublings(data, study) for study, own in sources.items()])
    weights = np.where(np.isnan(changes), 0, [own.means.weight for own in sources.values()])
    is_case = np.concatenate([own.design.groups.is_case for own in sources.values()])
    carriers = np.sum([own.carriers for own in sources.values()], axis=0)
    cases, controls = carriers if KINDS[data.kind].sparse else carriers * np.nan
    with np.errstate(invalid="ignore"):
        change = np.nansum(weights * changes, axis=0) / weights.sum(axis=0)
    columns = {"prevalence_cases": cases / is_case.sum(), "prevalence_controls": controls / (~is_case).sum()}
    return pd.DataFrame({"log2_fold_change": change, **columns}, features)


def _best_rival(studies: list[StudyEffects], features: pd.Index) -> pd.Series:
    """The confounder that explains most of a feature, if beyond chance and as much as the label does."""
    best = pd.Series(None, index=features, dtype="str")
    along, by_chance = np.sum([study.by_label for study in studies], axis=0)
    to_beat = along - by_chance
    for name in sorted({name for study in studies for name in study.by_confounder}):
        having = [study for study in studies if name in study.by_confounder]
        along, by_chance = np.sum([study.by_confounder[name] for study in having], axis=0)
        # Satterthwaite's degrees of freedom, as the studies differ in the feature's variance.
        squares = sum(
            study.by_confounder[name][1] ** 2 / (study.design.confounders[name].shape[1] - 1)
            for study in having
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            p = chdtrc(by_chance**2 / squares, along * by_chance / squares)
        gain = along - by_chance
        wins = (p < _BEYOND_CHANCE) & (gain > to_beat + 1e-9)
        best[wins], to_beat = name, np.where(wins, gain, to_beat)
    return best


def _replication(discovery: pd.DataFrame, benchmark: pd.DataFrame) -> pd.DataFrame:
    """The sources have said which way to look, so the test is one-sided, and among their discoveries."""
    shared = discovery.index[discovery["q"] < FDR].intersection(benchmark.index)
    same = discovery.loc[shared, "effect"] * benchmark.loc[shared, "effect"] > 0
    half = benchmark.loc[shared, "p"] / 2
    q = benjamini_hochberg(half.where(same, 1 - half).to_numpy())
    return pd.DataFrame({"same_direction": same, "replicated": q < FDR})
