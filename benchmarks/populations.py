"""Real people to draw studies from: their profiles, their own label, and their age and sex."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.duplicate_data import geo
from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.site.screen import screen_sites
from scripts.derive_site_reference import read_genera, read_hmp, read_metadata

_GENES = 1000


class Population(NamedTuple):
    name: str
    kind: str
    specimen: str
    table: pd.DataFrame
    """Samples in rows."""
    people: pd.DataFrame
    """`is_case`, and the columns that came with the data."""


def frame_of(profiles: Profiles) -> pd.DataFrame:
    table = pd.DataFrame(profiles.dense(profiles.features), profiles.samples, profiles.features)
    return table.loc[:, table.any()]


def nhanes_mouths(data: Path) -> pd.DataFrame:
    """Genus counts of the rinses with 1,000 reads, without the few that are of another site."""
    genera = read_genera(data / "nhanes/ubiome_counts.rds")[0]
    table = frame_of(genera)
    judged = screen_sites(genera, "oral", table.sum(axis=1).to_numpy(), counts=True)
    table = table[(judged["verdict"] != "differs").to_numpy()]
    return table[table.sum(axis=1) >= 1000]


def _nhanes(data: Path) -> Population:
    def survey(part: str) -> pd.DataFrame:
        rows = pd.concat(pd.read_sas(data / f"nhanes/{part}_{cycle}.xpt") for cycle in "FG")
        return rows.set_index(rows["SEQN"].astype(int).astype(str))

    table, answer = nhanes_mouths(data), survey("DIQ")["DIQ010"]
    table = table[answer.reindex(table.index).isin([1, 2])]
    people = survey("DEMO").loc[table.index, ["RIDAGEYR", "RIAGENDR", "RIDRETH1", "INDFMPIR", "SDDSRVYR"]]
    return Population("NHANES", "taxa", "oral rinse", table, people.round(2).assign(is_case=answer == 1))


def _crc(data: Path) -> Population:
    table = frame_of(read_genera(data / "crc/wirbel_otu.rda")[0])
    sheet = read_metadata(data / "crc/wirbel_sample.rda", "sample_id").loc[table.index]
    people = sheet[["Age", "Gender", "BMI", "Country"]].assign(is_case=sheet["Group"] == "CRC")
    return Population("colorectal cancer", "taxa", "stool", table, people)


def _adenomas(data: Path) -> list[Population]:
    folder = data / "metabolites"
    sheet = pd.read_csv(folder / "metadata.tsv", sep="\t", index_col="Sample")
    people = sheet[["Age", "Gender", "Race"]].assign(is_case=sheet["Study.Group"] != "Control")
    genera = frame_of(read_genera(folder / "genera.tsv")[0]).loc[sheet.index]
    metabolites = pd.read_csv(folder / "mtb.tsv", sep="\t", index_col=0).loc[sheet.index]
    return [
        Population("adenomas, genera", "taxa", "stool", genera, people),
        Population("adenomas, metabolites", "measurements", "stool", metabolites, people),
    ]


def _arrays(data: Path) -> Population:
    """Two series of one platform. Which series an array is from stands in for a label with strong markers."""
    series = geo(data)
    first, second = (frame_of(series[name].features) for name in ("GSE55235", "GSE55457"))
    table = pd.concat([first, second], join="inner").sample(_GENES, axis=1, random_state=0).round(4)
    people = pd.DataFrame({"is_case": table.index.isin(first.index)}, table.index)
    return Population("arthritis arrays", "genes", "synovial tissue", table, people)


def populations(data: Path) -> list[Population]:
    return [_nhanes(data), _crc(data), *_adenomas(data), _arrays(data)]


def hmp_visits(data: Path) -> Population:
    """Real repeats: the stool of everyone in the Human Microbiome Project who gave it more than once."""
    genera, samples = read_hmp(data)
    stool = samples[samples["site"] == "gut"]
    stool = stool[stool["person"].duplicated(keep=False)]
    table = frame_of(genera.take(np.flatnonzero(samples.index.isin(stool.index))))
    table["Unclassified"] = stool["total"] - table.sum(axis=1)
    return Population("HMP stool", "taxa", "stool", table, stool[["person"]])
