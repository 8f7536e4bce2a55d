"""Were the profiles themselves made with the label, or from each other?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cohort_audit.contracts.findings import Finding, Observation
from cohort_audit.contracts.rules.leak import leak
from cohort_audit.contracts.state import ProjectState, StudyState
from cohort_audit.contracts.values.algebra import cleaned_with, mixtures
from cohort_audit.contracts.values.subsets import common_features, evenly
from cohort_audit.contracts.wording import count, listed

_SURE = 3  # directions or rows; one or two may be a pooled sample, or a factor that happens to be balanced
_MOST_FEATURES = 200  # enough to show a line


def _oversampled(study: StudyState) -> Iterator[Finding]:
    samples = study.screened
    if not samples or not study.labelled:
        return
    values = common_features(study.profiles(samples).deposited, _MOST_FEATURES)[1]
    values, row = values[:, np.isfinite(values).all(axis=0)], {s: row for row, s in enumerate(samples)}
    if len(mixtures(values, np.array([row[sample] for sample in evenly(study, samples, 100)]))):
        found = mixtures(values, np.arange(len(samples)))
        message = "its profile is a mixture of two others, as SMOTE makes them; it is no sample"
        for sample in (samples[row] for row in found):
            yield Finding(study.id, sample, message, escalated=len(found) >= _SURE)


def _cleaned(studies: Sequence[StudyState]) -> list[Finding]:
    """A subset of a table loses the empty directions, so the whole of each is taken."""
    wholes = [study.records.whole for study in studies if study.records.whole]
    table = pd.concat([whole.values for whole in wholes], join="inner").dropna(axis=1).to_numpy()
    if not 0 < len(table) < table.shape[1] * len(wholes):
        return []
    labels = np.concatenate([whole.labels for whole in wholes])
    scales = [table, np.log(table)] if table.min() > 0 else [table]
    if not (found := next(filter(None, (cleaned_with(values, labels) for values in scales)), None)):
        return []
    together = f" of {listed([study.id for study in studies])} together" if len(studies) > 1 else ""
    message = (
        f"{count(found.directions, 'hidden factor')} seem to have been regressed out of the values{together} "
        f"with the label protected, as sva and RUV do: the label's share in what is missing is "
        f"{found.share:.0e}, where chance gives {found.by_chance:.2f}"
    )
    is_sure = found.directions >= _SURE
    return [
        Finding(s.id, None, message, escalated=is_sure, if_kept="spoils" if is_sure else "") for s in studies
    ]


def _derived(project: ProjectState) -> Iterator[Observation]:
    mixed = {study.id: list(_oversampled(study)) for study in project}
    yield from (finding for findings in mixed.values() for finding in findings)
    # Rows that were mixed leave empty directions too, also once a decision has dropped them.
    dropped = {s.id for s in project if any(why.rule == leak.id for why in s.excluded.values())}
    studies = [s for s in project if s.records.whole and not mixed[s.id] and s.id not in dropped]
    alone = [finding for study in studies for finding in _cleaned([study])]
    yield from alone or (_cleaned(studies) if len(studies) > 1 else [])


derived = replace(leak, check=_derived)
