import bz2
import csv
import gzip
import io
import lzma
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.features.signature import Signature
from cohort_audit.registry.readers import read_names, read_signature
from cohort_audit.registry.readers.columns import find_column
from tests.registry.readers.reading import rows_of, saved, table_in

CLEAN = "id,group,clinic\n007,T2D,Évora\n1.10,None,São Paulo\nNA,NA,\n"
ROWS = [["id", "group", "clinic"], ["007", "T2D", "Évora"], ["1.10", "None", "São Paulo"], ["NA", "NA", ""]]
SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "sep-line": "sep=;\n" + CLEAN.replace(",", ";"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16-big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed-accents": unicodedata.normalize("NFD", CLEAN),
    "title": "Clinical data\n\n" + CLEAN,
    "padded-title": "Clinical data,,\n,,\n" + CLEAN,
    "title-with-comma": "Clinical data, 2024\n\n" + CLEAN,
    "comment": "# made by a script, version 2\n" + CLEAN,
    "blank-rows": CLEAN.replace("\n", "\n\n,,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "trailing-separator": CLEAN.replace("\n", ",\n"),
    "trailing-separator-on-header": CLEAN.replace("\n", ",\n", 1),
    "trailing-separator-on-rows": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "no-last-newline": CLEAN[:-1],
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("key", ["ID", None])
@pytest.mark.parametrize("quirk", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, quirk, key):
    assert rows_of(table_in(tmp_path, SAVED_AS[quirk], key=key)) == ROWS


def test_rows_keep_their_lines(tmp_path):
    table = table_in(tmp_path, 'Title\n\nid,note\nA,"two\nlines"\n\nB,x\n')
    assert table.rows.tolist() == [4, 7]
    assert table.cells[1].tolist() == ["two\nlines", "x"]


def test_the_key_finds_the_header_under_a_full_row(tmp_path):
    assert table_in(tmp_path, "who,what\nid,group\nA,x\n", key="id").columns == ("id", "group")


def test_an_accent_far_down_decides_the_encoding(tmp_path):
    text = "id,town\n" + f"A,{'x' * 1000}\n" * 1100 + "B,Évora\n"
    assert table_in(tmp_path, text.encode("cp1252")).cells[1].iloc[-1] == "Évora"


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_r_leaves_its_row_names_without_a_heading(tmp_path, separator):
    text = '"group"_"age"\n"A1"_"a b"_41\n"A2"_"c"_38\n'.replace("_", separator)
    assert rows_of(table_in(tmp_path, text)) == [["", "group", "age"], ["A1", "a b", "41"], ["A2", "c", "38"]]


def test_one_column_is_not_split_at_spaces(tmp_path):
    assert rows_of(table_in(tmp_path, "Sample Name\nA 1\nA 2\n")) == [["Sample Name"], ["A 1"], ["A 2"]]


def test_qiime_comments_go_but_an_id_with_a_hash_stays(tmp_path):
    qiime = "#SampleID\tsite\n#q2:types\tcategorical\n#left out\tx\nA\tgut\n"
    assert rows_of(table_in(tmp_path, qiime)) == [["#SampleID", "site"], ["A", "gut"]]
    assert table_in(tmp_path, "Sample ID,site\n#12,gut\n#13,gut\n").cells[0].tolist() == ["#12", "#13"]


@pytest.mark.parametrize(
    ("text", "commas"),
    [
        ("id;age\nA;41,5\nB;38\n", True),
        ("id\tage\nA\t41,5\nB\t38\n", True),
        ("id;age\nA;41.5\nB;38\n", False),
        ('id,reads\nA,"1,234"\nB,38\n', False),
    ],
)
def test_decimal_commas_are_noticed(tmp_path, text, commas):
    assert table_in(tmp_path, text).decimal_comma is commas


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (" \n,,\n", "empty"),
        ("id,group\n", "line 1: a header with no rows"),
        ("id,group,age\nA,x,1\nB,y\nC,z,3\n", "line 3: 2 cells"),
        ("id,group\nA,x\nB,y,z\nC,z\n", "line 3: 3 cells"),
        ('id,group\nA,"x\nB,y\nC,z\n', "line 2: a quote"),
        ("<!DOCTYPE html>\n<html>Sign in</html>\n", "HTML"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "neither text"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
    ],
)
def test_an_unusable_file_is_named_with_its_fault(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"^table\.txt.*{message}"):
        table_in(tmp_path, content)


def test_a_repeated_name_is_an_error_only_when_asked_for():
    columns = ["Run", "Organism", "organism", "note", "note", "Host Age"]
    assert [find_column(columns, name, "f") for name in ("organism", "RUN", "host  age", "sex")] == [
        2,
        0,
        5,
        None,
    ]
    for name in ("note", "ORGANISM"):
        with pytest.raises(InputError, match=r"f: .* column \d .* and column \d"):
            find_column(columns, name, "f")


cells = st.text('ab01 ,;|\t"\né—', max_size=6).map(str.strip)


@given(
    body=st.lists(st.lists(cells, min_size=3, max_size=3), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_csv_writes_is_read_back(tmp_path_factory, body, separator, encoding, quoting):
    rows = [["id", "a", "b", "c"], *([f"S{number}", *row] for number, row in enumerate(body))]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(rows)
    assert (
        rows_of(table_in(tmp_path_factory.getbasetemp(), text.getvalue().encode(encoding), key="id")) == rows
    )


@pytest.mark.parametrize(
    "text",
    [
        "Rothia\nCandidatus Saccharimonas\n",
        '\ufeffgenus\r\n# note\r\n "Rothia"\r\n\r\nCandidatus Saccharimonas\r\nRothia',
    ],
)
def test_a_vocabulary(tmp_path, text):
    assert read_names(saved(tmp_path, text)) == ["Rothia", "Candidatus Saccharimonas"]


@pytest.mark.parametrize(("text", "message"), [("# none\n", "empty"), ("Rothia\t1\n", "line 1")])
def test_a_bad_vocabulary(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_names(saved(tmp_path, text))


@pytest.mark.parametrize(
    "text",
    [
        "IL6,up\nDSC1,down\n",
        "IL6 +1\nDSC1 -1\nIL6 1\n",
        "Table 2\n\nGene\tRegulation\nIL6\tUpregulated\nDSC1\tDown-regulated\n",
        "rank,Gene symbol,FDR,log2FC\n1,IL6,0.01,0.5\n2,DSC1,0.02,−1.5\n",
        "gene;change\nIL6;2,5\nDSC1;-1,25\n",
        '"logFC"\t"P"\n"IL6"\t2\t0.1\n"DSC1"\t-2\t0.1\n',
    ],
)
def test_a_signature(tmp_path, text):
    assert read_signature(saved(tmp_path, text)).weights == {"IL6": 1, "DSC1": -1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("IL6,up\nIL6,down\n", "line 2: IL6 is listed as both"),
        ("IL6,sideways\nDSC1,down\n", "line 1"),
        ("IL6,up\nDSC1,0\n", "line 2"),
        ("gene,fold change\nIL6,2\nDSC1,0.5\n", "ratio"),
        ("IL6\nDSC1\n", "no genes with directions"),
    ],
)
def test_a_bad_signature(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_signature(saved(tmp_path, text))


@pytest.mark.parametrize(
    ("text", "intercept", "cutoff"),
    [
        ("gene,coefficient\nIL6,0.5\nDSC1,-2\n", 0, None),
        ('"","s1"\n"(Intercept)",-3\n"IL6",0.5\n"TP53",.\n"DSC1",-2\n', -3, None),
        ("Intercept,1\nIL6,0.5\nDSC1,-2\nCut-off,4\n", 1, 4),
        ("Gene;Direction;Weight\nIL6;up;0,5\nDSC1;down;2\nprobability cut-off;;0,5\n", 0, 0),
    ],
)
def test_a_signature_with_coefficients(tmp_path, text, intercept, cutoff):
    expected = Signature({"IL6": 0.5, "DSC1": -2}, True, intercept, cutoff)
    assert read_signature(saved(tmp_path, text)) == expected
