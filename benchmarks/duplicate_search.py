"""Time and memory of the duplicate search, on simulated tables with 1% of the samples planted again.

python -m benchmarks.duplicate_search [SAMPLES ...] [--studies 4] [--otus]
"""

import argparse
import resource
import sys
import time

import numpy as np
from scipy import sparse

from benchmarks.duplicate_data import copies
from cohort_audit.contracts.features.profiles import Profiles, StudyProfiles

_GENERA = 600
_VARIANTS = 150  # OTUs in each genus, of which a sample carries three


def simulate(samples: int, studies: int, otus: bool) -> dict[str, StudyProfiles]:
    """Log-normal communities with correlated genera. A planted copy has its original's name and `-copy`."""
    rng = np.random.default_rng(0)
    means = -2.6 * np.log(np.arange(_GENERA) + 3)
    loadings = rng.normal(0, 0.3, (8, _GENERA))
    blocks, names = [], []
    for start in range(0, samples, 100):
        shares = np.exp(means + rng.normal(size=(99, 8)) @ loadings + rng.normal(size=(99, _GENERA)))
        columns = np.tile(np.arange(_GENERA), (99, 1))
        if otus:
            shares = np.repeat(shares, 3, axis=1) * rng.exponential(size=(99, 3 * _GENERA))
            columns = (
                np.repeat(columns, 3, axis=1) * _VARIANTS + (rng.zipf(1.7, shares.shape) - 1) % _VARIANTS
            )
        counts = rng.multinomial(rng.integers(5000, 50_000, 99), shares / shares.sum(axis=1, keepdims=True))
        counts = np.vstack([counts, rng.multinomial(5000, counts[0] / counts[0].sum())])
        columns = np.vstack([columns, columns[0]])
        held = np.nonzero(counts)
        shape = (100, _GENERA * (_VARIANTS if otus else 1))
        blocks.append(sparse.csr_array((counts[held].astype(float), (held[0], columns[held])), shape))
        names += [*(f"S{start + row}" for row in range(99)), f"S{start}-copy"]

    values = sparse.vstack(blocks, format="csr")
    deposited = genera = Profiles(tuple(names), tuple(f"F{n}" for n in range(values.shape[1])), values)
    if otus:
        collapse = sparse.kron(sparse.eye_array(_GENERA), np.ones((_VARIANTS, 1)), format="csr")
        genera = Profiles(deposited.samples, deposited.features[:_GENERA], values @ collapse)
    whole = StudyProfiles(deposited, genera, genera, values.sum(axis=1), "counts")
    return {f"study{n}": whole.take(np.arange(n, len(names), studies)) for n in range(studies)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", nargs="*", type=int, default=[10_000, 100_000])
    parser.add_argument("--studies", type=int, default=4)
    parser.add_argument("--otus", action="store_true", help="deposit 90,000 OTUs instead of genera")
    arguments = parser.parse_args()
    first = None
    for samples in sorted(arguments.samples):
        studies = simulate(samples, arguments.studies, arguments.otus)
        started, cpu = time.perf_counter(), time.process_time()
        pairs = copies(studies)
        seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
        first = first or seconds
        right = (
            pairs["sample_a"].str.removesuffix("-copy") == pairs["sample_b"].str.removesuffix("-copy")
        ).sum()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
        print(
            f"{samples:,} simulated samples: {seconds:.1f} s ({seconds / first:.1f} times the first; "
            f"{cpu:.1f} s of CPU), process peak {peak:.2f} GB; "
            f"{right} of {samples // 100} planted copies found, {len(pairs) - right} other pairs"
        )


if __name__ == "__main__":
    main()
