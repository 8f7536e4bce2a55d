from xml.etree import ElementTree

import numpy as np
import pytest

from cohort_audit.audits.results import Estimate, Forest, HeatMap, Plot, Series
from cohort_audit.pipeline.report.charts.draw import draw
from cohort_audit.pipeline.report.flow_diagram import flow_diagram
from cohort_audit.pipeline.report.link_graph import link_graph
from cohort_audit.pipeline.report.model import Link
from tests.pipeline.report import examples

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def words(figure):
    return [element.text for element in ElementTree.fromstring(figure.svg).iterfind(".//{*}text")]


def plot(series, **more):
    return Plot(title="t", x_label="x", y_label="y", series=series, **more)


def test_dollars_underscores_and_other_scripts_are_drawn_as_written():
    names = ["$x^2$", "_hidden", "口腔 <b>"]
    figure = draw(plot([Series(label=name, x=[1, 2], y=[1, 2]) for name in names], log_x=True), "f", [])
    assert set(names) < set(words(figure))
    assert not any("mathdefault" in word for word in words(figure))


def test_a_forest_plot_places_each_estimate_and_prints_its_interval():
    estimates = [Estimate(label="a", value=0.6, low=0.55, high=0.65), Estimate(label="b", value=0.9)]
    figure = draw(Forest(title="t", estimates=estimates), "f", [])
    root = ElementTree.fromstring(figure.svg)
    ticks = {text.text: float(text.get("x", 0)) for text in root.iterfind(".//{*}text")}
    markers = [float(use.get("x")) for use in root.iterfind(".//{*}use")][-2:]
    assert markers[0] == pytest.approx(ticks["0.6"], abs=0.01)
    assert markers[1] > ticks["0.8"]
    assert "0.600 (0.550 to 0.650)" in ticks


def test_a_cut_chart_says_so():
    estimates = [Estimate(label=str(row), value=0.6) for row in range(121)]
    assert "t (first 120 of 121 rows)" in words(draw(Forest(title="t", estimates=estimates), "f", []))


def test_a_volcano_of_every_probe_stays_small():
    x, y = np.random.default_rng(0).normal(size=(2, 55_000)).tolist()
    assert len(draw(plot([Series(label="genes", x=x, y=y)], style="points"), "f", []).svg) < 300_000


@pytest.mark.parametrize(
    "chart",
    [
        HeatMap(title="t", value_label="r", rows=["a"], columns=["b"], values=[[None]]),
        HeatMap(title="t", value_label="r", rows=["a"], columns=["b"], values=[[0.0]]),
        plot([Series(label="", x=[0.5], y=[3]), Series(label="", x=[], y=[])], style="steps"),
        plot([Series(label="a", x=[0], y=[1])], log_x=True, diagonal=True),
    ],
)
def test_degenerate_charts_draw_without_a_warning(chart):
    assert "t" in words(draw(chart, "f", []))


def test_the_flow_diagram_says_analysed_only_when_something_was():
    assert "1,500 analysed" in words(flow_diagram(examples.typical()))
    assert "1,500 ready to analyse" in words(flow_diagram(examples.typical(with_analyses=False)))
    assert {"9 blocked by a violation", "1,500 remain"} < set(words(flow_diagram(examples.blocked())))


def test_a_lifted_link_does_not_hide_one_that_stands():
    lifted = Link(study_a="SIM-SURVEY", study_b="SIM-CLINIC", kind="publication", shared=1, lifted=True)
    shared = Link(study_a="SIM-CLINIC", study_b="SIM-SURVEY", kind="accession", shared=3)
    alone = words(link_graph(examples.changed(examples.typical(), links=[lifted])))
    both = words(link_graph(examples.changed(examples.typical(), links=[shared, lifted])))
    assert "lifted by a decision" in alone and "lifted by a decision" not in both
    assert "shared samples or subjects" in both
