import re
import tomllib
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cohort_audit.contracts.cells.evidence import interpreter
from cohort_audit.contracts.declarations.study import Source
from cohort_audit.pipeline.audit import main
from cohort_audit.pipeline.drafting.columns import RawColumn
from cohort_audit.pipeline.drafting.labels import label_candidates
from cohort_audit.pipeline.run.examine import examine
from tests.projects import Reviewed, decision, metadata_of, profiles_of, query_warehouse
from tests.registry.readers.exports import AMOUNTS, IDS, SMALL
from tests.registry.reads.conftest import archive  # noqa: F401
from tests.registry.reads.test_ena import sample_xml


class User:
    """Works in a new project's folder, with the tables one folder up."""

    def __init__(self, folder):
        self.folder = folder

    def save(self, name, frame, **options):
        frame.to_csv(self.folder.parent / name, **({"index": False} | options))
        return f"../{name}"

    def add(self, *arguments):
        return main(["add", *map(str, arguments)])

    def add_frames(self, metadata, profiles=None, *options):
        files = [self.save("meta.csv", metadata)]
        files += (
            [] if profiles is None else [self.save("table.csv", profiles, index=True, index_label="taxon")]
        )
        assert self.add(*files, "--id", "A", *options) == 0

    @property
    def path(self):
        [path] = (self.folder / "studies").iterdir()
        return path

    @property
    def text(self):
        return self.path.read_text("utf-8")

    @property
    def draft(self):
        return tomllib.loads(self.text)

    def edit(self, pattern, new, path=None):
        path = path or self.path
        text, count = re.subn(pattern, new, path.read_text("utf-8"), flags=re.M)
        assert count, pattern
        path.write_text(text, "utf-8")

    def choose(self, case, control):
        """The one edit: by a pattern for the keys of each."""

        def label(match):
            chosen = (
                "case"
                if re.match(case, match[1])
                else "control"
                if re.match(control, match[1])
                else "exclude"
            )
            return f'"{match[1]}" = "{chosen}"'

        self.edit(r"^label = .*", lambda line: re.sub(r'"((?:[^"\\]|\\.)*)" = "\?"', label, line[0]))

    def choose_in_all(self, labels):
        for path in (self.folder / "studies").iterdir():
            self.edit(r'"(\w+)" = "\?"', lambda match: f'"{match[1]}" = "{labels.get(match[1], "?")}"', path)

    @property
    def rank(self):
        return tomllib.loads((self.folder / "audit.toml").read_text("utf-8"))["features"].get("rank")

    def unlabelled(self):
        self.edit(r"^label = .*", "label = []")

    def uncomment(self, start):
        self.edit(rf"^# (?={start})", "")

    def set(self, old, new):
        self.edit(re.escape(old), new, self.folder / "audit.toml")

    def review(self):
        return Reviewed(examine(self.folder, []).review)

    def labels(self):
        reviewed = self.review()
        assert reviewed.broken == []
        [study] = reviewed.studies.values()
        return Counter(study.label(sample) for sample in study.active)

    def sources(self, field):
        listed = self.draft["fields"].get(field, [])
        return [source["column"] for source in (listed if isinstance(listed, list) else [listed])]


@pytest.fixture
def user(tmp_path, monkeypatch):
    assert main(["init", str(tmp_path / "project")]) == 0
    monkeypatch.chdir(tmp_path / "project")
    return User(tmp_path / "project")


def run_table(**columns):
    return metadata_of("SRR900", BioSample=[f"SAMN800{n}" for n in range(12)], **columns).rename(
        columns={"site": "isolation_source"}
    )


@pytest.mark.parametrize(
    ("values", "offered"), [(["CD", "UC", "healthy", "NA"], True), (["CD", "healthy"] * 2, False)]
)
def test_the_values_are_offered_as_groups(user, values, offered):
    user.add_frames(metadata_of("A", 24).drop(columns="group").assign(diagnosis=values * 6))
    assert ("[[contrasts]]" in user.text) == offered
    if offered:
        user.edit(r"^label = .*\n#.*\n# ", "")
        with (user.folder / "audit.toml").open("a") as file:
            file.write('[[contrasts]]\nname = "CD"\ncases = "CD"\ncontrols = "healthy"\n')
        assert user.labels() == {"CD": 6, "UC": 6, "healthy": 6}


def test_the_draft_fails_until_one_edit_chooses_the_label(user, capsys):
    table = run_table(patient=[f"P{n % 6}" for n in range(12)], host_age=range(40, 52), Gender=["f", "m"] * 6)
    user.add_frames(table.iloc[:, ::-1], profiles_of("A", table))
    draft = user.draft
    assert draft["metadata"] == [{"file": "../../meta.csv", "key": "id"}]
    assert (user.sources("accession"), user.sources("subject")) == (["id", "BioSample"], ["patient"])
    assert draft["covariates"] == {"age": {"column": "host_age"}, "sex": {"column": "Gender"}}
    assert '"T2D" 6, "healthy" 6' in user.text
    assert main(["check"]) == 2
    assert 'replace each "?"' in capsys.readouterr().err
    user.choose("T2D", "healthy")
    assert user.labels() == {"case": 6, "control": 6}


def test_values_called_case_and_control_are_not_chosen_either(user):
    user.add_frames(metadata_of("A", group=["case", "control"] * 6))
    assert main(["check"]) == 2


def test_a_table_without_a_candidate_leads_to_no_label(user, capsys):
    user.add_frames(metadata_of("A").drop(columns="group"))
    assert main(["check"]) == 2
    assert "`label = []`" in capsys.readouterr().err
    user.unlabelled()
    assert user.labels() == {None: 12}


def test_another_candidate_works_once_it_is_uncommented(user):
    user.add_frames(metadata_of("A", smoker=["yes", "no", "no"] * 4))
    user.edit(r"^label = .*\n", "")
    user.uncomment("label = ")
    user.choose("yes", "no")
    assert user.labels() == {"case": 4, "control": 8}


@pytest.mark.parametrize(
    ("stems", "keys"),
    [
        (["Healthy {}", "Sick {}"], {"Healthy*", "Sick*"}),
        (["T2D {}", "T2D_P {}"], {"T2D *", "T2D_P *"}),
        (["C{}_N", "C{}_T"], {"C*_N", "C*_T"}),
        (["D{}", "DP{}"], {"D", "DP"}),
    ],
)
def test_numbered_values_become_keys_that_do_not_overlap(stems, keys):
    column = RawColumn("title", [stem.format(n) for stem in stems for n in range(1, 12)])
    [candidate] = label_candidates([column], [], [], "")
    assert candidate.counts == dict.fromkeys(keys, 11)


@given(st.lists(st.from_regex(r"[aAb_ ]{0,3}[0-9]{0,2}[ab]?", fullmatch=True).map(str.strip), min_size=2))
def test_each_row_is_counted_under_the_key_that_will_match_it(cells):
    for candidate in label_candidates([RawColumn("group", cells)], [], [], ""):
        keys = list(candidate.counts)
        source = Source(
            column="x", extract=candidate.extract, map={key: f"k{keys.index(key)}" for key in keys}
        )
        interpret = interpreter("alias", source, "")
        found = Counter(interpret((cell,), False).value for cell in cells)
        assert found == {f"k{index}": candidate.counts[key] for index, key in enumerate(keys)}


@pytest.mark.parametrize(
    ("rewrite", "key"),
    [
        (lambda n: f"{n}-a_S{n}_L001", "extract"),
        (lambda n: f"{n}-a.profile", "extract"),
        (lambda n: f"X{n}.a", "rename"),
    ],
)
def test_rewritten_ids_are_offered_but_never_applied(user, rewrite, key):
    metadata = metadata_of("A", id=[f"{n}-a" for n in range(1, 13)]).iloc[:, ::-1]
    user.add_frames(metadata, profiles_of("A", metadata).set_axis(map(rewrite, range(1, 13)), axis=1))
    user.choose("T2D", "healthy")
    assert "identity.no_metadata" in user.review().broken
    user.uncomment(f"{key} = ")
    assert user.labels() == {"case": 6, "control": 6}


def test_ids_that_no_column_holds_are_not_offered_for_exclusion(user, capsys):
    user.add_frames(metadata_of("A"), profiles_of("A", metadata_of("Other")))
    assert "No column holds the profiles' ids" in capsys.readouterr().out
    assert "decisions" not in user.text


def test_a_true_conflict_stays_and_talk_of_other_things_does_not(user):
    user.add_frames(
        metadata_of(
            "A",
            title=["swab"] * 8 + ["stool 1", "stool 2", "stool 3", "stool 4"],
            kit="Stool Mini Kit",
            description="Part of a gut microbiome survey",
        )
    )
    assert user.sources("specimen") == ["site", "title"]
    assert all(f'# {{ column = "{name}" }}' in user.text for name in ("kit", "description"))
    user.unlabelled()
    assert user.review().flagged("specimen.conflict") == ["A10", "A11", "A12", "A9"]


def test_an_accession_that_everyone_shares_and_a_yes_no_patient_are_no_identities(user):
    user.add_frames(run_table(patient=["yes", "no"] * 6).assign(BioSample="SAMN12345"))
    assert (user.sources("accession"), user.sources("subject")) == (["id"], [])


def test_samples_multiplexed_in_one_experiment_are_not_one_specimen(user):
    user.add_frames(metadata_of("A", id=[f"SRS100{n}.SRX2000" for n in range(12)]))
    user.choose("T2D", "healthy")
    assert user.labels() == {"case": 6, "control": 6}
    user.save("meta.csv", metadata_of("A", id=[f"S{n}.SRX2000" for n in range(12)]))
    assert user.review().broken == ["label.conflict"]


def test_users_text_stays_text(user, capsys):
    hostile = 'x"\n[expect]\ncases = 1 # \\ \x1b[2J\x7f\u2028'
    metadata = metadata_of("A", group=[hostile, "healthy"] * 6, **{'a"b\nrole = 1': ["u", "v'\r"] * 6})
    assert user.add(user.save('it\'s "a".csv', metadata), "--id", '../a "b"') == 0
    assert "\x1b" not in capsys.readouterr().out
    assert user.draft["id"] == '../a "b"' and "expect" not in user.draft
    user.choose("x", "healthy")
    assert user.labels() == {"case": 6, "control": 6}


def test_nothing_is_overwritten_and_ids_stay_unique(user, capsys):
    user.add_frames(metadata_of("A"))
    before = user.text
    assert user.add("../meta.csv", "--id", "A") == 2
    user.path.rename(user.path.with_name("other.toml"))
    assert user.add("../meta.csv", "--id", "A") == 2
    assert "already has the id" in capsys.readouterr().err
    assert user.text == before


@pytest.mark.parametrize(
    ("pattern", "path"),
    [("*.toml", "meta2.toml"), ("c/*/study.toml", "c/meta2/study.toml"), ("s/**/x_*.toml", "s/x_meta2.toml")],
)
def test_the_draft_lands_where_the_glob_looks(user, monkeypatch, pattern, path):
    user.set("studies/*.toml", pattern)
    user.save("meta2.csv", metadata_of("A"))
    monkeypatch.chdir(user.folder.parent)
    assert user.add("meta2.csv", "--project", "project", "--role", "benchmark") == 0
    user.edit(r"^label = .*", "label = []", user.folder / path)
    assert user.review().studies["meta2"].config.role == "benchmark"


@pytest.mark.parametrize(
    "arguments",
    [["../none.csv"], ["../empty.csv"], ["../header.csv"], [".."], ["../meta.csv", "../empty.csv"],
     ["../meta.csv", "--taxonomy", "../meta.csv"], ["../meta.csv", "--id", "all"],
     ["../meta.csv", "--label", "none"]],
)  # fmt: skip
def test_bad_input_leaves_no_draft(user, arguments):
    user.save("meta.csv", metadata_of("A"))
    user.save("header.csv", metadata_of("A").head(0))
    (user.folder.parent / "empty.csv").touch()
    assert user.add(*arguments) == 2
    assert not list((user.folder / "studies").iterdir())


def test_a_taxonomy_is_taken_only_if_it_alone_fits(user, capsys):
    metadata = metadata_of("A")
    table = profiles_of("A", metadata)
    names = pd.DataFrame({"Feature ID": [f"ASV{n}" for n in range(len(table))], "Taxon": "g__" + table.index})

    def drafted():
        for path in (user.folder / "studies").iterdir():
            path.unlink()
        user.add_frames(metadata, table.set_axis(names["Feature ID"]))
        return user.draft["profiles"].get("taxonomy"), capsys.readouterr().out

    user.save("other-taxonomy.csv", names.assign(**{"Feature ID": names["Feature ID"] + "x"}))
    found, said = drafted()
    assert found is None and "fill in `taxonomy`" in said
    user.unlabelled()
    assert user.review().broken == ["profile.coverage"]
    user.save("my-taxonomy.csv", names)
    assert drafted()[0] == "../../my-taxonomy.csv"
    user.save("rival-taxonomy.csv", names.assign(Taxon=names["Taxon"].to_numpy()[::-1]))
    found, said = drafted()
    assert found is None and "Several files" in said


def test_a_gene_table_in_a_new_project_sets_its_kind_and_asks_for_its_scale(user, capsys):
    metadata, genes = metadata_of("A"), ["ACTB", "B2M", "GAPDH", *(f"G{n}" for n in range(40))]
    values = np.random.default_rng(0).uniform(1, 60, (len(genes), 12))
    user.add_frames(metadata, pd.DataFrame(values, genes, metadata["id"]))
    said = capsys.readouterr().out
    assert 'kind = "genes"' in said and "set `scale`" in said
    user.choose("T2D", "healthy")
    assert main(["check"]) == 2
    user.uncomment("scale")
    assert user.labels() == {"case": 6, "control": 6}


def test_sheets_several_projects_and_a_file_for_each_sample(user):
    metadata = metadata_of("A", BioProject=["PRJNA1"] * 8 + ["PRJNA2"] * 4)
    with pd.ExcelWriter("../book.xlsx") as book:
        pd.DataFrame({"note": ["see next"]}).to_excel(book, sheet_name="Notes")
        metadata.to_excel(book, sheet_name="Samples", index=False)
    table = profiles_of("A", metadata)
    for sample in table:
        user.save(f"{sample}.one.csv", table[[sample]], index=True, index_label="taxon")
    assert user.add("../book.xlsx", "../*.one.csv", "--sheet", "Samples", "--id", "PRJNA1") == 0
    user.choose("T2D", "healthy")
    assert user.labels() == {"case": 4, "control": 4}


@pytest.mark.parametrize("columns", [["group", "site"], ["group"]])
def test_a_table_saved_by_r_with_row_names(user, columns):
    metadata = metadata_of("A")
    files = (
        user.save("meta.csv", metadata.set_index("id")[columns], index=True, index_label=""),
        "../table.csv",
    )
    user.save("table.csv", profiles_of("A", metadata), index=True)
    assert user.add(*files) == 0
    user.choose("T2D", "healthy")
    assert user.labels() == {"case": 6, "control": 6}


def test_an_accession_is_fetched_saved_and_drafted(user, archive, capsys):  # noqa: F811
    for n in range(1, 7):
        archive.add_run(f"SRR100{n}", {f"SRR100{n}.fastq.gz": b""}, sample_alias=f"00{n}", sample_title='="x')
        disease = ("host_disease", "T2D" if n % 2 else "none")
        archive.samples[f"SAMN100{n}"] = sample_xml(f"SAMN100{n}", disease, ("isolation_source", "saliva"))
    assert user.add("prjna1") == 0
    assert "reads --study PRJNA1" in capsys.readouterr().out
    saved = (user.folder / "data/PRJNA1.runs.tsv").read_text("utf-8")
    assert "\t001\t" in saved and "'=" in saved
    assert user.draft["metadata"] == [{"file": "../data/PRJNA1.runs.tsv", "key": "run_accession"}]
    assert '# file = "../reads/PRJNA1/genus-counts.tsv"' in user.text
    user.choose("T2D", "none")
    assert user.labels() == {"case": 3, "control": 3}
    assert not archive.downloads

    asked = len(archive.requests)
    assert user.add("PRJNA1") == 2 and len(archive.requests) == asked
    archive.runs.pop()
    assert user.add("PRJNA1", "--id", "again", "--ena-url", archive.url) == 2
    assert (user.folder / "data/PRJNA1.runs.tsv").read_text("utf-8") == saved
    assert user.add("PRJEB2") == 2
    assert (
        "ENA lists no runs" in capsys.readouterr().err and not (user.folder / "data/PRJEB2.runs.tsv").exists()
    )


@pytest.mark.parametrize(
    ("metadata", "table", "case"),
    [
        ("metadata.tsv", "feature-table.tsv", "T2DM"),
        ("filereport_read_run_PRJNA1240053.tsv", "feature-table.biom", "Type 2"),
    ],
)
def test_india_takes_one_edit(user, real_data, metadata, table, case):
    assert user.add(real_data / "india" / metadata, real_data / "india" / table) == 0
    assert main(["check"]) == 2
    user.choose(case, "[HP]")
    assert main(["check"]) == 0
    counts = query_warehouse(user.folder, "SELECT label, count(*) FROM samples GROUP BY ALL ORDER BY ALL")
    assert counts == [("case", 40), ("control", 20)]


def test_hmp_passes_by_following_the_draft(user, real_data, capsys):
    stem = real_data / "hmp/HMPv35_100nt_even1k"
    assert user.add(f"{stem}.txt", f"{stem}.biom") == 0
    said = " ".join(capsys.readouterr().out.split())
    assert all(step in said for step in ("`label = []`", "607 profiles", "several body sites"))
    user.unlabelled()
    user.path.write_text(
        user.text + decision("profile.site", "exclude", ["SRS066188.SRX020687"]), "utf-8"
    )  # a mock
    assert main(["check"]) == 0
    [(samples, people, units)] = query_warehouse(
        user.folder, "SELECT count(*), count(DISTINCT subject), count(DISTINCT unit) FROM validated.samples"
    )
    assert (samples, people) == (4843, 237)  # less the mock, and a sample that is nine-tenths chloroplast
    assert units > 200


@pytest.mark.parametrize(
    ("name", "key", "specimen", "label", "conflicts"),
    [
        ("PRJNA316469_SraRunTable.txt", "Run", "env_material", None, 0),
        # Two mock communities are filed as `human gut metagenome`.
        ("PRJNA290926_SraRunTable.txt", "Run", "Description", "diagnosis", 2),
        ("PRJNA67873_SraRunTable.txt", "Run_s", None, "isolation_source_s", 0),
        ("PRJNA495018_SraRunInfo.csv", "Run", None, None, 0),
        ("PRJNA327106_runinfo.tsv", "Run", "ScientificName", None, 0),
        ("filereport_read_run_PRJNA1240053.tsv", "run_accession", "scientific_name", "sample_title", 0),
    ],
)
def test_real_run_tables_raise_only_their_true_conflicts(
    user, real_data, name, key, specimen, label, conflicts
):
    assert user.add(real_data / "runtables" / name) == 0
    draft = user.draft
    assert draft["id"] in name and draft["metadata"][0]["key"] == key
    assert specimen in user.sources("specimen") if specimen else not user.sources("specimen")
    assert user.sources("label") == [label] if label else draft["fields"]["label"] == "?"
    user.unlabelled()
    reviewed = user.review()
    assert reviewed.broken == ["specimen.conflict"] * bool(conflicts)
    assert len(reviewed.flagged("specimen.conflict")) == conflicts


def test_the_five_crc_cohorts_take_one_add_and_the_label_map(user, real_data):
    crc = real_data / "crc"
    assert user.add(crc / "wirbel_sample.rda", crc / "wirbel_otu.rda", "--split-by", "Study") == 0
    user.choose_in_all({"CRC": "case", "CTR": "control"})
    assert main(["check"]) == 0
    assert "of 566 deposited samples in 5 studies" in (user.folder / "reports/audit.md").read_text("utf-8")
    assert query_warehouse(
        user.folder, "SELECT DISTINCT fate FROM feature_names WHERE raw_name LIKE '%_5867]'"
    ) == [("kept",)]


def test_a_series_matrix_is_both_tables(user, real_data, capsys):
    assert user.add(real_data / "geo/GSE55457_series_matrix.txt.gz") == 0
    assert 'kind = "genes"' in capsys.readouterr().out
    assert user.draft["profiles"]["annotation"].endswith("GPL96.txt")
    user.choose("rheumatoid", "normal")
    assert user.labels() == {"case": 13, "control": 10}


def numbered_samples(user, codes):
    table = metadata_of("A", Code=codes)
    profiles = profiles_of("A", table).set_axis(range(1, 13), axis=1)
    metadata = user.save("meta.csv", table.drop(columns="id").set_axis(range(1, 13)), index=True)
    assert user.add(metadata, user.save("table.csv", profiles, index=True, index_label="taxon")) == 0


def test_r_s_row_numbers_are_not_the_key_of_numbered_samples(user):
    numbered_samples(user, range(12, 0, -1))
    assert user.draft["metadata"][0]["key"] == "Code"


@pytest.mark.parametrize("metabolite", ["Pyridoxicacid", "Lactic acid", "Total lipid"])
def test_a_metabolite_is_not_the_key_though_an_id_repeats(user, metabolite):
    names = [metabolite, *(f"compound {letter}" for letter in "abcdefghijk")]
    sheet = pd.DataFrame(np.random.default_rng(0).integers(10**4, 10**7, (30, 12)), columns=names)
    sheet.insert(0, "Groups", ["C", "H"] * 15)
    sheet.insert(0, "MouseID", [157, *range(157, 186)])
    file = user.save("sheet.csv", sheet)
    assert user.add(file, file, "--id", "A") == 0
    assert user.draft["metadata"][0]["key"] == "MouseID"


def test_row_names_are_the_key_where_no_column_holds_the_ids(user, capsys):
    numbered_samples(user, range(20, 32))
    assert user.draft["metadata"][0]["key"] == ""
    assert "Check `key`" not in capsys.readouterr().out


@pytest.mark.parametrize("shift, told", [(1, True), (0, False)])
def test_a_second_column_with_the_ids_in_other_rows_is_told(user, capsys, shift, told):
    table = metadata_of("A")
    user.add_frames(table.assign(partner=np.roll(table["id"], shift)), profiles_of("A", table))
    assert ("Check `key`" in capsys.readouterr().out) == told


@pytest.mark.parametrize(
    "column, cells, drafted",
    [
        ("Block", np.repeat(range(6), 2), ["Block"]),
        ("Trio", np.repeat(list("uvwxyz"), 2), ["Trio"]),
        ("Trio", list("uvwxyz") * 2, []),
        ("age", np.repeat(range(40, 46), 2), []),
    ],
)
def test_a_column_that_pairs_the_labels_keeps_each_pair_in_one_fold(user, column, cells, drafted):
    ids = [f"S{number}" for number in range(12)]
    user.add_frames(pd.DataFrame({"id": ids, "diagnosis": ["tumour", "healthy"] * 6, column: cells}))
    assert user.sources("cluster") == drafted


@pytest.mark.parametrize(
    ("heading", "kind"),
    [("Protein.Group", "measurements"), ("Peptides", "measurements"), ("protein_id", "genes")],
)
def test_headings_tell_proteins_from_the_genes_that_name_them(user, heading, kind):
    table = user.save("table.csv", AMOUNTS.assign(**{heading: "some"}), index=True, index_label="Genes")
    assert user.add(user.save("meta.csv", pd.DataFrame({"sample": IDS})), table) == 0
    assert tomllib.loads((user.folder / "audit.toml").read_text("utf-8"))["features"]["kind"] == kind


def test_the_organisms_of_proteins_are_not_taken_for_taxa(user):
    counts = pd.concat([SMALL.where(SMALL > 12, 0)] * 4, ignore_index=True).add_suffix(" Spectral Count")
    counts.insert(0, "Organism", ["Homo sapiens", "Escherichia coli", "Oryctolagus cuniculus"] * 16)
    table = user.save("table.csv", counts.set_axis(range(7, 55)), index=True, index_label="Protein Group")
    assert user.add(user.save("meta.csv", pd.DataFrame({"sample": IDS})), table) == 0
    assert 'kind = "measurements"' in (user.folder / "audit.toml").read_text("utf-8")


def test_a_group_that_is_part_of_each_heading_is_not_the_key(user):
    groups = ["M", "A5M", "A15M", "A45M"] * 2
    files = [f"{group}_rep{1 + at // 4}.mzML" for at, group in enumerate(groups)]
    peaks = AMOUNTS.set_axis([f"{file} Peak area" for file in files], axis=1).assign(
        **{"neutral M mass": 90.5}
    )
    table = user.save("table.csv", peaks, index=True, index_label="name")
    assert user.add(user.save("meta.csv", pd.DataFrame({"filename": files, "Sample": groups})), table) == 0
    assert user.draft["metadata"][0]["key"] == "filename"
