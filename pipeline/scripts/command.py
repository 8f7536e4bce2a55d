"""A command line, and what makes it the same command tomorrow."""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from cohort_audit.contracts.errors import InputError
from cohort_audit.pipeline.protocol.lock import digest
from cohort_audit.registry.sources import sha256_of


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    name: str
    """The program and the files, without folders or arguments, which reports should not show."""
    files: dict[str, str]
    """The hash of each file that a word names."""

    @property
    def identity(self) -> dict[str, str]:
        """The same wherever the files lie."""
        return {"name": self.name, "digest": digest([self.files.get(word, word) for word in self.words])}

    @property
    def names_its_code(self) -> bool:
        """`python -m model` does not, so nothing would tell that the code had changed."""
        return any(word in self.files for word in self.words[1:] or self.words)


def _file_in(word: str) -> Path | None:
    path = Path(word.partition("=")[2] if word.startswith("-") else word)
    try:
        return path if path.is_file() else None
    except OSError:  # too long for a name, as code after `-e` may be
        return None


def parse_command(line: str) -> Command:
    example = 'Give it in quotes, with the program first, as in "Rscript analysis.R".'
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise InputError(f"The command cannot be split into words ({error}). {example}") from error
    if not words or shutil.which(words[0]) is None:
        raise InputError(f'There is no program "{"".join(words[:1])}" to run. {example}')
    files = {word: path for word in words if (path := _file_in(word))}
    name = " ".join(dict.fromkeys(path.name for path in (Path(words[0]), *files.values())))
    return Command(tuple(words), name, {word: sha256_of(path) for word, path in files.items()})
