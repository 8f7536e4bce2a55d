"""From a deposited expression table to log2 values by gene."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cohort_audit.contracts.features.gene_rows import is_transcript, read_rows
from cohort_audit.contracts.features.profiles import Profiles, ValueUnit

CONVERSIONS = {
    "counts": "turned into log2(CPM + 1)",
    "linear": "turned into log2(x + 1)",
    "log2": "kept as they are",
    "log10": "turned into log2",
    "ct": "negated, so that a higher value means more",
}
_BLOCK = 4096


def to_genes(
    profiles: Profiles, symbols: Sequence[str], value_unit: ValueUnit
) -> tuple[Profiles, pd.DataFrame]:
    """Log2 expression by gene, and the fate of each probe.

    Log data stays, counts become log2(CPM + 1) and all else log2(x + 1). Rows that share out a gene's reads,
    as transcripts do, are summed. Of probes, that with the highest mean log2 value stands for its gene, ties
    going to the first id. A row that names the gene only by an alias comes last. Missing values stay missing.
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
    chosen: dict[str, dict[str, int]] = {}
    additive = rows_add_up(profiles, value_unit)
    for probe in sorted(range(len(rows)), key=lambda p: (rows[p].by_alias, -means[p], profiles.features[p])):
        if (gene := rows[probe].gene) is None:
            continue
        parts, id = chosen.setdefault(gene, {}), profiles.features[probe]
        first = next(iter(parts.values()), probe)
        if not parts or (additive and id not in parts and rows[probe].by_alias == rows[first].by_alias):
            parts[id], features[probe], fates[probe] = probe, gene, "summed" if parts else "kept"
            if is_transcript(gene):
                fates[probe] = "transcript"

    genes = tuple(sorted(chosen))
    columns = [next(iter(chosen[gene].values())) for gene in genes]
    matrix = np.empty((len(values), len(genes)))
    for start in range(0, len(genes), _BLOCK):
        matrix[:, start : start + _BLOCK] = _log2(
            values[:, columns[start : start + _BLOCK]], scale, value_unit
        )
    lowest = np.nanmin(values, initial=np.inf) if additive else 0.0
    for column, parts in enumerate(map(chosen.__getitem__, genes)):
        if len(parts) > 1:
            summed = _sum(values[:, list(parts.values())], value_unit, lowest)
            matrix[:, [column]] = _log2(summed, scale, value_unit)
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


def rows_add_up(profiles: Profiles, value_unit: ValueUnit) -> bool:
    """Whether each read stands in one row only: the rows are counts, parts of a million, or transcripts."""
    if value_unit == "counts" or 2 * sum(map(is_transcript, profiles.features)) > len(profiles.features):
        return value_unit != "ct"
    return value_unit == "linear" and np.allclose(np.nansum(profiles.values, axis=1), 1e6, rtol=1e-3)


def _sum(parts: np.ndarray, value_unit: ValueUnit, lowest: float) -> np.ndarray:
    """On the table's own scale. Among logarithms, the `lowest` stands for no reads, and is counted once."""
    base = {"log2": 2.0, "log10": 10.0}.get(value_unit)
    amounts = base**parts - base**lowest if base else parts
    summed = pd.DataFrame(amounts).sum(axis=1, min_count=1).to_numpy()[:, None]
    return np.log(summed + base**lowest) / np.log(base) if base else summed


def _log2(values: np.ndarray, scale: np.ndarray, value_unit: ValueUnit) -> np.ndarray:
    if value_unit in ("log2", "ct"):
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
