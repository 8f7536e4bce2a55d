"""The rank of a table of taxa, and its line in audit.toml."""

import re
import shutil
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cohort_audit.contracts.declarations.base import Rank
from cohort_audit.contracts.declarations.project import FeatureSettings
from cohort_audit.contracts.taxonomy import harmonise
from cohort_audit.pipeline.drafting.draft import Draft
from cohort_audit.registry.readers.parsed import FeatureTable

_FINEST_FIRST: tuple[Rank, ...] = ("species", "genus", "family", "order", "class", "phylum")
_FEATURES = re.compile(r"^[ \t]*\[features\].*\n", re.MULTILINE)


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
    written = is_open and (is_at_rank or too_coarse) and _write_rank(project_file, rank)
    for draft in drafts:
        if written:
            draft.found.append(f"rank: that of the table, so wrote {setting}")
        elif too_coarse:
            draft.steps.append(f"The table names few features at {features.rank} rank: set {setting}.")
        elif is_at_rank:
            draft.found.append(f"rank: summed to {features.rank}; if all studies are as fine, set {setting}")


def _write_rank(project_file: Path, rank: Rank) -> bool:
    """Adds one line. False, with the file untouched, where its layout leaves no plain place for it."""
    text = project_file.read_bytes().decode()
    newline = "\r\n" if "\r\n" in text else "\n"
    line = f'rank = "{rank}"  # set by `cohort-audit add`: the rank of the first table{newline}'
    if header := _FEATURES.search(text):
        edited = text[: header.end()] + line + text[header.end() :]
    else:
        edited = f"{text}{newline}[features]{newline}{line}"
    with suppress(tomllib.TOMLDecodeError):
        if tomllib.loads(edited.removeprefix("\ufeff")).get("features", {}).get("rank") == rank:
            target = project_file.resolve()
            partial = target.with_name(f".{target.name}.partial")
            partial.write_bytes(edited.encode())
            shutil.copymode(target, partial)
            partial.replace(target)
            return True
    return False
