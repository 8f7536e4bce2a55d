"""Is a sample from one of the sites that it should be from? `check` and `predict` both ask here."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from cohort_audit.contracts.cells.specimens import MOUTH_LIKE, Specimen
from cohort_audit.contracts.features.profiles import StudyProfiles
from cohort_audit.contracts.site.artefacts import mock_communities
from cohort_audit.contracts.site.screen import SITE_GENERA, SITES, screen_sites


class Stranger(NamedTuple):
    like: str
    """What it looks like, and why."""
    sure: bool
    """If not, it has half of another site's genera and hardly any of its own, as an infant's stool may."""
    is_mock: bool = False


def screened_as(specimen: Specimen | None) -> str:
    """The site to hold its profile against; "" for none."""
    return specimen.site if specimen and specimen.site in SITES and specimen.name not in MOUTH_LIKE else ""


def _screened(profiles: StudyProfiles, site: str) -> pd.DataFrame:
    assert profiles.genera is not None
    return screen_sites(profiles.genera, site, profiles.totals, profiles.value_unit == "counts")


def _typical_shares(profiles: StudyProfiles) -> pd.DataFrame:
    """Samples by sites: the share of the named genera that are typical of each."""
    genera = profiles.genera
    assert genera is not None
    typical = np.column_stack([np.isin(genera.features, SITE_GENERA[site]["typical"]) for site in SITES])
    named = np.maximum(genera.values.sum(axis=1), 1e-300)
    return pd.DataFrame(genera.values @ typical.astype(float) / named[:, None], genera.samples, SITES)


def apparent_sites(profiles: StudyProfiles) -> pd.Series:
    """Each sample's, where it shows one. Soil shows none: under a fifth is any site's typical genera."""
    typical = _typical_shares(profiles).mean()
    likely = _screened(profiles, str(typical.idxmax()))["likely_site"]
    return likely if typical.max() >= 0.2 else likely.map(lambda _: None)


def strangers(profiles: StudyProfiles, sites: Sequence[str]) -> tuple[dict[str, Stranger], str]:
    """The samples that are of none of `sites`; and why no sample could be judged, if none could.

    With no sites, only mock communities are strangers.
    """
    assert profiles.genera is not None
    found, unjudged = {}, ""
    near = {*sites, *(other for site in sites for other in SITE_GENERA[site]["confusable"])}
    if sites and near < set(SITES):
        shares = _typical_shares(profiles)
        others = shares.drop(columns=list(near))[shares[sorted(near)].max(axis=1) < 0.05]
        for sample, own in others[others.max(axis=1) >= 0.5].iterrows():
            found[str(sample)] = Stranger(f"{own.idxmax()}: its genera make up {own.max():.0%}", sure=False)
    if screens := [_screened(profiles, site) for site in sites]:
        if all((screen["verdict"] == "not checkable").all() for screen in screens):
            unjudged = screens[0]["evidence"].min()
        differs = np.all([screen["verdict"] == "differs" for screen in screens], axis=0)
        for sample, likely, evidence in screens[0].loc[differs, ["likely_site", "evidence"]].itertuples():
            found[sample] = Stranger(f"{likely}: {evidence}", sure=True)
    for sample, mock in mock_communities(profiles.genera).items():
        found[sample] = Stranger(
            f"a mock community, not a specimen: it holds the genera of the {mock}", sure=True, is_mock=True
        )
    return found, unjudged
