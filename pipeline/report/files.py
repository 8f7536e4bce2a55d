"""Writes the report files of a run."""

from pathlib import Path

from cohort_audit.pipeline.report.digest import publishable
from cohort_audit.pipeline.report.figures import draw_figures
from cohort_audit.pipeline.report.junit import junit_xml
from cohort_audit.pipeline.report.markdown import audit_markdown
from cohort_audit.pipeline.report.model import Results
from cohort_audit.pipeline.report.page import audit_html


def write_reports(results: Results, folder: Path) -> None:
    """Fills an existing, empty folder."""
    results = publishable(results)
    figures = draw_figures(results)
    files = {
        "audit.html": audit_html(results, figures),
        "audit.md": audit_markdown(results),
        "results.json": results.model_dump_json(indent=1) + "\n",
        "junit.xml": junit_xml(results),
        **{f"figures/{figure.name}.svg": figure.svg + "\n" for figure in figures.all()},
        **{f"figures/{figure.name}.csv": figure.csv for figure in figures.all() if figure.csv},
    }
    (folder / "figures").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8", newline="\n")
