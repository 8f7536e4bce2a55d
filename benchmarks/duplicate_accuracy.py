"""How many duplicates the two screens find in public tables, and how many pairs they invent.

COHORT_AUDIT_DATA=FOLDER python -m benchmarks.duplicate_accuracy [hmp planted clean arrays]
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import duplicate_data as tables
from benchmarks.duplicate_people import screened
from cohort_audit.contracts.graph import Bar


def hmp(data: Path) -> Iterator[str]:
    """Real resequenced specimens."""
    study, facts = tables.hmp(data)
    oral = (facts["site"] == "Oral").to_numpy()
    odd = np.arange(len(facts)) % 2 == 1
    layouts = {
        "oral": (oral, {"a": oral}),
        "oral, dealt into two studies": (oral, {"a": oral & odd, "b": oral & ~odd}),
        **{
            site: (facts["site"] == site, {"a": facts["site"] == site})
            for site in sorted(set(facts["site"][~oral]))
        },
    }
    for title, (rows, parts) in layouts.items():
        pairs = tables.copies({name: study.take(np.flatnonzero(part)) for name, part in parts.items()})
        a, b = (facts.loc[pairs[column]].reset_index(names="id") for column in ("sample_a", "sample_b"))
        twins = a["specimen"] == b["specimen"]
        same_person = a["person"] == b["person"]
        found = facts.index.isin([*a["id"][twins & same_person], *b["id"][twins & same_person]])
        repeated = (rows & facts["specimen"].duplicated(keep=False)).to_numpy()
        known = repeated & (facts["specimen"] != "no_data").to_numpy()
        yield (
            f"{title}: {_share(found[known])} with a twin found; "
            f"{(~same_person).sum()} of {len(pairs)} pairs join different people, "
            f"{(same_person & ~twins).sum()} one person's samples that `psn` does not pair"
        )
        if title == "oral":
            for half in (0, 1):
                yield f"  half {half} of the people: {_share(found[known & (facts['half'] == half)])}"
            linked = facts.index.isin([*a["id"][same_person], *b["id"][same_person]])
            yield f"  taking `no_data` for a psn, and any link within a person: {_share(linked[repeated])}"


def planted(data: Path) -> Iterator[str]:
    """Simulated copies of NHANES rows, in a second study beside other NHANES rows."""
    counts, lineages = tables.nhanes(data)
    rng = np.random.default_rng(1)
    counts = counts.iloc[rng.permutation(len(counts))]
    source, others = counts.iloc[500:], counts.iloc[:500]
    first = tables.from_frame(source, lineages)

    def depths(count: int) -> np.ndarray:
        return np.exp(rng.uniform(np.log(1000), np.log(50_000), count)).astype(int)

    def trial(title: str, copies: pd.DataFrame, names: list[str] = lineages, strangers: int = 500) -> str:
        second = tables.from_frame(pd.concat([copies, others[:strangers]]), names)
        pairs = tables.copies({"a": first, "b": second}).query("study_a != study_b")
        right = pairs["sample_a"] == pairs["sample_b"]
        return f"{title}: {right.sum()} of {len(copies)} linked, {(~right).sum()} other pairs"

    for depth in (1000, 2000, 5000, 20_000):
        yield trial(f"{depth} reads", tables.resampled(source.sample(500, random_state=rng), depth, rng))
    for count in (500, 20):
        copies = tables.resampled(source.sample(count, random_state=rng), depths(count), rng)
        yield trial("1,000 to 50,000 reads", copies)
    yield trial("the same, with no other sample in the study", copies, strangers=0)
    rows = source.sample(500, random_state=rng)
    renamed = [f"{name}x" if rng.random() < 0.2 else name for name in lineages]
    yield trial(
        "5,000 reads, a fifth of the lineages under unknown names", tables.resampled(rows, 5000, rng), renamed
    )
    noisy = tables.resampled(rows * rng.lognormal(0, 0.2, rows.shape), 20_000, rng)
    yield trial("20,000 reads, 20% technical noise", noisy)
    lone = 0
    for _ in range(20):
        copy = tables.resampled(source.sample(1, random_state=rng), 5000, rng)
        pairs = tables.copies({"a": first, "b": tables.from_frame(pd.concat([copy, others[:50]]), lineages)})
        lone += (pairs["sample_a"] == pairs["sample_b"]).sum()
    yield f"a single copy at 5,000 reads: {lone} of 20 linked"


def clean(data: Path) -> Iterator[str]:
    """Tables with no known duplicate, and NHANES thinned, where strangers are harder to tell apart."""
    counts, lineages = tables.nhanes(data)
    studies = {"NHANES": tables.from_frame(counts, lineages), "India": tables.india(data)}
    pairs = tables.copies(studies | tables.periodontitis(data))
    yield f"NHANES, India and six periodontitis cohorts: {len(pairs)} pairs"
    yield from (f"  {' '.join(map(str, pair))}" for pair in pairs.itertuples(index=False))
    rng = np.random.default_rng(1)
    for depth in (1000, 5000):
        thin = tables.resampled(counts, depth, rng)
        pairs = tables.copies({str(part): tables.from_frame(thin[part::10], lineages) for part in range(10)})
        listed = ", ".join(pairs["sample_a"] + "/" + pairs["sample_b"])
        yield f"NHANES at {depth} reads, dealt into ten studies: {len(pairs)} pairs {listed}"


def arrays(data: Path) -> Iterator[str]:
    """The real overlap of two GEO series, then simulated reprocessing of half of each series."""
    series = tables.geo(data)
    for (a, b), pairs in tables.copies(series, as_logs=True).groupby(["study_a", "study_b"]):
        yield f"{a} and {b}: {len(pairs)} pairs"
    rng = np.random.default_rng(1)
    results: dict[str, np.ndarray] = {}
    for name in ("GSE55235", "GSE55457", "GSE173078"):
        genes = series[name].features
        table = pd.DataFrame(genes.values.T, genes.features, genes.samples).sample(
            frac=1, axis=1, random_state=rng
        )
        third = table.shape[1] // 3
        first = tables.genes(table.iloc[:, : 2 * third].add_prefix("first "))
        for title, second in _reprocessed(table.iloc[:, third:], rng):
            ties = screened({"a": first, "b": tables.genes(second)}, "genes").project.ties
            pairs = [tie for tie in ties if tie.bar >= Bar.LINK and tie.kind == "profile"]
            right = [tie for tie in pairs if len({s.removeprefix("first ") for _, s in tie.members}) == 1]
            counts = [len(right), third, sum(tie.bar == Bar.COPY for tie in right), len(pairs) - len(right)]
            results[title] = results.get(title, 0) + np.array(counts)
    for title, (linked, total, sure, wrong) in results.items():
        yield f"{title}: {linked} of {total} linked, {sure} of them as copies; {wrong} other pairs"


def _reprocessed(table: pd.DataFrame, rng: np.random.Generator) -> Iterator[tuple[str, pd.DataFrame]]:
    quantiles = np.sort(table.to_numpy(), axis=0).mean(axis=1)
    yield "quantile-normalised", table.rank().map(lambda rank: quantiles[int(rank) - 1])
    centred, spread = table.sub(table.mean(axis=1), axis=0), table.std(axis=1)
    yield "z-scored by gene", centred.div(spread, axis=0)
    batches = np.arange(table.shape[1]) % 2
    yield "centred in two batches", table - table.T.groupby(batches).transform("mean").T
    compressed = np.log2(2**table + 2 ** table.stack().median()).add(rng.normal(0, 1, len(table)), axis=0)
    noise = rng.normal(size=table.shape) * compressed.std(axis=1).to_numpy()[:, None]
    yield "compressed, shifted by gene, noise of half the spread", compressed + noise / 2
    yield "the same, noise equal to the spread", compressed + noise
    yield (
        "1,000 genes, a tenth missing",
        table.mask(rng.random(table.shape) < 0.1).sample(1000, random_state=rng),
    )


def _share(found: np.ndarray) -> str:
    return f"{found.sum()} of {len(found)} ({found.mean():.1%})"


if __name__ == "__main__":
    for part in (hmp, planted, clean, arrays):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(f"\n{part.__doc__}")
            for line in part(Path(os.environ["COHORT_AUDIT_DATA"])):
                print(f"  {line}", flush=True)
