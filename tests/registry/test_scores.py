"""Scores as the field's tools save them. The tables are simulated, in those tools' layouts."""

import pytest

from cohort_audit.contracts.declarations.project import ResultFile
from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.inputs import Inputs
from cohort_audit.registry.score_classes import ProjectLabels
from cohort_audit.registry.scores import read_result
from cohort_audit.registry.sources import SourceFile


@pytest.fixture
def read(tmp_path):
    def records(text, **keys):
        (tmp_path / "scores.csv").write_text(text.replace(" | ", "\n") + "\n")
        config = ResultFile(name="theirs", file="scores.csv", **keys)
        project = SourceFile(tmp_path / "audit.toml", "audit.toml", "")
        return read_result(config, ProjectLabels([]), Inputs(tmp_path, []), project)

    return records


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("sample,score | S1,0.8 | S2,0.3", {}),
        ("sample;score | S1;0,8 | S2;0,3", {}),
        (",sample_id,y_true,y_pred,y_prob | 0,S1,1,1,0.8 | 1,S2,0,0,0.3", {}),
        (",0,1 | S1,0.2,0.8 | S2,0.7,0.3", {}),
        ("Run,prob_control | S1,0.2 | S2,0.7", {}),
        ("Run,pred,p_hat | S1,1,8e-1 | S2,0,.3", {}),
        ('"","CV_rep1","CV_rep2" | "S1",0.7,0.9 | "S2",0.2,0.4', {}),
        ('"Model_1"\t"Model_2" | "S1"\t0.7\t0.9 | "S2"\t0.3\tNA', {}),
        ('"","x" | "S1",0.8 | "S2",0.3', {}),
        ('"","cancer","normal","actual" | "S1",0.8,0.2,"cancer" | "S2",0.3,0.7,"normal"', {}),
        ("sample,.pred_no,.pred_yes | S1,0.2,0.8 | S2,0.7,0.3", {}),
        ("sample,obs,HC,T2D | S1,T2D,0.2,0.8 | S2,HC,0.7,0.3", {"case": "T2D"}),
        (
            "who,risk,bmi | S1,0.2,21.5 | S2,0.7,30.1",
            {"sample": "who", "score": "risk", "score_of": "control"},
        ),
        ("sample,obs,X1,X2 | S1,X2,0.2,0.8 | S2,X1,0.7,0.3", {"case": "X2"}),
        ("sample,X1,X2 | S1,0.2,0.8 | S2,0.7,0.3", {"case": 2}),
        ("sample,X0,X1 | S1,0.8,0.2 | S2,0.3,0.7", {"case": "X0"}),
        ("sample,X0,X1 | S1,0.8,0.2 | S2,0.3,0.7", {"score": "X0"}),
        ("sample,no,yes | S1,0.2,0.8 | S2,0.7,0.3", {"score_of": "control"}),
        ("sample,X1 | S1,0.2 | S2,0.7", {"case": "X0"}),
        ("sample,Yes | S1,0.2 | S2,0.7", {"case": "No"}),
        ("sample,prob_control | S1,0.2 | S2,0.7", {"score": "prob_control"}),
        ("sample,bmi,case_prob | S1,20.5,0.8 | S2,31.5,0.3", {}),
        ("sample,predict,p0,p1 | S1,1,0.2,0.8 | S2,0,0.7,0.3", {}),
        ("sample,y_pred,y_prob | S1,case,0.2 | S2,control,0.7", {}),
        ("sample,a1,a2,b | S1,0.7,0.9,0.1 | S2,0.2,0.4,0.5", {"score": "a*"}),
    ],
)
def test_every_layout_gives_the_cases_score(read, text, keys):
    scores = read(text, **keys).scores
    assert scores["id"].tolist() == ["S1", "S2"]
    assert scores["score"].tolist() == pytest.approx([0.8, 0.3])
    assert scores["label"].tolist() in (["", ""], ["case", "control"])


def test_caret(read):
    scores = read(
        '"","pred","obs","CRC","healthy","rowIndex","mtry","Resample","sample" | '
        '"1","CRC","CRC",0.8,0.2,1,2,"Fold1.Rep1","S1" | "2","CRC","healthy",0.6,0.4,2,2,"Fold2.Rep1","S2" | '
        '"3","CRC","CRC",0.7,0.3,1,2,"Fold2.Rep2","S1"'
    ).scores
    assert scores["score"].tolist() == [0.8, 0.6, 0.7]
    assert scores["repeat"].tolist() == ["Rep1", "Rep1", "Rep2"]


def test_tidymodels_ids_are_folds_and_other_ids_are_samples(read):
    scores = read("id,id2,.pred_yes,sample | Repeat1,Fold1,0.8,S1 | Repeat2,Fold1,0.7,S1").scores
    assert scores["fold"].tolist() == ["Repeat1/Fold1", "Repeat2/Fold1"]
    assert read("id,.pred_yes,sample | Fold1,0.8,S1 | Fold2,0.3,S2").scores["fold"].nunique() == 2
    assert read("id,.pred_yes | S1,0.8 | S2,0.3").scores["id"].tolist() == ["S1", "S2"]


def test_hard_calls_are_said_to_be_such(read):
    assert "hard calls" in read("sample,y_pred | S1,1 | S2,0 | S3,0", score="y_pred").read_as
    assert "hard calls" not in read("sample,y_pred | S1,0.9 | S2,0.2 | S3,0.1").read_as


def test_each_seeds_test_set_is_a_fold(read):
    assert read("sample,seed,prob | S1,1,0.8 | S2,1,0.3 | S1,2,0.7").scores["fold"].tolist() == [
        "1",
        "1",
        "2",
    ]


def test_train_and_test_are_not_two_folds(read):
    records = read("sample,split,score | S1,train,0.99 | S2,Train,0.01 | S3,test,0.6")
    assert records.scores["id"].tolist() == ["S3"]
    assert records.training["id"].tolist() == ["S1", "S2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '"","obs","yes","rowIndex" | "1","yes",0.8,4 | "2","no",0.3,9',
            r"rownames\(data\)\[pred\$rowIndex\]",
        ),
        (",score | 0,0.8 | 1,0.3", "known to hold the samples' ids"),
        ("sample,forest,lasso | S1,0.8,0.7 | S2,0.3,0.2", 'score = "COLUMN"'),
        ("sample,y_true,y_pred,bmi | S1,1,1,20.5 | S2,0,1,31.5", 'y_pred and bmi.*score = "COLUMN"'),
        ("sample,fold,fold_auc | S1,1,0.8 | S2,2,0.7", 'score = "COLUMN"'),
        (",0 | S1,0.8 | S2,0.3", "score_of"),
        ("sample,X1,X2 | S1,0.2,0.8 | S2,0.7,0.3", 'case = "VALUE"'),
        ("sample,obs,X1,X2 | S1,1,0.2,0.8 | S2,0,0.7,0.3", 'score = "COLUMN"'),
        ("sample,obs,0,1 | S1,case,0.8,0.2 | S2,control,0.3,0.7", 'score = "COLUMN"'),
        ("sample,prediction_score | S1,0.8 | S2,0.7", "raw_score=True"),
        ("sample,prediction_label,prediction_score | S1,A,0.8 | S2,B,0.7", 'case = "VALUE"'),
        (".pred_yes,.row,id | 0.8,4,Fold1 | 0.3,9,Fold2", r"pred\$\.row"),
        ("sample,score | S1,0.8 | S2,high", 'row 3: "score" is "high"'),
        ("sample,score | S1,0.8 | S2,1e999", "not a number"),
        ("sample,score | S1,NA | S2,", "no row has a score"),
        ("sample,score | S1,0.8 | ,0.3", "row 3 has no sample id"),
        ("sample,score,label | S1,0.8,2 | S2,0.3,1", 'case = "VALUE"'),
        ("sample,fold,mtry,score | S1,1,2,0.8 | S1,1,9,0.7", 'row 3 gives "S1" a second score'),
    ],
)
def test_what_is_not_clear_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
