"""From the ids that a result uses to the project's samples."""

from collections import Counter
from collections.abc import Mapping

import pandas as pd

from cohort_audit.contracts.cells.near_ids import likely_pairs
from cohort_audit.contracts.declarations.project import ResultFile
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.graph import SampleKey
from cohort_audit.contracts.outside.result import UNKNOWN_STUDY
from cohort_audit.contracts.state import StudyState
from cohort_audit.contracts.wording import listed


class Directory:
    """The project's samples by id or, failing that, by run, accession, alias or `STUDY/id`."""

    def __init__(self, studies: Mapping[str, StudyState], specimen_of: Mapping[SampleKey, SampleKey]) -> None:
        self._states, self._specimen_of, project = studies, specimen_of, studies.values()
        self._studies = {name.casefold(): study.id for study in project for name in study.config.aliases}
        self._studies |= {study.id.casefold(): study.id for study in project}
        self._by_id: dict[str, list[SampleKey]] = {}
        self._by_other: dict[str, list[SampleKey]] = {}
        for study in project:
            for sample in study.samples:
                self._by_id.setdefault(sample, []).append((study.id, sample))
                others = {name for f in ("id", "accession", "alias") for name in study.values(f, sample)}
                for name in others | {f"{study.id}/{sample}"}:
                    self._by_other.setdefault(name, []).append((study.id, sample))

    def candidates(self, stated_study: str, name: str, among: list[str] | None) -> list[SampleKey]:
        study = self._studies.get(stated_study.casefold())
        studies = [study] if study else among
        for index in (self._by_id, self._by_other):
            if found := [key for key in index.get(name, ()) if not studies or key[0] in studies]:
                return found
        return []

    def find(self, named: pd.DataFrame, config: ResultFile, file: str, scored: bool) -> list[SampleKey]:
        """For each row of `named` (study, id), its sample; one that is unknown goes under UNKNOWN_STUDY."""
        among = config.scored_on if scored else None
        pairs = list(zip(named["study"], named["id"], strict=True))
        options = [self.candidates(study, config.rename.get(name, name), among) for study, name in pairs]
        certain = Counter(found[0][0] for found in options if len(found) == 1)

        def likelihood(key: SampleKey) -> tuple[bool, bool, int]:
            study = self._states[key[0]]
            was_meant = key[0] not in (config.trained_on or ()) if scored else study.config.role == "source"
            return was_meant, key[1] not in study.excluded, certain[key[0]]

        keys = []
        for (_, name), found in zip(pairs, options, strict=True):
            # A row that a study's `select` passes over is no rival to one that a study has.
            found = [key for key in found if key[1] not in self._unselected(key[0])] or found[:1]
            if len({self._specimen_of.get(key, key) for key in found}) > 1:
                hint = ', or name the study under [[results]]: scored_on = ["STUDY"]' if scored else ""
                raise InputError(
                    f'{file}: "{name}" could be {listed([f"{s} of {study}" for study, s in found], 3)}. '
                    f"Give each row its sample's own id and a column `study`{hint}."
                )
            keys.append(max(found, key=likelihood) if found else (UNKNOWN_STUDY, name))
        return keys

    def _unselected(self, study: str) -> Mapping[str, str]:
        return self._states[study].records.unselected

    def near(self, strays: list[str]) -> dict[str, list[str]]:
        """The ids that each may be a rewritten form of; itself, where it stands in another study."""
        return likely_pairs(strays, self._by_id) if strays else {}
