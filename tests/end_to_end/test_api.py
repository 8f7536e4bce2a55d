import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score

import cohort_audit
from tests.projects import Project, changed, metadata_of, profiles_of

SUBJECT = 'subject = { column = "person" }'


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    """A - B by declaration, B - X by publication; C and Y stand alone. In A, everyone gave two samples."""
    project = Project(tmp_path_factory.mktemp("linked") / "project")
    twice = metadata_of("A", 24, person=[f"P{n % 12}" for n in range(24)], age=range(30, 54))
    project.study("A", twice, top='related = ["B"]', fields=SUBJECT, end='[covariates]\nage.column = "age"')
    project.study("B", top='publications = ["paper"]').study("C")
    project.study("X", role="benchmark", top='publications = ["paper"]').study("Y", role="benchmark")
    return project.study("N", label="", profiles=None)


@pytest.fixture(scope="module")
def data(linked):
    return cohort_audit.load(linked.folder).validated()


def studies_of(data, splitter):
    study = data.samples.index.get_level_values("study")
    pairs = zip(splitter.names, splitter.split(data.X, data.y), strict=True)
    return {
        name: ("".join(study[train].unique()), "".join(study[test].unique())) for name, (train, test) in pairs
    }


def test_frames_share_one_index_and_hold_the_deposited_values(data):
    assert len(data.samples) == 24 + 4 * 12
    for frame in (data.covariates, data.X, data.y):
        assert frame.index.equals(data.samples.index)
    assert data.covariates.loc[("A", "A2"), "age"] == 31
    assert (data.y[("C", "C1")], data.y[("C", "C2")]) == (1, 0)
    deposited = profiles_of("C", metadata_of("C")).loc["Streptococcus"]
    assert data.X.loc["C", "Streptococcus"].to_dict() == deposited.to_dict()
    assert data.studies.loc["X", "linked"] == ["A", "B"]


def test_taxa_stay_sparse_and_their_zeros_stay_zero(data):
    assert sparse.issparse(data.matrix)
    assert data.X.sparse.density < 1
    assert np.array_equal(data.X.to_numpy(), data.matrix.toarray())
    assert np.array_equal(data.X.sparse.to_coo().toarray(), data.matrix.toarray())


def test_external_splits_leave_out_every_study_of_a_chain(data):
    assert studies_of(data, data.transfer()) == {"X": ("C", "X"), "Y": ("ABC", "Y")}
    assert studies_of(data, data.leave_one_study_out()) == {
        "A": ("C", "A"),
        "B": ("C", "B"),
        "C": ("AB", "C"),
    }


def test_folds_keep_a_person_together_and_never_touch_a_benchmark(data):
    samples, splits = data.samples, list(data.folds(4).split(data.X))
    assert len(splits) == 4
    for train, test in splits:
        assert not set(samples["subject"].iloc[train].dropna()) & set(samples["subject"].iloc[test])
        assert set(samples["role"].iloc[[*train, *test]]) == {"source"}
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(48))
    assert set(studies_of(data, data.folds(3, study="X")).values()) == {("X", "X")}


def test_the_seed_alone_decides_the_folds(data):
    first, again, other = ([test.tolist() for _, test in data.folds(seed=seed).split()] for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("routing", [False, True])
def test_scikit_learn_takes_the_splitters(data, routing):
    model, cv = LogisticRegression(solver="newton-cg"), data.transfer()
    with sklearn.config_context(enable_metadata_routing=routing):
        of_frame = cross_val_score(model, data.X, data.y, cv=cv, scoring="roc_auc")
        of_matrix = cross_val_score(model, data.matrix, data.y.to_numpy(), cv=cv, scoring="roc_auc")
        search = GridSearchCV(model, {"tol": [1e-4]}, cv=cv, scoring="roc_auc", refit=False).fit(
            data.X, data.y
        )
    assert of_frame.tolist() == of_matrix.tolist()
    assert search.best_score_ == pytest.approx(of_frame.mean())


@pytest.mark.parametrize(
    "wrong",
    [
        lambda data: (data.X.iloc[1:], None),
        lambda data: (data.X.iloc[::-1], None),
        lambda data: (data.X.iloc[::-1].reset_index(drop=True), None),
        lambda data: (data.matrix[::-1], None),
        lambda data: (data.matrix.toarray()[::-1], None),
        lambda data: (data.X, data.y.sort_values()),
    ],
)
def test_other_rows_are_refused(data, wrong):
    with pytest.raises(cohort_audit.LeakError):
        data.folds().split(*wrong(data))


def test_other_columns_are_welcome_and_edits_do_not_reach_the_splits(data):
    samples = data.samples
    samples["unit"] = "one"
    data.matrix.data[:] = 0
    assert data.matrix.sum() > 0
    own = pd.DataFrame({"age": data.covariates["age"]})
    assert len(list(data.folds().split(own))) == 5


def test_unlabelled_samples_can_be_read_but_not_fitted_and_nothing_is_written(linked):
    before = tree(linked.folder)
    project = cohort_audit.load(str(linked.folder / "audit.toml"))
    assert project.check()
    everything = project.validated(fittable=False)
    assert len(everything.samples) == len(everything.profiles) + 12
    with pytest.raises(cohort_audit.InputError, match="no case or control"):
        everything.folds()
    assert tree(linked.folder) == before


def test_a_broken_contract_is_shown_by_check_and_withholds_the_data(project):
    loaded = cohort_audit.load(project.study("A").folder)
    project.study("A", changed(changed(metadata_of("A"), "A3", group="unsure"), "A4", site="stool"))
    result = loaded.check()
    assert not result and result.broken_rules == ("label.unmapped",)
    assert result.findings.query("severity == 'error'")["sample"].tolist() == ["A3"]
    assert result.exclusions[["sample", "rule"]].to_numpy().tolist() == [["A4", "specimen.site"]]
    with pytest.raises(cohort_audit.ContractError, match=r"label\.unmapped"):
        loaded.validated()


def test_a_study_that_nothing_independent_can_teach_is_not_scored(project):
    project.study("A").study("X", role="benchmark").study("B", top='related = ["A"]')
    data = cohort_audit.load(
        project.study("Y", metadata_of("Y", group="T2D"), role="benchmark").folder
    ).validated()
    with pytest.raises(cohort_audit.LeakError, match="no source study is independent"):
        data.leave_one_study_out()
    with pytest.warns(UserWarning, match="Y is not scored: it has one class"):
        assert data.transfer().names == ("X",)
    with pytest.raises(cohort_audit.InputError, match="fewer in Y"):
        data.folds(study="Y")


def test_unusable_input_is_named(project, tmp_path):
    with pytest.raises(cohort_audit.InputError, match="init"):
        cohort_audit.load(tmp_path)
    loaded = cohort_audit.load(project.study("A", profiles=None).folder)
    with pytest.raises(cohort_audit.InputError, match="fittable=False"):
        loaded.validated()
    assert loaded.validated(fittable=False).profiles.shape == (0, 0)
