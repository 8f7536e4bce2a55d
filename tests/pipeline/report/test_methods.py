from cohort_audit.pipeline.report.methods import methods
from cohort_audit.pipeline.report.terminal import summary
from tests.pipeline.report import examples
from tests.projects import metadata_of


def with_only(analysis, **changes):
    results = examples.typical()
    section = results.analyses[0].model_copy(update={"analysis": analysis, "summary": ["The point."]})
    return results.model_copy(update={"analyses": [section], **changes})


def test_the_model_and_intervals_are_described_whichever_analysis_ran():
    results = with_only("loso", quick=True)
    paragraph = methods(results)[1]
    assert "CatBoost" in paragraph and "score intervals" in paragraph and "4 two-sided tests" in paragraph
    settings = results.settings | {"analyses": {"interval": "conditional_bootstrap"}}
    assert "1,000 stratified bootstrap" in methods(examples.changed(results, settings=settings))[1]


def test_neither_the_model_nor_a_primary_analysis_is_described_where_there_was_none():
    paragraph = methods(with_only("markers", verdicts=[]))[1]
    assert "The model was" not in paragraph and "primary" not in paragraph


def test_the_terminal_gives_sentences_where_the_auc_is_not_the_point():
    assert "The point." in summary(with_only("calibration"), verbose=True)
    assert "The point." not in summary(with_only("pooled"), verbose=True)


def test_relatives_are_counted_as_people(project):
    metadata = metadata_of(
        "A", 60, patient=[f"P{n % 30}" for n in range(60)], family=[n % 30 // 3 for n in range(60)]
    )
    assert project.study("A", metadata).cli("check") == 0
    report = (project.folder / "reports/audit.html").read_text("utf-8")
    assert "came from 30 people, analysed as 10 independent groups" in report
