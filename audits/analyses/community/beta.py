"""Differences between samples: the ordination, and the share of the variance that each term explains."""

import numpy as np
import pandas as pd

from cohort_audit.audits.analyses.associations.design import batch_terms
from cohort_audit.audits.analyses.associations.sizes import doublings
from cohort_audit.audits.evaluation.blocks import counted_once
from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.layout import Rows
from cohort_audit.audits.evaluation.splits import MIN_UNITS
from cohort_audit.audits.results import WITHHELD, Bars, Estimate, Plot, Series
from cohort_audit.audits.stats.differential import moments, z_scores
from cohort_audit.audits.stats.permanova import bray_curtis_gram, label_p, principal_coordinates, r2, span
from cohort_audit.audits.stats.resampling import rarer_class_units, shuffle_labels, stream
from cohort_audit.audits.writeup import Writeup
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.privacy import MIN_GROUP
from cohort_audit.contracts.wording import count, listed

MOST_SAMPLES = 1000
"""In one distance matrix, whose cost grows as the square."""
SHUFFLES = 999


def describe(context: Context, writeup: Writeup, by_study: dict[str, Rows], is_taxa: bool) -> None:
    everyone = counted_once(context.data, np.concatenate(list(by_study.values())))
    rows = _subsample(context, everyone)
    if (gram := _gram(context, rows, is_taxa)) is not None:
        _ordination(
            context, writeup, rows, gram, "Principal coordinate" if is_taxa else "Principal component"
        )
        _terms(context, writeup, rows, gram)
    else:
        writeup.notes.append("No ordination: the studies have too few people, or no shared feature varies.")
    _each_study(context, writeup, by_study, is_taxa)

    if is_taxa:
        space = "Bray–Curtis dissimilarities of relative abundances (Bray and Curtis 1957)"
    else:
        space = (
            f"Euclidean distances of the {'standardised ' * (not KINDS[context.data.kind].traits)}log values"
        )
    drawing = "principal coordinates (Gower 1966)" if is_taxa else "principal components"
    writeup.method = (
        f"Whole profiles were compared by {space}, and drawn by {drawing}. The variance explained (R²) was "
        f"estimated by PERMANOVA (Anderson 2001), with {SHUFFLES} permutations of the labels within studies "
        "that kept each person's samples together."
    )
    if len(rows) < len(everyone):
        writeup.method += (
            f" Where a comparison had over {MOST_SAMPLES:,} samples, the largest studies were cut at random, "
            "by person, to leave about that many."
        )


def _subsample(context: Context, rows: Rows) -> Rows:
    """Whole units, without regard to labels. The studies take turns, so only the largest lose any."""
    if len(rows) <= MOST_SAMPLES:
        return rows
    units = context.layout.units_in(rows)
    order = np.argsort(stream(context.seed, "community").permutation(units.max() + 1)[units], kind="stable")
    turn = pd.Series(order).groupby(context.layout.study[rows][order]).cumcount()
    return rows[np.isin(units, units[order[np.argsort(turn.to_numpy(), kind="stable")[:MOST_SAMPLES]]])]


def _gram(context: Context, rows: Rows, is_taxa: bool) -> np.ndarray | None:
    """None where there is nothing to compare.

    A gene or measurement must be known in half of each study's samples; a gap takes its study's mean.
    Measurements are standardised, as their units differ.
    """
    if len(np.unique(context.layout.unit[rows])) < MIN_GROUP:
        return None
    values = context.data.logarithms.values[rows]
    if is_taxa:
        gram = bray_curtis_gram(values)
    else:
        for study in np.unique(studies := context.layout.study[rows]):
            own = values[studies == study] * np.nan_to_num(
                doublings(context.data, context.layout.ids[study]), nan=1
            )
            known, means, _ = moments(own)
            values[studies == study] = np.where(
                2 * known < len(own), np.nan, np.where(np.isnan(own), means, own)
            )
        values = values[:, ~np.isnan(values).any(axis=0)].astype(float)
        is_scaled = not KINDS[context.data.kind].traits
        values = np.nan_to_num(z_scores(values, values)) if is_scaled else values - values.mean(axis=0)
        gram = values @ values.T
    return gram if gram.trace() > 1e-9 else None


def _p(context: Context, rows: Rows, gram: np.ndarray, others: list[np.ndarray]) -> float:
    labels, units, studies = context.labels[rows], context.layout.units_in(rows), context.layout.study[rows]
    if rarer_class_units(labels, units) < MIN_UNITS:
        return np.nan
    rng = stream(context.seed, "community", *context.layout.studies_in(rows))
    shuffled = np.array([shuffle_labels(labels, units, studies, rng) for _ in range(SHUFFLES)])
    return label_p(gram, labels, shuffled, others)


def _ordination(context: Context, writeup: Writeup, rows: Rows, gram: np.ndarray, axis: str) -> None:
    """Points are rounded to about a hundredth of their range and sorted, so their order names no sample.

    A study's group of under MIN_GROUP is in neither plot, as the two can be laid over each other.
    """
    points, shares = principal_coordinates(gram)
    points = points.round(int(np.round(2 - np.log10(np.ptp(points[:, 0])))))
    x_label, y_label = (f"{axis} {number} ({share:.1%})" for number, share in enumerate(shares, 1))
    studies, withheld = (
        context.data.samples["study"].to_numpy(str)[rows],
        context.withheld(context.layout.ids),
    )
    is_withheld = np.isin(studies, withheld)
    labels = np.where(context.labels[rows], "cases", "controls") + np.where(is_withheld, WITHHELD, "")
    people = pd.Series(context.layout.unit[rows]).groupby([studies, labels]).transform("nunique")
    shown = people.to_numpy() >= MIN_GROUP
    if not shown.all():
        writeup.notes.append(
            f"No plot shows a study's cases or controls where they are under {MIN_GROUP} people."
        )
    for colour, groups in {"study": studies, "label": labels}.items():
        # Controls come before cases, and what is withheld comes last.
        order = np.lexsort((groups, np.char.startswith(groups, "cases"), is_withheld))
        series = []
        for group in dict.fromkeys(groups[order][shown[order]]):
            x, y = zip(*sorted((points[shown & (groups == group)] + 0.0).tolist()), strict=True)
            series.append(Series(label=group, x=list(x), y=list(y)))
        if colour == "label" or len(set(groups)) > 1:
            title = f"Ordination by {colour}"
            writeup.charts.append(
                Plot(title=title, x_label=x_label, y_label=y_label, series=series, style="points")
            )


def _terms(context: Context, writeup: Writeup, rows: Rows, gram: np.ndarray) -> None:
    """A batch is compared with those of its own study, so `batch` holds no difference between studies."""
    own, size = context.data.samples.iloc[rows], len(rows)
    studies = context.layout.studies_in(rows)
    batches = []
    for inside in (own["study"].to_numpy() == study for study in studies):
        for term in batch_terms(context.data, rows[inside]):
            batches.append(np.zeros((size, term.shape[1])))
            batches[-1][inside] = term - term.mean(axis=0)
    columns = {name: pd.get_dummies(own[name].astype(object).fillna("")) for name in ("study", "specimen")}
    found = {name: [column.to_numpy(float)] for name, column in columns.items()}
    found |= {"batch": batches, "label": [context.labels[rows]]}
    terms = {name: basis for name, term in found.items() if (basis := span(size, term)).shape[1] > 1}
    if not terms:
        return
    withheld = context.withheld(studies)
    remark = f"includes {listed(withheld)}{WITHHELD}" if withheld else ""
    others = {name: [basis for other, basis in terms.items() if other != name] for name in terms}
    whole, bars, said = r2(gram, terms.values()), [], []
    marginal = {name: max(0.0, round(whole - r2(gram, others[name]), 12)) for name in terms}
    for name, term in terms.items():
        alone, by_chance = r2(gram, [term]), (term.shape[1] - 1) / (size - 1)
        for metric, value in {"r2": alone, "marginal_r2": marginal[name], "chance_r2": by_chance}.items():
            writeup.add("all", metric, value, name, n=size, remark=remark)
        bars.append(Estimate(label=name, value=alone, group="alone"))
        if others[name]:
            bars.append(Estimate(label=name, value=marginal[name], group="beyond the other terms"))
        said.append(f"{name} explains {alone:.1%} (by chance, {by_chance:.1%})")
    writeup.say(f"Of the variance among {size:,} samples, {listed(said)}" + f"; this {remark}" * bool(remark))
    if own["unit"].duplicated().any():
        writeup.notes.append(
            "Some samples share a person or a cluster, so chance explains somewhat more than is stated."
        )
    if others.get("label") and np.isfinite(p := _p(context, rows, gram, others["label"])):
        writeup.add("all", "marginal_p", p, "label", n=size, remark=remark)
        writeup.say(
            f"Beyond {listed(list(terms)[:-1])}, the label explains {marginal['label']:.1%} (p = {p:.3f})"
        )
    x_label = "Share of the variance (R²)" + ", withheld studies included" * bool(withheld)
    writeup.charts.append(Bars(title="Variance explained by each term", x_label=x_label, bars=bars))


def _each_study(context: Context, writeup: Writeup, by_study: dict[str, Rows], is_taxa: bool) -> None:
    bars, cut, differing = [], [], 0
    for study, everyone in by_study.items():
        rows = _subsample(context, everyone)
        if (gram := _gram(context, rows, is_taxa)) is None or np.isnan(p := _p(context, rows, gram, [])):
            writeup.notes.append(
                f"{study} has too few cases or controls for PERMANOVA, or profiles that do not vary."
            )
            continue
        share = r2(gram, [context.labels[rows]])
        remark = f"a random {len(rows):,} of {len(everyone):,} samples" if len(rows) < len(everyone) else ""
        writeup.add(study, "r2", share, n=len(rows), remark=remark)
        writeup.add(study, "p", p, n=len(rows), remark=remark)
        bars.append(Estimate(label=f"{study}, p = {p:.3f}", value=share))
        cut += [f"In {study}, that rests on {remark}."] * bool(remark)
        differing += p < 0.05
    if bars:
        shares = " to ".join(dict.fromkeys(f"{end(bar.value for bar in bars):.1%}" for end in (min, max)))
        studies = count(len(bars), "study", "studies")
        writeup.say(f"Within a study, the label explains {shares}, with p < 0.05 in {differing} of {studies}")
        writeup.summary += cut
        title = "Variance explained by the label in each study"
        writeup.charts.append(Bars(title=title, x_label="Share of the variance (R²)", bars=bars))
