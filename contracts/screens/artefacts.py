"""What came from the laboratory and not from a person: mock communities and reagent taxa."""

import tomllib
from collections.abc import Collection
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import norm

from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.screens.contrast import auc_and_z, standard_ranks
from cohort_audit.contracts.screens.site import site_genera

_MOCK_SHARE = 0.95  # of the reads in named genera
_MIN_MOCK_GENERA = 3
_IN_BLANKS = 0.01  # the mean share of the blanks from which a genus is theirs
_ENRICHED = 3  # reads that stray from the samples into a blank keep their proportions
_TOGETHER = 0.6  # rank correlation with the environmental genera
_MIN_AUC = 0.65
_FALSE_ALARMS = 0.005
_TRACE = 0.0005


@cache
def artefacts() -> dict[str, Any]:
    return tomllib.loads(
        (files("cohort_audit.contracts") / "reference" / "site_artefacts.toml").read_text(encoding="utf-8")
    )


def mock_communities(genera: Profiles) -> dict[str, str]:
    """The samples that are a commercial mock community, with its name."""
    named = np.maximum(genera.values.sum(axis=1), 1e-300)
    found: dict[str, str] = {}
    for mock in artefacts()["mocks"]:
        members = [*mock["marks"], *mock["others"]]
        share = genera.values @ np.isin(genera.features, members).astype(float) / named
        rows = np.flatnonzero(share >= _MOCK_SHARE)
        present = genera.take(rows).dense(members) / named[rows, None] >= mock["least"]
        is_mock = present[:, : len(mock["marks"])].all(axis=1) & (present.sum(axis=1) >= _MIN_MOCK_GENERA)
        for row in rows[is_mock]:
            found.setdefault(genera.samples[row], mock["name"])
    return found


def contaminant_genera(shares: pd.DataFrame, blanks: pd.Series, sites: Collection[str]) -> dict[str, str]:
    """Each contaminant of the samples, and how it is known: `blanks` or `reagents`.

    `shares` has samples in rows and genera in columns, and `blanks` is each genus's mean share of the blanks.
    """
    reagents = artefacts()["reagents"]
    found = {}
    # Skin carries the water and soil that it touches, so there only blanks can tell.
    if "skin" not in sites:
        environmental = shares.columns.intersection(reagents["environmental"])
        found = dict.fromkeys(environmental, "reagents")
        opportunists = shares.columns.intersection(reagents["opportunists"])
        if len(environmental) > 1:
            ranks = standard_ranks(np.column_stack([shares[environmental].sum(axis=1), shares[opportunists]]))
            together = ranks[:, 0] @ ranks[:, 1:] / len(ranks) >= _TOGETHER
            found |= dict.fromkeys(opportunists[together], "reagents")

    lists = [listed for site, listed in site_genera().items() if site in sites or not sites]
    residents = {genus for listed in lists for genus in listed["typical"] + listed["tolerated"]}
    residents -= {*reagents["environmental"], *reagents["opportunists"]}
    for genus in shares.columns.intersection(blanks.index[blanks >= _IN_BLANKS]):
        if genus in found or (genus not in residents and blanks[genus] >= _ENRICHED * shares[genus].mean()):
            found[genus] = "blanks"
    return found


def following_label(shares: pd.DataFrame, is_case: np.ndarray) -> float | None:
    """The best AUC of the contaminants, together or singly, if any tells the labels apart beyond chance."""
    values = np.column_stack([shares.sum(axis=1), shares])
    richer_class = np.maximum(values[is_case].mean(axis=0), values[~is_case].mean(axis=0))
    tested = richer_class >= _TRACE
    if not tested.any():
        return None
    auc, z = auc_and_z(values[:, tested], is_case)
    auc = np.maximum(auc, 1 - auc)
    follows = (auc >= _MIN_AUC) & (2 * norm.sf(np.abs(z)) * tested.sum() < _FALSE_ALARMS)
    return float(auc[follows].max()) if follows.any() else None
