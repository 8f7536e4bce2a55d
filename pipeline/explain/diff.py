"""What changed between two warehouses."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from cohort_audit.pipeline.explain.layout import Lines, section
from cohort_audit.pipeline.grouping import grouped
from cohort_audit.pipeline.protocol.lock import differences
from cohort_audit.pipeline.report.model import Results
from cohort_audit.registry.warehouse.reading import Reader

_SAMPLES = """
    SELECT study, sample, label, site, specimen, status || coalesce(' (' || rule || ')', '') AS status
    FROM samples LEFT JOIN exclusions USING (study, sample)"""
_MAX_IDS = 10


def _summed_up(changes: Iterator[tuple[str, str | None]]) -> Lines:
    """One line for each kind of change, with the first few samples that it concerns."""
    for change, samples in sorted(grouped(changes).items()):
        ids = list(filter(None, samples))
        more = f" and {len(ids) - _MAX_IDS:,} more" if len(ids) > _MAX_IDS else ""
        yield f"{change} ({len(ids):,}): {', '.join(sorted(ids)[:_MAX_IDS])}{more}" if ids else change


def _sample_changes(a: Reader, b: Reader) -> Iterator[tuple[str, str]]:
    before, after = ({(row["study"], row["sample"]): row for row in w.rows(_SAMPLES)} for w in (a, b))
    for key in before.keys() | after.keys():
        study, sample = key
        if key not in before or key not in after:
            yield f"{study}: {'came' if key in after else 'went'}", sample
            continue
        for field in ("label", "site", "specimen", "status"):
            old, new = before[key][field], after[key][field]
            if old != new:
                yield f"{study}: {field} {old or 'none'} -> {new or 'none'}", sample


def _finding_changes(a: Reader, b: Reader) -> Iterator[tuple[str, str | None]]:
    def identity(row: dict[str, Any]) -> tuple[str, str | None]:
        # A sample's message cites row numbers, which move when nothing about the finding has changed.
        what = f"{row['rule']} ({row['severity']}) in {row['study'] or 'the project'}"
        what += f", for {row['contrast']}" if row.get("contrast") else ""
        return (what, row["sample"]) if row["sample"] else (f"{what}: {row['message']}", None)

    before, after = ({identity(row) for row in w.rows("FROM findings")} for w in (a, b))
    yield from ((f"new: {what}", sample) for what, sample in after - before)
    yield from ((f"gone: {what}", sample) for what, sample in before - after)


def _figure(row: dict[str, Any]) -> str:
    return f"{row['value']:.6g}" + ("" if row["low"] is None else f" ({row['low']:.4g} to {row['high']:.4g})")


def _key(row: dict[str, Any]) -> str:
    key = "/".join(filter(None, (row[part] for part in ("analysis", "cohort", "metric", "variant"))))
    return f"{row['contrast']}: {key}" if row.get("contrast") else key


def _metric_changes(a: Reader, b: Reader) -> Lines:
    before, after = ({_key(row): _figure(row) for row in w.rows("FROM metrics")} for w in (a, b))
    old, new = (Counter(key.partition("/")[0] for key in side) for side in (before, after))
    for verb, own, other in (("went", old, new), ("came", new, old)):
        yield from (
            f"{name}: {verb}, with its {own[name]:,} metrics" for name in sorted(own.keys() - other.keys())
        )
    # Headline figures first.
    for key in sorted(before.keys() | after.keys(), key=lambda key: (not key.endswith("/auc"), key)):
        if all(key.partition("/")[0] in side for side in (old, new)) and before.get(key) != after.get(key):
            yield f"{key}: {before.get(key, 'none')} -> {after.get(key, 'none')}"


def _described(warehouse: Reader) -> dict[str, Any]:
    results = Results.model_validate_json(warehouse.run["results"])
    files = {file.name: file.sha256 for file in results.inputs}
    contrasts = {contrast.name: contrast.in_words for contrast in results.contrasts}
    run = {"contrasts": contrasts, "quick": results.quick, "versions": results.versions, "file": files}
    return results.settings | run


def compare(a: Reader, b: Reader) -> list[str]:
    return [
        *section("Samples", _summed_up(_sample_changes(a, b))),
        *section("Findings", _summed_up(_finding_changes(a, b))),
        *section("Metrics", _metric_changes(a, b)),
        *section("Inputs and settings", differences(_described(a), _described(b))),
    ]
