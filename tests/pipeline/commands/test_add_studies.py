"""`add` on a table of several studies, and what it drafts beyond the label. All tables are simulated."""

import numpy as np
import pandas as pd
import pytest

from tests.pipeline.commands.test_add import user  # noqa: F401
from tests.projects import metadata_of, profiles_of

# ruff: noqa: F811

LABELS = {"T2D": "case", "healthy": "control"}


def three_studies(user, names=("North", "South", "West")):
    metadata = metadata_of("S", 36, study_name=np.repeat(names, 12))
    table = user.save("table.csv", profiles_of("S", metadata), index=True, index_label="taxon")
    return user.save("meta.csv", metadata), table


def test_a_study_column_is_noticed_and_is_no_label(user, capsys):
    assert user.add(*three_studies(user)) == 0
    assert "--split-by study_name" in " ".join(capsys.readouterr().out.split())
    assert 'label = { column = "study_name"' not in user.text


@pytest.mark.parametrize("cells", [["T2D", "healthy"] * 6, range(12)])
def test_a_cohort_of_cases_or_an_id_is_no_study_column(user, capsys, cells):
    user.add_frames(metadata_of("A", cohort=cells))
    assert "--split-by" not in capsys.readouterr().out


def test_split_by_drafts_a_study_for_each_value(user, capsys):
    assert user.add(*three_studies(user, ("North", "South", "")), "--split-by", "study_name") == 0
    assert "12 of the rows have no value" in capsys.readouterr().out
    user.choose_in_all(LABELS)
    reviewed = user.review()
    assert reviewed.broken == []
    assert {id: len(study.active) for id, study in reviewed.studies.items()} == {"North": 12, "South": 12}


@pytest.mark.parametrize(
    ("names", "column", "message"),
    [
        (("A", "B", "C"), "studyname", 'Did you mean "study_name"'),
        (("A", "B", "C"), "id", "36 different values"),
        (("A", "B", "all"), "study_name", "cannot be a study's id"),
        (("A", "B/1", "B 1"), "study_name", "would both be"),
    ],
)
def test_a_split_that_fails_leaves_nothing(user, capsys, names, column, message):
    assert user.add(*three_studies(user, names), "--split-by", column) == 2
    assert message in capsys.readouterr().err
    assert not list((user.folder / "studies").iterdir())


@pytest.mark.parametrize("pooled", [True, False])
def test_a_meta_analysis_reconciles_counts_and_links_nothing(user, pooled):
    assert user.add(*three_studies(user), "--split-by", "study_name", "--id", "M") == 0
    user.choose_in_all(LABELS)
    counts = '[{ study = "M-North", cases = 6 }, { study = "M-South", cases = 7 }]'
    paper = f'[[publications]]\nid = "doi:10.1/x"\npooled = {str(pooled).lower()}\ncounts = {counts}\n'
    user.set("[eligibility]", f"{paper}[eligibility]")
    reviewed = user.review()
    assert [finding.study for finding in reviewed.findings("counts.published")] == ["M-South"]
    assert [link[:2] for link in reviewed.links] == ([] if pooled else [("M-North", "M-South")])


@pytest.mark.parametrize(
    ("template", "rank"),
    [
        ("{} simulatus", "species"),
        ("{}aceae", "family"),
        ("{}", None),
        ("unknown {0} [meta_mOTU_v2_{1}]", "species"),
    ],
)
def test_the_first_table_gives_the_project_its_rank(user, template, rank):
    table = profiles_of("A", metadata_of("A"))
    user.add_frames(
        metadata_of("A"), table.set_axis([template.format(g, n) for n, g in enumerate(table.index)])
    )
    assert user.rank == rank
    user.choose("T2D", "healthy")
    assert user.labels() == {"case": 6, "control": 6}


def test_a_rank_that_is_stated_is_never_changed(user, capsys):
    user.set("[features]", '[features]\nrank = "species"')
    user.add_frames(metadata_of("A"), profiles_of("A", metadata_of("A")))
    assert user.rank == "species"
    assert 'set rank = "genus"' in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(("template", "people"), [("P{person:02}_week{visit}", 24), ("S{row}", None)])
def test_the_subject_is_drafted_where_ids_hold_one(user, template, people):
    ids = [template.format(person=row // 2, visit=row % 2, row=row) for row in range(48)]
    user.add_frames(metadata_of("A", 48, id=ids, group=np.repeat(["T2D", "healthy"], 24)))
    user.choose("T2D", "healthy")
    study = user.review().studies["A"]
    subjects = {study.value("subject", sample) for sample in study.active} - {None}
    assert (len(subjects) or None) == people


def test_roles_are_drafted_and_a_batch_is_no_label(user):
    columns = {
        "household": [f"H{row // 2}" for row in range(24)],
        "smoking": ["never", "never", "current"] * 8,
        "extraction_kit": np.repeat(["old", "new"], 12),
        "metformin": ["yes", "no", "no"] * 8,
    }
    user.add_frames(metadata_of("A", 24, **columns))
    assert (user.sources("cluster"), list(user.draft["covariates"])) == (["household"], ["smoking"])
    assert 'column = "extraction_kit"' not in user.text
    user.uncomment(r'"\w+" = "')
    assert user.draft["columns"] == {"extraction_kit": "batch", "metformin": "outcome"}
    user.choose("T2D", "healthy")
    assert user.labels() == {"case": 12, "control": 12}


def test_paired_tissues_are_offered_the_sample_as_their_unit(user):
    user.add_frames(metadata_of("A", patient=[f"P{row // 2}" for row in range(12)]))
    user.choose("T2D", "healthy")
    assert user.review().broken == ["label.conflict"]
    user.uncomment("unit = ")
    assert user.labels() == {"case": 6, "control": 6}


@pytest.mark.parametrize(
    ("template", "kind"), [("PWY-{0}: pathway {0} biosynthesis", "measurements"), ("ENSG{0:011}.2", "genes")]
)
def test_other_kinds_of_table_are_drafted(user, capsys, template, kind):
    metadata, names = metadata_of("A"), [template.format(number) for number in range(1000, 1060)]
    values = np.random.default_rng(0).negative_binomial(1, 0.001, (len(names), 12))
    user.add_frames(metadata, pd.DataFrame(values, names, metadata["id"]))
    said = " ".join(capsys.readouterr().out.split())
    assert f'Wrote kind = "{kind}"' in said and "fill in" not in said
    user.choose("T2D", "healthy")
    assert user.labels() == {"case": 6, "control": 6}


def test_a_workbook_asks_for_the_option_that_applies(user, capsys):
    metadata = metadata_of("A")
    with pd.ExcelWriter("../book.xlsx") as book:
        metadata.to_excel(book, sheet_name="One", index=False)
        profiles_of("A", metadata).to_excel(book, sheet_name="Two")
        profiles_of("B", metadata).to_excel(book, sheet_name="Three")
    arguments = ["../book.xlsx", "../book.xlsx"]
    for option, sheet in ("--sheet", "One"), ("--profiles-sheet", "Two"):
        assert user.add(*arguments) == 2
        assert f"with {option}" in capsys.readouterr().err
        arguments += [option, sheet]
    assert user.add(*arguments) == 0
