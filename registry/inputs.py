"""Finds the files that a project names, and remembers each one that a run read."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from cohort_audit.contracts.declarations.base import RemoteFile
from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.fetch import locate
from cohort_audit.registry.layout import matching_files, relative_name
from cohort_audit.registry.sources import SourceFile


class Inputs:
    def __init__(self, root: Path, mirrors: Sequence[Path]) -> None:
        self.root = root
        self.mirrors = mirrors
        self._located: dict[tuple[Path, str | RemoteFile], SourceFile] = {}
        self._others: list[SourceFile] = []

    @property
    def files(self) -> list[SourceFile]:
        return sorted({*self._located.values(), *self._others}, key=lambda file: (file.name, file.sha256))

    def note(self, file: SourceFile) -> None:
        self._others.append(file)

    def one(self, ref: str | RemoteFile, named_in: SourceFile, key: str) -> SourceFile:
        beside = named_in.path.parent
        if (beside, ref) not in self._located:
            try:
                self._located[beside, ref] = locate(ref, beside=beside, root=self.root, mirrors=self.mirrors)
            except InputError as error:
                raise InputError(f"{named_in.name}: {key}: {error}") from error
        return self._located[beside, ref]

    def many(self, refs: Iterable[str | RemoteFile], named_in: SourceFile, key: str) -> list[SourceFile]:
        """The files of a list, in which a path may be a glob."""
        beside = named_in.path.parent
        expanded: list[str | RemoteFile] = []
        for ref in refs:
            paths = matching_files(beside, ref) if isinstance(ref, str) and "*" in ref else []
            absolute = isinstance(ref, str) and Path(ref).is_absolute()
            expanded += [str(path) if absolute else relative_name(path, beside) for path in paths] or [ref]
        return [self.one(ref, named_in, key) for ref in expanded]
