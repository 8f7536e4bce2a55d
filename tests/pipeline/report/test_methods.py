from cohort_audit.pipeline.report.methods import methods
from cohort_audit.pipeline.report.terminal import summary
from tests.pipeline.report import examples


def with_only(analysis, **changes):
    results = examples.typical()
    section = results.analyses[0].model_copy(update={"analysis": analysis, "summary": ["The point."]})
    return results.model_copy(update={"analyses": [section], **changes})


def test_the_model_and_intervals_are_described_whichever_analysis_ran():
    paragraph = methods(with_only("loso", quick=False))[1]
    assert "CatBoost (200 iterations" in paragraph and "10,000 stratified bootstrap" in paragraph
    assert "1,000 stratified bootstrap" in methods(with_only("loso", quick=True))[1]


def test_neither_is_described_where_none_was_used():
    paragraph = methods(with_only("markers"))[1]
    assert "ranks" in paragraph and "The model was" not in paragraph and "Intervals of" not in paragraph


def test_the_terminal_gives_sentences_where_the_auc_is_not_the_point():
    assert "The point." in summary(with_only("calibration"))
    assert "The point." not in summary(with_only("pooled"))
