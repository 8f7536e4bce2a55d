"""What a table's numbers measure."""

import numpy as np

from cohort_audit.contracts.features.profiles import ValueUnit
from cohort_audit.registry.readers.deposit import Deposit
from cohort_audit.registry.readers.files import File
from cohort_audit.registry.readers.lineages import is_probe

_ROUNDING = 1.05
_HIGHEST_LOG = 25.0
_LOWEST_LINEAR_PEAK = 100.0
_BLOCK_CELLS = 1_000_000


def abundance_unit(stored: np.ndarray, totals: np.ndarray) -> ValueUnit:
    """From the non-zero values and each sample's total. Estimated reads need not be whole."""
    whole = bool((stored == np.floor(stored)).all())
    present = totals[totals > 0]
    units: tuple[tuple[ValueUnit, int], ...] = (("proportions", 1), ("percent", 100))
    for unit, full in units:
        # Whole numbers are shallow counts, unless every sample adds up exactly.
        if len(present) and ((present == full).all() if whole else present.max() <= full * _ROUNDING):
            return unit
    return "counts"


def expression_unit(file: File, deposit: Deposit) -> ValueUnit:
    values = deposit.values
    peaks = np.fmax.reduce(values, axis=1)
    if np.isnan(peaks).all():
        raise file.error("", "the table holds no expression value. Is this the right file?")
    whole, zeros = True, 0
    for block in np.array_split(values, 1 + values.size // _BLOCK_CELLS, axis=int(values.flags.f_contiguous)):
        whole = whole and not (block - np.floor(block) > 0).any()
        zeros += int((block == 0).sum())
    peak, lowest = np.nanmax(peaks), np.nanmin(values)
    if peak <= _HIGHEST_LOG and not whole:
        return "log2"
    if peak < _LOWEST_LINEAR_PEAK:
        doubt = f"its values reach {peak:g}, which could be logarithms, low intensities or counts"
    elif lowest < 0:
        doubt = f"its values run from {lowest:g} to {peak:g}: too high for logarithms, and yet negative"
    elif whole:
        if zeros or not any(is_probe(feature) and "_" in feature for feature in deposit.features[:100]):
            return "counts"
        doubt = "it has whole numbers for array probes, which could be rounded intensities or counts"
    elif ((peaks > 0) & (peaks <= _HIGHEST_LOG)).any():
        doubt = f'"{deposit.samples[int(np.nanargmin(peaks))]}" looks like logarithms, and others do not'
    elif zeros > 0.1 * values.size and _depth_varies(values):
        doubt = "it has fractions, many zeros and unequal totals, as estimated counts do"
    else:
        return "linear"
    raise file.error(
        "", f'the scale is in doubt: {doubt}. Set `scale` under [profiles] to "linear", "log2" or "counts".'
    )


def _depth_varies(values: np.ndarray) -> bool:
    totals = expression_totals(values)
    return bool(totals.max() > 1.5 * totals.min() and np.median(totals) > 2e6)


def expression_totals(values: np.ndarray) -> np.ndarray:
    return values.sum(axis=1, where=~np.isnan(values))
