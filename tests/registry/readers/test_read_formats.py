"""Binary formats, damaged files, size limits and the cache."""

import gzip
import json
import random
import zipfile

import biom
import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import rdata
from rdata.conversion.to_r import (
    build_r_list,
    build_r_object,
    convert_python_to_r_data,
    convert_python_to_r_object,
)
from rdata.parser import RObjectType
from rdata.unparser import unparse_file
from scipy import sparse

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry import readers
from cohort_audit.registry.readers import limits, read_profiles, read_table
from tests.registry.readers.reading import by_sample, profiles_in, rows_of, saved, source, table_in
from tests.registry.readers.test_read_genes import SERIES
from tests.registry.readers.test_read_profiles import KRAKEN, LAYOUTS, TWO

FRAME = pd.DataFrame({"id": ["A1", "A2"], "Rothia": [1200.0, 0.0], "Gemella": [3.0, 40.0]})
PEOPLE = pd.DataFrame({"id": ["007", "Évora"], "code": [0.0, np.nan], "big": [12345678901.0, 41.5]})


def biom_table(values=((1200, 0), (3, 40))):
    taxa = [{"taxonomy": ["Rothia"]}, {"taxonomy": ["Gemella"]}]
    return biom.Table(np.array(values), ["f1", "f2"], ["A1", "A2"], taxa, [{"site": "gut"}, {"site": "oral"}])


def write_hdf5(path, table=None):
    with h5py.File(path, "w") as hdf5:
        (table or biom_table()).to_hdf5(hdf5, "test")


def write_qza(path):
    write_hdf5(path)
    content = path.read_bytes()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("uuid/metadata.yaml", "type: FeatureTable[Frequency]")
        archive.writestr("uuid/provenance/action/metadata.tsv", "id\tx")
        archive.writestr("uuid/data/feature-table.biom", content)


def with_attributes(item, **attributes):
    pairs = [
        (build_r_object(RObjectType.SYM, value=r(name).value[0]), value) for name, value in attributes.items()
    ]
    return build_r_object(item.info.type, value=item.value, attributes=build_r_list(pairs))


def r(value):
    return convert_python_to_r_object(value)


def r_matrix(by_column, rows, columns, **more):
    names = r([np.array(rows), np.array(columns)])
    shape = r(np.array([len(rows), len(columns)], dtype=np.int32))
    return with_attributes(r(np.array(by_column)), dim=shape, dimnames=names, **more)


def write_r(path, item):
    data = convert_python_to_r_data(None)
    data.object = item
    unparse_file(path, data, compression="gzip")


def write_phyloseq(path):
    counts = r_matrix([1200.0, 0, 3, 40], ["A1", "A2"], ["f1", "f2"], taxa_are_rows=r(np.array([False])))
    taxonomy = r_matrix(["Gemella", "Rothia"], ["f2", "f1"], ["Genus"])
    people = r(
        pd.DataFrame({"site": pd.Categorical(["gut", "oral"])}, index=pd.Index(["A1", "A2"], dtype=object))
    )
    write_r(path, with_attributes(r([]), otu_table=counts, tax_table=taxonomy, sam_data=people))


WRITERS = {
    "xlsx": lambda path, frame=FRAME: frame.to_excel(path, index=False, startrow=2, startcol=1),
    "parquet": lambda path, frame=FRAME: frame.set_index("id").to_parquet(path),
    "xpt": lambda path, frame=FRAME: pyreadstat.write_xport(frame, path),
    "rds": lambda path, frame=FRAME: rdata.write_rds(path, frame.astype({"id": object})),
    "matrix.rds": lambda path: write_r(path, r_matrix([1200, 0, 3, 40], ["A1", "A2"], ["Rothia", "Gemella"])),
    "json.biom": lambda path: path.write_text(biom_table().to_json("test")),
    "biom": write_hdf5,
    "qza": write_qza,
}


def written(folder, kind, *arguments):
    WRITERS[kind](folder / f"table.{kind}", *arguments)
    return source(folder / f"table.{kind}")


@pytest.mark.parametrize("kind", WRITERS)
def test_binary_profiles(tmp_path, kind):
    assert by_sample(read_profiles(written(tmp_path, kind), sample_ids=())) == TWO


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "xpt", "rds"])
def test_binary_metadata_is_text(tmp_path, kind):
    table = read_table(written(tmp_path, kind, PEOPLE))
    assert rows_of(table) == [["id", "code", "big"], ["007", "0", "12345678901"], ["Évora", "", "41.5"]]
    assert table.rows.tolist() == ([4, 5] if kind == "xlsx" else [1, 2])


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "xpt", "rds"])
def test_bad_cells_in_binary_tables(tmp_path, kind):
    table = read_profiles(written(tmp_path, kind, FRAME.assign(Gemella=[-1.0, np.nan])), sample_ids=())
    assert [(cell.sample, cell.raw) for cell in table.bad_cells] == [("A1", "-1"), ("A2", "")]


def test_phyloseq_and_biom_carry_their_own_metadata(tmp_path):
    write_phyloseq(tmp_path / "ps.rds")
    for file in (source(tmp_path / "ps.rds"), written(tmp_path, "biom")):
        assert rows_of(read_table(file)) == [["sample_id", "site"], ["A1", "gut"], ["A2", "oral"]]
    table = read_profiles(source(tmp_path / "ps.rds"), sample_ids=())
    assert by_sample(table) == {"A1": {"g__Rothia": 1200, "g__Gemella": 3}, "A2": {"g__Gemella": 40}}


def test_biom_keeps_a_repeated_id_and_reports_a_negative_count(tmp_path):
    content = json.loads(biom_table(((5, -2), (3, 40))).to_json("test"))
    content["columns"][0]["id"] = "A2"
    table = profiles_in(tmp_path, json.dumps(content))
    assert (table.profiles.samples, table.totals.tolist()) == (("A2", "A2"), [8, 40])
    assert [(cell.feature, cell.raw) for cell in table.bad_cells] == [("f1", "-2")]


def test_a_huge_sparse_table_stays_sparse(tmp_path):
    ids = [f"id{number}" for number in range(30_000)]
    write_hdf5(tmp_path / "big.biom", biom.Table(sparse.identity(len(ids), format="csr"), ids, ids))
    assert read_profiles(source(tmp_path / "big.biom"), sample_ids=()).profiles.values.data.size == len(ids)


def test_sheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        FRAME.rename(columns={"id": "run"}).to_excel(book, sheet_name="Counts", index=False)
        PEOPLE.to_excel(book, sheet_name="Table S2", index=False)
    file = source(tmp_path / "book.xlsx")
    assert (
        read_table(file, sheet="table s2").columns
        == read_table(file, key="id").columns
        == ("id", "code", "big")
    )
    for sheet in (None, "Table S9"):
        with pytest.raises(InputError, match='"Counts", "Table S2"'):
            read_table(file, sheet=sheet)


@pytest.mark.parametrize("kind", WRITERS)
def test_a_binary_file_cut_short_is_refused(tmp_path, kind):
    content = written(tmp_path, kind).path.read_bytes()
    for length in (len(content) // 4, len(content) // 2, len(content) - 45):
        with pytest.raises(InputError, match=r"^table\.txt") as refusal:
            profiles_in(tmp_path, content[:length])
        assert str(tmp_path) not in str(refusal.value)


def test_sas_cut_at_the_end_of_a_card(tmp_path):
    content = written(tmp_path, "xpt", pd.concat([FRAME] * 50)).path.read_bytes()
    with pytest.raises(InputError, match=r"record \d+: the file is cut short"):
        table_in(tmp_path, content[:-160])


@pytest.mark.parametrize("text", [*LAYOUTS.values(), KRAKEN, SERIES], ids=[*LAYOUTS, "kraken", "series"])
def test_damaged_text_is_read_or_refused_but_never_crashes(tmp_path, text):
    chance = random.Random(0)
    for _ in range(12):
        start = chance.randrange(len(text))
        damaged = (
            text[:start]
            + chance.choice(["", '"', "\n", "\t", ",", "#"])
            + text[start + chance.choice([0, 1, 9, 999]) :]
        )
        try:
            table = profiles_in(tmp_path, damaged, ["A1"], kind="genes" if text is SERIES else "taxa")
        except InputError as refusal:
            assert str(refusal).startswith("table.txt")
        else:
            assert table.profiles.values.shape == (len(table.places), len(table.names))


@pytest.mark.parametrize("kind", ["gz", "qza", "rds", "xlsx"])
def test_size_limits_apply_after_decompression(tmp_path, monkeypatch, kind):
    frame = pd.concat([FRAME] * 500, ignore_index=True)
    if kind == "gz":
        file = saved(tmp_path, gzip.compress(frame.to_csv().encode()))
    else:
        file = written(tmp_path, kind, *([] if kind == "qza" else [frame]))
    monkeypatch.setattr(
        limits, "WORKBOOK_BYTES" if kind == "xlsx" else "FILE_BYTES", file.path.stat().st_size + 1
    )
    with pytest.raises(InputError, match=r"over the limit .* after decompression"):
        read_table(file)


def test_a_stray_cell_in_a_far_corner_is_refused_before_it_is_loaded(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["id", "group"])
    book.active.append(["A1", "case"])
    book.active["XFD1000000"].number_format = "0.0"
    book.save(tmp_path / "formatted.xlsx")
    assert len(read_table(source(tmp_path / "formatted.xlsx")).cells) == 1
    book.active["XFD1000000"] = 1
    book.save(tmp_path / "filled.xlsx")
    with pytest.raises(InputError, match="between a sheet's corners"):
        read_table(source(tmp_path / "filled.xlsx"))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COHORT_AUDIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "tables"


def test_the_cache_serves_the_same_content_under_its_own_name(tmp_path, cache, monkeypatch):
    first = profiles_in(tmp_path, KRAKEN, name="A1.kreport")
    monkeypatch.setattr(readers, "parse_profiles", None)
    assert by_sample(profiles_in(tmp_path, KRAKEN, name="B2.kreport")) == {"B2": by_sample(first)["A1"]}


def test_no_metadata_reaches_the_cache(tmp_path, cache):
    text = "id,patient,Rothia,Gemella\nA1,Ada Example,1200,3\nA2,Bo Example,0,40\n"
    assert len(table_in(tmp_path, text).cells) == 2
    assert by_sample(profiles_in(tmp_path, text, ["A1"])) == TWO
    (entry,) = cache.iterdir()
    assert b"Example" not in b"".join(array.tobytes() for array in np.load(entry).values())


def test_other_arguments_or_code_miss_the_cache(tmp_path, cache, monkeypatch):
    assert profiles_in(tmp_path, KRAKEN).names != profiles_in(tmp_path, KRAKEN, rank="species").names
    monkeypatch.setattr(readers, "_reader_version", lambda: "newer")
    profiles_in(tmp_path, KRAKEN)
    assert len(list(cache.iterdir())) == 3


@pytest.mark.parametrize("damage", ["emptied", "cut", "one value changed"])
def test_a_damaged_entry_is_made_again(tmp_path, cache, damage):
    profiles_in(tmp_path, LAYOUTS["mothur"])
    (entry,) = cache.iterdir()
    whole = entry.read_bytes()
    changed = whole.replace(np.float64(1200).tobytes(), np.float64(1300).tobytes())
    assert changed != whole
    entry.write_bytes({"emptied": b"", "cut": whole[:-99], "one value changed": changed}[damage])
    assert by_sample(profiles_in(tmp_path, LAYOUTS["mothur"])) == TWO
    assert np.load(entry)["data"].max() == 1200


def test_an_unusable_cache_folder_is_no_obstacle(tmp_path, cache):
    cache.parent.write_text("a file where the folder should be")
    assert by_sample(profiles_in(tmp_path, LAYOUTS["mothur"])) == TWO
