"""How often the site screen fires, on people and studies that its model was not derived from.

COHORT_AUDIT_DATA=FOLDER python -m benchmarks.site_screen
"""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.site.artefacts import mock_communities
from cohort_audit.contracts.site.screen import SITES, screen_sites
from scripts.derive_site_reference import read_genera, read_hmp, read_metadata

SHALLOW = 100  # reads


@dataclass(frozen=True)
class Samples:
    name: str
    site: str
    genera: Profiles
    totals: np.ndarray
    counts: bool = True

    def declared(self, site: str) -> pd.DataFrame:
        return screen_sites(self.genera, site, self.totals, self.counts)

    def part(self, name: str, site: str, chosen: np.ndarray | pd.Series) -> "Samples":
        rows = np.flatnonzero(chosen)
        return Samples(name, site, self.genera.take(rows), self.totals[rows], self.counts)


def study(name: str, site: str, table: Path, taxonomy: Path | None = None) -> Samples:
    genera, deposited = read_genera(table, taxonomy)
    return Samples(name, site, genera, deposited.totals, deposited.value_unit == "counts")


def shallow(samples: Samples) -> Samples:
    """The same samples with reads dropped at random, to about SHALLOW each."""
    counts = samples.genera.dense(samples.genera.features).astype(int)
    unnamed = samples.totals.astype(int) - counts.sum(axis=1)
    rng, rate = np.random.default_rng(0), SHALLOW / samples.totals
    kept = rng.binomial(counts, rate[:, None]).astype(float)
    genera = Profiles(samples.genera.samples, samples.genera.features, sparse.csr_array(kept))
    totals = kept.sum(axis=1) + rng.binomial(unnamed, rate)
    return Samples(f"{samples.name}, thinned to {SHALLOW} reads", samples.site, genera, totals)


def true_samples(data: Path) -> Iterator[Samples]:
    genera, hmp = read_hmp(data)
    everyone = Samples("HMP", "", genera, hmp.total.to_numpy())
    held_out = [everyone.part(f"HMP {site}", site, (hmp.site == site) & ~hmp.in_reference) for site in SITES]
    yield from held_out
    yield from map(shallow, held_out)

    yield study("India", "oral", data / "india/feature-table.biom", data / "india/taxonomy.tsv")
    for table in sorted(data.glob("periodontitis/*_species.csv")):
        yield study(table.name.partition("_")[0], "oral", table)
    formats = data / "formats"
    yield study("saliva, HOMD names", "oral", formats / "biom/T2_SMDS_final_QF_table_wTaxa.biom")
    mixed = study("", "", formats / "metaphlan/mpa2_merged_abundance_table.txt")
    yield mixed.part("tongue, MetaPhlAn 2", "oral", pd.Series(mixed.genera.samples).str.endswith("T"))
    yield study(
        "stool, RDP names", "gut", formats / "mothur/glne007.shared", formats / "mothur/glne007.cons.taxonomy"
    )
    yield study("gut, SILVA names", "gut", formats / "biom/Aggregated_humanization2.biom")
    yield study("stool, mOTUs", "gut", data / "crc/wirbel_otu.rda")
    yield study("stool, GTDB names", "gut", data / "metabolites/genera.tsv")
    mixed = study("", "", formats / "qiime2/table.qza", formats / "qiime2/taxonomy.qza")
    places = read_metadata(formats / "qiime2/sample-metadata.tsv", "sample-id")["body-site"]
    for place, site in (("tongue", "oral"), ("gut", "gut"), ("palm", "skin")):
        chosen = places[list(mixed.genera.samples)].str.contains(place)
        yield mixed.part(f"Moving Pictures {place}", site, chosen)


def print_accuracy(data: Path) -> None:
    print("Samples flagged under each declared site. * is the true site, so a flag there is a false alarm.")
    rows = {}
    for samples in true_samples(data):
        verdicts = {site: samples.declared(site).verdict for site in SITES}
        rows[samples.name] = {
            "n": len(samples.totals),
            **{
                site: f"{(v == 'differs').sum()}{'*' if site == samples.site else ''}"
                for site, v in verdicts.items()
            },
            "mocks": len(mock_communities(samples.genera)),
            "not checkable*": (verdicts[samples.site] == "not checkable").sum(),
        }
    print(pd.DataFrame(rows).T.to_string())


def print_flagged(samples: Samples) -> None:
    result = samples.declared(samples.site).assign(reads=samples.totals).set_axis(samples.genera.samples)
    print(f"\n{samples.name}, declared {samples.site}: {result.verdict.value_counts().to_dict()}")
    for sample, row in result[result.verdict == "differs"].sort_index().iterrows():
        print(f"{sample}  {row.reads:>6.0f} reads  {row.likely_site}: {row.evidence}")


def print_scaling(samples: Samples) -> None:
    seconds = []
    for size in (10_000, 100_000):
        rows = np.arange(size) % len(samples.totals)
        repeated = Samples("", samples.site, samples.genera.take(rows), samples.totals[rows])
        start = time.process_time()
        repeated.declared(samples.site)
        seconds.append(time.process_time() - start)
    print(f"\n100,000 samples: {seconds[1]:.1f} s of CPU, {seconds[1] / seconds[0]:.1f} times that of 10,000")


def main() -> None:
    data = Path(os.environ["COHORT_AUDIT_DATA"])
    print_accuracy(data)
    nhanes = study(
        "NHANES", "oral", data / "nhanes/genus-count.tsv.gz", data / "nhanes/taxonomy-annotate.tsv"
    )
    print_flagged(nhanes)
    print_scaling(nhanes)


if __name__ == "__main__":
    main()
