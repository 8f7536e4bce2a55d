"""Holds the names that the label maps give against the groups that the project compares."""

from collections.abc import Sequence

from cohort_audit.contracts.declarations.base import LABELS
from cohort_audit.contracts.declarations.decisions import Decision
from cohort_audit.contracts.declarations.project import ProjectFile
from cohort_audit.contracts.declarations.study import Source, StudyFile
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.messages import suggestion


class Groups:
    """Gives each group one spelling, since letter case makes no difference."""

    def __init__(self, project: ProjectFile) -> None:
        self._compared = [group for one in project.contrasts for group in (*one.cases, *one.controls)]
        self._spelling = {name.casefold(): name for name in (*reversed(self._compared), *LABELS)}
        self._given: set[str] = set()

    def _named(self, text: str, where: str) -> str:
        name = text.strip()
        if not name or (not self._compared and name.casefold() not in LABELS):
            raise InputError(
                f'{where}: "{text}" is not a label; use "case", "control" or "exclude". For groups with '
                "names of their own, add [[contrasts]] to audit.toml."
            )
        self._given.add(name := self._spelling.setdefault(name.casefold(), name))
        return name

    def _source(self, source: Source, where: str) -> Source:
        if source.map is None and source.value is not None:
            return source.model_copy(update={"value": self._named(source.value, where)})
        if source.map is None and not self._compared:
            return source
        # With no map, a cell is the name of a compared group, so that a typing error makes no new one.
        given = {name: name for name in (*self._compared, "exclude")} if source.map is None else source.map
        return source.model_copy(update={"map": {cell: self._named(g, where) for cell, g in given.items()}})

    def _decisions(self, decisions: Sequence[Decision], file: str) -> list[Decision]:
        return [
            one.model_copy(update={"value": self._named(one.value, f"{file}: decisions[{number}]")})
            if one.value and one.field == "label"
            else one
            for number, one in enumerate(decisions, 1)
        ]

    def in_study(self, study: StudyFile, file: str) -> StudyFile:
        label = [self._source(source, f"{file}: fields.label") for source in study.fields.label]
        fields = study.fields.model_copy(update={"label": label})
        return study.model_copy(
            update={"fields": fields, "decisions": self._decisions(study.decisions, file)}
        )

    def in_project(self, project: ProjectFile, file: str) -> ProjectFile:
        """After all its studies."""
        decisions, contrasts = self._decisions(project.decisions, file), []
        for number, contrast in enumerate(project.contrasts, 1):
            sides = {
                side: [self._spelling[group.casefold()] for group in getattr(contrast, side)]
                for side in ("cases", "controls")
            }
            for group in (group for groups in sides.values() for group in groups if group not in self._given):
                raise InputError(
                    f'{file}: contrasts[{number}]: no label map gives the group "{group}". '
                    f"{suggestion(group, sorted(self._given - {'exclude'}))}"
                )
            contrasts.append(contrast.model_copy(update=sides))
        return project.model_copy(update={"decisions": decisions, "contrasts": contrasts})
