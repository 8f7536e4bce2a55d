"""Do features point the same way everywhere? This describes associations, and fits no model."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from cohort_audit.audits.analyses import directions
from cohort_audit.audits.analyses.directions import Moments
from cohort_audit.audits.evaluation.blocks import blocks, is_capped
from cohort_audit.audits.evaluation.context import Context, Unsupported
from cohort_audit.audits.evaluation.fit import Steps
from cohort_audit.audits.evaluation.guard import lifted_links
from cohort_audit.audits.evaluation.layout import NO_ROWS, Rows
from cohort_audit.audits.evaluation.measured import Measured
from cohort_audit.audits.evaluation.predictions import Predictions
from cohort_audit.audits.evaluation.splits import external_training_rows
from cohort_audit.audits.results import Caveat
from cohort_audit.audits.stats.meta import random_effects
from cohort_audit.audits.stats.resampling import permutation_p
from cohort_audit.audits.writeup import Writeup, heat_map
from cohort_audit.contracts.wording import count, listed

SHOWN = 30
TOP_MARKERS = 20


def run(context: Context, writeup: Writeup) -> Steps[None]:
    yield []
    settings, groups = context.settings.markers, directions.groups_of(context)
    studies = sorted(study for members in groups.values() for study in members)
    if len(studies) < 2:
        raise Unsupported("It needs two studies that have both cases and controls.")
    vocabulary = context.vocabulary(context.source_rows)
    if not vocabulary:
        raise Unsupported("No source study supplies a vocabulary.")

    found = {
        study: directions.study_moments(context, study, vocabulary, settings.shuffles) for study in studies
    }
    by_study = pd.DataFrame(
        {study: directions.correlation([found[study]])[0] for study in studies}, index=vocabulary
    )
    r = directions.group_correlations(groups, found)
    table = _random_effects(context, by_study)
    sources = (context.values(context.layout.rows_of(study), vocabulary) for study in context.sources)
    table["prevalence"] = np.mean([(np.nan_to_num(values) != 0).mean(axis=0) for values in sources], axis=0)
    table["votes_case"], table["votes_control"] = directions.votes(r[:, 0], settings.vote)
    table["flipper"] = _reversals(context, writeup, r)
    table["stable"] = pd.array([None] * len(table), dtype="boolean")
    if len(groups) >= settings.votes:
        table["stable"] = pd.array(directions.stable(r[:, 0], settings), dtype="boolean")
        _stability(context, writeup, r, table)
    else:
        writeup.notes.append(
            f"Stability is skipped: it needs {settings.votes} groups, and the project has {len(groups)}."
        )
    _against_training(context, writeup, found)
    _by_country(context, writeup, by_study)

    by_group = pd.DataFrame(r[:, 0].T, index=vocabulary, columns=list(groups))
    _describe(context, writeup, table, by_study, by_group)


def _describe(
    context: Context, writeup: Writeup, table: pd.DataFrame, by_study: pd.DataFrame, by_group: pd.DataFrame
) -> None:
    settings = context.settings.markers
    writeup.tables["markers"] = table.rename_axis("feature").reset_index()
    for name, wide, key in (
        ("marker_groups", by_group, "marker_group"),
        ("marker_studies", by_study, "study"),
    ):
        writeup.tables[name] = wide.rename_axis(index="feature", columns=key).stack().reset_index(name="r")
    shown = by_group.loc[by_group.abs().fillna(0).mean(axis=1).nlargest(SHOWN).index]
    title = "The strongest associations by group (above zero: higher in cases; blank: never observed)"
    writeup.charts.append(heat_map(title, "Correlation of rank and label", shown))
    writeup.limits = (
        "Directions are associations in modest samples, where chance alone reverses many; a reversal does "
        "not say whether people, specimens or laboratories differ."
    )
    writeup.method = (
        "Within-study point-biserial correlations of ranks and labels were combined by country (or else by "
        f"study); a feature reversed if it reached |r| = {settings.informative:g} in both directions, and "
        f"the share that did was set beside that of {count(settings.shuffles, 'label shuffle')}."
    )


def _basis(context: Context, rows: Rows, caveats: tuple[Caveat, ...] = ()) -> Measured:
    """The caveats of a figure on these rows, which no model scored."""
    return context.measure(Predictions(rows, np.zeros(len(rows)), NO_ROWS, caveats=caveats))


def _reversals(context: Context, writeup: Writeup, r: np.ndarray) -> np.ndarray:
    informative, flippers = directions.reversals(r, context.settings.markers)
    counts, flips = informative.sum(axis=1), flippers.sum(axis=1)
    if len(r) < 2:
        writeup.summary.append("All studies belong to one group, so no direction can reverse between groups.")
        return flippers[0]
    writeup.add("all", "informative", counts[0], n=r.shape[2])
    writeup.add("all", "flippers", flips[0], n=r.shape[2])
    if not counts[0]:
        writeup.summary.append("No feature is informative in two groups, so none can be seen to reverse.")
        return flippers[0]
    basis = _basis(context, np.arange(len(context.labels)))
    share, null = flips[0] / counts[0], flips[1:][counts[1:] > 0] / counts[1:][counts[1:] > 0]
    writeup.add("all", "reversal_share", share, n=int(counts[0]))
    sentence = (
        f"Of {count(counts[0], 'feature')} informative in two groups or more, {share:.0%} point both ways"
    )
    if len(null):
        low, high = writeup.add_range("all", "reversal_share", null, "shuffled", of=basis)
        writeup.add("all", "reversal_p", permutation_p(share, null), n=len(null), of=basis)
        sentence += f", against {null.mean():.0%} with shuffled labels (95% range {low:.0%} to {high:.0%})"
    writeup.summary.append(f"{sentence}.")
    return flippers[0]


def _stability(context: Context, writeup: Writeup, r: np.ndarray, table: pd.DataFrame) -> None:
    stable = directions.stable(r, context.settings.markers)
    by_chance, names = stable[1:].sum(axis=1).mean(), list(table.index[stable[0]])
    writeup.add("all", "stable", len(names), n=len(table))
    writeup.add("all", "stable", by_chance, "shuffled", n=len(stable) - 1)
    which = f" ({listed(names)})" if names else ""
    writeup.summary.append(
        f"Stable in direction: {count(len(names), 'feature')}{which}, against {by_chance:.1f} on average "
        "with shuffled labels."
    )
    steady, flipping = table["prevalence"][stable[0]], table["prevalence"][table["flipper"] & ~stable[0]]
    if len(steady) and len(flipping):
        varies = pd.concat([steady, flipping]).nunique() > 1
        p = float(mannwhitneyu(steady, flipping).pvalue) if varies else 1.0
        writeup.add("all", "median_prevalence", steady.median(), "stable", n=len(steady))
        writeup.add("all", "median_prevalence", flipping.median(), "flippers", n=len(flipping))
        writeup.add("all", "prevalence_p", p, n=len(steady) + len(flipping))
        writeup.summary.append(
            f"Median prevalence in the sources is {steady.median():.0%} for stable features and "
            f"{flipping.median():.0%} for flippers (Mann–Whitney p = {p:.2g})."
        )


def _against_training(context: Context, writeup: Writeup, found: dict[str, Moments]) -> None:
    for study in context.scorable(context.benchmarks):
        sources = context.layout.studies_in(external_training_rows(context.data, study))
        if not (parts := [found[source] for source in sources if source in found]):
            continue
        trained, own = directions.correlation(parts)[0], directions.correlation([found[study]])[0]
        both, value = np.flatnonzero(np.isfinite(trained * own)), directions.agreement(trained, own)
        if np.isnan(value):
            continue
        top = both[np.argsort(-np.abs(trained[both]), kind="stable")[:TOP_MARKERS]]
        opposed, fit = int(np.sum(trained[top] * own[top] < 0)), context.transfer_fit(study)
        basis = _basis(context, fit.test, lifted_links(context.data, fit))
        writeup.add(study, "training_correlation", value, n=len(both), of=basis)
        writeup.add(study, "top_markers_opposed", opposed / len(top), n=len(top), of=basis)
        sentence = (
            f"{study}: associations correlate {value:+.2f} with those in training, and {opposed} of the "
            f"{len(top)} strongest in training have the other sign"
        )
        writeup.say(sentence, basis, one_of=len(context.benchmarks))


def _by_country(context: Context, writeup: Writeup, by_study: pd.DataFrame) -> None:
    """Pair by pair, as a share over whole groups would grow with the number of studies in them."""
    facts, r = context.data.studies, {study: by_study[study].to_numpy() for study in by_study}
    country = {study: name.casefold() for study in r if (name := facts[study].country)}
    pairs: dict[str, list[tuple[float, float, float]]] = {"within country": [], "between countries": []}
    for first, second in combinations(country, 2):
        if second not in facts[first].linked:
            informative, flips = directions.reversals(
                np.array([r[first], r[second]]), context.settings.markers
            )
            kind = "within country" if country[first] == country[second] else "between countries"
            pairs[kind].append((informative.sum(), flips.sum(), directions.agreement(r[first], r[second])))
    phrases = []
    for kind, rows in pairs.items():
        table = pd.DataFrame(rows, columns=["informative", "flips", "agreement"], dtype=float)
        writeup.add("all", "pair_correlation", table["agreement"].mean(), kind, n=len(table))
        if total := int(table["informative"].sum()):
            writeup.add("all", "pair_reversal_share", table["flips"].sum() / total, kind, n=total)
            where = "within a country" if kind == "within country" else kind
            phrases.append(f"{table['flips'].sum():.0f} of {count(total, 'comparison')} {where}")
    if phrases:
        writeup.summary.append(
            "Where a feature is informative in two unlinked studies, the signs differ in "
            f"{' and '.join(phrases)}."
        )


def _random_effects(context: Context, by_study: pd.DataFrame) -> pd.DataFrame:
    """Each feature's correlation over blocks of studies, on Fisher's z with variance 1 / (units − 3)."""
    layout, correlations, sizes = context.layout, [], []
    for block in blocks(context.data, by_study):
        of_each = [len(np.unique(layout.unit[layout.rows_of(study)])) for study in block]
        together = len(np.unique(layout.unit[layout.rows_of(*block)]))
        correlations.append((by_study[block] * of_each).sum(axis=1) / (by_study[block].notna() @ of_each))
        sizes.append(max(of_each) if is_capped(context.data, block) else together)
    units, rows = np.array(sizes), []
    for r in np.column_stack(correlations):
        usable = np.isfinite(r) & (units > 3)
        figures = [np.nan] * 5
        if usable.sum() > 1:
            summary = random_effects(np.arctanh(r[usable].clip(-0.999, 0.999)), 1 / (units[usable] - 3))
            figures = [*np.tanh([summary.mean, summary.low, summary.high]), summary.tau2, summary.i2]
        rows.append((int(usable.sum()), *figures))
    return pd.DataFrame(rows, index=by_study.index, columns=["studies", "r", "low", "high", "tau2", "i2"])
