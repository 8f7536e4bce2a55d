"""Random draws that treat a unit (one person's samples, and their duplicates) as one observation."""

import hashlib
import math

import numpy as np

CASES, MIXED, CONTROLS = range(3)


def stream(seed: int, *names: object) -> np.random.Generator:
    """Random numbers for one named purpose, so that no draw depends on what else was run."""
    digest = hashlib.sha256("\0".join(map(str, names)).encode()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest[:16])])


def unit_kinds(labels: np.ndarray, units: np.ndarray) -> np.ndarray:
    """CASES, MIXED or CONTROLS for each unit. Units are numbered from 0 without gaps."""
    cases, sizes = np.bincount(units, weights=labels), np.bincount(units)
    return np.where(cases == sizes, CASES, np.where(cases == 0, CONTROLS, MIXED))


def rarer_class_units(labels: np.ndarray, units: np.ndarray) -> int:
    """The number of units that have a case or of those that have a control, whichever is smaller."""
    return min(len(np.unique(units[labels])), len(np.unique(units[~labels])))


def enough_for_interval(labels: np.ndarray, units: np.ndarray) -> bool:
    """False where luck alone would separate the classes perfectly in more than 1 of 40 studies.

    Every draw of such a study has AUC 1, so its interval would exclude chance on no evidence.
    """
    cases, mixed, controls = np.bincount(unit_kinds(labels, units), minlength=3).tolist()
    # The caps keep the number small, and never take it under 40.
    return math.comb(cases + controls, min(cases, controls, 4)) * 2 ** min(mixed, 6) >= 40


def shuffle_labels(
    labels: np.ndarray, units: np.ndarray, studies: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Labels under the null hypothesis that, within a study, they have nothing to do with the profile.

    Units that have one label trade it with units of the same studies. A unit that has both labels
    shuffles them among its own samples.
    """
    kinds, strata = unit_kinds(labels, units), _studies_of_units(units, studies)
    pure = np.flatnonzero(kinds != MIXED)
    is_case = kinds == CASES
    is_case[pure] = _shuffle_within(is_case[pure], strata[pure], rng)
    shuffled = is_case[units]
    mixed = np.flatnonzero(kinds[units] == MIXED)
    shuffled[mixed] = _shuffle_within(labels[mixed], units[mixed], rng)
    return shuffled


def shuffle_groups(labels: np.ndarray, units: np.ndarray, studies: np.ndarray) -> np.ndarray:
    """A number for each group of samples that trade labels; below 0 for a unit that has both.

    Between groups, a shuffle keeps some of the truth.
    """
    is_mixed = unit_kinds(labels, units)[units] == MIXED
    return np.where(is_mixed, -1 - units, _studies_of_units(units, studies)[units])


def _studies_of_units(units: np.ndarray, studies: np.ndarray) -> np.ndarray:
    first, last = np.full(units.max() + 1, studies.max()), np.zeros(units.max() + 1, dtype=studies.dtype)
    np.minimum.at(first, units, studies)
    np.maximum.at(last, units, studies)
    return first * (studies.max() + 1) + last


def _shuffle_within(values: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shuffled = np.empty_like(values)
    shuffled[np.argsort(groups, kind="stable")] = values[np.lexsort((rng.random(len(values)), groups))]
    return shuffled


def permutation_p(observed: float, null: np.ndarray) -> float:
    """(1 + k) / (n + 1), where k of the n shuffles reach the observed value."""
    return float((1 + np.sum(null >= observed - 1e-12)) / (len(null) + 1))
