"""Measurements and genes give the same answer on any scale. All tables but the last are simulated."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.features.scales import logarithms, measured_scale
from cohort_audit.contracts.people.space import spaces_of
from tests.pipeline.shipping.shipping import predict, trained
from tests.projects import Project, metadata_of

IS_CASE = np.arange(40) % 2 == 0


def amounts(seed=0, features=300):
    """Samples in rows. The first five are markers, and the faintest of all."""
    rng = np.random.default_rng(seed)
    logs = rng.normal(np.linspace(2, 14, features), 0.4, (40, features))
    logs[:, :5] += 1.2 * IS_CASE[:, None]
    return np.exp(logs)


def project_of(folder, write, kind="measurements", under_profiles="", names=None):
    project = Project(folder, site=None)
    project.append(
        "audit.toml", f'[features]\nkind = "{kind}"\nmax_features = 30\n[model]\nestimator = "logistic"'
    )
    for seed, study in enumerate("AX"):
        metadata = metadata_of(study, 40)
        table = pd.DataFrame(
            write(amounts(seed)), metadata["id"], names or [f"acid {n}" for n in range(300)]
        ).T
        role = "benchmark" if seed else "source"
        project.study(study, metadata, table, role=role, specimen="", under_profiles=under_profiles)
    return project


def transfer(project):
    assert project.cli("run", "--only", "transfer,associations", "--jobs", 1) == 0
    return dict(project.sql("SELECT sample, score FROM predictions WHERE analysis = 'transfer'"))


def with_cell(values, cell):
    values[3, 7] = cell
    return values


@pytest.mark.parametrize(
    ("write", "scale"),
    [
        (lambda x: x, "linear"),
        (lambda x: x / 1e9, "linear"),
        (lambda x: x / np.median(x, axis=0), "linear"),
        (lambda x: with_cell(x / 1e6, -1), "linear"),
        (lambda x: x - 30, "linear"),
        (np.log2, "log"),
        (np.log1p, "log"),
        (lambda x: np.log10(x) - 2, "log"),
        (lambda x: with_cell(np.log10(x), 60), "log"),
        (lambda x: with_cell(np.log2(x), 1e6), "log"),
        (lambda x: (x - x.mean(axis=0)) / x.std(axis=0), "log"),
    ],
)
def test_the_bulk_settles_the_scale(write, scale):
    assert measured_scale(write(amounts())) == scale


def test_amounts_and_their_logarithms_give_the_same_scores(tmp_path, capsys):
    linear, logged = (
        transfer(project_of(tmp_path / name, write)) for name, write in (("x", abs), ("l", np.log10))
    )
    assert linear == pytest.approx(logged, abs=1e-6)
    assert np.mean([linear[f"X{n}"] > linear[f"X{n + 1}"] for n in range(1, 40, 2)]) > 0.9
    said = capsys.readouterr().out
    assert "taken to be linear in A and X" in said and "taken to be log in A and X" in said


@pytest.mark.parametrize("write", [abs, np.log2])
def test_what_is_below_detection_is_low(tmp_path, write):
    def censored(values):
        cells = write(values).astype(object)
        cells[:, :5] = np.where(values[:, :5] < np.median(values[:, :5], axis=0), "<LOD", cells[:, :5])
        return cells

    project = project_of(tmp_path, censored)
    transfer(project)
    assert project.sql("SELECT value FROM metrics WHERE cohort = 'X' AND metric = 'auc'")[0][0] > 0.95
    found = project.sql("SELECT feature FROM associations WHERE effect > 0 ORDER BY q LIMIT 5")
    assert sorted(found) == [(f"acid {n}",) for n in range(5)]


@pytest.mark.parametrize("written", [">ULOQ", "> 2000", "OOR >"])
def test_what_is_above_the_range_is_high(tmp_path, written):
    found = project_of(tmp_path, lambda values: with_cell(values.astype(object), written)).review()
    read = found.studies["A"].profiles(["A4"]).features.dense(["acid 7"]).item()
    assert (found.broken, read) == ([], pytest.approx(np.delete(amounts()[:, 7], 3).max()))


@pytest.mark.parametrize(("write", "is_refused"), [(np.log2, True), (lambda values: values / 100, False)])
def test_stacked_files_must_have_one_scale(tmp_path, write, is_refused):
    project = project_of(tmp_path, abs)
    table = pd.read_csv(tmp_path / "studies/A.counts.csv", index_col=0)
    table.iloc[:, :20].to_csv(tmp_path / "studies/A.counts.csv")
    write(table.iloc[:, 20:]).to_csv(tmp_path / "studies/more.csv")
    project.edit("studies/A.toml", '"A.counts.csv"', '["A.counts.csv", "more.csv"]')
    with pytest.raises(InputError, match=r"more\.csv seems to hold log") if is_refused else nullcontext():
        assert project.review().studies["A"].records.profiles.value_unit == "linear"


def test_samples_are_as_alike_on_any_scale(tmp_path):
    def cosines(name, write):
        project = project_of(tmp_path / name, lambda x: write(100 * x / x.mean(axis=0)))
        studies = {id: study.records.profiles for id, study in project.review().studies.items()}
        [space] = spaces_of(studies, as_logs=False)
        return space.points @ space.points.T

    assert cosines("x", abs) == pytest.approx(cosines("l", np.log10), abs=1e-3)


def test_a_stand_in_for_zero_has_no_say():
    values = np.where(amounts() < 30, 0, amounts())[:, 30:]
    with np.errstate(divide="ignore"):
        stood_in = np.log2(np.maximum(values, 1e-9))
    assert logarithms(stood_in, "log") == pytest.approx(logarithms(values, "linear"))


@pytest.mark.parametrize("kind", ["measurements", "genes"])
def test_more_cycles_mean_less(tmp_path, kind):
    def cycles(values):
        return np.where(values < 8, "Undetermined", (40 - np.log2(values)).astype(object))

    project = project_of(tmp_path, cycles, kind, 'scale = "ct"', [f"SIMG{n}" for n in range(300)])
    transfer(project)
    found = project.sql("SELECT feature FROM associations WHERE effect > 0 ORDER BY q LIMIT 5")
    assert sorted(found) == [(f"SIMG{n}",) for n in range(5)]


def test_cycles_that_could_pass_for_log2_values_are_asked_about(tmp_path):
    names = [*(f"SIMG{n}" for n in range(298)), "ACTB", "GAPDH"]
    with pytest.raises(InputError, match="as they have among qPCR cycles"):
        project_of(tmp_path / "ct", lambda x: 25 - np.log2(x), "genes", names=names).review()
    assert not project_of(tmp_path / "log2", np.log2, "genes", names=names).review().broken


def test_a_new_scale_breaks_a_freeze(tmp_path):
    project = project_of(tmp_path, np.log2)
    assert project.cli("freeze") == 0
    project.edit("studies/A.toml", "[profiles]", '[profiles]\nscale = "linear"')
    assert project.review().broken == ["protocol.frozen"]


@pytest.mark.parametrize("names", [["Blank_1", "Blank_2", "QC pool"], ["X41", "X42", "X43"]])
def test_blanks_and_pools_have_no_say_in_a_prediction(tmp_path, names):
    model, _ = trained(project_of(tmp_path / "project", abs))
    table = pd.DataFrame(amounts(2), [f"X{n}" for n in range(40)], [f"acid {n}" for n in range(300)])
    controls = pd.DataFrame([table.iloc[0] / 300, table.iloc[1] / 500, table.mean()], names)
    alone, together, logged = (
        predict(model, own.T, tmp_path, corner="feature").rows
        for own in (table, pd.concat([table, controls]), np.log10(table))
    )
    assert together["score"].iloc[:40].tolist() == pytest.approx(alone["score"].tolist(), abs=1e-9)
    assert logged["score"].tolist() == pytest.approx(alone["score"].tolist(), abs=1e-9)
    assert together["note"].str.contains("a blank").tolist() == [False] * 40 + [True] * 3


@pytest.mark.parametrize(("times", "have_a_say"), [(2, True), (8, False), (30, True)])
def test_one_material_measured_again_and_again_has_no_say(tmp_path, times, have_a_say):
    model, _ = trained(project_of(tmp_path / "project", abs))
    table = pd.DataFrame(amounts(2), [f"X{n}" for n in range(40)], [f"acid {n}" for n in range(300)])
    noise = np.random.default_rng(0).lognormal(0, 0.1, (times, 300))
    repeats = pd.DataFrame(amounts(3)[0] * noise, [f"X{40 + n}" for n in range(times)], table.columns)
    alone, together = (
        predict(model, own.T, tmp_path, corner="feature").rows for own in (table, pd.concat([table, repeats]))
    )
    assert together["note"].str.contains("no say").tolist() == [False] * 40 + [not have_a_say] * times
    assert np.allclose(together["score"].iloc[:40], alone["score"], rtol=0, atol=1e-9) != have_a_say


def test_real_metabolites_are_told_from_their_logarithms(real_data):
    for path in sorted(real_data.glob("corpus/borenstein/*/mtb.tsv")):
        values = pd.read_csv(path, sep="\t", index_col=0).to_numpy(dtype=float)
        values = np.exp(values) if (values < 0).any() else values
        with np.errstate(divide="ignore"):
            assert (measured_scale(values), measured_scale(np.log2(values))) == ("linear", "log"), path
