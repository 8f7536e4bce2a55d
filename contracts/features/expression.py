"""From a deposited expression table to log2 values by gene."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cohort_audit.contracts.features.gene_rows import read_rows
from cohort_audit.contracts.features.profiles import Profiles, ValueUnit

CONVERSIONS = {
    "counts": "turned into log2(CPM + 1)",
    "linear": "turned into log2(x + 1)",
    "log2": "kept as they are",
    "log10": "turned into log2",
}
_BLOCK = 4096


def to_genes(
    profiles: Profiles, symbols: Sequence[str], value_unit: ValueUnit
) -> tuple[Profiles, pd.DataFrame]:
    """Log2 expression by gene, and the fate of each probe.

    Log data stays, counts become log2(CPM + 1) and all else log2(x + 1). The probe with the highest mean log2
    value stands for its gene, ties going to the first probe id; one that names the gene only by an alias
    comes last. Missing values stay missing.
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

    rows = read_rows(profiles.features, symbols)
    fates = [row.fate for row in rows]
    features: list[str | None] = [None] * len(rows)
    chosen: dict[str, int] = {}
    for probe in sorted(range(len(rows)), key=lambda p: (rows[p].by_alias, -means[p], profiles.features[p])):
        gene = rows[probe].gene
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
            "spelled": [row.spelled for row in rows],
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
