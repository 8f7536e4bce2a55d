"""Does a profile look like the body site that it is declared to come from?

Two kinds of knowledge judge it: lists of each site's genera, which hold on any platform, and a small logistic
model of the Human Microbiome Project, which knows how the genera mix. The model only lowers the lists'
thresholds, so it never flags a sample that they cannot explain.
"""

from functools import cache
from typing import get_args

import numpy as np
import pandas as pd
from scipy import sparse

from cohort_audit.contracts import reference
from cohort_audit.contracts.declarations.base import Site
from cohort_audit.contracts.features.profiles import Profiles

SITES: tuple[str, ...] = get_args(Site)
INTERCEPT = "(intercept)"

# These were set on half of the Human Microbiome Project's people, and on NHANES, to flag no true oral sample.
MIN_READS = 50  # in known genera; fewer say nothing
MIN_KNOWN = 0.10  # of a sample's total, or it is mostly of a habitat that the lists do not cover
MIN_FOREIGN = 0.15  # of a sample's total, or of the part that tells the two sites apart
PRESENT = 0.005  # the share from which a genus is more than a stray read
SEVERAL = 3  # foreign genera, which outweigh the site's own as many times, need no model
LONE_RATIO = 40.0  # the same where one or two genera are all the evidence; the model halves it

SITE_GENERA = reference.table("site_genera")
LISTED_GENERA = frozenset(g for site in SITE_GENERA.values() for g in site["typical"] + site["tolerated"])


@cache
def site_weights() -> pd.DataFrame:
    """A row for the intercept and for each genus, a column for each site."""
    with (reference.FOLDER / "site_weights.tsv").open(encoding="utf-8") as table:
        return pd.read_csv(table, sep="\t", comment="#", index_col="genus")


def screen_sites(genera: Profiles, site: str, totals: np.ndarray, counts: bool) -> pd.DataFrame:
    """By sample: verdict (`agrees`, `differs`, `not checkable`), likely_site (None if so) and evidence.

    `genera` are harmonised, and `totals` are from before any feature was dropped. `agrees` means that the
    profile was judged and does not contradict `site`.
    """
    known = LISTED_GENERA | set(site_weights().index)
    columns = sorted((genus, at) for at, genus in enumerate(genera.features) if genus in known)
    names = np.array([genus for genus, _ in columns], dtype=object)
    values = sparse.csr_array(genera.values)[:, [at for _, at in columns]].toarray()
    result = _judge(values, names, site, np.asarray(totals, dtype=float), genera.values.sum(axis=1), counts)
    return pd.DataFrame(result, genera.samples, ["verdict", "likely_site", "evidence"], dtype=object)


def _judge(
    values: np.ndarray, names: np.ndarray, site: str, totals: np.ndarray, named: np.ndarray, counts: bool
) -> np.ndarray:
    """The three columns, for samples that all declare `site`."""
    whole = np.where(totals > 0, totals, 1.0)
    shares = values / whole[:, None]
    reads = np.maximum(totals, 1.0) if counts else np.full(len(totals), np.inf)
    likely = _likely_sites(shares, names, site, reads, named / whole)
    agrees, at_home = likely == site, _at_home(names, site)

    result = np.empty((len(shares), 3), dtype=object)
    result[:, 0], result[:, 1] = np.where(agrees, "agrees", "differs"), likely
    result[agrees, 2] = _leading(shares[agrees], names, at_home)
    for other in set(likely[~agrees]):
        rows = likely == other
        strangers = _leading(shares[rows], names, _typical(names, other) & ~at_home)
        tolerated = _leading(shares[rows], names, _fits(names, other))
        foreign = [text or other_text for text, other_text in zip(strangers, tolerated, strict=True)]
        own = shares[rows] @ (_own(names, site, other) > 0)
        result[rows, 2] = [f"{text}; {site} genera {at:.0%}" for text, at in zip(foreign, own, strict=True)]

    filtered = len(names) < 10 and _typical(names, site).sum() < SEVERAL  # the site's genera were cut from it
    missing = (
        (agrees & (shares @ at_home < MIN_KNOWN), "too few genera speak for any one site"),
        (~agrees & filtered, f"the table has only {len(names)} known genera"),
        (shares.sum(axis=1) < MIN_KNOWN, f"under {MIN_KNOWN:.0%} of the profile is in known genera"),
        (counts & (values.sum(axis=1) < MIN_READS), f"fewer than {MIN_READS} reads are in known genera"),
        (~(totals > 0), "the profile is empty"),
    )
    for lacking, what in missing:
        result[lacking] = "not checkable", None, what
    return result


def _likely_sites(
    shares: np.ndarray, names: np.ndarray, site: str, reads: np.ndarray, named: np.ndarray
) -> np.ndarray:
    """For each sample, the site that confidently displaces the declared one, or else the declared one."""
    lists = SITE_GENERA[site]
    not_rivals = [site, *lists["confusable"]]
    probability = _probabilities(shares, names)
    model_objects = probability[not_rivals].sum(axis=1).to_numpy() < 0.02
    unsettled = shares @ _typical(names, site) < lists.get("enough", np.inf)
    lacks_own = _bound(shares @ _typical(names, site), reads, +1) < lists.get("least", 0)

    likely, best = np.full(len(shares), site, dtype=object), np.zeros(len(shares))
    for other in (other for other in SITES if other not in not_rivals):
        is_foreign = _typical(names, other) & ~_at_home(names, site)
        foreign = _bound(shares @ is_foreign, reads, -1)
        own = _bound(shares @ _own(names, site, other), reads, +1)
        several = (shares[:, is_foreign] >= np.maximum(PRESENT, 2 / reads)[:, None]).sum(axis=1) >= SEVERAL
        fits_other = shares @ _fits(names, other) >= shares.sum(axis=1) / 2
        # Genera that both sites tolerate speak for neither, so they need not dilute the evidence.
        neutral = shares @ (_tolerated(names, site) & _fits(names, other))
        telling = 1 - neutral if SITE_GENERA[other].get("unmistakable") else 1
        plenty = foreign >= np.maximum(MIN_FOREIGN * telling, MIN_FOREIGN / 5)
        only_other = (
            lacks_own
            & (other in lists.get("displaced_by", ()))
            & (shares @ _fits(names, other) >= (1 - MIN_KNOWN) * named)
        )
        confident = (
            (several & (foreign >= SEVERAL * own))
            | ((foreign >= 0.5) & (foreign >= LONE_RATIO * own))
            | (model_objects & several & (foreign >= own))
            | (model_objects & fits_other & (foreign >= LONE_RATIO / 2 * own))
        )
        # The model breaks the near tie between skin and nostril, which share their genera.
        strength = np.maximum(foreign, PRESENT) * (1 + probability[other].to_numpy())
        wins = unsettled & ((confident & plenty) | only_other) & (strength > best)
        likely[wins], best[wins] = other, strength[wins]
    return likely


def model_inputs(shares: np.ndarray) -> np.ndarray:
    """Square roots of the shares among the model's genera, so that unnamed reads do not dilute them."""
    return np.sqrt(shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-12))


def _probabilities(shares: np.ndarray, names: np.ndarray) -> pd.DataFrame:
    weights = site_weights()
    modelled = np.isin(names, list(weights.index))
    logits = model_inputs(shares[:, modelled]) @ weights.loc[names[modelled]].to_numpy()
    odds = np.exp(logits + weights.loc[INTERCEPT].to_numpy())
    return pd.DataFrame(odds / odds.sum(axis=1, keepdims=True), columns=weights.columns)


def _bound(share: np.ndarray, reads: np.ndarray, side: int) -> np.ndarray:
    """The share moved by two standard errors, on the square-root scale where they are 1 / (2 sqrt(reads))."""
    return np.maximum(np.sqrt(np.maximum(share, 0)) + side / np.sqrt(reads), 0) ** 2


def _typical(names: np.ndarray, site: str) -> np.ndarray:
    return np.isin(names, SITE_GENERA[site]["typical"])


def _tolerated(names: np.ndarray, site: str) -> np.ndarray:
    return np.isin(names, SITE_GENERA[site]["tolerated"])


def _fits(names: np.ndarray, site: str) -> np.ndarray:
    return _typical(names, site) | _tolerated(names, site)


def _at_home(names: np.ndarray, site: str) -> np.ndarray:
    """The genera that never count against `site`."""
    typical = [_typical(names, near) for near in (site, *SITE_GENERA[site]["confusable"])]
    return np.any([*typical, _tolerated(names, site)], axis=0)


def _own(names: np.ndarray, site: str, other: str) -> np.ndarray:
    """Each genus's weight as evidence for `site` against `other`: less if tolerated there."""
    return (_typical(names, site) & ~_typical(names, other)) * np.where(
        _tolerated(names, other), 1 / SEVERAL, 1
    )


def _leading(shares: np.ndarray, names: np.ndarray, among: np.ndarray) -> list[str]:
    """Each sample's three largest genera among some, as `Bacteroides 41%, Blautia 7%`."""
    shares, names = shares[:, among], names[among]
    top = np.argsort(-shares, axis=1, kind="stable")[:, :3]
    return [
        ", ".join(f"{genus} {share:.0%}" for genus, share in zip(genera, row, strict=True) if share > PRESENT)
        for genera, row in zip(names[top].tolist(), np.take_along_axis(shares, top, 1).tolist(), strict=True)
    ]
