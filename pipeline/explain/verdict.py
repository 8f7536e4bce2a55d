"""Why one verdict is what it is."""

from collections.abc import Iterator

from cohort_audit.audits.results import Verdict
from cohort_audit.pipeline.explain import metric
from cohort_audit.pipeline.explain.layout import Lines, section
from cohort_audit.pipeline.report import conclusions, contrasts
from cohort_audit.pipeline.report.model import Results
from cohort_audit.registry.warehouse.reading import Reader


def _account(warehouse: Reader, results: Results, verdict: Verdict) -> Lines:
    of = f" in {verdict.contrast}" if verdict.contrast else ""
    figures = filter(None, [verdict.verdict, conclusions.figure(verdict), conclusions.p_value(verdict)])
    yield f"{conclusions.question(verdict)}{of}: {', '.join(figures)}"
    yield from section("Why", filter(None, verdict.reason.split("; ")))
    for lines in metric.accounts(warehouse, contrasts.only(results, verdict.contrast), verdict.metric):
        yield from ("", *lines)


def accounts(warehouse: Reader, results: Results, name: str) -> Iterator[Lines]:
    """It goes by its question, as `added_value`, or by the words that the terminal prints."""
    for verdict in results.verdicts:
        names = (verdict.question, f"{verdict.question}/{verdict.cohort}", conclusions.question(verdict))
        if name.casefold().replace("_", " ") in (own.casefold().replace("_", " ") for own in names):
            yield _account(warehouse, results, verdict)
