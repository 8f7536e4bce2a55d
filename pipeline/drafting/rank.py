"""The kind of a first table and the rank of its taxa, and their lines in audit.toml."""

from collections.abc import Sequence
from pathlib import Path

from cohort_audit.contracts.declarations.base import Rank
from cohort_audit.contracts.declarations.project import FeatureSettings
from cohort_audit.contracts.taxonomy import harmonise
from cohort_audit.pipeline.drafting.draft import Draft
from cohort_audit.pipeline.files import editing
from cohort_audit.registry.readers.parsed import FeatureTable

_FINEST_FIRST: tuple[Rank, ...] = ("species", "genus", "family", "order", "class", "phylum")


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
    if written := is_open and (is_at_rank or too_coarse):
        write_setting(project_file, "rank", rank)
    for draft in drafts:
        if written:
            draft.found.append(f"rank: that of the table, so wrote {setting}")
        elif too_coarse:
            draft.steps.append(f"The table names few features at {features.rank} rank: set {setting}.")
        elif is_at_rank:
            draft.found.append(f"rank: summed to {features.rank}; if all studies are as fine, set {setting}")


def write_setting(project_file: Path, key: str, value: str) -> None:
    with editing(project_file) as document:
        document.setdefault("features", {})[key] = value
