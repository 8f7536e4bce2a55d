"""The protocol: all that decides a benchmark's score but the benchmark itself, and its lock file."""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from copy import deepcopy
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ValidationError

from cohort_audit.audits.models.description import transform_of
from cohort_audit.contracts.declarations.project import ProjectFile
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.features.gene_names import GENE_TABLE_VERSION
from cohort_audit.contracts.features.signature import Signature
from cohort_audit.contracts.features.vocabulary import choose_vocabulary
from cohort_audit.contracts.findings import Checked, Finding, Observation
from cohort_audit.contracts.state import ProjectState, StudyState
from cohort_audit.contracts.taxonomy import TABLE_VERSION
from cohort_audit.contracts.wording import count
from cohort_audit.pipeline import __version__
from cohort_audit.pipeline.files import replace_file

LOCK_FILE = "audit.lock"
FITTING_LIBRARIES = ("catboost", "numpy", "pandas", "scikit-learn", "scipy")
_GATE_LIBRARIES = ("duckdb", "great-expectations", "pandera")
_MAX_NAMES = 6


class Lock(BaseModel):
    format: Literal[1, 2, 3] = 3
    """Formats 1 and 2 list every data file, even one that is named after its sample."""
    frozen_at: str
    protocol: dict[str, Any]
    id: str = ""
    """By which the ledger knows the protocol. Format 1 leaves it to be computed."""


class OwnModel(NamedTuple):
    """An estimator that was passed to `Project.run`."""

    name: str
    fingerprint: str
    prepares_itself: bool


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def versions(with_gates: bool = True) -> dict[str, str]:
    names = (*FITTING_LIBRARIES, *(_GATE_LIBRARIES if with_gates else ()))
    return {"cohort-audit": __version__} | {name: metadata.version(name) for name in names}


def table_versions(project: ProjectState) -> dict[str, str]:
    """Not part of the protocol, which holds the names and values that the tables gave."""
    if "expression" in project.kind.traits:
        return {"gene table": GENE_TABLE_VERSION}
    return {"taxonomy table": str(TABLE_VERSION)} if "abundances" in project.kind.traits else {}


def settings(project: ProjectState, own_model: OwnModel | None = None) -> dict[str, Any]:
    config = project.config
    tables = config.model_dump(mode="json", include={"eligibility", "features", "model", "analyses"})
    for key in ("vocabulary", "signature"):
        # What the file holds is recorded instead; its path may be absolute.
        tables["features"][key] = tables["features"][key] is not None
    tables["model"]["transform"] = transform_of(
        config.model, project.kind, bool(own_model and own_model.prepares_itself)
    )
    return tables


def _values(study: StudyState) -> str:
    """However they were read. Rounded, as the last digit of a logarithm depends on the machine."""
    profiles = study.profiles(study.profiled).features
    values = profiles.values.astype(np.float32)
    if isinstance(values, np.ndarray):
        arrays = [np.nan_to_num(values, nan=-np.inf)]
    else:
        values.sort_indices()
        arrays = [values.data, values.indices.astype("<i8"), values.indptr.astype("<i8")]
    found = [[study.value(field, s) for s in study.profiled] for field in ("cluster", *study.covariate_names)]
    return digest(
        [found, profiles.features, *(hashlib.sha256(array.tobytes()).hexdigest() for array in arrays)]
    )


def _combined(files: Mapping[str, str], named: Collection[str]) -> dict[str, str]:
    """Those not in `named` become one entry, which their names and their order do not change."""
    rest = sorted(sha256 for name, sha256 in files.items() if name not in named)
    listed = {name: sha256 for name, sha256 in files.items() if name in named}
    return listed | ({count(len(rest), "data file"): digest(rest)} if rest else {})


def published_files(study: StudyState) -> dict[str, str]:
    files = study.records.data_hashes
    return _combined(files, {name for name in files if files[name] not in study.records.personal})


def _source(study: StudyState, project: ProjectState) -> dict[str, Any]:
    fields = ["subject", *sorted(study.config.covariates)]
    samples = [[s, study.label(s), *(study.value(field, s) for field in fields)] for s in study.profiled]
    return {
        "files": published_files(study),
        "validated samples": digest(samples),
        "values": _values(study),
    } | ({} if project.kind.traits else {"scale": study.profiles([]).value_unit})


def _signature(signature: Signature | None) -> dict[str, Any]:
    if signature and signature.has_coefficients:
        return {**signature.weights, "(intercept)": signature.intercept, "(cut-off)": signature.cutoff}
    return dict(signature.weights) if signature else {}


def current_protocol(project: ProjectState, own_model: OwnModel | None = None) -> dict[str, Any]:
    records, tables = project.records, settings(project, own_model)
    sources = [study for study in project if study.config.role == "source" and study.fittable]
    vocabulary = records.vocabulary or ()
    if project.kind.sparse and not vocabulary:
        profiles = (study.profiles(study.profiled).features for study in sources)
        vocabulary = choose_vocabulary(profiles, project.config.features.max_features)
    for key in ("run", "interval"):  # these change what is reported, and no score
        del tables["analyses"][key]
    if own_model:
        tables["model"]["estimator"] = f"{own_model.name} ({own_model.fingerprint[:12]})"
    if contrasts := project.config.contrasts:
        tables["contrasts"] = {one.name: one.model_dump(exclude={"name"}) for one in contrasts}
    return {
        **tables,
        "vocabulary": list(vocabulary),
        "signature": _signature(records.signature),
        "sources": {study.id: _source(study, project) for study in sources},
        "versions": versions(with_gates=False),
    }


def without_later_contrasts(protocol: dict[str, Any], lock: Lock) -> dict[str, Any]:
    """A contrast that is added after a freeze changes no frozen score. It is exploratory itself."""
    own = {key: value for key, value in protocol.items() if key != "contrasts"}
    if frozen := lock.protocol.get("contrasts"):
        own["contrasts"] = {
            name: one for name, one in protocol.get("contrasts", {}).items() if name in frozen
        }
    return own


def upgraded(lock: Lock, current: dict[str, Any]) -> Lock:
    """An older lock in today's terms. A setting that it lacks is today's, as the values show its effect."""
    protocol = deepcopy(lock.protocol)
    if lock.format == 1:  # its models all took ranks
        protocol["versions"].pop("taxonomy table", None)
        protocol["model"]["transform"] = "rank"
        for study, source in protocol["sources"].items():
            source["values"] = current["sources"].get(study, {}).get("values", "")
    if lock.format < 3:  # both earlier releases gave one version, so it tells nothing
        protocol["versions"]["cohort-audit"] = __version__
        for study, source in protocol["sources"].items():
            source["files"] = _combined(source["files"], current["sources"].get(study, {}).get("files", ()))
    protocol["features"] = current["features"] | protocol["features"]
    protocol["analyses"] = current["analyses"] | protocol["analyses"]
    protocol["analyses"]["signature"] = current["analyses"]["signature"] | protocol["analyses"]["signature"]
    return Lock(frozen_at=lock.frozen_at, protocol=protocol, id=lock.id or protocol_id(lock.protocol))


def recipe_hint(config: ProjectFile) -> str:
    """For a project that meets defaults which were once otherwise; it ends a message."""
    stated = config.model.model_fields_set | config.features.model_fields_set
    lines = {
        "estimator": 'estimator = "catboost" under [model]',
        "transform": 'transform = "rank" under [model]',
        "max_features": "max_features = 139 under [features]",
        "unnamed": 'unnamed = "drop" under [features]',
    }
    missing = [line for key, line in lines.items() if key not in stated]
    return f". For the model of release 0.1.0, add to audit.toml: {'; '.join(missing)}" if missing else ""


def protocol_id(protocol: dict[str, Any], project: ProjectState | None = None) -> str:
    """By content: renaming a source study or one of its files makes no new protocol.

    Ledgers know it by each file's own hash, which only the project or a lock of an earlier format has.
    """
    sources = []
    for study, source in protocol["sources"].items():
        files = project.studies[study].records.data_hashes if project else source["files"]
        sources.append([sorted(files.values()), *(source[key] for key in sorted(source) if key != "files")])
    return digest({**protocol, "sources": sorted(sources)})[:16]


def _shown(value: Any) -> str:
    return value[:12] + "…" if isinstance(value, str) and len(value) == 64 else json.dumps(value)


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


def write_lock(root: Path, lock: Lock) -> None:
    replace_file(root / LOCK_FILE, lock.model_dump_json(indent=2) + "\n")


def frozen_findings(lock: Lock, protocol: dict[str, Any], config: ProjectFile) -> list[Observation]:
    frozen, protocol = upgraded(lock, protocol).protocol, without_later_contrasts(protocol, lock)
    changes = [f"since the freeze, {text}" for text in differences(frozen, protocol)]
    if "script" in frozen and "script" not in protocol:
        changes[0] += f". The frozen model is `{frozen['script']['name']}`: give its command as --script"
    elif lock.format == 1 and any(frozen[table] != protocol[table] for table in ("model", "features")):
        changes[0] += recipe_hint(config)
    elif "unnamed" not in lock.protocol["features"] and frozen["vocabulary"] != protocol["vocabulary"]:
        changes[0] += (
            '. Taxa with no name at the rank were dropped then: add unnamed = "drop" under [features]'
        )
    return [Finding(None, None, change) for change in changes] or [Checked(None)]
