"""Small helpers for the readers' tests. Every table made here is simulated."""

import numpy as np
import pandas as pd

from cohort_audit.registry.readers import read_profiles, read_table
from cohort_audit.registry.sources import SourceFile, sha256_of


def source(path):
    return SourceFile(path, path.name, sha256_of(path))


def saved(folder, content, name="table.txt"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return source(folder / name)


FAMILIES = {
    "Streptococcaceae": ["Streptococcus", "Lactococcus", "Floricoccus"],
    "Micrococcaceae": ["Rothia", "Kocuria", "Micrococcus", "Arthrobacter"],
    "Gemellaceae": ["Gemella"],
    "Neisseriaceae": ["Neisseria", "Kingella", "Eikenella", "Simonsiella"],
}
GENERA = [genus for genera in FAMILIES.values() for genus in genera]


def genus_counts(samples=8, seed=0):
    """Genera in rows."""
    rng = np.random.default_rng(seed)
    counts = rng.lognormal(6, 1.2, (len(GENERA), samples)).astype(int)
    return pd.DataFrame(counts, GENERA, [f"A{number + 1}" for number in range(samples)])


def frame_in(folder, frame, **options):
    """The profiles of a frame with features in rows."""
    ids = [name for name in frame.columns if name[0] == "A"]
    return profiles_in(folder, frame.to_csv(sep="\t", index_label="feature"), ids, **options)


def rows_of(table):
    return [list(table.columns), *table.cells.to_numpy().tolist()]


def table_in(folder, content, **options):
    return read_table(saved(folder, content), **options)


def profiles_in(folder, content, sample_ids=(), name="table.txt", **options):
    return read_profiles(saved(folder, content, name), sample_ids=sample_ids, **options)


def dense(table):
    values = table.profiles.values
    return values if isinstance(values, np.ndarray) else values.toarray()


def by_sample(table):
    """Sample to name to value, without zeros."""
    return {
        sample: {name: value for name, value in zip(table.names, row, strict=True) if value}
        for sample, row in zip(table.profiles.samples, dense(table).tolist(), strict=True)
    }
