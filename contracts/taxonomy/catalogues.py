"""Ids of species-level clusters that mean the same in every study: mOTUs, SGBs and MGnify's genomes."""

import re

# The brackets may be R's dots. An SGB inside a species' name, as in `GGB1022_SGB1315`, is part of that name.
_ID = re.compile(
    r"(?:[;|]\s*t__|[\s._]*[\[.]|^|[\s_;|]+(?=(?:ref|meta|ext)_mOTU|mOTUv|MGYG))"
    r"((?:ref|meta|ext)_mOTU_v\d+_\d+|mOTUv\d\.\d_\d+|MGYG\d{9}|SGB\d+(?:_group)?)[\].]?\s*$"
)


def split_id(name: str) -> tuple[str, str | None]:
    """The name without the catalogue's id that ends it, and that id."""
    found = _ID.search(name)
    return (name[: found.start()], found[1]) if found else (name, None)


def with_id(name: str, catalogue_id: str) -> str:
    return f"{name} [{catalogue_id}]" if name else catalogue_id
