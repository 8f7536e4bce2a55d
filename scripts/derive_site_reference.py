"""Derive contracts/reference/site_weights.tsv from half of the people of the Human Microbiome Project.

    COHORT_AUDIT_DATA=FOLDER python -m scripts.derive_site_reference

FOLDER/hmp holds HMPv35_100nt_even1k.biom and .txt, from data/HMP of github.com/biocore/American-Gut.
"""

import hashlib
import os
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from cohort_audit.audits.models.estimators import penalty
from cohort_audit.contracts.cells.specimens import specimens_named
from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.site.screen import INTERCEPT, SITES, model_inputs
from cohort_audit.contracts.taxonomy import TABLE_VERSION, collapse
from cohort_audit.registry.readers import read_profiles, read_table
from cohort_audit.registry.readers.parsed import FeatureTable
from cohort_audit.registry.sources import SourceFile, sha256_of

TARGET = Path(__file__).resolve().parents[1] / "contracts" / "reference" / "site_weights.tsv"
MIN_PREVALENCE = 0.10  # in the samples of at least one site


def source(path: Path) -> SourceFile:
    return SourceFile(path, path.name, sha256_of(path))


def read_metadata(path: Path, key: str) -> pd.DataFrame:
    table = read_table(source(path), key=key)
    return table.cells.set_axis(list(table.columns), axis="columns").set_index(key)


def read_genera(
    path: Path, taxonomy: Path | None = None, ids: Collection[str] = ()
) -> tuple[Profiles, FeatureTable]:
    table = read_profiles(source(path), sample_ids=ids, names=source(taxonomy) if taxonomy else None)
    return collapse(table.profiles, table.names, "genus")[0], table


def read_hmp(data: Path) -> tuple[Profiles, pd.DataFrame]:
    """The samples that have metadata, sorted by id, with their site, total and half of the people."""
    metadata = read_metadata(data / "hmp" / "HMPv35_100nt_even1k.txt", "#SampleID")
    genera, table = read_genera(data / "hmp" / "HMPv35_100nt_even1k.biom")
    metadata = metadata.loc[sorted(set(metadata.index) & set(genera.samples))]
    rows = pd.Index(genera.samples).get_indexer(metadata.index)
    samples = pd.DataFrame(
        {
            "site": metadata.HMPbodysupersite.map(lambda text: specimens_named(text)[0].site),
            "total": table.totals[rows],
            "person": metadata.hostsubjectid,
            "in_reference": metadata.hostsubjectid.map(in_reference),
        }
    )
    return genera.take(rows), samples


def in_reference(person: str) -> bool:
    return hashlib.sha256(person.encode()).digest()[0] % 2 == 0


def fit_weights(genera: Profiles, sites: np.ndarray) -> pd.DataFrame:
    counts = genera.dense(genera.features)
    common = np.any([(counts[sites == site] > 0).mean(axis=0) >= MIN_PREVALENCE for site in SITES], axis=0)
    model = LogisticRegression(**penalty(10), class_weight="balanced", tol=1e-8, max_iter=5000)
    model.fit(model_inputs(counts[:, common]), sites)
    index = pd.Index([INTERCEPT, *np.array(genera.features)[common]], name="genus")
    return pd.DataFrame(np.vstack([model.intercept_, model.coef_.T]), index, model.classes_)[list(SITES)]


def main() -> None:
    genera, samples = read_hmp(Path(os.environ["COHORT_AUDIT_DATA"]))
    chosen = samples[samples.in_reference]
    weights = fit_weights(genera.take(np.flatnonzero(samples.in_reference)), chosen.site.to_numpy(dtype=str))
    header = (
        f"# Written by scripts/derive_site_reference.py, with taxonomy table {TABLE_VERSION}.\n"
        f"# Logistic weights of square-rooted genus shares, from {len(chosen)} samples of "
        f"{chosen.person.nunique()} people of the Human Microbiome Project (16S V3-V5).\n"
    )
    TARGET.write_text(
        header + weights.to_csv(sep="\t", float_format="%.2f", lineterminator="\n"), encoding="utf-8"
    )
    print(header, end="")


if __name__ == "__main__":
    main()
