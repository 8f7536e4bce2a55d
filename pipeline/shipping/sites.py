"""The body sites that a model knows, and the samples that come from none of them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from cohort_audit.contracts.cells.specimens import MOUTH_LIKE
from cohort_audit.contracts.features.profiles import StudyProfiles
from cohort_audit.contracts.screens.artefacts import mock_communities
from cohort_audit.contracts.screens.site import SITES, screen_sites, site_genera
from cohort_audit.contracts.state import StudyState

_TYPICAL = 0.2
"""The mean share of a site's typical genera from which undeclared samples count as that site's."""
_SOME = 0.1
"""The share of the training samples that makes a site known. A few strays do not."""
_MOSTLY, _HARDLY = 0.5, 0.05


def _reason(sites: Sequence[str], likely: str, evidence: str) -> str:
    known = " or ".join(sites)
    return f"wrong site: the model is for {known} samples, and this looks like {likely} ({evidence})"


def _screened(profiles: StudyProfiles, site: str) -> pd.DataFrame:
    assert profiles.genera is not None
    sites = [site] * len(profiles.totals)
    return screen_sites(profiles.genera, sites, profiles.totals, profiles.value_unit == "counts")


def _typical_shares(profiles: StudyProfiles) -> pd.DataFrame:
    """Samples by sites: the share of the named genera that are typical of each."""
    genera = profiles.genera
    assert genera is not None
    typical = np.column_stack([np.isin(genera.features, site_genera()[site]["typical"]) for site in SITES])
    named = np.maximum(genera.values.sum(axis=1), 1e-300)
    return pd.DataFrame(genera.values @ typical.astype(float) / named[:, None], genera.samples, SITES)


def _apparent_sites(profiles: StudyProfiles) -> list[str]:
    """For each sample that shows one; none for soil, say, or for features without names."""
    typical = _typical_shares(profiles).mean()
    if typical.max() < _TYPICAL:
        return []
    return list(_screened(profiles, str(typical.idxmax()))["likely_site"].dropna())


def training_sites(studies: Sequence[tuple[StudyState, list[str]]]) -> list[str]:
    """Those that the samples are declared to come from or, where nothing is declared, look like."""
    declared: set[str] = set()
    apparent: Counter[str] = Counter()
    for study, samples in studies:
        undeclared = []
        for sample in samples:
            specimen = study.specimen(sample)
            if specimen and specimen.site in SITES and specimen.name not in MOUTH_LIKE:
                declared.add(specimen.site)
            else:
                undeclared.append(sample)
        if undeclared:
            apparent.update(_apparent_sites(study.profiles(undeclared)))
    total = sum(len(samples) for _, samples in studies)
    return sorted(declared | {site for site, number in apparent.items() if number >= _SOME * total})


def wrong_sites(profiles: StudyProfiles, sites: Sequence[str]) -> tuple[dict[str, str], bool]:
    """Why each such sample is of none of `sites`, and whether any sample could be judged."""
    assert profiles.genera is not None
    reasons, judged = {}, not sites
    if sites:
        screens = [_screened(profiles, site) for site in sites]
        judged = any((screen["verdict"] != "not checkable").any() for screen in screens)
        differs = np.all([screen["verdict"] == "differs" for screen in screens], axis=0)
        for row, likely, evidence in screens[0].loc[differs, ["likely_site", "evidence"]].itertuples():
            reasons[profiles.genera.samples[row]] = _reason(sites, likely, evidence)
    for sample, mock in mock_communities(profiles.genera).items():
        reasons[sample] = f"looks like a mock community, not a specimen: it holds the genera of the {mock}"
    return reasons, judged


def doubtful_sites(profiles: StudyProfiles, sites: Sequence[str]) -> dict[str, str]:
    """Samples made of another site's genera, with hardly any of the model's sites.

    The screen lets many pass, since an infant's stool may be all Streptococcus. One that is also far from the
    training data has no such excuse.
    """
    near = {*sites, *(other for site in sites for other in site_genera()[site]["confusable"])}
    if not sites or near >= set(SITES):
        return {}
    shares = _typical_shares(profiles)
    own, others = shares[sorted(near)].max(axis=1), shares.drop(columns=list(near))
    doubtful = others[(own < _HARDLY) & (others.max(axis=1) >= _MOSTLY)]
    return {
        sample: _reason(sites, likely, f"{likely} genera {share:.0%}, and far from the training data")
        for sample, likely, share in zip(
            doubtful.index, doubtful.idxmax(axis=1), doubtful.max(axis=1), strict=True
        )
    }
