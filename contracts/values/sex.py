"""Recorded sex against the expression of XIST and of genes on the Y chromosome."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cohort_audit.contracts.cells.evidence import SEXES
from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.values.shifts import LAGS, moved
from cohort_audit.contracts.wording import count

# Model-compiled: Y genes expressed in most tissues, with the mouse's Eif2s3y.
_Y_GENES = frozenset({"RPS4Y1", "DDX3Y", "KDM5D", "EIF1AY", "USP9Y", "UTY", "EIF2S3Y"})
_SWITCH = 1.5  # log2 units between the mean of a marker that is on and of one that is off
_MIN_SHIFTED = 9  # samples that a shift must put right before chance is ruled out
_CONTRAST = 3.0  # log2 units between XIST and the Y genes that speak for themselves


def screen_sex(genes: Profiles, recorded: Sequence[str | None]) -> pd.DataFrame:
    """A row for each sample: `sample`, `verdict` (agrees, differs, not checkable) and `evidence`.

    `recorded` and `expressed` hold 1 for male, 0 for female and NaN for unknown.
    """
    sexes = np.array(
        [SEXES.get(text.strip().lower(), "") if isinstance(text, str) else "" for text in recorded]
    )
    y_names = sorted(name for name in genes.features if name.upper() in _Y_GENES)
    y = _level(genes, y_names)
    xist = _level(genes, [name for name in genes.features if name.upper() == "XIST"])
    typical = pd.DataFrame(genes.values, copy=False).median(axis=1).to_numpy()
    male, female = _expressed_sex(y, xist, typical, sexes)

    rows = []
    for row, sample in enumerate(genes.samples):
        if not sexes[row]:
            verdict, evidence = "not checkable", "sex is not recorded as female or male"
        elif np.isnan(y[row]):
            verdict, evidence = "not checkable", "no Y gene is measured"
        elif not (male[row] or female[row]):
            verdict, evidence = "not checkable", "XIST and the Y genes give no clear answer"
        else:
            verdict = "agrees" if male[row] == (sexes[row] == "male") else "differs"
            evidence = f"the Y genes ({', '.join(y_names)}) are {'expressed' if male[row] else 'silent'}"
            if (y[row] - xist[row] if male[row] else xist[row] - y[row]) > _SWITCH:
                evidence += f" and XIST is {'not' if male[row] else 'expressed'}"
        rows.append((sample, verdict, evidence))
    return pd.DataFrame(rows, columns=["sample", "verdict", "evidence"]).assign(
        recorded=np.select([sexes == "male", sexes == "female"], [1, 0], np.nan),
        expressed=np.select([male, female], [1, 0], np.nan),
    )


def many_mismatches(judged: pd.DataFrame) -> str | None:
    """What to say where the mismatches of `screen_sex`, in the metadata's order, are more than some swaps.

    None, too, where nearly every sample differs: then the sexes are coded the wrong way round.
    """
    recorded, expressed = judged["recorded"].to_numpy(), judged["expressed"].to_numpy()
    wrong = np.flatnonzero(judged["verdict"] == "differs")
    compared = (judged["verdict"] != "not checkable").sum()
    if len(wrong) < 3 or len(wrong) > 0.9 * compared:
        return None
    counted = f"expression contradicts the recorded sex in {len(wrong):,} of {compared:,} samples"
    for lag in LAGS:
        # A shift runs on to the end of the table, from wherever a cell was lost or added.
        errors = np.abs(moved(recorded, lag) - expressed)[wrong[0] :]
        if np.isfinite(errors).sum() >= _MIN_SHIFTED and np.nansum(errors) <= len(wrong) // 8:
            rows = f"{count(abs(lag), 'row')} {'up' if lag > 0 else 'down'}"
            return f"{counted}, and agrees once the metadata are moved {rows}: one shift, not many swaps"
    if len(wrong) >= max(6, compared / 4):
        return f"{counted}: too many for swaps, so the metadata are probably in another order"
    return None


def _level(genes: Profiles, names: list[str]) -> np.ndarray:
    """The genes' mean, taken about each gene's own mean so that a missing value does not shift it."""
    values = pd.DataFrame(genes.dense(names))
    return ((values - values.mean()).mean(axis=1) + values.mean().mean()).to_numpy(dtype=float)


def _expressed_sex(
    y: np.ndarray, xist: np.ndarray, typical: np.ndarray, sexes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which samples are clearly male, and which clearly female. Both markers on, or both off, is neither."""
    y_on, y_off = _switch(y)
    xist_on, xist_off = _switch(xist)
    if (y_on & xist_off).any() and (y_off & xist_on).any():
        return y_on & xist_off, y_off & xist_on

    if y_on.any() and np.nanmedian((y - typical)[y_on]) > 0:
        # Silent Y genes alone may be a tumour's loss of Y: they count only if the records mostly agree.
        credible = (sexes[y_off] == "female").sum() > (sexes[y_off] == "male").sum()
        no_xist = np.isnan(xist) | ~xist_on.any()
        return y_on & ~xist_on, y_off & (xist - y > _CONTRAST) | y_off & credible & no_xist

    # One sex only: there is no second group to compare with, so compare the markers with each other.
    return (y - xist > _CONTRAST) & (y > typical), (xist - y > _CONTRAST) & (xist > typical)


def _switch(level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The samples in which a marker is on, and off; none of either unless they form two distinct groups."""
    known = np.sort(level[~np.isnan(level)])
    neither = np.zeros(len(level), dtype=bool)
    if len(known) < 3:
        return neither, neither
    below = np.arange(1, len(known))
    sums = np.cumsum(known)[:-1]
    lows, highs = sums / below, (known.sum() - sums) / below[::-1]
    cut = int(np.argmax(below * below[::-1] * (highs - lows) ** 2))
    low, high = lows[cut], highs[cut]
    spread = np.concatenate([known[: cut + 1] - low, known[cut + 1 :] - high]).std()
    # Cutting one bell curve in two leaves the halves 2.7 of their own deviations apart.
    if high - low < max(_SWITCH, 4 * spread):
        return neither, neither
    margin = 0.4 * (high - low)
    return level > high - margin, level < low + margin
