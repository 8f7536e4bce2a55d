"""Where one figure came from."""

import json
from collections.abc import Iterator

from cohort_audit.audits.results import Metric, Section
from cohort_audit.pipeline.explain.layout import Lines, link_line, section
from cohort_audit.pipeline.explain.study import study_inputs
from cohort_audit.pipeline.report import digest
from cohort_audit.pipeline.report.model import Results
from cohort_audit.registry.warehouse.reading import Reader

_FITS = """
    SELECT f.* FROM fits f JOIN metric_fits m USING (analysis, fit)
    WHERE analysis = $1 AND m.cohort = $2 AND m.metric = $3 AND m.variant = $4 ORDER BY fit"""
_MEMBERS = """
    SELECT purpose, study, count(DISTINCT sample) AS samples,
           count(DISTINCT sample) FILTER (list_contains($3, label)) AS cases
    FROM {view} JOIN samples USING (study, sample)
    WHERE analysis = $1 AND fit IN (SELECT unnest($2)) GROUP BY ALL ORDER BY ALL"""
_OUTSIDE = """
    SELECT study, count(*) AS samples,
           coalesce('ineligible: ' || ineligible, 'leaking: ' || leak, 'with no known fault') AS standing
    FROM review_scores WHERE result = $1 AND $2 IN (study, 'all', 'macro') GROUP BY ALL ORDER BY 1, 3"""
_SCORES = "SELECT * FROM review_results LEFT JOIN inputs ON name = file WHERE result = $1"
_PURPOSES = {
    "train": "Trained on",
    "rank": "Features ranked on",
    "calibrate": "Calibrated on",
    "test": "Scored",
}
_MAX_FITS_NAMED = 8


def _settings(results: Results, analysis: str) -> Lines:
    shared = {
        k: v for k, v in results.settings["analyses"].items() if k == analysis or not isinstance(v, dict)
    }
    for name, table in {**results.settings, "analyses": shared}.items():
        yield f"{name}: " + ", ".join(f"{key} = {json.dumps(value)}" for key, value in table.items())
    yield "versions: " + ", ".join(f"{name} {version}" for name, version in results.versions.items())


def _left_out(results: Results, fits: list[dict[str, str]], studies: list[str]) -> Lines:
    yield from dict.fromkeys(fit["left_out"] for fit in fits if fit["left_out"])
    yield from (link_line(link) for link in results.links if {link.study_a, link.study_b} & set(studies))
    for study in results.studies:
        if study.id in studies and study.exclusions:
            yield f"{study.id}: " + ", ".join(f"{e.samples:,} under {e.rule}" for e in study.exclusions)


def _outside_result(warehouse: Reader, metric: Metric) -> Lines:
    name = metric.variant.partition(":")[0]
    counts = warehouse.rows(_OUTSIDE, name, metric.cohort)
    yield from section(
        "The result's samples", (f"{row['study']}: {row['samples']:,} {row['standing']}" for row in counts)
    )
    for row in warehouse.rows(_SCORES, name):
        hashed = f" (sha256 {row['sha256']})" if row["sha256"] else ""
        yield from section("Scores", [row["file"] + hashed, row["read_as"]])


def _account(warehouse: Reader, results: Results, analysis: Section, metric: Metric) -> Lines:
    interval = "" if metric.low is None else f" ({metric.low:.4f} to {metric.high:.4f})"
    size = "" if metric.n is None else f", n = {metric.n:,}"
    of = f" in {metric.contrast}" if metric.contrast else ""
    yield f"{metric.key}{of} = {metric.value:.4f}{interval}{size}"
    cases = next((one.cases for one in results.contrasts if one.name == metric.contrast), ["case"])
    yield from section(analysis.title, filter(None, (analysis.method, analysis.limits, metric.note)))
    fits = warehouse.rows(_FITS, metric.analysis, metric.cohort, metric.metric, metric.variant)
    fits = [fit for fit in fits if fit.get("contrast") == metric.contrast]
    named = (f"{fit['fit']} ({fit['scope']}): {fit['description']}" for fit in fits[:_MAX_FITS_NAMED])
    title = f"Fits ({len(fits):,}{', the first few' if len(fits) > _MAX_FITS_NAMED else ''})"
    reviewed = metric.analysis == "review"
    yield from section(
        title, named, f"none: {'the scores were made elsewhere' if reviewed else 'the figure needs no model'}"
    )
    if reviewed:
        yield from _outside_result(warehouse, metric)
    view = "inflation_samples" if any(fit["scope"] == "inflation" for fit in fits) else "fit_samples"
    names = [fit["fit"] for fit in fits]
    members = warehouse.rows(_MEMBERS.format(view=view), metric.analysis, names, cases) if fits else []
    for purpose, heading in _PURPOSES.items():
        own = (m for m in members if m["purpose"] == purpose)
        yield from section(
            heading, (f"{m['study']}: {m['samples']:,} samples, {m['cases']:,} cases" for m in own)
        )
    studies = sorted({member["study"] for member in members}) or [study.id for study in results.studies]
    yield from section("Left out, and why", _left_out(results, fits, studies), "nothing")
    yield from section("Settings", _settings(results, metric.analysis))
    yield from section("Inputs", study_inputs(warehouse, results, studies))


def accounts(warehouse: Reader, results: Results, name: str) -> Iterator[Lines]:
    for analysis in results.analyses:
        yield from (_account(warehouse, results, analysis, m) for m in analysis.metrics if m.key == name)
        if name == analysis.analysis:
            listed = section("Metrics", (f"{m.key} = {m.value:.4g}" for m in analysis.metrics))
            yield iter([digest.title(analysis), *filter(None, (analysis.skipped, analysis.method)), *listed])
