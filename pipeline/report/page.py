"""audit.html: one page that needs no script, no network and no other file."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.wording import count
from cohort_audit.pipeline.report import conclusions, contrasts, digest, tables, wording
from cohort_audit.pipeline.report.checklists import checklist
from cohort_audit.pipeline.report.figures import Figures
from cohort_audit.pipeline.report.findings import few
from cohort_audit.pipeline.report.flow import sample_flow
from cohort_audit.pipeline.report.methods import methods
from cohort_audit.pipeline.report.model import Results


def audit_html(results: Results, figures: Figures) -> str:
    environment = Environment(
        loader=PackageLoader("cohort_audit.pipeline.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(
        conclusions=conclusions, count=count, digest=digest, few=few, tables=tables, wording=wording
    )
    environment.filters["block"] = lambda text: Markup.escape(wording.plain_block(text))
    return environment.get_template("page.html.j2").render(
        results=results,
        kind=KINDS[results.kind],
        figures=figures,
        flow=sample_flow(results.studies),
        contrast_notes=contrasts.notes(results),
        methods=methods(results),
        checklist=checklist(results),
    )


def _visible(value: object) -> object:
    return wording.plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value
