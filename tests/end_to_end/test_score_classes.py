"""Whose score a column holds, beside a project's own labels. All data is simulated."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import cohort_audit
from cohort_audit.contracts.errors import InputError
from tests.outside import SUBJECT, add_result
from tests.projects import metadata_of

SIZE = 40
IDS = np.array([f"A{number}" for number in range(1, SIZE + 1)])
CASE = np.arange(SIZE) % 2 == 0
P = (0.7 * np.random.default_rng(0).random(SIZE) + 0.29 * CASE).round(4)
CONFIDENCE = np.maximum(P, 1 - P)


def true(case, control):
    return np.where(CASE, case, control)


def called(case, control, above=0.5):
    return np.where(above < P, case, control)


def coded(project, case, control, ids=IDS):
    label = f'label = {{ column = "group", map = {{ "{case}" = "case", "{control}" = "control" }} }}'
    return project.study("A", metadata_of("A", SIZE, id=ids, group=true(case, control)), None, label=label)


def reviewed(project, codes, columns, keys=""):
    table = pd.DataFrame({"sample": IDS} | columns)
    return add_result(coded(project, *codes.split()), table, f"trained_on = []\n{keys}").review()


@pytest.mark.parametrize(
    ("codes", "columns"),
    [
        ("No Yes", {"No": P, "Yes": 1 - P}),
        ("No Yes", {"prob_Yes": 1 - P}),
        ("No Yes", {"label": true("No", "Yes"), "score": P}),
        ("No Yes", {"obs": true("yes", "no"), "no": 1 - P, "yes": P}),
        ("No Yes", {"y_true": true(1, 0), "y_prob": P}),
        ("normal tumour", {"normal": P, "tumour": 1 - P}),
        ("2 1", {"X1": 1 - P, "X2": P}),
        ("1 2", {"X1": P, "X2": 1 - P}),
        ("2 1", {"0": 1 - P, "1": P}),
        ("2 1", {"label": true(2, 1), "prob": P}),
        ("0 1", {"score": P}),
        ("0 1", {"obs": true(0, 1), "0": P, "1": 1 - P}),
        ("0 1", {"obs": true(1, 0), "0": 1 - P, "1": P}),
        ("0 1", {"y_true": true(0, 1), "y_pred": called(0, 1), "y_prob": 1 - P}),
        ("T2D HC", {"obs": true("X1", "X2"), "X1": P, "X2": 1 - P}),
        ("T2D HC", {"obs": true("ill", "well"), "ill": P, "well": 1 - P}),
        ("T2D HC", {"prediction_label": called("T2D", "HC"), "prediction_score": CONFIDENCE}),
        ("T2D HC", {"prediction_label": called(1, 0, 0.3), "prediction_score": np.where(P > 0.3, P, 1 - P)}),
        ("T2D HC", {"prediction_label": called(1, 0, 0.3), "prediction_score": P}),
        ("T2D HC", {"prediction_score_HC": 1 - P, "prediction_score_T2D": P}),
        ("T2D HC", {"target": true(1, 0), "Label": called(1, 0), "Score": CONFIDENCE}),
        ("T2D HC", {"Label": called("T2D", "HC"), "Score": CONFIDENCE}),
        ("T2D HC", {"Label": called(1, 0), "Score": P}),
        ("T2D HC", {"Label": called(1, 0), "Score_0": 1 - P, "Score_1": P}),
        ("T2D HC", {"Label": true(1, 0), "Score": P}),
        ("class_1 class_2", {".pred_class_1": P, ".pred_class_2": 1 - P}),
    ],
)
def test_the_cases_score_is_found(project, codes, columns):
    found = reviewed(project, codes, columns)
    assert found.broken == []
    assert found.review.results[0].scores == pytest.approx(P[np.argsort(IDS)])


@pytest.mark.parametrize(("case", "scores"), [("class_1", P), ("class_2", 1 - P)])
def test_a_class_may_be_named_like_an_affix(project, case, scores):
    found = reviewed(project, "T2D HC", {".pred_class_1": P, ".pred_class_2": 1 - P}, f'case = "{case}"')
    assert found.review.results[0].scores == pytest.approx(scores[np.argsort(IDS)])


@pytest.mark.parametrize(
    ("codes", "columns", "key"),
    [
        ("0 1", {"0": P, "1": 1 - P}, "case = "),
        ("No Yes", {"0": P, "1": 1 - P}, "case = "),
        ("2 1", {"prob_1": P}, "case = "),
        ("2 1", {"score_1": P, "score_2": P**2}, "score = "),
        ("0 1", {"y_prob": P}, "score_of = "),
        ("1 2", {"y_true": true(1, 2), "y_prob": P}, "score_of = "),
        ("T2D HC", {"label": true(0, 1), "score": P}, "score_of = "),
        ("T2D HC", {"label": np.arange(SIZE) // 20 + 1, "score": P}, "case = "),
        ("T2D HC", {"Label": true(1, 0), "Score": 0.5 + P / 2}, "label = "),
    ],
)
def test_what_could_be_either_is_asked(project, codes, columns, key):
    with pytest.raises(InputError, match=key):
        reviewed(project, codes, columns)


def test_a_score_that_ranks_the_wrong_way_is_left_so(project):
    [result] = reviewed(project, "T2D HC", {"label": true(1, 0), "prob": 1 - P}).review.results
    assert result.scores == pytest.approx(1 - P[np.argsort(IDS)])


@pytest.mark.parametrize(
    ("labels", "flagged"),
    [(true("HC", "T2D"), SIZE), (np.r_[1, true(2, 1)[1:]], 1)],
    ids=["words", "one code"],
)
def test_other_labels_are_still_found(project, labels, flagged):
    found = reviewed(project, "T2D HC", {"Label": labels, "Score": P})
    assert len(found.flagged("results.ineligible")) == flagged


def test_the_terminal_says_what_was_taken(project, capsys):
    add_result(coded(project, "No", "Yes"), pd.DataFrame({"sample": IDS, "Yes": 1 - P}), "trained_on = []")
    for command in (["check"], ["run", "--only", "review"]):
        assert project.cli(*command) == 0
        assert 'the score is "Yes", reversed since it is the controls' in capsys.readouterr().out


def auc_from_python(project, scores, **keys):
    metrics = cohort_audit.load(project.folder).review(scores, trained_on=[], **keys).metrics
    return metrics.query("cohort == 'all' and metric == 'auc'")["value"].item()


def test_row_numbers_are_not_taken_for_numbered_samples(project):
    coded(project, "T2D", "HC", ids=range(1, SIZE + 1))
    for scores in (pd.Series(P), pd.Series(P).sort_values(), pd.Series(P)[5:]):
        with pytest.raises(InputError, match="rename_axis"):
            auc_from_python(project, scores)
    with pytest.raises(InputError, match="Head that column `sample`"):
        auc_from_python(project, pd.DataFrame({"score": P})[5:])
    assert auc_from_python(project, pd.Series(P, range(1, SIZE + 1))) == pytest.approx(roc_auc_score(CASE, P))


def test_predict_probas_columns_are_the_sorted_classes_of_y(project):
    coded(project, "T2D", "healthy")
    both, y = pd.DataFrame(np.c_[P, 1 - P], IDS), true("T2D", "healthy")
    assert auc_from_python(project, both, y=y) == pytest.approx(roc_auc_score(CASE, P))
    with pytest.raises(InputError, match="score_of"):
        auc_from_python(project, both[1], y=true(0, 1))


def random_splits(size, splits):
    rng = np.random.default_rng(0)
    drawn = [(f"Resample{n}", row) for n in range(splits) for row in rng.permutation(size)[: size // 4]]
    return pd.DataFrame(
        [(IDS[row], fold, P[row]) for fold, row in drawn], columns=["sample", "fold", "score"]
    )


@pytest.mark.parametrize(("size", "splits", "broken"), [(SIZE, 2, ["results.leak"]), (20, 30, [])])
def test_random_splits_learned_from_what_they_never_scored_if_it_was_in_their_data(
    project, size, splits, broken
):
    table = random_splits(size, splits)
    people, unscored = IDS.copy(), ~np.isin(IDS, table["sample"])
    people[np.flatnonzero(CASE & unscored)[0]] = IDS[CASE & ~unscored][0]
    project.study("A", metadata_of("A", SIZE, person=people), None, fields=SUBJECT)
    assert add_result(project, table).review().broken == broken


CARET = """
suppressMessages(library(caret))
set.seed(1)
data <- read.csv("data.csv", row.names = 1)
data$y <- factor(make.names(data$y))
for (method in c("LGOCV", "boot", "cv")) {
  control <- trainControl(method, number = 2, classProbs = TRUE, savePredictions = "final")
  pred <- train(y ~ x, data, method = "glm", trControl = control)$pred
  pred$sample <- rownames(data)[pred$rowIndex]
  write.csv(pred, paste0(method, ".csv"))
}
"""


def test_files_that_caret_wrote(project):
    if not shutil.which("Rscript") or subprocess.run(["Rscript", "-e", "find.package('caret')"]).returncode:
        pytest.skip("needs R with caret")
    pd.DataFrame({"x": P, "y": true(1, 2)}, IDS).to_csv(project.folder / "data.csv")
    subprocess.run(["Rscript", "-"], input=CARET, text=True, cwd=project.folder, check=True)
    for method in ("LGOCV", "boot", "cv"):
        project.append("audit.toml", f'[[results]]\nname = "{method}"\nfile = "{method}.csv"')
    for result in coded(project, "T2D", "HC").review().review.results:
        written = pd.read_csv(project.folder / result.file)
        assert sorted(result.scores) == pytest.approx(sorted(written["X1"]))
        assert result.design.taught_any([0]).sum() == SIZE - (written["Resample"].str[-1] == "1").sum()
        assert result.broken_rules == ()
