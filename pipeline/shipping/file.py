"""The model file: JSON under a format version and a checksum. Reading it runs nothing that it holds."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cohort_audit.contracts.errors import InputError
from cohort_audit.pipeline.files import replace_file
from cohort_audit.pipeline.shipping.model import Model
from cohort_audit.registry.readers.limits import FILE_BYTES

FORMAT = 2
NO_SCRIPTS = "A model file runs no code, so it cannot hold a script. Save the model from the script itself."
_MARK = "cohort-audit model"
_OPENING = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"%b"\s*:' % _MARK.encode())
_GET_ANOTHER = "Copy it again from its source, or make it again with `cohort-audit train`."


def checksum(content: Any) -> str:
    """Of the values and not the bytes, so that git or an editor may change the line ends."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _opens_as_model(path: Path) -> bool:
    with path.open("rb") as handle:
        return _OPENING.match(handle.read(256)) is not None


def require_writable(path: Path) -> None:
    """Before the fits, so that a slip costs neither time nor a file."""
    if path.is_dir():
        raise InputError(
            f"{path} is a folder. Name the file to write first, then the project: "
            "`cohort-audit train model.json PROJECT`."
        )
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to write {path.name} in. Make it first.")
    if path.exists() and not (path.is_file() and (not path.stat().st_size or _opens_as_model(path))):
        raise InputError(f"{path} exists and is not a model, so it stays as it is. Choose another name.")


def write_model(model: Model, path: Path) -> None:
    """The card comes first and is indented, for people to read. Each other part takes one line."""
    content = model.model_dump(mode="json")
    parts = {_MARK: FORMAT, "sha256": checksum(content), **content}
    lines = [
        f'"{name}": '
        + (json.dumps(part, indent=2) if name == "card" else json.dumps(part, separators=(",", ":")))
        for name, part in parts.items()
    ]
    replace_file(path, "{\n" + ",\n".join(lines) + "\n}\n")


def read_model(path: Path) -> Model:
    if not path.is_file():
        raise InputError(f"There is no model file at {path}. Make one with `cohort-audit train`.")
    if not _opens_as_model(path) or path.stat().st_size > FILE_BYTES:
        raise InputError(
            f"{path} is not a cohort-audit model. Name a file that `cohort-audit train` wrote, and then the "
            "table: `cohort-audit predict MODEL TABLE`."
        )
    try:
        content = json.loads(path.read_bytes())
        version, stated = content.pop(_MARK), content.pop("sha256", None)
        intact = stated == checksum(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: the model file is cut short or damaged. {_GET_ANOTHER}") from error
    if type(version) is int and version > FORMAT:
        raise InputError(
            f"{path} is a model of format {version}, and this release reads up to {FORMAT}. "
            "Upgrade cohort-audit."
        )
    if version not in range(1, FORMAT + 1) or not intact:
        raise InputError(
            f"{path}: the model was edited or damaged after it was trained, and no longer matches its "
            f"checksum. {_GET_ANOTHER}"
        )
    try:
        return Model.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        problem = [".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")]
        raise InputError(
            f"{path}: the model is not valid ({': '.join(filter(None, problem))}). {_GET_ANOTHER}"
        ) from error
