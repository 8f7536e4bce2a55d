"""What came from the laboratory and not from a person: mock communities and reagent taxa."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from cohort_audit.contracts import reference
from cohort_audit.contracts.association import Labels
from cohort_audit.contracts.chance import A_SCREEN
from cohort_audit.contracts.columns.leaning import PARTLY
from cohort_audit.contracts.features.profiles import Profiles
from cohort_audit.contracts.site.screen import SEVERAL, SITE_GENERA

ABUNDANT = 0.01
"""The share of a profile, or of the blanks, from which a genus is more than a trace."""
_MOCK_SHARE = 0.95  # of the reads in named genera; the rest are strays from other wells
_ENRICHED = 3  # times commoner in blanks; reads that stray from samples into a blank keep their shares
_TOGETHER = 0.6  # rank correlation with the environmental genera, which an infection does not reach
ARTEFACTS = reference.table("site_artefacts")


def mock_communities(genera: Profiles) -> dict[str, str]:
    """The samples that are a commercial mock community, with its name."""
    named = np.maximum(genera.values.sum(axis=1), 1e-300)
    found: dict[str, str] = {}
    for mock in ARTEFACTS["mocks"]:
        members = [*mock["marks"], *mock["others"]]
        share = genera.values @ np.isin(genera.features, members).astype(float) / named
        rows = np.flatnonzero(share >= _MOCK_SHARE)
        present = genera.take(rows).dense(members) / named[rows, None] >= mock["least"]
        is_mock = present[:, : len(mock["marks"])].all(axis=1) & (present.sum(axis=1) >= SEVERAL)
        for row in rows[is_mock]:
            found.setdefault(genera.samples[row], mock["name"])
    return found


def contaminant_genera(shares: pd.DataFrame, blanks: pd.Series, sites: Collection[str]) -> dict[str, str]:
    """Each contaminant of the samples, and how it is known: `blanks` or `reagents`.

    `shares` has samples in rows and genera in columns, and `blanks` is each genus's mean share of the blanks.
    """
    reagents = ARTEFACTS["reagents"]
    found = {}
    # Skin carries the water and soil that it touches, so there only blanks can tell.
    if "skin" not in sites:
        environmental = shares.columns.intersection(reagents["environmental"])
        found = dict.fromkeys(environmental, "reagents")
        opportunists = shares.columns.intersection(reagents["opportunists"])
        if len(environmental) > 1:
            together = (
                shares[opportunists].rank().corrwith(shares[environmental].sum(axis=1).rank()) >= _TOGETHER
            )
            found |= dict.fromkeys(opportunists[together], "reagents")

    lists = [listed for site, listed in SITE_GENERA.items() if site in sites or not sites]
    residents = {genus for listed in lists for genus in listed["typical"] + listed["tolerated"]}
    residents -= {*reagents["environmental"], *reagents["opportunists"]}
    for genus in shares.columns.intersection(blanks.index[blanks >= ABUNDANT]):
        if genus in found or (genus not in residents and blanks[genus] >= _ENRICHED * shares[genus].mean()):
            found[genus] = "blanks"
    return found


def following_label(shares: pd.DataFrame, labels: Labels) -> float | None:
    """The best AUC of the contaminants, together or singly, if any tells the labels apart beyond chance."""
    columns = np.column_stack([shares.sum(axis=1), shares]).T
    richer = [max(column[labels.is_case].mean(), column[~labels.is_case].mean()) for column in columns]
    tested = [labels.of_values(column) for column in columns[np.array(richer) >= ABUNDANT / 20]]
    following = [found.either_way for found in tested if found.p * len(tested) < A_SCREEN]
    return max((auc for auc in following if auc >= PARTLY), default=None)
