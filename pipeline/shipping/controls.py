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
_APART = 2.5  # times further out than the middle sample, or times nearer to the mean
_FEWEST_FEATURES = 20  # among fewer, a person may be as average as a pool
_ALIKE = 2  # times nearer to two others than the middle sample is. Less would take in groups of people.
_MOST_COMPARED = 500


def named_as_controls(samples: Sequence[str]) -> dict[str, str]:
    """A word that a third of the ids hold names a batch or a site instead."""
    words = pd.Series({s: found[0].lower() for s in samples if (found := _NAMED_SO.search(s))}, dtype="str")
    rare = words[words.map(words.value_counts()) < len(samples) / 3]
    return dict.fromkeys(rare.index, "its id names a blank or a pool")


def usual_rows(
    amounts: np.ndarray, familiar: Familiar, inputs_by: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """False for a sample that lies far out, as a blank does, or at the mean or among its like, as pools do.

    `inputs_by` gives what the classifier would see, if only the rows marked had a say.
    """
    usual = np.ones(len(amounts), dtype=bool)
    while True:  # the furthest hide the others until they are out
        away = distance(inputs_by(usual), familiar.mean, familiar.scale)
        far = usual & (away > max(familiar.limit, _APART * np.median(away)))
        if not far.any() or 2 * (usual & ~far).sum() <= len(usual):
            break
        usual &= ~far
    table = pd.DataFrame(amounts)
    z_scores = ((table - table[usual].mean()) / table[usual].std()).replace([np.inf, -np.inf], np.nan)
    if z_scores.notna().any().sum() < _FEWEST_FEATURES:
        return usual
    # A pool may be diluted, and its logarithms all lie a little above the mean of its members'.
    peculiar = z_scores.sub(z_scores.mean(axis=1), axis=0).abs().mean(axis=1).to_numpy()
    central = _APART * peculiar < np.nanmedian(peculiar[usual])
    return usual & ~central & ~_repeated(inputs_by(usual), usual)


def _repeated(inputs: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """One material, measured three times or more. A third of the table is a class of people instead."""
    inputs = inputs - inputs.mean(axis=1, keepdims=True)
    others = inputs[usual][np.lexsort(inputs[usual].T)]  # so that the rows' order has no say
    others = others[:: len(others) // _MOST_COMPARED + 1]
    gaps = np.array([np.sort(np.abs(others - row).sum(axis=1))[:3].max() for row in inputs])
    alike = _ALIKE * gaps < np.median(gaps[usual])
    return np.asarray(alike & (alike.mean() < 1 / 3))
