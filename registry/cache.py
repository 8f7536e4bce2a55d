"""Results kept on disk as plain arrays, never as pickles. An entry that is damaged is made again."""

import hashlib
import json
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy as np

from cohort_audit.registry.sources import cache_folder

Arrays = dict[str, np.ndarray]
Result = TypeVar("Result")


def cached(
    purpose: str,
    key: object,
    compute: Callable[[], Result],
    pack: Callable[[Result], Arrays],
    unpack: Callable[[Arrays], Result],
) -> Result:
    """`key` is everything that the result depends on, in values that JSON can hold."""
    digest = hashlib.sha256(json.dumps(key).encode()).hexdigest()
    # Absent, cut short or failing the zip's checksums: whatever is wrong, the remedy is the same.
    with suppress(Exception), (cache_folder(purpose) / f"{digest}.npz").open("rb") as handle:
        arrays = dict(np.load(handle, allow_pickle=False))
        if arrays.pop("key") == digest:
            return unpack(arrays)
    result = compute()
    # A full or read-only cache costs time, and nothing else.
    with (
        suppress(OSError),
        tempfile.TemporaryDirectory(dir=cache_folder(purpose), prefix="partial-") as scratch,
    ):
        partial = Path(scratch, f"{digest}.npz")
        np.savez(partial, key=digest, **pack(result))  # type: ignore[arg-type]
        partial.replace(cache_folder(purpose) / partial.name)
    return result
