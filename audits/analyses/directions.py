"""Which way each feature points in each study and group, and the rules that compare those directions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.models import transforms
from cohort_audit.audits.stats.resampling import shuffle_labels, stream
from cohort_audit.contracts.declarations.settings import MarkersSettings


@dataclass(frozen=True, eq=False)
class Moments:
    """One study's sums about its own means, for each labelling (rows) and feature (columns).

    All three are zero for a feature that the study never observes: its tied rank only tracks how many
    other features a sample has, which would fake a correlation.
    """

    xy: np.ndarray
    xx: np.ndarray
    yy: np.ndarray


def moments(values: np.ndarray, labellings: np.ndarray) -> Moments:
    ranks, observed = transforms.ranks(pd.DataFrame(values)).to_numpy(), np.nan_to_num(values).any(axis=0)
    varying = observed & (ranks != ranks[0]).any(axis=0)
    x = (ranks - ranks.mean(axis=0)) * varying
    y = labellings - labellings.mean(axis=1, keepdims=True)
    return Moments(y @ x, (x * x).sum(axis=0), np.outer((y * y).sum(axis=1), varying))


def study_moments(context: Context, study: str, vocabulary: tuple[str, ...], shuffles: int = 0) -> Moments:
    """The first labelling is the real one."""
    rows, rng = context.layout.rows_of(study), stream(context.seed, "markers", study)
    labels, units, same = context.labels[rows], context.layout.units_in(rows), np.zeros(len(rows), dtype=int)
    shuffled = [shuffle_labels(labels, units, same, rng) for _ in range(shuffles)]
    return moments(context.values(rows, vocabulary), np.array([labels, *shuffled]))


def correlation(studies: Iterable[Moments]) -> np.ndarray:
    """Point-biserial r of rank and label within these studies; NaN where none of them can tell.

    Centring each study on its own means keeps differences between studies out of it.
    """
    parts = list(studies)
    xy, xx, yy = (np.sum([getattr(part, name) for part in parts], axis=0) for name in ("xy", "xx", "yy"))
    scale = np.sqrt(xx * yy)
    return np.divide(xy, scale, out=np.full(xy.shape, np.nan), where=scale > 0)


def groups_of(context: Context) -> dict[str, list[str]]:
    """Two-class studies by country. One without a country is grouped with those linked to it."""
    facts = context.data.studies
    studies = context.two_class(context.layout.ids)
    spelling: dict[str, str] = {}
    groups: dict[str, list[str]] = {}
    for study in studies:
        kin = [study, *sorted(facts[study].linked.intersection(studies))]
        if country := next(filter(None, (facts[member].country for member in kin)), None):
            name = spelling.setdefault(country.casefold(), country)
        else:
            name = " + ".join(sorted(kin))
        groups.setdefault(name, []).append(study)
    return dict(sorted(groups.items()))


def group_correlations(groups: Mapping[str, list[str]], found: Mapping[str, Moments]) -> np.ndarray:
    """Groups × labellings × features."""
    return np.array([correlation(found[study] for study in studies) for studies in groups.values()])


def votes(r: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """How many groups (the first axis) point toward cases, and how many toward controls."""
    return (r >= threshold).sum(axis=0), (r <= -threshold).sum(axis=0)


def stable(r: np.ndarray, settings: MarkersSettings) -> np.ndarray:
    """Enough votes (every group's, if there are fewer groups than that), and enough of them alike."""
    up, down = votes(r, settings.vote)
    agreed = np.maximum(up, down) >= settings.agreement * (up + down) - 1e-9
    return (up + down >= min(settings.votes, len(r))) & agreed


def reversals(r: np.ndarray, settings: MarkersSettings) -> tuple[np.ndarray, np.ndarray]:
    """Features that are informative in two groups or more, and flippers: informative in both directions."""
    up, down = votes(r, settings.informative)
    return up + down >= 2, (up > 0) & (down > 0)


def agreement(first: np.ndarray, second: np.ndarray) -> float:
    """Pearson's r between two vectors of associations, over the features that both have."""
    both = np.isfinite(first) & np.isfinite(second)
    if both.sum() < 3 or not np.ptp(first[both]) or not np.ptp(second[both]):
        return float("nan")
    return float(np.corrcoef(first[both], second[both])[0, 1])
