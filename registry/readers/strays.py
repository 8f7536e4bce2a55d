"""Rows and columns that stand among the features and are none."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from fnmatch import translate
from itertools import product, takewhile

import numpy as np
from scipy import sparse

from cohort_audit.registry.readers.columns import folded, letters
from cohort_audit.registry.readers.deposit import Deposit
from cohort_audit.registry.readers.lineages import is_lineage, is_unplaced, looks_like_feature
from cohort_audit.registry.readers.numbers import is_text
from cohort_audit.registry.readers.units import fractional_features

PERSON_HEADINGS = frozenset({"age", "sex", "gender", "bmi", "group", "label", "status", "batch"})

_MOST_STRANGERS = 20
_FEWEST_SUMS = 5
_PART_OF_A_NAME = re.compile(r"(?:[a-z]__)?([^;|]+)")
# What HTSeq, STAR, featureCounts, Salmon, samtools and their kin call the reads that belong to no gene.
_SUMMARY_ROW = re.compile(
    r"__.*|\*|(N_)?(no_?feature|ambiguous|multi_?mapp(ing|ed)|unmapped|not_aligned|too_low_aQual)|"
    r"alignment_not_unique|assigned|un(assigned|aligned)([_ ].*)?",
    re.I,
)


def without_declared(deposit: Deposit, declared: Sequence[str]) -> Deposit:
    """A label or covariate that stands beside the features must never reach a model as one of them."""
    names = {folded(name) for name in declared} - {""}
    return deposit.without_features([folded(feature) in names for feature in deposit.features], "metadata")


def without_ignored(deposit: Deposit, ignore: Sequence[str]) -> Deposit:
    """An entry matches a row's or column's id, a feature's name, or one taxon of its lineage."""
    for entry in ignore:
        # Brackets are plain text, since taxa and lipids have them.
        fits = re.compile(translate(folded(entry).replace("[", "[[]"))).match
        samples = [bool(fits(folded(sample))) for sample in deposit.samples]
        features = [
            any(map(fits, _spellings(feature, name)))
            for feature, name in zip(deposit.features, deposit.names or deposit.features, strict=True)
        ]
        if any(samples) or any(features) or any(fits(folded(name)) for name in deposit.left_out):
            deposit = deposit.without_samples(samples, "ignored").without_features(features, "ignored")
            deposit = replace(deposit, matched=deposit.matched | {entry})
    return deposit


def _spellings(feature: str, name: str) -> list[str]:
    taxa = _PART_OF_A_NAME.findall(folded(name)) if is_lineage(name) else []
    return [folded(feature), folded(name), *taxa, *(taxon.replace("_", "") for taxon in taxa)]


def leading_block(has_words: Sequence[bool]) -> int:
    """How many of the first rows or columns are metadata: all up to the last one of words, as in a PCL file.

    A lone row of words deep among the features does not take those before it along.
    """
    ends = np.flatnonzero(has_words) + 1
    words = np.arange(1, len(ends) + 1)
    numbers_before, numbers = ends - words, len(has_words) - len(ends)
    return int(ends[(ends <= 5 * words) & (2 * numbers_before < numbers)].max(initial=0))


def metadata_blocks(has_words: Sequence[bool]) -> np.ndarray:
    """The rows or columns of the leading block, and of one like it at the end."""
    positions = np.arange(len(has_words))
    return (positions < leading_block(has_words)) | (positions[::-1] < leading_block(has_words[::-1]))


def are_words(cells: Sequence[str]) -> bool:
    """As a row of metadata holds. One mark throughout, such as `n.d.` or `<LOD`, stands for a number."""
    words = {cell for cell in cells if is_text(cell) and cell[0] not in "<>#"}
    return len(words) > 1 or any(re.search(r"[^\W\d]{4}", word) for word in words)


def without_metadata_rows(deposit: Deposit) -> Deposit:
    """Features that hold words, the numbers that stand with them, and those called `age` or the like."""
    faults = deposit.faults
    has_words = np.zeros(len(deposit.features), dtype=bool)
    filled = faults[faults["raw"] != ""]
    mostly_faults = np.bincount(faults["feature"], minlength=len(has_words)) > len(deposit.samples) / 2
    suspects = filled[mostly_faults[filled["feature"]]].drop_duplicates(["feature", "raw"])
    for feature, cells in suspects.groupby("feature")["raw"]:
        has_words[feature] = len(deposit.samples) > 1 and are_words(cells.tolist())
    beside = metadata_blocks(has_words.tolist())
    strays = [
        letters(name) in PERSON_HEADINGS or (suspect and not looks_like_feature(name))
        for name, suspect in zip(deposit.features, has_words | beside, strict=True)
    ]
    return deposit.without_features(strays, "metadata")


def without_strangers_to_lineages(deposit: Deposit) -> Deposit:
    """Where the taxa go by their lineages, a plain word such as `Shannon` or `Diabetes` is none of them."""
    nested = [is_lineage(name) or ";" in name or "|" in name for name in deposit.features]
    if 3 * sum(nested) < 2 * len(nested):
        return deposit
    strangers = [
        bool(name) and not (is_nested or is_unplaced(name) or looks_like_feature(name))
        for name, is_nested in zip(deposit.features, nested, strict=True)
    ]
    return deposit.without_features(strangers, "metadata")


def without_strangers_to_the_unit(deposit: Deposit) -> Deposit:
    """Diversity indices and clinical values among bare names of taxa, known by their numbers.

    They are fractions beside counts, or what a sample holds beyond 1 or 100.
    """
    most = min(_MOST_STRANGERS, len(deposit.features) // 3)
    first, last = (
        len(list(takewhile(_could_be_stranger, names[:most])))
        for names in (deposit.features, deposit.features[::-1])
    )
    fractional = fractional_features(deposit)
    rows = np.flatnonzero(fractional).tolist()
    are_strangers = (fractional[row] > 0.5 and _could_be_stranger(deposit.features[row]) for row in rows)
    positions, count = np.arange(len(fractional)), len(fractional)
    if 0 < len(rows) <= most and all(are_strangers) and _holds_counts(deposit, fractional == 0):
        # A count of observed taxa may stand between the fractions and the table's edge.
        before = max((row + 1 for row in rows if row < first), default=0)
        after = max((count - row for row in rows if row >= count - last), default=0)
        strangers = fractional > 0
    else:
        before, after = _beyond_the_whole(deposit, first, last)
        strangers = np.zeros(count, dtype=bool)
    strangers |= (positions < before) | (positions >= count - after)
    return deposit.without_features(strangers, "metadata")


def _could_be_stranger(name: str) -> bool:
    return "ratio" in re.split(r"[\W_]", name.lower()) or not (looks_like_feature(name) or is_unplaced(name))


def _holds_counts(deposit: Deposit, features: np.ndarray) -> bool:
    """Zeros and rounded percentages are whole numbers too."""
    return bool(np.median(deposit.values @ features.astype(float)) > 100)


def _beyond_the_whole(deposit: Deposit, first: int, last: int) -> tuple[int, int]:
    """The fewest of the `first` and of the `last` features without which the samples add up."""
    values, count = sparse.csr_array(deposit.values), len(deposit.features)
    totals = values.sum(axis=1)
    if len(totals) < _FEWEST_SUMS or np.median(totals) <= 1.02 or abs(np.median(totals) - 100) <= 0.5:
        return 0, 0
    leading, trailing = values[:, :first].toarray(), values[:, count - last :].toarray()[:, ::-1]
    for before, after in sorted(product(range(first + 1), range(last + 1)), key=sum):
        rest = totals - leading[:, :before].sum(axis=1) - trailing[:, :after].sum(axis=1)
        if any(np.mean(np.abs(rest / full - 1) < 0.002) > 0.9 for full in (1, 100)):
            return before, after
    return 0, 0


def without_notes(deposit: Deposit, sample_ids: Collection[str]) -> Deposit:
    """Footnotes and section headings: text with no value beside it, which is no sample and no taxon."""
    samples, features = len(deposit.samples), len(deposit.features)
    if min(samples, features) < 2:
        return deposit
    if isinstance(deposit.values, np.ndarray):
        empty_samples = np.isnan(np.fmax.reduce(deposit.values, axis=1))
        empty_features = np.zeros(features, dtype=bool)  # they have a fate of their own
        empty_samples[deposit.faults["sample"]] = False
    else:
        blank = deposit.faults[deposit.faults["raw"] == ""]
        empty_samples = np.bincount(blank["sample"], minlength=samples) == features
        empty_features = np.bincount(blank["feature"], minlength=features) == samples
    known = set(sample_ids)
    notes = [
        empty and " " in name and name not in known
        for name, empty in zip(deposit.samples, empty_samples, strict=True)
    ]
    headings = [
        empty and not looks_like_feature(name)
        for name, empty in zip(deposit.features, empty_features, strict=True)
    ]
    return deposit.without_samples(notes, "metadata").without_features(headings, "metadata")


def without_summary_rows(deposit: Deposit) -> Deposit:
    return deposit.without_features(
        [bool(_SUMMARY_ROW.fullmatch(name)) for name in deposit.features], "summary"
    )
