"""How much of each study's profiles came out of its reagents?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cohort_audit.contracts.cells.specimens import names_blank
from cohort_audit.contracts.findings import Finding, NotApplicable, Observation, each_study, rule
from cohort_audit.contracts.rules.profile import no_profiles
from cohort_audit.contracts.site.artefacts import ABUNDANT, contaminant_genera, following_label
from cohort_audit.contracts.site.screen import SITES
from cohort_audit.contracts.state import ProjectState, StudyState
from cohort_audit.contracts.values.subsets import common_features, compared, evenly
from cohort_audit.contracts.wording import listed

_MIN_BLANK_READS = 20  # a blank with fewer is clean, and its shares are noise
_ENVIRONMENTS = {"soil", "environmental water", "sediment", "dust", "laboratory culture"}


def _blanks(study: StudyState) -> list[str]:
    """The excluded samples that their specimen, their id or any of their cells calls a blank."""
    excluded = sorted(
        (study.excluded.keys() & study.records.profile_row.keys()) - study.records.bad_values.keys()
    )
    cells = study.records.columns.reindex(excluded, fill_value="")
    blank_texts = set(filter(names_blank, {*excluded, *pd.unique(cells.to_numpy().ravel())}))
    named = {*cells.index[cells.isin(blank_texts).any(axis=1)], *blank_texts}
    return [
        sample
        for sample in excluded
        if sample in named or any(s.site == "blank" for s in study.named_specimens(sample))
        if not study.reads(sample) < _MIN_BLANK_READS
    ]


def _shares(study: StudyState, samples: list[str], genera: list[str] | None = None) -> pd.DataFrame:
    profiles = study.profiles(samples)
    assert profiles.genera is not None
    names, values = (
        common_features(profiles.genera) if genera is None else (genera, profiles.genera.dense(genera))
    )
    return pd.DataFrame(values / np.where(profiles.totals > 0, profiles.totals, 1)[:, None], columns=names)


def _listed(shares: pd.DataFrame, origins: dict[str, str], blanks: int) -> str:
    largest = shares.mean().sort_values(ascending=False, kind="stable").index
    parts = []
    for origin, phrase in (
        ("blanks", f"in the study's blanks, n = {blanks}"),
        ("reagents", "known from reagents"),
    ):
        if genera := [genus for genus in largest if origins[genus] == origin]:
            parts.append(f"{listed(genera, 10)} ({phrase})")
    return " and ".join(parts)


@rule(
    "profile.contaminants",
    "warning",
    "Taxa of the study's blanks, or known from reagents, are abundant in its samples. "
    "Where they follow the label, the study supports no verdict.",
    "Find out whether cases and controls were extracted or sequenced apart. To leave the taxa out, list them "
    'under [profiles], as ignore = ["*Ralstonia*"]; what else the same batch changed will stay.',
)
@each_study
def contaminants(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    if "abundances" not in project.kind.traits:
        yield NotApplicable(study.id, "only microbial profiles show reagent taxa")
        return
    labelled = compared(study, project)
    samples = labelled.samples if labelled else evenly(study, study.screened)
    if not samples:
        yield no_profiles(study)
        return
    specimens = {specimen for sample in samples if (specimen := study.specimen(sample))}
    if any(specimen.name in _ENVIRONMENTS for specimen in specimens):
        yield NotApplicable(study.id, "reagent taxa are at home in soil and water")
        return
    shares, blanks = _shares(study, samples), _blanks(study)
    in_blanks = _shares(study, blanks, list(shares)).mean()
    origins = contaminant_genera(shares, in_blanks, {specimen.site for specimen in specimens} & set(SITES))
    shares = shares[sorted(origins)]
    total = shares.sum(axis=1)
    auc = following_label(shares, labelled.labels) if labelled else None
    if auc is None and (total >= ABUNDANT).sum() < max(3, len(total) / 10):
        return
    message = f"{_listed(shares, origins, len(blanks))} hold {total.mean():.2%} of the average profile"
    if auc is not None:
        message += f", and tell cases from controls with AUC {auc:.2f}: a model would learn the reagents"
    yield Finding(study.id, None, message, spoils=auc is not None)
