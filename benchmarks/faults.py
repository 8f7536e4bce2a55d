"""Plants faults in real profile tables, and counts what gets through.

COHORT_AUDIT_DATA=FOLDER python -m benchmarks.faults [faults] [leaks] [clean]

faults  What the contracts and a plain pandera schema catch. NHANES, the Mumbai plaque study and a
        periodontitis cohort are drawn in turn as two studies with simulated metadata, with other body sites
        from HMP people that the site reference was not derived from. A fault is caught when its rule fires.
leaks   Real profiles get random labels and a leak. A trial claims signal if nothing stops it, withholds its
        verdict or names the fault, and a logistic model on ranks scores an AUC above 0.7.
clean   Studies drawn from real people with their own labels, which nothing should stop.
"""

import argparse
import copy
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pandera.pandas as pandera

from benchmarks.cost import data_folder
from benchmarks.fault_kinds import FAULTS, Study, Trial
from benchmarks.leaks import print_clean, print_leaks
from benchmarks.populations import frame_of, hmp_visits, nhanes_mouths, populations
from cohort_audit.pipeline.run.examine import examine
from scripts.derive_site_reference import read_genera, read_hmp

PARTS = ("faults", "leaks", "clean")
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
# Small studies lack rare genera, and Mumbai has look-alikes. Neither warning is an alarm about a fault.
TRUE_OF_CLEAN_TABLES = {"profile.coverage", "identity.clusters"}


def clean_tables(data: Path) -> list[pd.DataFrame]:
    india = frame_of(read_genera(data / "india/feature-table.tsv", data / "india/taxonomy.tsv")[0])
    shotgun = frame_of(read_genera(data / "periodontitis/PRJNA932553_species.csv")[0])
    return [nhanes_mouths(data), india, shotgun]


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


def fault_tally(data: Path, trials: int, folder: Path) -> dict[str, np.ndarray]:
    """For each fault, how often the contracts catch it, and how often a plain schema does."""
    tables, (genera, hmp) = clean_tables(data), read_hmp(data)
    named = frame_of(genera)
    whole = named.assign(Unclassified=hmp["total"].to_numpy() - named.sum(axis=1))
    unseen = whole[~hmp["in_reference"].to_numpy()]
    foreign = {str(site): rows.loc[:, rows.any()] for site, rows in unseen.groupby(hmp["site"])}
    tally = {name: np.zeros(2, int) for name in (*FAULTS, "all faults", "false alarms on clean tables")}
    for number in range(trials):
        rng = np.random.default_rng(number)
        clean = Trial(*two_studies(tables[number % len(tables)], rng), rng, foreign)
        fired, stopping = fired_rules(clean, folder)
        alarms = stopping | fired - TRUE_OF_CLEAN_TABLES
        tally["false alarms on clean tables"] += [bool(alarms), plain_schema_objects(clean)]
        if alarms:
            print(f"trial {number}: the clean tables raise {', '.join(sorted(alarms))}")
        for name, plant in FAULTS.items():
            trial = Trial(copy.deepcopy(clean.a), copy.deepcopy(clean.b), rng, foreign)
            rule = plant(trial)
            now_fired, now_stopping = fired_rules(trial, folder)
            caught = [
                rule in (now_fired - fired) | (now_stopping - stopping),
                plain_schema_objects(trial),
            ]
            tally[name] += caught
            tally["all faults"] += caught
    return tally


def print_faults(data: Path, trials: int, folder: Path) -> None:
    tally = fault_tally(data, trials, folder)
    print(f"{f'of {trials} trials each':42}{'contracts':>10}{'plain schema':>14}")
    for name, (ours, plain) in tally.items():
        print(f"{name:42}{ours:10}{plain:14}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=PARTS, help="by default all three")
    parser.add_argument("--trials", type=int, help="of each kind: by default 21 for faults and 20 for leaks")
    parser.add_argument("--resamples", type=int, default=200)
    parser.add_argument("--only", default="", help="the leaks whose name holds this text")
    options, data = parser.parse_args(), data_folder()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"{min(unknown)} is none of {', '.join(PARTS)}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["COHORT_AUDIT_CACHE"] = str(folder / "cache")
        if "faults" in options.parts:
            print_faults(data, options.trials or 21, folder)
        everyone = populations(data) if {"leaks", "clean"} & set(options.parts) else []
        if "leaks" in options.parts:
            print_leaks([*everyone, hmp_visits(data)], options.trials or 20, options.only, folder)
        if "clean" in options.parts:
            print_clean(everyone, options.resamples, folder)


if __name__ == "__main__":
    main()
