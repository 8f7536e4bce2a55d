"""Names that the studies settle together, once each has been read."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from cohort_audit.contracts.declarations.project import FeatureSettings
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.records import StudyRecords
from cohort_audit.contracts.taxonomy import agreed_names, collapse


def with_agreed_names(studies: Sequence[StudyRecords], features: FeatureSettings) -> tuple[StudyRecords, ...]:
    if "abundances" not in KINDS[features.kind].traits:
        return tuple(studies)
    sources = {study.config.id for study in studies if study.config.role == "source"}
    agreed = agreed_names({s.config.id: s.profiles for s in studies if s.profiles}, features.rank, sources)

    def renamed(study: StudyRecords) -> StudyRecords:
        if study.profiles is None or not agreed:
            return study
        own = study.profiles
        taxa, fates = collapse(own.deposited, own.names, features.rank, agreed, features.unnamed)
        profiles = replace(own, features=taxa, agreed=agreed)
        fates = pd.concat([fates, study.feature_names]).drop_duplicates("raw_name", ignore_index=True)
        return replace(study, profiles=profiles, feature_names=fates)

    return tuple(map(renamed, studies))
