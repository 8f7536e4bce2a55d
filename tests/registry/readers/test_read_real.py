"""The readers on public files, against values computed without them."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from cohort_audit.contracts.taxonomy import collapse, name_at_rank
from cohort_audit.registry.readers import read_profiles, read_table
from tests.registry.readers.reading import source


def expected(folder):
    return pd.read_csv(folder / "expected.tsv", sep="\t", keep_default_na=False)


def profiles(folder, name, names=None, **options):
    return read_profiles(
        source(folder / name), sample_ids=(), names=(names and source(folder / names)) or None, **options
    )


def genera(table):
    collapsed, _ = collapse(table.profiles, table.names, "genus")
    frame = pd.DataFrame(collapsed.values.toarray(), collapsed.samples, collapsed.features)
    return frame.sort_index().sort_index(axis=1)


def test_every_profile_format(real_data):
    for row in expected(real_data / "formats").itertuples():
        table = profiles(real_data / "formats", row.file, row.taxonomy_file)
        totals = Counter()
        for name, total in zip(table.names, table.profiles.values.sum(axis=0), strict=True):
            totals[name_at_rank(name, "genus")] += total
        grand_total = totals.total()
        del totals[None]
        found = (*table.profiles.values.shape, grand_total, *totals.most_common(1)[0], table.value_unit)
        wanted = (row.samples, row.features, row.grand_total, row.top_genus, row.top_genus_total, row.unit)
        assert found == tuple(w if isinstance(w, str) else pytest.approx(w, rel=1e-9) for w in wanted), (
            row.file
        )
        assert not table.bad_cells


def test_every_run_table(real_data):
    for row in expected(real_data / "runtables").itertuples():
        table = read_table(source(real_data / "runtables" / row.file), key=row.run_column)
        assert table.cells[table.columns.index(row.run_column)].nunique() == len(table.cells) == row.rows
        assert (table.cells[table.columns.index(row.specimen_column)] == row.value).sum() == row.count, row


@pytest.mark.parametrize(
    "files",
    [("feature-table.biom", "taxonomy.tsv"), ("feature-table.tsv", "taxonomy.qza"), ("genus_table.qza",)],
)
def test_india_is_the_same_from_every_file(real_data, files):
    from_tsv = genera(profiles(real_data / "india", "feature-table.tsv", "taxonomy.tsv"))
    assert len(from_tsv) == 60
    pd.testing.assert_frame_equal(genera(profiles(real_data / "india", *files)), from_tsv)


def test_nhanes_is_the_same_from_phyloseq_and_the_cdc_layout(real_data):
    phyloseq = profiles(real_data / "nhanes", "ubiome_counts.rds")
    cdc = profiles(real_data / "nhanes", "genus-count.tsv.gz", "taxonomy-annotate.tsv")
    assert phyloseq.profiles.values.shape == (9847, 1349)
    pd.testing.assert_frame_equal(genera(phyloseq), genera(cdc))
    answers = pd.concat(read_table(source(real_data / "nhanes" / f"DIQ_{cycle}.xpt")).cells for cycle in "FG")
    codes = answers[answers[0].isin(cdc.profiles.samples)][1]
    assert Counter(codes) == {"1": 830, "2": 8853, "3": 159, "9": 5}


def test_geo(real_data):
    folder = real_data / "geo"
    arrays = profiles(folder, "GSE55235_series_matrix.txt.gz", "GPL96.txt", kind="genes")
    assert (arrays.profiles.values.shape, arrays.value_unit) == ((30, 22283), "linear")
    assert len({name for name in arrays.names if name and "///" not in name}) == 12502
    about = read_table(source(folder / "GSE55457_series_matrix.txt.gz"))
    assert sorted(Counter(about.cells[about.columns.index("clinical status")]).values()) == [10, 10, 13]
    assert about.publications == ("pmid:24690414",)
    counts = profiles(folder, "GSE173078_rnaseq_raw_counts.txt", kind="genes")
    bare = pd.read_csv(folder / "GSE173078_rnaseq_raw_counts.txt", sep="\t")
    assert (counts.value_unit, counts.profiles.samples) == ("counts", tuple(bare.columns))
    np.testing.assert_array_equal(counts.profiles.values, bare.T)
