"""What a study's profile files show as wholes, before any sample is selected."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cohort_audit.contracts.columns.batches import PROFILE_FILE
from cohort_audit.contracts.columns.roles import ColumnRole
from cohort_audit.contracts.records import StudyRecords, WholeTable
from cohort_audit.registry.readers.parsed import FeatureTable
from cohort_audit.registry.sources import SourceFile

_MOST_SAMPLES = 2000  # the screen of whole tables takes their cube in time
_FEATURES_A_SAMPLE = 4  # it needs more features than all the studies have samples


def with_file_as_batch(
    records: StudyRecords, table: FeatureTable, files: Sequence[SourceFile], sample_of: Mapping[str, str]
) -> StudyRecords:
    """Tables that were made apart differ as batches do. A file for each sample says nothing."""
    if not 2 <= len(files) <= len(table.places) / 2:
        return records
    file_of = {
        sample_of.get(run): next(file.name for file in files if place.startswith(f"{file.name}, "))
        for run, place in zip(table.profiles.samples, table.places, strict=True)
    }
    columns = records.columns.assign(**{PROFILE_FILE: [file_of.get(s, "") for s in records.columns.index]})
    return replace(records, columns=columns, roles={**records.roles, PROFILE_FILE: ColumnRole("batch")})


def whole_table(table: FeatureTable, label_of: Mapping[str, str]) -> WholeTable | None:
    profiles = table.profiles
    if len(profiles.samples) > _MOST_SAMPLES:
        return None
    # By their names' hashes, so that two studies keep the same features.
    names = pd.Index(profiles.features, dtype=object)
    hashes = pd.util.hash_array(names.to_numpy(), categorize=False)
    chosen = np.argsort(hashes)[: _FEATURES_A_SAMPLE * _MOST_SAMPLES]
    chosen = chosen[~names[chosen].duplicated()]
    values = pd.DataFrame(profiles.values[:, chosen], columns=names[chosen])
    return WholeTable(values, [label_of.get(run, "") for run in profiles.samples])
