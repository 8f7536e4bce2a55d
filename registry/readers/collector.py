"""Gathering a table's numbers block by block, so that a sparse table is never dense."""

from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from cohort_audit.contracts.kinds import FeatureKind
from cohort_audit.registry.readers import limits
from cohort_audit.registry.readers.deposit import Matrix
from cohort_audit.registry.readers.files import File
from cohort_audit.registry.readers.numbers import MISSING, joined

_NOT_MEASURED = f"^({'|'.join(sorted(MISSING))}|[-.])$"
NOT_DETECTED = (
    r"^(-inf|n[./]?[df]\.?|b(dl|lq|ql|ld|lod|loq)|l?lo[dq]|([<≤]|below |oor ?<).*"
    r"|not (detected|found)|undet(\.|ected|ermined)?|no (ct|cq|amp)|filtered)$"
)
HUGE = 1e15
"""More than any instrument counts or measures, and near where a float stops holding whole numbers."""
Raw: TypeAlias = pa.Array | None
"""How cells were spelled; null, or None throughout, where the file holds numbers."""


class Collector:
    """Gathers blocks of rows into one matrix, sparse or dense as the kind asks, and notes unusable cells."""

    def __init__(self, file: File, width: int, kind: FeatureKind) -> None:
        self.file, self.width, self.sparse = file, width, kind.sparse
        self.blocks: list[Matrix] = []
        self.fault_positions = [np.empty(0, dtype=np.int64)]
        self.fault_texts: list[pa.Array] = []
        self.height = self.held = 0

    def add(self, height: int, at: np.ndarray | None, values: np.ndarray, raw: Raw) -> None:
        """`values` stand at the row-major positions `at` (None: everywhere), and were spelled as in `raw`."""
        limits.check_count(self.file.name, self.held + len(values), limits.CELLS)
        unusable = ~(np.abs(values) < HUGE)
        if self.sparse:
            unusable |= values < 0
        if unusable.any():
            values = values.copy()
            values[unusable] = self._note(np.flatnonzero(unusable), at, values, raw)
        if not self.sparse:
            block = values if at is None else np.zeros(height * self.width)
            if at is not None:
                block[at] = values
            self.blocks.append(block.reshape(height, self.width))
        else:
            present = np.flatnonzero(values)
            places = present if at is None else at[present]
            starts = np.searchsorted(places, np.arange(height + 1) * self.width)
            entries = (values[present], (places % self.width).astype(np.int32), starts.astype(np.int32))
            self.blocks.append(sparse.csr_array(entries, shape=(height, self.width)))
        self.held += self.blocks[-1].size
        self.height += height

    def _note(self, bad: np.ndarray, at: np.ndarray | None, values: np.ndarray, raw: Raw) -> np.ndarray:
        """Returns what stands in for each cell. In a dense table that is NaN, or -inf for "not detected"."""
        spelled = pc.cast(pa.array(values[bad], from_pandas=True), pa.large_string()).fill_null("")
        if raw is not None:
            spelled = pc.coalesce(pc.utf8_trim_whitespace(raw.take(bad)).cast(spelled.type), spelled)
        stand_ins = np.zeros(len(bad))
        if not self.sparse:
            gaps, low = (
                pc.match_substring_regex(spelled, words, ignore_case=True).to_numpy(zero_copy_only=False)
                for words in (_NOT_MEASURED, NOT_DETECTED)
            )
            stand_ins = np.where(low & (~gaps | np.isneginf(values[bad])), -np.inf, np.nan)
            bad, spelled = bad[~gaps & ~low], spelled.filter(~gaps & ~low)
        self.fault_positions.append(self.height * self.width + (bad if at is None else at[bad]))
        self.fault_texts.append(spelled)
        self.held += len(bad)
        return stand_ins

    def faults(self) -> pd.DataFrame:
        rows, columns = np.divmod(np.concatenate(self.fault_positions), max(1, self.width))
        raw = pd.array(joined(self.fault_texts), dtype="str")
        return pd.DataFrame({"row": rows, "column": columns, "raw": raw})

    def matrix(self) -> Matrix:
        if self.sparse:
            return (
                sparse.vstack(self.blocks, format="csr") if self.blocks else sparse.csr_array((0, self.width))
            )
        # Each block is let go once copied, so the table is never held twice.
        whole, end = np.empty((self.height, self.width)), self.height
        while self.blocks:
            block = self.blocks.pop()
            whole[end - len(block) : end] = block
            end -= len(block)
        return whole
