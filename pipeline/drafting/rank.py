"""The kind of a first table and the rank of its taxa, and their lines in audit.toml."""

import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cohort_audit.contracts.declarations.base import Kind, Rank
from cohort_audit.contracts.declarations.project import FeatureSettings
from cohort_audit.contracts.taxonomy import harmonise
from cohort_audit.pipeline.drafting.draft import Draft
from cohort_audit.pipeline.files import replace_file
from cohort_audit.registry.readers.parsed import FeatureTable

_FINEST_FIRST: tuple[Rank, ...] = ("species", "genus", "family", "order", "class", "phylum")
_FEATURES = re.compile(r"^[ \t]*\[features\].*\n", re.MULTILINE)
_UNCHOSEN_KIND = re.compile(r'^kind = "taxa" +# or "genes".*\n', re.MULTILINE)  # as `init` writes it


def finest_rank(table: FeatureTable) -> Rank | None:
    """Many rows of a genus table name no genus, but one with a few species is still a genus table."""
    names = set(table.names)
    for rank in _FINEST_FIRST:
        named = sum(harmonise(name, rank) is not None for name in names)
        if named > len(names) / (2 if rank == "species" else 5):
            return rank
    return None


def settle_rank(
    drafts: Sequence[Draft],
    rank: Rank,
    is_at_rank: bool,
    project_file: Path,
    features: FeatureSettings,
    is_first: bool,
) -> None:
    """A project that has neither a study nor a rank takes the table's. Any other is only told."""
    if features.rank in (rank, "feature"):
        return
    too_coarse = _FINEST_FIRST.index(rank) > _FINEST_FIRST.index(features.rank)
    is_open = is_first and "rank" not in features.model_fields_set
    setting = f'rank = "{rank}" under [features] in {project_file}'
    written = is_open and (is_at_rank or too_coarse) and _write(project_file, "rank", rank)
    for draft in drafts:
        if written:
            draft.found.append(f"rank: that of the table, so wrote {setting}")
        elif too_coarse:
            draft.steps.append(f"The table names few features at {features.rank} rank: set {setting}.")
        elif is_at_rank:
            draft.found.append(f"rank: summed to {features.rank}; if all studies are as fine, set {setting}")


def settle_kind(kind: Kind, project_file: Path, features: FeatureSettings) -> bool:
    """Writes a first table's kind, unless the owner has chosen one or has set anything else for taxa."""
    is_unchosen = not features.model_fields_set or _UNCHOSEN_KIND.search(project_file.read_text("utf-8"))
    return bool(is_unchosen) and features.model_fields_set <= {"kind"} and _write(project_file, "kind", kind)


def _write(project_file: Path, key: str, value: str) -> bool:
    """Sets one line. False, with the file untouched, where its layout leaves no plain place for it."""
    text = project_file.read_bytes().decode()
    text = _UNCHOSEN_KIND.sub("", text) if key == "kind" else text
    newline = "\r\n" if "\r\n" in text else "\n"
    line = f'{key} = "{value}"  # set by `cohort-audit add`: the {key} of the first table{newline}'
    if header := _FEATURES.search(text):
        edited = text[: header.end()] + line + text[header.end() :]
    else:
        edited = f"{text}{newline}[features]{newline}{line}"
    with suppress(tomllib.TOMLDecodeError):
        if tomllib.loads(edited.removeprefix("\ufeff")).get("features", {}).get(key) == value:
            replace_file(project_file, edited)
            return True
    return False
