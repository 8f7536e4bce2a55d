"""An RO-Crate of the last run: protocol, hashes and aggregate results, and nothing about any one sample."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from cohort_audit.audits.results import Metric
from cohort_audit.contracts.errors import ContractError, InputError
from cohort_audit.pipeline.export.tables import write_tsv
from cohort_audit.pipeline.report.files import write_reports
from cohort_audit.pipeline.report.model import Decision, FindingGroup, InputFile, Results
from cohort_audit.pipeline.report.privacy import published
from cohort_audit.pipeline.run.checked import broken_contract
from cohort_audit.pipeline.run.examine import Examined, examine
from cohort_audit.pipeline.run.outputs import finish_interrupted
from cohort_audit.registry.layout import REPORTS, WAREHOUSE
from cohort_audit.registry.sources import sha256_of
from cohort_audit.registry.warehouse.reading import BLOCKED, open_warehouse

_SPECIFICATION = "https://w3id.org/ro/crate/1.1"
# RO-Crate wants a `url` on software. The program has no public address, so the crate describes it itself.
_SOFTWARE = "software.md"
_METADATA = "ro-crate-metadata.json"
# The rules whose messages hold only counts and declarations. Any other may quote a sample.
_AGGREGATE_RULES = ("counts.published", "label.definition")
_WITHHELD = "Withheld, as it concerns single samples; the project file has it."
_MEDIA_TYPES = {
    ".csv": "text/csv",
    ".html": "text/html",
    ".json": "application/json",
    ".md": "text/markdown",
    ".svg": "image/svg+xml",
    ".tsv": "text/tab-separated-values",
    ".xml": "application/xml",
}
_DESCRIPTIONS = {
    "protocol.json": "Settings, vocabulary, source data hashes and library versions",
    _SOFTWARE: "The program that made these results, and the versions of its libraries",
    "inputs.tsv": "The SHA-256 of the files that the run read",
    "metrics.tsv": "Every figure, with its interval",
    "audit.html": "The report",
    "audit.md": "The report's summary",
    "results.json": "Everything that the reports show",
    "junit.xml": "Each rule's outcome in each study",
}


def _last_results(examined: Examined, out: Path) -> Results:
    if examined.review.findings.broken_rules:
        raise broken_contract(examined.review.findings)
    finish_interrupted(out)
    with open_warehouse(out / WAREHOUSE) as warehouse:
        run = warehouse.run
    results = Results.model_validate_json(run["results"])
    same_files = {f.sha256 for f in results.inputs} == {f.sha256 for f in examined.inputs.files}
    if run["fingerprint"] != examined.fingerprint or not same_files or results.frozen != bool(examined.lock):
        raise InputError(
            "The inputs, the lock or the installed libraries have changed since the last run, so its results "
            "are stale. Run `cohort-audit run` again."
        )
    if not results.passed:
        raise ContractError(f"{BLOCKED} ({', '.join(results.broken_rules)}). The last run's report says why.")
    return results


def _without_samples(results: Results, about_samples: Sequence[bool]) -> Results:
    def finding(group: FindingGroup) -> FindingGroup:
        examples = group.examples if group.rule in _AGGREGATE_RULES else []
        return group.model_copy(update={"examples": examples, "decision": "", "decision_file": ""})

    def decision(said: Decision, withheld: bool) -> Decision:
        return said.model_copy(update={"targets": [], "value": None, "reason": _WITHHELD} if withheld else {})

    return results.model_copy(
        update={
            "findings": [finding(group) for group in results.findings],
            "decisions": [decision(*pair) for pair in zip(results.decisions, about_samples, strict=True)],
            "links": [
                link if link.kind == "publication" else link.model_copy(update={"detail": ""})
                for link in results.links
            ],
        }
    )


def _file_entity(path: Path, folder: Path) -> dict[str, Any]:
    return {
        "@id": quote(path.relative_to(folder).as_posix()),
        "@type": "File",
        "name": path.name,
        "description": _DESCRIPTIONS.get(path.name, "A figure of the report"),
        "encodingFormat": _MEDIA_TYPES[path.suffix],
        "contentSize": str(path.stat().st_size),
        "identifier": f"sha256:{sha256_of(path)}",
    }


def _software(results: Results) -> str:
    versions = "".join(f"- {name} {version}\n" for name, version in results.versions.items())
    return (
        "# cohort-audit\n\nA Python program (MIT licence) that checks pooled case/control studies before any "
        f"model is fitted, then audits them. The run used:\n\n{versions}"
    )


def _marks(results: Results) -> list[str]:
    applying = {
        "The data is simulated.": results.simulated,
        "The results come from a --quick run, with fewer repeats.": results.quick,
        "Only the contracts were checked; no model was fitted.": not results.analyses,
    }
    return [mark for mark, applies in applying.items() if applies]


def _metadata(results: Results, licence: str | None, folder: Path) -> dict[str, Any]:
    files = [_file_entity(path, folder) for path in sorted(folder.rglob("*")) if path.is_file()]
    parts = [{"@id": file["@id"]} for file in files]
    licence_id = licence if licence and re.fullmatch(r"https?://\S+", licence) else "#licence"
    about = f"The protocol, input hashes and aggregate results of an audit of {results.target}."
    graph = [
        {
            "@id": _METADATA,
            "@type": "CreativeWork",
            "conformsTo": {"@id": _SPECIFICATION},
            "about": {"@id": "./"},
        },
        {
            "@id": "./",
            "@type": "Dataset",
            "name": results.name,
            "description": " ".join([about, "It holds no sample-level data.", *_marks(results)]),
            "datePublished": results.created,
            "license": {"@id": licence_id},
            "hasPart": parts,
            "mentions": {"@id": "#run"},
        },
        {
            "@id": licence_id,
            "@type": "CreativeWork",
            "name": licence or "No licence stated",
            "description": "The terms of reuse, as the authors state them.",
        },
        {
            "@id": "#run",
            "@type": "CreateAction",
            "name": f"cohort-audit {results.command}",
            "identifier": results.run_id,
            "endTime": results.created,
            "instrument": {"@id": "#cohort-audit"},
            "result": parts,
        },
        {
            "@id": "#cohort-audit",
            "@type": "SoftwareApplication",
            "name": "cohort-audit",
            "url": {"@id": _SOFTWARE},
            "version": results.versions["cohort-audit"],
        },
    ]
    return {"@context": f"{_SPECIFICATION}/context", "@graph": [*graph, *files]}


def _write_json(path: Path, document: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(document, indent=1) + "\n", "utf-8", newline="\n")


def write_crate(
    project: Path, out: Path, mirrors: Sequence[Path], licence: str | None, folder: Path
) -> list[str]:
    """Fills the folder, if the last run is one of today's inputs. Returns what the user should know."""
    examined = examine(project, mirrors)
    about_samples = [bool(ruling.decision.samples) for ruling in examined.review.project.rulings]
    results = _without_samples(published(_last_results(examined, out), examined.review), about_samples)
    (folder / REPORTS).mkdir()
    write_reports(results, folder / REPORTS)
    frozen_at = examined.lock and examined.lock.frozen_at
    protocol = {"id": examined.protocol_id, "frozen_at": frozen_at, "protocol": examined.protocol}
    _write_json(folder / "protocol.json", protocol)
    write_tsv(folder / "inputs.tsv", [InputFile.model_fields, *(dict(f).values() for f in results.inputs)])
    columns = [name for name in Metric.model_fields if name != "caveats"]  # `note` has their texts
    metrics = (metric for section in results.analyses for metric in section.metrics)
    write_tsv(folder / "metrics.tsv", [columns, *([getattr(m, name) for name in columns] for m in metrics)])
    (folder / _SOFTWARE).write_text(_software(results), "utf-8", newline="\n")
    _write_json(folder / _METADATA, _metadata(results, licence, folder))
    return _marks(results) + ([] if licence else ["The crate states no licence; --license URL gives it one."])
