"""What all models of the project files share."""

import re
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
)

Site = Literal["oral", "gut", "skin", "airway", "urogenital"]
Rank = Literal["phylum", "class", "order", "family", "genus", "species", "feature"]
Kind = Literal["taxa", "genes", "measurements"]
Scale = Literal["linear", "log2", "log10", "counts", "ct"]
Unnamed = Literal["keep", "drop"]
Transform = Literal["rank", "log", "clr", "none"]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
LABELS = ("case", "control", "exclude")
NAME = r"^[^/:\s]([^/:]*[^/:\s])?$"
"""Of a result or a contrast, which is part of keys that `/` and `:` divide."""
_FULL_WIDTH_DIGIT = re.compile("[０-９]")
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {0x3000: ord(" "), ord("−"): ord("-")}


def narrowed(cell: str) -> str:
    """`４１．５` and `Ｐ０１`, as East Asian keyboards type them. Words in those scripts stay as they are."""
    if cell.isascii() or not _FULL_WIDTH_DIGIT.search(cell):
        return cell
    return narrow if (narrow := cell.translate(_NARROW)).isascii() else cell


def as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


AsRead = AfterValidator(narrowed)
"""For a cell or an id that is to match one in a data file."""
Renames = dict[Annotated[str, AsRead], Annotated[Text, AsRead]]
Names = Annotated[list[Text], BeforeValidator(as_list, json_schema_input_type=str | list[str])]


class Declared(BaseModel):
    """A table of a project file. Unknown keys are errors; attribute docstrings reach the JSON Schema."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class RemoteFile(Declared):
    url: str = Field(pattern=r"^(https?|ftp)://")
    sha256: str | None = Field(default=None, pattern=r"^[0-9a-fA-F]{64}$")
    """Without it, the hash seen is recorded and shown as unpinned."""


FileRef = Annotated[
    Annotated[Text, Tag("<path>")] | Annotated[RemoteFile, Tag("<url>")],
    Discriminator(lambda value: "<url>" if isinstance(value, dict | RemoteFile) else "<path>"),
]
