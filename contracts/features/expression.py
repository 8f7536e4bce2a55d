"""From a deposited expression table to log2 values by gene."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from cohort_audit.contracts.features.profiles import Profiles, ValueUnit

CONVERSIONS = {
    "counts": "turned into log2(CPM + 1)",
    "linear": "turned into log2(x + 1)",
    "log2": "kept as they are",
    "log10": "turned into log2",
}
_BLOCK = 4096
_NO_SYMBOL = frozenset({"", "-", "--", "---", ".", "na", "n/a", "#n/a", "nan", "null", "none"})
_SEPARATOR = re.compile(r"/{2,}|[,;|]")
# The months that gene symbols collide with (MARCH1, SEPT2, DEC1…), as English and European Excel write them.
_MONTH = "(?:jan|feb|mar|mär|mrz|apr|may|jun|jul|aug|sep|sept|set|oct|okt|nov|dec|dez|dic)"
_DATE = re.compile(
    rf"\d{{1,2}}[-./ ]+{_MONTH}\.?(?:[-./ ]+\d{{2,4}})?"
    rf"|{_MONTH}[-. ]+\d\d"
    r"|\d{4}[-/]\d\d?[-/]\d\d?(?:[ T][\d:.]+)?"
    r"|\d\d?[-./]\d\d?[-./]\d{2,4}(?: [\d:]+)?",
    re.IGNORECASE,
)
_SERIAL = re.compile(r"[345]\d{4}(?:\.0)?")


def to_genes(
    profiles: Profiles, symbols: Sequence[str], value_unit: ValueUnit
) -> tuple[Profiles, pd.DataFrame]:
    """Log2 expression by gene, and the fate of each probe.

    Log data stays, counts become log2(CPM + 1) and all else log2(x + 1). The probe with the highest mean log2
    value stands for its gene, ties going to the first probe id. Missing values stay missing.
    """
    values = profiles.values if isinstance(profiles.values, np.ndarray) else profiles.values.toarray()
    blocks = [slice(start, start + _BLOCK) for start in range(0, values.shape[1], _BLOCK)]
    scale = np.ones(len(values))
    if value_unit == "counts":
        reads = sum((np.nansum(values[:, b], axis=1, dtype=float) for b in blocks), np.zeros(len(values)))
        scale = np.divide(1e6, reads, out=np.full(len(values), np.nan), where=reads > 0)

    means = np.empty(values.shape[1])
    for block in blocks:
        means[block] = _means(_log2(values[:, block], scale, value_unit))

    numbered = sum(symbol.strip().isdigit() for symbol in symbols)
    # Entrez ids are numbers too, so a number is a date only where most genes go by name.
    serials_are_dates = 2 * numbered < sum(symbol.strip().lower() not in _NO_SYMBOL for symbol in symbols)
    read = [_read_symbol(symbol, serials_are_dates) for symbol in symbols]
    fates = [fate for _, fate in read]
    features: list[str | None] = [None] * len(read)
    chosen: dict[str, int] = {}
    for probe in sorted(range(len(read)), key=lambda p: (-means[p], profiles.features[p])):
        gene = read[probe][0]
        if gene is not None and gene not in chosen:
            chosen[gene], features[probe], fates[probe] = probe, gene, "kept"

    genes = tuple(sorted(chosen))
    columns = [chosen[gene] for gene in genes]
    matrix = np.empty((len(values), len(genes)))
    for start in range(0, len(genes), _BLOCK):
        matrix[:, start : start + _BLOCK] = _log2(
            values[:, columns[start : start + _BLOCK]], scale, value_unit
        )
    frame = pd.DataFrame(
        {
            "raw_name": list(profiles.features),
            "spelled": list(symbols),
            "feature": pd.Series(features, dtype=object),
            "fate": fates,
            "total": np.nan,
        }
    )
    return Profiles(profiles.samples, genes, matrix), frame


def _log2(values: np.ndarray, scale: np.ndarray, value_unit: ValueUnit) -> np.ndarray:
    if value_unit == "log2":
        return values.astype(float)
    if value_unit == "log10":
        return values * np.log2(10)
    # Background subtraction leaves intensities below zero, which mean "not expressed".
    return np.log2(np.maximum(values * scale[:, None], 0) + 1)


def _means(values: np.ndarray) -> np.ndarray:
    known = np.count_nonzero(~np.isnan(values), axis=0)
    # Summing in sorted order keeps ties tied, whatever the order of the samples.
    sums = np.nansum(np.sort(values, axis=0), axis=0)
    return np.divide(sums, known, out=np.full(len(known), -np.inf), where=known > 0)


def _read_symbol(cell: str, serials_are_dates: bool) -> tuple[str | None, str]:
    """The one gene that a cell names, and its probe's fate should it not be chosen."""
    names = {name for part in _SEPARATOR.split(cell) if (name := part.strip()).lower() not in _NO_SYMBOL}
    if len(names) != 1:
        return None, "several" if names else "unnamed"
    (name,) = names
    if _DATE.fullmatch(name) or (serials_are_dates and _SERIAL.fullmatch(name)):
        return None, "date"
    return name, "outranked"
