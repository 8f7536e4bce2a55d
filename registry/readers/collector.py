"""Gathering a table's numbers block by block, so that a sparse table is never dense."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from cohort_audit.contracts.declarations.base import Kind
from cohort_audit.registry.readers import limits
from cohort_audit.registry.readers.files import File
from cohort_audit.registry.readers.grid import Fault, Matrix
from cohort_audit.registry.readers.numbers import MISSING


class Collector:
    """Gathers blocks of rows into one matrix (sparse for taxa), and notes the cells that are no abundance."""

    def __init__(self, file: File, width: int, kind: Kind) -> None:
        self.file, self.width, self.kind = file, width, kind
        self.blocks: list[Matrix] = []
        self.faults: list[Fault] = []
        self.height = self.held = 0
        self.faulty_columns = np.zeros(width, dtype=bool)

    def add(
        self, height: int, at: np.ndarray | None, values: np.ndarray, raw: pa.Array | None = None
    ) -> None:
        """`values` stand at the row-major positions `at` (None: everywhere), and were spelled as in `raw`."""
        limits.check_count(self.file.name, self.held + len(values), limits.CELLS)
        unusable = ~np.isfinite(values)
        if self.kind == "taxa":
            unusable |= values < 0
        if unusable.any():
            self._note(np.flatnonzero(unusable), at, values, raw)
            values = np.where(unusable, 0.0 if self.kind == "taxa" else np.nan, values)
        if self.kind == "genes":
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

    def _note(self, bad: np.ndarray, at: np.ndarray | None, values: np.ndarray, raw: pa.Array | None) -> None:
        if raw is None:
            spelled = pc.cast(pa.array(values[bad], from_pandas=True), pa.string()).fill_null("")
        else:
            spelled = pc.utf8_trim_whitespace(raw.take(bad))
        if self.kind == "genes":
            wrong = pc.invert(pc.is_in(pc.utf8_lower(spelled), pa.array(sorted(MISSING), spelled.type)))
            bad, spelled = bad[wrong.to_numpy(zero_copy_only=False)], spelled.filter(wrong)
        rows, columns = np.divmod(bad if at is None else at[bad], self.width)
        first_of_column = np.unique(columns, return_index=True)[1]
        first_of_column = first_of_column[~self.faulty_columns[columns[first_of_column]]]
        self.faulty_columns[columns] = True
        for first in np.union1d(np.unique(rows, return_index=True)[1], first_of_column):
            self.faults.append(
                Fault(self.height + int(rows[first]), int(columns[first]), spelled[first].as_py())
            )

    def matrix(self) -> Matrix:
        if self.kind == "taxa":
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
