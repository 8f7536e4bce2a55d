"""Blanks, pools and failed samples in a table that is scored as a whole. They must not move the others."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from cohort_audit.pipeline.shipping.distance import Familiar, distance

_NAMED_SO = re.compile(
    r"(?<![a-z])(?:(?:extraction|process|solvent|kit)?(blank|blk)s?|ntc|p?qc(pool)?s?|pool(ed)?(qc|s)?)(?![a-z])",
    re.I,
)
_APART = 2.5  # times further out than the middle sample
_FEWEST_FEATURES = 20  # among fewer, a person may be as average as a pool
_ALIKE = 2  # times nearer than the middle sample, to the mean or to two others. Less would take in people.
_SUSPECT = 1.5  # times nearer to the mean; enough for a whole group whose ids speak for it too
_MOST_COMPARED = 500

InputsBy = Callable[[np.ndarray], np.ndarray]
"""What the classifier would see, if only the rows marked had a say."""


def named_as_controls(samples: Sequence[str]) -> dict[str, str]:
    """A word that a third of the ids hold names a batch or a site, unless `usual_rows` finds otherwise."""
    words = pd.Series({s: found[0].lower() for s in samples if (found := _NAMED_SO.search(s))}, dtype="str")
    rare = words[words.map(words.value_counts()) < len(samples) / 3]
    return dict.fromkeys(rare.index, "its id names a blank or a pool")


def usual_rows(
    samples: Sequence[str], logs: np.ndarray, familiar: Familiar, inputs_by: InputsBy
) -> np.ndarray:
    """False for a sample that lies far out, as a blank does, or at the mean or among its like, as pools do.

    Pools narrow the spread by which the others are judged, so all is judged afresh once they are out.
    """
    named = np.array([_NAMED_SO.search(sample) is not None for sample in samples])
    table, pools = pd.DataFrame(logs), np.zeros(len(logs), dtype=bool)
    while True:
        usual = _near(~pools, familiar, inputs_by)
        if (table[usual].std() > 0).sum() < _FEWEST_FEATURES:
            return usual
        found = usual & (_central(table, usual, named) | _repeated(inputs_by(usual), usual))
        if not found.any() or 3 * (usual & ~found).sum() <= len(usual):  # a third at least are people
            return usual
        pools |= found


def _near(among: np.ndarray, familiar: Familiar, inputs_by: InputsBy) -> np.ndarray:
    usual = among
    while True:  # the furthest hide the others until they are out
        away = distance(inputs_by(usual), familiar.mean, familiar.scale)
        far = usual & (away > max(familiar.limit, _APART * np.median(away[among])))
        if not far.any() or 2 * (usual & ~far).sum() <= among.sum():
            return usual
        usual = usual & ~far


def _central(logs: pd.DataFrame, usual: np.ndarray, named: np.ndarray) -> np.ndarray:
    """A pool holds the mean of its members' amounts, perhaps diluted. Its noise is even among logarithms."""

    def peculiar(members: np.ndarray) -> pd.Series:
        off = logs - np.log2((2 ** logs[members]).mean())
        z_scores = off.sub(off.median(axis=1), axis=0) / logs[members].std().replace(0, np.nan)
        gaps = z_scores.abs().mean(axis=1)
        return gaps / gaps[members].median()

    # A group of like samples draws the mean to itself, so the suspects are set against the others' mean.
    gaps = peculiar(usual & (_SUSPECT * peculiar(usual) >= 1).to_numpy())
    as_named = _SUSPECT * gaps[usual & named].median() < gaps[usual & ~named].median()
    return np.asarray((_ALIKE * gaps < 1) | (named & as_named))


def _repeated(inputs: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """One material, measured three times or more. A third of the table is a class of people instead."""
    inputs = inputs - inputs.mean(axis=1, keepdims=True)
    others = inputs[usual][np.lexsort(inputs[usual].T)]  # so that the rows' order has no say
    others = others[:: len(others) // _MOST_COMPARED + 1]
    gaps = np.array([np.sort(np.abs(others - row).sum(axis=1))[:3].max() for row in inputs])
    alike = _ALIKE * gaps < np.median(gaps[usual])
    return np.asarray(alike & (alike.mean() < 1 / 3))
