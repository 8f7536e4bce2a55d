"""Bioconductor's containers, simulated with the slots that their classes define."""

import gzip

import numpy as np
import pandas as pd
import pytest
from rdata.conversion.to_r import build_r_object
from rdata.parser import RObjectType

from cohort_audit.registry.readers import holds_profiles, read_profiles, read_table
from tests.registry.readers.reading import dense, rows_of, saved, source
from tests.registry.readers.test_read_formats import r, r_matrix, with_attributes, write_phyloseq, write_r

SAMPLES, FEATURES = ["A1", "A2"], ["f1", "f2"]
COUNTS = r_matrix([1200.0, 3, 0, 40], FEATURES, SAMPLES)


def words(*cells):
    return r(np.array(cells))


def whole(*numbers):
    return r(np.array(numbers, dtype=np.int32))


def s4(name, **slots):
    """rdata cannot write S4, so an empty logical vector carries the slots."""
    return with_attributes(r(np.array([], dtype=bool)), **slots, **{"class": words(name)})


def named_list(**members):
    return with_attributes(build_r_object(RObjectType.VEC, value=[*members.values()]), names=words(*members))


def annotated(ids, **columns):
    return s4("AnnotatedDataFrame", data=r(pd.DataFrame(columns, pd.Index(ids, dtype=object), dtype=object)))


def experiment(name, assays, **slots):
    about = named_list(site=words("gut", "oral"), nested=s4("Rle"))
    return s4(
        name,
        assays=s4("SimpleAssays", data=s4("SimpleList", listData=named_list(**assays))),
        colData=s4("DFrame", rownames=words(*SAMPLES), listData=about),
        **slots,
    )


def expression_set():
    return s4(
        "ExpressionSet",
        assayData=named_list(se=r_matrix([1.0] * 4, FEATURES, SAMPLES), exprs=COUNTS),
        phenoData=annotated(SAMPLES, site=["gut", "oral"]),
        featureData=annotated(FEATURES, Symbol=["IL6", "TNF"]),
    )


def summarized():
    """The matrix has no names of its own, and is not the first assay."""
    bare = with_attributes(r(np.array([1200.0, 3, 0, 40])), dim=whole(2, 2))
    assays = {"tpm": r_matrix([500.5] * 4, FEATURES, SAMPLES), "counts": bare}
    about = s4("DFrame", listData=named_list(gene_name=words("IL6", "TNF")))
    return experiment("SummarizedExperiment", assays, NAMES=words(*FEATURES), elementMetadata=about)


def tree_summarized():
    counts = s4(
        "dgCMatrix", i=whole(0, 1, 1), p=whole(0, 2, 3), x=r(np.array([1200.0, 3, 40])), Dim=whole(2, 2)
    )
    ranges = s4(
        "CompressedGRangesList",
        elementMetadata=s4("DFrame", listData=named_list(family=words("F", "E"), genus=words("G", "H"))),
        partitioning=s4("PartitioningByEnd", NAMES=words(*FEATURES)),
    )
    return experiment("TreeSummarizedExperiment", {"relative_abundance": counts}, rowRanges=ranges)


@pytest.mark.parametrize(
    ("build", "kind", "names"),
    [
        (expression_set, "genes", ("IL6", "TNF")),
        (summarized, "genes", ("IL6", "TNF")),
        (tree_summarized, "taxa", ("f__F;g__G", "f__E;g__H")),
    ],
)
def test_a_container_is_both_metadata_and_profiles(tmp_path, build, kind, names):
    write_r(tmp_path / "study.rds", build())
    file = source(tmp_path / "study.rds")
    assert [row[:2] for row in rows_of(read_table(file))] == [
        ["sample_id", "site"],
        ["A1", "gut"],
        ["A2", "oral"],
    ]
    assert holds_profiles(file) == kind
    table = read_profiles(file, sample_ids=(), kind=kind)
    assert (table.profiles.samples, table.names) == (tuple(SAMPLES), names)
    assert dense(table).tolist() == [[1200, 3], [0, 40]]


def test_sheet_names_another_assay(tmp_path):
    write_r(tmp_path / "study.rds", summarized())
    assert (
        read_profiles(source(tmp_path / "study.rds"), sample_ids=(), kind="genes", sheet="tpm").totals[0]
        == 1001
    )


def test_phyloseq_with_sequences(tmp_path):
    write_phyloseq(tmp_path / "ps.rds")
    # One more slot, in R's own serialisation: an S4 object with two pointers to raw vectors.
    slot = bytes.fromhex("00000402 00000001 00040009 00000006") + b"refseq"
    slot += bytes.fromhex("00010319 00000402 00000001 00040009 00000007") + b"xp_list"
    pointer = "00000016 000000fe 00000018 00000003 010204"
    slot += bytes.fromhex(f"00000013 00000002 {pointer} {pointer} 000000fe 000000fe")
    content = gzip.decompress((tmp_path / "ps.rds").read_bytes())[:-4] + slot
    assert read_profiles(saved(tmp_path, content), sample_ids=()).totals.tolist() == [1203, 40]


def test_the_one_taxonomy_of_a_list_needs_no_name(tmp_path):
    def frame(**columns):
        return r(pd.DataFrame(columns, pd.Index(FEATURES, dtype=object), dtype=object))

    ranks = frame(Family=["Gemellaceae", "Micrococcaceae"], Genus=["Gemella", "Rothia"])
    write_r(tmp_path / "all.rds", named_list(otu=COUNTS, tax=ranks, notes=frame(kit=["a", "b"])))
    file = source(tmp_path / "all.rds")
    table = read_profiles(file, sample_ids=SAMPLES, names=file, sheet="otu")
    assert table.names == ("f__Gemellaceae;g__Gemella", "f__Micrococcaceae;g__Rothia")
