"""Rows and columns that stand among the features and are none."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import translate

import numpy as np

from cohort_audit.registry.readers.columns import folded, letters
from cohort_audit.registry.readers.deposit import Deposit
from cohort_audit.registry.readers.lineages import is_lineage, is_unplaced, looks_like_feature
from cohort_audit.registry.readers.numbers import is_text

PERSON_HEADINGS = frozenset({"age", "sex", "gender", "bmi", "group", "label", "status", "batch"})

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
    if deposit.names is not None or 3 * sum(nested) < 2 * len(nested):
        return deposit
    strangers = [
        bool(name) and not (is_nested or is_unplaced(name) or looks_like_feature(name))
        for name, is_nested in zip(deposit.features, nested, strict=True)
    ]
    return deposit.without_features(strangers, "metadata")


def without_summary_rows(deposit: Deposit) -> Deposit:
    return deposit.without_features(
        [bool(_SUMMARY_ROW.fullmatch(name)) for name in deposit.features], "summary"
    )
