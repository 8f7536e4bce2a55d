"""The bootstrap of an AUC over units."""

from itertools import pairwise

import numpy as np

from cohort_audit.audits.stats.resampling import unit_kinds

_CELLS_AT_ONCE = 100_000  # draws × rows; small enough to stay in the processor's cache


def bootstrap_auc(
    labels: np.ndarray, scores: np.ndarray, units: np.ndarray, draws: int, rng: np.random.Generator
) -> np.ndarray:
    """The AUC of each draw of whole units, stratified into case, control and mixed-label units.

    Scores are sorted once; a draw only weights the rows by how often their unit was taken.
    """
    kinds = unit_kinds(labels, units)
    place = np.argsort(np.argsort(kinds, kind="stable"))[units]  # units renumbered stratum by stratum
    edges = np.unique(np.r_[0, np.cumsum(np.bincount(kinds))])
    order = np.argsort(scores[~labels], kind="stable")
    controls, control_units, case_units = scores[~labels][order], place[~labels][order], place[labels]
    below = np.searchsorted(controls, scores[labels], "left")
    not_above = np.searchsorted(controls, scores[labels], "right")

    step = max(1, _CELLS_AT_ONCE // len(labels))
    found = np.empty(draws)
    for start in range(0, draws, step):
        size = min(step, draws - start)
        taken = np.hstack([rng.integers(low, high, (size, high - low)) for low, high in pairwise(edges)])
        taken += np.arange(size)[:, None] * len(kinds)
        times = np.bincount(taken.ravel(), minlength=taken.size).reshape(taken.shape)
        passed = np.zeros((size, len(controls) + 1), dtype=np.int64)
        np.cumsum(times.take(control_units, axis=1), axis=1, out=passed[:, 1:])
        weights = times.take(case_units, axis=1)
        twice_u = (weights * (passed.take(below, axis=1) + passed.take(not_above, axis=1))).sum(axis=1)
        found[start : start + size] = twice_u / (2 * weights.sum(axis=1) * passed[:, -1])
    return found
