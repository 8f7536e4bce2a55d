"""The protocol: all that decides a benchmark's score but the benchmark itself, and its lock file."""

import hashlib
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.features.vocabulary import choose_vocabulary
from cohort_audit.contracts.findings import Checked, Finding, NotApplicable, Observation
from cohort_audit.contracts.state import ProjectState, StudyState
from cohort_audit.contracts.taxonomy import TABLE_VERSION
from cohort_audit.pipeline import __version__

LOCK_FILE = "audit.lock"
_FITTING_LIBRARIES = ("catboost", "numpy", "pandas", "scikit-learn", "scipy")
_GATE_LIBRARIES = ("duckdb", "great-expectations", "pandera")
_MAX_NAMES = 6


class Lock(BaseModel):
    format: Literal[1] = 1
    frozen_at: str
    protocol: dict[str, Any]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def versions(with_gates: bool = True) -> dict[str, str]:
    names = (*_FITTING_LIBRARIES, *(_GATE_LIBRARIES if with_gates else ()))
    libraries = {name: metadata.version(name) for name in names}
    return {"cohort-audit": __version__, "taxonomy table": str(TABLE_VERSION), **libraries}


def settings(project: ProjectState) -> dict[str, Any]:
    tables = project.config.model_dump(mode="json", include={"eligibility", "features", "model", "analyses"})
    for key in ("vocabulary", "signature"):
        # What the file holds is recorded instead; its path may be absolute.
        tables["features"][key] = tables["features"][key] is not None
    return tables


def _source(study: StudyState) -> dict[str, Any]:
    covariates = sorted(study.config.covariates)
    samples = [
        [sample, study.label(sample), *(study.value(field, sample) for field in ("subject", *covariates))]
        for sample in study.profiled
    ]
    return {"files": dict(study.records.data_hashes), "validated samples": digest(samples)}


def current_protocol(project: ProjectState) -> dict[str, Any]:
    records, features = project.records, project.config.features
    sources = [study for study in project if study.config.role == "source" and study.fittable]
    vocabulary = records.vocabulary or ()
    if project.kind.sparse and not vocabulary:
        profiles = (study.profiles(study.profiled).features for study in sources)
        vocabulary = choose_vocabulary(profiles, features.max_features)
    return {
        **settings(project),
        "vocabulary": list(vocabulary),
        "signature": dict(records.signature or {}),
        "sources": {study.id: _source(study) for study in sources},
        "versions": versions(with_gates=False),
    }


def protocol_id(protocol: dict[str, Any]) -> str:
    """By content: renaming a source study or one of its files makes no new protocol."""
    sources = sorted(
        [sorted(s["files"].values()), s["validated samples"]] for s in protocol["sources"].values()
    )
    return digest({**protocol, "sources": sources})[:16]


def _shown(value: Any) -> str:
    text = json.dumps(value)
    return value[:12] + "…" if isinstance(value, str) and len(value) == 64 else text


def differences(frozen: Any, current: Any, path: str = "") -> Iterator[str]:
    if frozen == current:
        return
    if isinstance(frozen, dict) and isinstance(current, dict):
        for key in sorted(frozen.keys() | current.keys()):
            name = f"{path}.{key}".lstrip(".")
            if key in frozen and key in current:
                yield from differences(frozen[key], current[key], name)
            else:
                yield f"{name} was {'removed' if key in frozen else 'added'}"
    elif path == "vocabulary":
        gained, lost = sorted(set(current) - set(frozen)), sorted(set(frozen) - set(current))
        changes = [(verb, names) for verb, names in (("gained", gained), ("lost", lost)) if names]
        yield "the vocabulary " + " and ".join(
            f"{v} {len(n)} ({', '.join(n[:_MAX_NAMES])})" for v, n in changes
        )
    else:
        yield f"{path} was {_shown(frozen)} and is now {_shown(current)}"


def read_lock(root: Path) -> Lock | None:
    path = root / LOCK_FILE
    if not path.exists():
        return None
    try:
        return Lock.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(
            f"{LOCK_FILE} is damaged, or was written by a newer cohort-audit. Restore it from version "
            "control, or upgrade."
        ) from error


def write_lock(root: Path, protocol: dict[str, Any]) -> None:
    partial = root / f".{LOCK_FILE}.partial"
    partial.write_text(Lock(frozen_at=now(), protocol=protocol).model_dump_json(indent=2) + "\n", "utf-8")
    partial.replace(root / LOCK_FILE)


def frozen_findings(lock: Lock | None, protocol: dict[str, Any]) -> list[Observation]:
    if lock is None:
        return [NotApplicable(None, "the protocol is not frozen")]
    changed = [
        Finding(None, None, f"since the freeze, {text}") for text in differences(lock.protocol, protocol)
    ]
    return [*changed] or [Checked(None)]
