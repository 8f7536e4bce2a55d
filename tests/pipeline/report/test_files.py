import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest

from cohort_audit.audits.results import Estimate, Forest, Section
from cohort_audit.pipeline.commands.schema import schema_text
from cohort_audit.pipeline.report.model import Results
from tests.pipeline.report import examples
from tests.pipeline.report.examples import changed

ROOT = Path(__file__).parents[3]
SCHEMA = ROOT / "docs" / "schemas" / "results.schema.json"


def texts(folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in files}


def test_the_published_schema_is_current():
    assert json.loads(SCHEMA.read_text(encoding="utf-8")) == json.loads(schema_text("results")), (
        "run: python -m pipeline.report.schema > docs/schemas/results.schema.json"
    )


def test_results_follow_the_schema_and_read_back(hostile):
    text = texts(hostile)["results.json"]
    validator = jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text(encoding="utf-8")))
    validator.validate(json.loads(text))
    assert not validator.is_valid(json.loads(text) | {"format_version": 4})
    assert Results.model_validate_json(text) == examples.typical(examples.HOSTILE)


def test_the_same_results_give_the_same_bytes_whatever_the_matplotlib_settings(write, hostile):
    import matplotlib

    with matplotlib.rc_context({"axes.facecolor": "black", "text.usetex": True}):
        assert texts(write(examples.typical(examples.HOSTILE))) == texts(hostile)


def test_simulated_and_quick_are_marked_in_every_file(typical):
    files = texts(typical)
    results = json.loads(files.pop("results.json"))
    assert results["simulated"] and results["quick"]
    assert {
        "figures/flow.svg",
        "figures/links.svg",
        "figures/overview.svg",
        "figures/pooled-pooled-cross-validation.svg",
    } < set(files)
    for name, text in files.items():
        assert "SIMULATED DATA" in text and "QUICK RUN" in text, name


def test_a_full_run_on_real_data_is_not_marked(write):
    for name, text in texts(write(changed(examples.typical(with_analyses=False), simulated=False))).items():
        assert "SIMULATED DATA" not in text and "QUICK RUN" not in text, name


def test_a_blocked_run_shows_findings_first_and_no_model_result(write):
    files = texts(write(examples.blocked()))
    assert set(files) == {
        "audit.html",
        "audit.md",
        "results.json",
        "junit.xml",
        "figures/flow.svg",
        "figures/links.svg",
    }
    for name, text in files.items():
        assert "0.687" not in text and "Pooled cross-validation" not in text, name
    assert files["audit.html"].index('id="violations"') < files["audit.html"].index('id="flow"')
    assert files["audit.md"].index("## Violations") < files["audit.md"].index("## Studies")


def test_a_mismatched_claim_alone_keeps_the_results(write):
    results = examples.mismatched()
    files = texts(write(changed(results, analyses=results.analyses[:1])))
    assert "Fail: claims do not match" in files["audit.html"]
    assert "figures/pooled-pooled-cross-validation.svg" in files
    assert json.loads(files["results.json"])["analyses"][0]["analysis"] == "pooled"


def test_figure_names_are_safe_and_distinct(write):
    chart = examples.typical().analyses[0].charts
    sections = [Section(analysis=name, title="t", charts=chart) for name in ("../Up", "..\\up", "flow")]
    folder = write(changed(examples.typical(), analyses=sections, links=[]))
    names, title = {path.name for path in (folder / "figures").glob("*.svg")}, "pooled-cross-validation"
    assert names == {
        "flow.svg",
        "verdicts.svg",
        *(f"{n}.svg" for n in (f"up-{title}", f"up-{title}-2", f"flow-{title}")),
    }


def test_every_figure_is_well_formed_and_inert(hostile):
    figures = list((hostile / "figures").glob("*.svg"))
    assert len(figures) == 14
    for path in figures:
        tags = {element.tag for element in ElementTree.parse(path).iter()}
        assert all(tag.startswith("{http://www.w3.org/2000/svg}") for tag in tags)
        assert not any(tag.endswith(("script", "style")) for tag in tags)


def test_a_charts_numbers_are_beside_it_as_csv_that_holds_no_formula(write):
    forest = Forest(title="t", estimates=[Estimate(label="=SUM(A1)", value=0.6, low=-0.1, high=0.7)])
    folder = write(changed(examples.typical(), analyses=[Section(analysis="a", title="t", charts=[forest])]))
    lines = (folder / "figures/t.csv").read_text("utf-8").splitlines()
    assert lines == ["label,group,value,low,high,note", "'=SUM(A1),,0.6,-0.1,0.7,SIMULATED DATA"]


def test_a_hundred_studies_stay_within_the_size_limits(huge):
    assert (huge / "audit.html").stat().st_size < 5_000_000
    assert (huge / "audit.md").stat().st_size < 1_000_000
    assert "more rows are in <code>results.json</code>" in (huge / "audit.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("results", ["typical(with_analyses=False)", "blocked()"])
def test_matplotlib_is_loaded_only_for_charts(results, tmp_path):
    program = (
        "import sys, pathlib; from tests.pipeline.report import examples; "
        "from cohort_audit.pipeline.report import files, terminal; terminal.summary(examples.typical()); "
        f"files.write_reports(examples.{results}, pathlib.Path(sys.argv[1])); "
        "sys.exit('matplotlib' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path], cwd=ROOT, check=True)
    assert (tmp_path / "figures" / "links.svg").exists()
