"""Public tables for the duplicate benchmarks, and ways to copy their samples."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from cohort_audit.contracts.features.expression import to_genes
from cohort_audit.contracts.features.profiles import Profiles, StudyProfiles, ValueUnit
from cohort_audit.contracts.people.neighbours import search
from cohort_audit.contracts.people.search import find_copies
from cohort_audit.contracts.people.space import spaces_of
from cohort_audit.contracts.taxonomy import collapse


def copies(studies: Mapping[str, StudyProfiles], as_logs: bool = False) -> pd.DataFrame:
    """The specimens that are there twice. Each of a group of identical ones is paired with its first."""
    ties = find_copies([search(space) for space in spaces_of(studies, as_logs)])
    pairs = [(*tie.members[0], *other, tie.how) for tie in ties for other in tie.members[1:]]
    return pd.DataFrame(pairs, columns=["study_a", "sample_a", "study_b", "sample_b", "how"])


def taxa(deposited: Profiles, names: Sequence[str], unit: ValueUnit = "counts") -> StudyProfiles:
    genera, _ = collapse(deposited, names, "genus")
    return StudyProfiles(deposited, genera, genera, deposited.values.sum(axis=1), unit)


def from_frame(table: pd.DataFrame, names: Sequence[str], unit: ValueUnit = "counts") -> StudyProfiles:
    values = sparse.csr_array(table.to_numpy(dtype=float))
    return taxa(Profiles(tuple(map(str, table.index)), tuple(table.columns), values), names, unit)


def nhanes(data: Path) -> tuple[pd.DataFrame, list[str]]:
    """Counts of everyone with 1,000 reads or more, and the lineages."""
    counts = pd.read_csv(data / "nhanes/genus-count.tsv.gz", sep="\t", index_col=0)
    lineages = pd.read_csv(data / "nhanes/taxonomy-annotate.tsv", sep="\t", index_col=0).iloc[:, 0]
    return counts[counts.sum(axis=1) >= 1000], list(lineages[counts.columns])


def india(data: Path) -> StudyProfiles:
    counts = pd.read_csv(data / "india/feature-table.tsv", sep="\t", index_col=0, skiprows=1).T
    lineages = pd.read_csv(data / "india/taxonomy.tsv", sep="\t", index_col=0)["Taxon"]
    return from_frame(counts, list(lineages[counts.columns]))


def periodontitis(data: Path) -> dict[str, StudyProfiles]:
    studies = {}
    for path in sorted(data.glob("periodontitis/*_species.csv")):
        shares = pd.read_csv(path, index_col=0)
        studies[path.name.split("_")[0]] = from_frame(shares, list(shares.columns), "proportions")
    return studies


def crc(data: Path) -> dict[str, StudyProfiles]:
    import rdata

    counts = rdata.read_rda(data / "crc/wirbel_otu.rda")["wirbel_otu"].rename(columns=str)
    cohort = rdata.read_rda(data / "crc/wirbel_sample.rda")["wirbel_sample"]["Study"].to_numpy()
    return {name: from_frame(counts[cohort == name], list(counts.columns)) for name in sorted(set(cohort))}


def by_genus(study: StudyProfiles) -> StudyProfiles:
    """As if only the table of genera had been deposited."""
    return replace(study, deposited=study.features)


def renamed(study: StudyProfiles, names: Sequence[str]) -> StudyProfiles:
    deposited, features = (replace(part, samples=tuple(names)) for part in (study.deposited, study.features))
    return replace(study, deposited=deposited, features=features, genera=study.genera and features)


def hmp(data: Path) -> tuple[StudyProfiles, pd.DataFrame]:
    """The samples that have metadata, and for each its site, person, specimen and half of the people."""
    import biom

    table = biom.load_table(str(data / "hmp/HMPv35_100nt_even1k.biom"))
    values = sparse.csr_array(table.matrix_data.T)
    deposited = Profiles(tuple(map(str, table.ids())), tuple(map(str, table.ids("observation"))), values)
    study = taxa(deposited, [";".join(one["taxonomy"]) for one in table.metadata(axis="observation")])
    sheet = pd.read_csv(data / "hmp/HMPv35_100nt_even1k.txt", sep="\t", index_col=0, dtype=str)
    study = study.take(np.flatnonzero(pd.Index(deposited.samples).isin(sheet.index)))
    sheet = sheet.loc[list(study.deposited.samples)]
    facts = {
        "site": sheet["HMPbodysupersite"],
        "subsite": sheet["HMPbodysubsite"],
        "visit": sheet["visitno"],
        "person": sheet["hostsubjectid"],
        "specimen": sheet["psn"],
        "half": [zlib.crc32(person.encode()) % 2 for person in sheet["hostsubjectid"]],
    }
    return study, pd.DataFrame(facts)


def resampled(counts: pd.DataFrame, depths: np.ndarray | int, rng: np.random.Generator) -> pd.DataFrame:
    shares = counts.to_numpy(dtype=float)
    reads = rng.multinomial(depths, shares / shares.sum(axis=1, keepdims=True))
    return pd.DataFrame(reads, counts.index, counts.columns)


def genes(
    table: pd.DataFrame, symbols: Sequence[str] | None = None, unit: ValueUnit = "log2"
) -> StudyProfiles:
    """From a table with probes or genes in rows."""
    deposited = Profiles(tuple(table.columns), tuple(table.index), table.to_numpy(dtype=float).T)
    features, _ = to_genes(deposited, deposited.features if symbols is None else symbols, unit)
    return StudyProfiles(deposited, features, None, np.nansum(deposited.values, axis=1), unit)


def geo(data: Path) -> dict[str, StudyProfiles]:
    folder = data / "geo"
    symbols = pd.read_csv(folder / "GPL96.txt", sep="\t", index_col=0, keep_default_na=False).iloc[:, 0]
    series = {}
    for name in ("GSE55235", "GSE55457"):
        table = pd.read_csv(folder / f"{name}_series_matrix.txt.gz", sep="\t", comment="!", index_col=0)
        series[name] = genes(table, list(symbols.reindex(table.index, fill_value="")), "linear")
    series["GSE12021"] = genes(pd.read_csv(folder / "GSE12021.txt", sep="\t", index_col=0), unit="linear")
    counts = pd.read_csv(folder / "GSE173078_rnaseq_raw_counts.txt", sep="\t", index_col=0)
    return series | {"GSE173078": genes(counts, unit="counts")}
