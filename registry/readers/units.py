"""What a table's numbers measure."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NoReturn

import numpy as np
import pandas as pd
from scipy import sparse

from cohort_audit.contracts.errors import NotTaxa, ScaleInDoubt
from cohort_audit.contracts.features.gene_names import HOUSEKEEPING
from cohort_audit.contracts.features.profiles import ValueUnit
from cohort_audit.contracts.features.scales import HIGHEST_LOG
from cohort_audit.registry.readers.deposit import Deposit, totals_of
from cohort_audit.registry.readers.files import File
from cohort_audit.registry.readers.lineages import is_probe

UNTRANSFORMED = (
    'Give the counts or relative abundances, or set kind = "measurements" under [features] to take the '
    "values as they are."
)

_ROUNDING = 1.05
_USUAL_LOG, _HIGHEST_LOG10 = 25.0, 7.0
_LOWEST_LINEAR_PEAK = 100.0
_BLOCK_CELLS = 1_000_000
_FEWEST_GENES = 30
"""The highest value of fewer says little about their scale."""
FEWEST_SAMPLES = 5
_VALUES_JUDGED = 2000
_MISSING_VALUE_CODES = [1 - 10**digits for digits in range(1, 7)]


def abundance_unit(stored: np.ndarray, totals: np.ndarray) -> ValueUnit:
    """From the non-zero values and each sample's total. Estimated reads need not be whole."""
    whole = bool((stored == np.floor(stored)).all())
    present = totals[totals > 0]
    # Whole numbers are shallow counts, unless every sample adds up, as far as rounding lets it.
    if whole and len(present) >= FEWEST_SAMPLES and (np.abs(present - 100) <= 15).all():
        return "percent"
    units: tuple[tuple[ValueUnit, int], ...] = (("proportions", 1), ("percent", 100))
    for scale, full in units:
        if len(present) and ((present == full).all() if whole else present.max() <= full * _ROUNDING):
            return scale
    return "counts"


def _refuse_two_units(file: File, deposit: Deposit, groups: Mapping[str, np.ndarray]) -> NoReturn:
    """`groups` says what each of two sets of samples holds. The smaller set is the one to mend."""
    (odd_scale, odd), (scale, usual) = sorted(groups.items(), key=lambda group: group[1].sum())
    rows = np.flatnonzero(odd).tolist()
    named = ", ".join(f'"{deposit.samples[row]}"' for row in rows[:5])
    subject = f"{named} holds" if len(rows) == 1 else f"{len(rows)} samples, such as {named}, hold"
    raise file.error(
        deposit.places[rows[0]],
        f"{subject} {odd_scale}, and {usual.sum()} others hold {scale}. Give all samples in one unit, or "
        "leave the odd ones out with `ignore` under [profiles].",
    )


def check_one_abundance_unit(file: File, deposit: Deposit) -> None:
    """A table may list only some taxa, so a small total alone is no sign of another unit."""
    values, totals = sparse.csr_array(deposit.values), np.asarray(deposit.totals)
    fractional = (values - values.floor()).sum(axis=1) > 0
    proportions = fractional & (totals <= _ROUNDING)
    percentages = fractional & ~proportions & (totals <= 100 * _ROUNDING)
    counts = totals > 100 * _ROUNDING
    for name, smaller, full in (("percentages", percentages, 100), ("proportions", proportions, 1)):
        adds_up = 2 * np.count_nonzero(np.abs(totals[smaller] / full - 1) < 0.02) > smaller.sum()
        if smaller.any() and counts.any() and (adds_up or not fractional[counts].any()):
            larger = "numbers that add up to over 100" if fractional[counts].any() else "counts"
            _refuse_two_units(file, deposit, {larger: counts, name: smaller})
        if adds_up and full == 1 and (totals[percentages] > 2).any():
            _refuse_two_units(file, deposit, {"percentages": percentages, name: smaller})


def check_not_logarithms(file: File, deposit: Deposit) -> None:
    """Logarithms of abundances are all small, and become whole numbers or a fixed total once undone."""
    values, totals = sparse.csr_array(deposit.values), np.asarray(deposit.totals)
    stored = values.data[:_VALUES_JUDGED]
    if len(np.unique(stored % 1)) < 10 or values.data.max() > _USUAL_LOG or totals.max() <= _ROUNDING:
        return
    if np.median(np.abs(totals - 100)) < 2:
        return
    logged = np.median(totals) > 100 * _ROUNDING
    for base in (2, np.e, 10):
        undone = base ** stored[stored < np.log(30) / np.log(base)]
        logged |= len(np.unique(undone)) >= 5 and np.abs(undone - undone.round()).max() < 0.05
        sums = (values * np.log(base)).expm1().sum(axis=1)
        logged |= len(sums) >= FEWEST_SAMPLES and np.ptp(sums) < 0.01 * sums.max() < np.inf
    if logged and np.ptp(totals) > 0.01 * totals.max():
        raise file.error(
            "",
            f"the values look like logarithms: none is over {values.data.max():g}, and the samples add up to "
            f"neither 1 nor 100. {UNTRANSFORMED}",
            NotTaxa,
        )


def check_not_square_roots(file: File, deposit: Deposit) -> None:
    """The Hellinger and arcsine transformations give totals that pass for percentages of some taxa."""
    values = sparse.csr_array(deposit.values)
    if len(deposit.samples) < FEWEST_SAMPLES or np.median(np.asarray(deposit.totals)) <= _ROUNDING:
        return
    if values.data.max(initial=0) > np.pi / 2:
        return
    for undone in (values.power(2), values.sin().power(2)):
        if np.mean(np.abs(undone.sum(axis=1) - 1) < 0.002) > 0.9:
            raise file.error(
                "",
                f"the values are square roots of proportions, or the arcsines of those. {UNTRANSFORMED}",
                NotTaxa,
            )


def fractional_features(deposit: Deposit) -> np.ndarray:
    """For each taxon, the share of the samples in which it is no whole number."""
    values = sparse.csr_array(deposit.values)
    times = np.bincount(values.indices[values.data % 1 > 0], minlength=len(deposit.features))
    return times / len(deposit.samples)


def check_one_copy(file: File, deposit: Deposit) -> None:
    """A sheet may list each taxon twice, as a count and as a percentage. The two must not be summed."""
    fractional = fractional_features(deposit) > 0
    if fractional.sum() < 2 or len(deposit.samples) < FEWEST_SAMPLES:
        return
    shares, counts = (deposit.values @ side.astype(float) for side in (fractional, ~fractional))
    adds_up = any(np.mean(np.abs(shares / full - 1) < 0.02) > 0.9 for full in (1, 100))
    if adds_up and np.median(counts) > 100 * _ROUNDING:
        example = deposit.features[int(fractional.argmax())]
        raise file.error(
            "",
            f'{fractional.sum():,} features, such as "{example[:60]}", hold relative abundances, and the '
            "others hold counts. Save the counts as a table of their own.",
        )


def without_missing_value_code(deposit: Deposit) -> Deposit:
    """`-999` is no measurement in a table that has no other value near it."""
    values, finite = deposit.values, np.isfinite(deposit.values)
    lowest = values.min(where=finite, initial=0)
    if lowest not in _MISSING_VALUE_CODES or (values[finite & (values < lowest / 10)] != lowest).any():
        return deposit
    return replace(deposit, values=np.where(values == lowest, np.nan, values))


def _peaks(values: np.ndarray) -> np.ndarray:
    """Each sample's highest value but for a stray one, which must not decide for a table."""
    peaks = np.fmax.reduce(values, axis=1)
    strays = np.flatnonzero((peaks > HIGHEST_LOG) & ((values > _USUAL_LOG).sum(axis=1) == 1))
    if values.shape[1] >= _FEWEST_GENES and len(strays) <= len(peaks) / 5:
        others = np.fmax.reduce(values[strays], axis=1, where=values[strays] <= _USUAL_LOG, initial=0)
        peaks[strays] = np.where(others % 1 > 0, others, peaks[strays])
    return peaks


def check_one_scale(file: File, deposit: Deposit) -> None:
    """No `scale` can be right for a gene table in which only some samples are logarithms."""
    values = deposit.values
    if values.shape[1] < _FEWEST_GENES:
        return
    peaks = _peaks(values)
    logged = (peaks <= _USUAL_LOG) & (peaks > np.floor(peaks))
    # Two scales lie far apart, with nothing between them. Samples on one scale may well differ tenfold.
    linear = peaks >= max(_LOWEST_LINEAR_PEAK, 16 * peaks[logged].max(initial=0))
    between = (peaks > _USUAL_LOG) & ~linear
    if min(logged.sum(), linear.sum()) > between.sum():
        groups = {f"values up to {peaks[linear].max():g}": linear, "logarithms": logged}
        _refuse_two_units(file, deposit, groups)
    # A failed library has a low peak too, but it has zeros.
    log2 = logged & (peaks > 10)
    log10 = logged & (peaks < 0.4 * peaks[log2].min(initial=np.inf)) & (np.fmin.reduce(values, axis=1) > 0)
    if log2.any() and log10.any():
        _refuse_two_units(file, deposit, {"log2 values": log2, "what looks like log10 values": log10})


def _is_centred(values: np.ndarray) -> bool:
    """Each gene lies around zero, so that no gene is higher than another."""
    if len(values) < FEWEST_SAMPLES or values.shape[1] < _FEWEST_GENES:
        return False
    complete = np.flatnonzero(np.isfinite(values).all(axis=0))
    genes = values[:, complete[:: len(complete) // _VALUES_JUDGED + 1]]
    spread = genes.std(axis=0)
    offset = np.minimum(np.abs(genes.mean(axis=0)), np.abs(np.median(genes, axis=0)))
    return bool(np.count_nonzero(offset < 0.1 * spread) > 0.9 * np.count_nonzero(spread) > 0)


def expression_unit(file: File, deposit: Deposit) -> ValueUnit:
    values, peaks, totals = deposit.values, _peaks(deposit.values), totals_of(deposit.values)
    if not np.isfinite(peaks).any():
        raise file.error("", "the table holds no expression value. Is this the right file?")
    peak, lowest = np.nanmax(peaks), values.min(where=np.isfinite(values), initial=np.inf)
    whole, zeros, small, small_whole = True, 0, 0, 0
    for block in np.array_split(values, 1 + values.size // _BLOCK_CELLS, axis=int(values.flags.f_contiguous)):
        is_fraction, is_small = block > np.floor(block), (block > lowest) & (block < _LOWEST_LINEAR_PEAK)
        whole = whole and not is_fraction.any()
        small, small_whole = small + is_small.sum(), small_whole + (is_small & ~is_fraction).sum()
        zeros += int((block == 0).sum())
    if lowest < 0 and _is_centred(values):
        raise file.error(
            "",
            "the scale is in doubt: every gene is centred on zero, as z-scores are, so the genes' levels are "
            "lost and the table cannot be compared with one that has them. Give the table before scaling. If "
            'all studies are scaled so, set kind = "measurements" under [features], or `scale` under '
            '[profiles] to "log2".',
            ScaleInDoubt,
        )
    if peak < _LOWEST_LINEAR_PEAK and _housekeeping_is_lowest(deposit):
        doubt = "housekeeping genes have its lowest values, as they have among qPCR cycles"
    elif peak < _HIGHEST_LOG10 and not whole and values.shape[1] >= _FEWEST_GENES:
        doubt = f"its values reach only {peak:g}, as log10 values do; log2 values reach 10 or more"
    elif peak <= _USUAL_LOG and not whole:
        return "log2"
    elif peak < _LOWEST_LINEAR_PEAK:
        doubt = f"its values reach {peak:g}, which could be logarithms, low intensities, counts or cycles"
    elif lowest < 0:
        doubt = f"its values run from {lowest:g} to {peak:g}: too high for logarithms, and yet negative"
    elif whole or 2 * small_whole > small >= _FEWEST_GENES:  # Salmon splits only the reads that genes share
        if zeros or not any(is_probe(feature) and "_" in feature for feature in deposit.features[:100]):
            return "counts"
        doubt = "it has whole numbers for array probes, which could be rounded intensities or counts"
    elif ((peaks > 0) & (peaks <= _USUAL_LOG)).any():
        doubt = f"the samples' highest values run from {np.nanmin(peaks):g}, as of logarithms, to {peak:g}"
    elif zeros > 0.1 * values.size and totals.max() > 1.5 * totals.min() and np.median(totals) > 2e6:
        doubt = "it has fractions, many zeros and unequal totals, as estimated counts do"
    else:
        return "linear"
    scales = '"linear", "log2", "log10", "counts" or "ct"'
    raise file.error(
        "", f"the scale is in doubt: {doubt}. Set `scale` under [profiles] to {scales}.", ScaleInDoubt
    )


def _housekeeping_is_lowest(deposit: Deposit) -> bool:
    """The lowest gene is one, and all lie fourfold or more below the middle gene."""
    is_housekeeping = np.array([name in HOUSEKEEPING for name in deposit.names or deposit.features])
    if not is_housekeeping.any():
        return False
    levels = pd.DataFrame(deposit.values, copy=False).median().replace(-np.inf, np.inf)
    return bool(is_housekeeping[levels.idxmin()] and levels[is_housekeeping].max() < levels.median() - 2)
