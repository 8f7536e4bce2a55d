"""The trail of one study."""

from collections.abc import Iterator

from cohort_audit.contracts.wording import listed
from cohort_audit.pipeline.explain.layout import Lines, decision_line, link_line, section, status_line
from cohort_audit.pipeline.report.flow import in_words
from cohort_audit.pipeline.report.model import Results, Study
from cohort_audit.registry.warehouse.reading import Reader


def study_inputs(warehouse: Reader, results: Results, studies: list[str]) -> list[str]:
    rows = warehouse.rows(
        "SELECT unnest(data_files) AS name FROM studies WHERE list_contains(?, study)", studies
    )
    names = {row["name"] for row in rows}
    return [
        f"{f.name}  sha256 {f.sha256}{'' if f.pinned else ' (unpinned)'}"
        for f in results.inputs
        if f.name in names
    ]


def _flow(study: Study) -> Lines:
    yield f"{study.deposited:,} deposited"
    if study.unselected:
        yield f"{study.unselected:,} more rows of its files are not selected"
    for lost in study.exclusions:
        yield f"{lost.samples:,} excluded under {lost.rule}{' by a decision' if lost.by_decision else ''}"
    if study.blocked:
        yield f"{study.blocked:,} blocked by a violation"
    yield f"{study.validated:,} validated: {listed(in_words(study.labelled), 20)}"


def _account(warehouse: Reader, results: Results, study: Study) -> Lines:
    yield f"Study {study.id} is a {study.role}."
    stated = {
        "aliases": ", ".join(study.aliases),
        "country": study.country,
        "a case is": study.condition,
        "publications": ", ".join(study.publications),
        "specimens": ", ".join(study.specimens),
        "profiles": study.preparation,
        "reads": study.processing,
        "standing": study.standing and f"{study.standing}; looks at its labels: {study.looks}",
    }
    yield from section("About", (f"{name}: {text}" for name, text in stated.items() if text))
    yield from section("Samples", _flow(study))
    rules = (
        status_line(r.id, status) for r in results.rules for status in r.studies if status.study == study.id
    )
    yield from section("Rules", rules)
    findings = (
        f"{group.rule} ({group.severity}, {group.count:,}): {group.examples[0].message}"
        for group in results.findings
        if group.study == study.id
    )
    yield from section("Findings", findings, "none")
    own = (d for d in results.decisions if d.study == study.id or (d.study is None and study.id in d.targets))
    yield from section("Decisions", map(decision_line, own), "none")
    links = (link_line(link) for link in results.links if study.id in (link.study_a, link.study_b))
    yield from section("Links", links, "none")
    metrics = (
        f"{metric.key}{f' in {metric.contrast}' if metric.contrast else ''} = {metric.value:.3f}"
        for analysis in results.analyses
        for metric in analysis.metrics
        if (metric.cohort, metric.metric, metric.variant) == (study.id, "auc", "")
    )
    yield from section("Results", metrics)
    yield from section("Files", study_inputs(warehouse, results, [study.id]))


def accounts(warehouse: Reader, results: Results, name: str) -> Iterator[Lines]:
    for study in results.studies:
        if name.casefold() in (known.casefold() for known in (study.id, *study.aliases)):
            yield _account(warehouse, results, study)
