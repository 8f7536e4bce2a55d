"""Plants faults in real profile tables, and counts what the contracts and a plain pandera schema catch.

COHORT_AUDIT_DATA=FOLDER python -m benchmarks.faults [--trials 21]

The profiles are real: NHANES, the Mumbai plaque study and a periodontitis cohort in turn, each drawn as two
studies, with other body sites from HMP people that the site reference was not derived from. Their metadata is
simulated, so that every fault has a column to go into. A fault is caught when the rule meant for it fires.
"""

import argparse
import copy
import os
import tempfile
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pandera.pandas as pandera

from benchmarks.cost import data_folder
from benchmarks.fault_kinds import FAULTS, Study, Trial
from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.pipeline.run.examine import examine
from scripts.derive_site_reference import read_genera, read_hmp

PROJECT = (
    'name = "faults"\ntarget = "disease"\nsimulated = true\nstudies = "?.toml"\neligibility.site = "oral"\n'
)
STUDY = """id = "{id}"
role = "source"
metadata = [{{ file = "{id}.csv", key = "id" }}]
profiles.file = "{id}.tsv"
covariates = {{ age.column = "age", bmi.column = "bmi", plate.column = "plate" }}
[fields]
accession.column = "run"
specimen = [{{ column = "site" }}, {{ column = "second_site" }}]
label = [{{ {label} }}, {{ column = "second_group" }}]
"""
# Small studies lack rare genera, and a warning says so; that is no alarm about a fault.
TRUE_OF_CLEAN_TABLES = {"profile.coverage"}


def frame_of(profiles: Profiles) -> pd.DataFrame:
    table = pd.DataFrame(profiles.dense(profiles.features), profiles.samples, profiles.features)
    return table.loc[:, table.any()]


def clean_tables(data: Path) -> list[pd.DataFrame]:
    example = Path(__file__).parents[1] / "examples/oral-diabetes/studies/nhanes.toml"
    stool_like = tomllib.loads(example.read_text("utf-8"))["decisions"][0]["samples"]
    nhanes = frame_of(read_genera(data / "nhanes/ubiome_counts.rds")[0]).drop(index=stool_like)
    india = frame_of(read_genera(data / "india/feature-table.tsv", data / "india/taxonomy.tsv")[0])
    shotgun = frame_of(read_genera(data / "periodontitis/PRJNA932553_species.csv")[0])
    return [nhanes[nhanes.sum(axis=1) >= 1000], india, shotgun]


def two_studies(table: pd.DataFrame, rng: np.random.Generator) -> list[Study]:
    drawn = table.iloc[rng.permutation(len(table))[:200]]
    group = np.resize(["case", "case", "control", "control"], len(drawn))
    columns = {
        **dict.fromkeys(("group", "second_group"), group),
        **{"site": "oral", "second_site": "saliva"},
        "run": [f"SRR{number:09}" for number in range(len(drawn))],
        "plate": rng.choice(["x", "y"], len(drawn)),
        "age": rng.integers(20, 80, len(drawn)),
        "bmi": rng.integers(18, 40, len(drawn)),
    }
    metadata = pd.DataFrame(columns, drawn.index)
    return [Study(metadata[half::2].copy(), drawn[half::2].loc[:, drawn.any()].copy()) for half in (0, 1)]


def fired_rules(trial: Trial, folder: Path) -> tuple[set[str], set[str]]:
    """The rules that fired, and those of them that stop the run."""
    (folder / "audit.toml").write_text(PROJECT)
    for name, study in (("A", trial.a), ("B", trial.b)):
        study.metadata.to_csv(folder / f"{name}.csv", index_label="id")
        study.table.to_csv(folder / f"{name}.tsv", sep="\t", index_label="id")
        (folder / f"{name}.toml").write_text(STUDY.format(id=name, label=study.label))
    findings = examine(folder, []).review.findings
    return {rule for rule in findings.outcomes if findings.status(rule) == "fail"}, set(findings.broken_rules)


def plain_schema_objects(trial: Trial) -> bool:
    """The checks that a careful analyst would write for the pooled tables."""
    metadata = pd.concat([trial.a.metadata, trial.b.metadata])
    table = pd.concat([trial.a.table, trial.b.table]).dropna(axis=1, thresh=len(metadata) * 0.9)
    check, column = pandera.Check, pandera.Column
    described = pandera.DataFrameSchema(
        {
            "group": column(checks=check.isin(["case", "control"])),
            "site": column(checks=check.isin(["oral", "saliva"])),
            "second_site": column(checks=check.isin(["oral", "saliva"])),
            "run": column(unique=True),
        },
        check(lambda frame: frame["group"] == frame["second_group"]),
        index=pandera.Index(unique=True),
    )
    profiled = pandera.DataFrameSchema(
        {".*": column(checks=check.ge(0), regex=True)},
        [check(lambda frame: frame.sum(axis=1) > 0), check(lambda frame: ~frame.duplicated())],
        index=pandera.Index(checks=check.isin(list(metadata.index))),
    )
    try:
        described.validate(metadata)
        profiled.validate(table)
    except (pandera.errors.SchemaError, pandera.errors.SchemaErrors):
        return True
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=21)
    trials, data = parser.parse_args().trials, data_folder()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["COHORT_AUDIT_CACHE"] = str(Path(scratch) / "cache")
        tables, (genera, hmp) = clean_tables(data), read_hmp(data)
        named = frame_of(genera)
        whole = named.assign(Unclassified=hmp["total"].to_numpy() - named.sum(axis=1))
        unseen = whole[~hmp["in_reference"].to_numpy()]
        foreign = {str(site): rows.loc[:, rows.any()] for site, rows in unseen.groupby(hmp["site"])}
        tally = {name: np.zeros(2, int) for name in (*FAULTS, "all faults", "false alarms on clean tables")}
        for number in range(trials):
            rng = np.random.default_rng(number)
            clean = Trial(*two_studies(tables[number % len(tables)], rng), rng, foreign)
            fired, stopping = fired_rules(clean, Path(scratch))
            alarms = stopping | fired - TRUE_OF_CLEAN_TABLES
            tally["false alarms on clean tables"] += [bool(alarms), plain_schema_objects(clean)]
            if alarms:
                print(f"trial {number}: the clean tables raise {', '.join(sorted(alarms))}")
            for name, plant in FAULTS.items():
                trial = Trial(copy.deepcopy(clean.a), copy.deepcopy(clean.b), rng, foreign)
                rule = plant(trial)
                now_fired, now_stopping = fired_rules(trial, Path(scratch))
                caught = [
                    rule in (now_fired - fired) | (now_stopping - stopping),
                    plain_schema_objects(trial),
                ]
                tally[name] += caught
                tally["all faults"] += caught
    print(f"{f'of {trials} trials each':42}{'contracts':>10}{'plain schema':>14}")
    for name, (ours, plain) in tally.items():
        print(f"{name:42}{ours:10}{plain:14}")


if __name__ == "__main__":
    main()
