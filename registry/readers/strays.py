"""Rows and columns that stand among the features and are none."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from fnmatch import translate
from itertools import compress, product, takewhile

import numpy as np
from scipy import sparse

from cohort_audit.contracts.headings import covariate_named
from cohort_audit.registry.readers.collector import NOT_DETECTED
from cohort_audit.registry.readers.columns import folded, letters
from cohort_audit.registry.readers.deposit import Deposit, finite_cells
from cohort_audit.registry.readers.lineages import is_lineage, is_unplaced, looks_like_feature
from cohort_audit.registry.readers.numbers import is_text
from cohort_audit.registry.readers.units import fractional_features

PERSON_HEADINGS = frozenset({"age", "sex", "gender", "bmi", "group", "label", "status", "batch"})

_MOST_STRANGERS = 20
_WIDEST_EDGE = 200
_FEWEST_SUMS, _SUMS_JUDGED = 5, 12
_MARK = re.compile(f"[>#]|{NOT_DETECTED}", re.I)
_PART_OF_A_NAME = re.compile(r"(?:[a-z]__)?([^;|]+)")
# What HTSeq, STAR, featureCounts, Salmon, samtools and their kin call the reads that belong to no gene.
SUMMARY_ROW = re.compile(
    r"__.*|\*|(N_)?(no_?feature|ambiguous|multi_?mapp(ing|ed)|unmapped|not_aligned|too_low_aQual)|"
    r"alignment_not_unique|assigned|un(assigned|aligned)([_ ].*)?",
    re.I,
)


def without_declared(deposit: Deposit, declared: Collection[str]) -> Deposit:
    """A label or covariate that stands beside the features must never reach a model as one of them."""
    names = {folded(name) for name in declared} - {""}
    return deposit.without_features([folded(feature) in names for feature in deposit.features], "metadata")


def matcher(entry: str) -> Callable[[str], bool]:
    """For an entry of `ignore`. Brackets are plain text, since taxa and lipids have them."""
    pattern = re.compile(translate(folded(entry).replace("[", "[[]")))
    return lambda name: pattern.match(folded(name)) is not None


def without_ignored(deposit: Deposit, ignore: Sequence[str]) -> Deposit:
    """An entry matches a row's or column's id, a feature's name, or one taxon of its lineage."""
    for entry, fits in zip(ignore, map(matcher, ignore), strict=True):
        samples = list(map(fits, deposit.samples))
        features = [
            any(map(fits, _spellings(feature, name)))
            for feature, name in zip(deposit.features, deposit.names or deposit.features, strict=True)
        ]
        if any(samples) or any(features) or any(map(fits, deposit.left_out)):
            deposit = deposit.without_samples(samples, "ignored").without_features(features, "ignored")
            deposit = replace(deposit, matched=deposit.matched | {entry})
    return deposit


def _spellings(feature: str, name: str) -> list[str]:
    taxa = _PART_OF_A_NAME.findall(folded(name)) if is_lineage(name) else []
    return [feature, name, *taxa, *(taxon.replace("_", "") for taxon in taxa)]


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
    """As a row of metadata holds. A mark such as `n.d.` or `<LOD` stands for a number."""
    return any(is_text(cell) and not _MARK.match(cell) for cell in cells)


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
        _is_of_the_person(name) or (suspect and not looks_like_feature(name))
        for name, suspect in zip(deposit.features, has_words | beside, strict=True)
    ]
    return _without_guessed(deposit, strays)


def _is_of_the_person(name: str) -> bool:
    """`Age (years)` and `bmi_T0`, but not the gene `BMI1`."""
    is_qualified = name[:3].lower() in ("age", "bmi") and not name.isalnum()
    return letters(name) in PERSON_HEADINGS or (is_qualified and covariate_named(name) is not None)


def _without_guessed(deposit: Deposit, strays: np.ndarray | Sequence[bool]) -> Deposit:
    has_numbers = np.bincount(deposit.faults["feature"], minlength=len(strays)) < len(deposit.samples)
    guessed = deposit.guessed + int(has_numbers[np.asarray(strays, dtype=bool)].sum())
    return replace(deposit.without_features(strays, "metadata"), guessed=guessed)


def without_strangers_to_lineages(deposit: Deposit) -> Deposit:
    """Where the taxa go by their lineages, a plain word such as `Shannon` or `Diabetes` is none of them."""
    nested = [is_lineage(name) or ";" in name or "|" in name for name in deposit.features]
    if 3 * sum(nested) < 2 * len(nested):
        return deposit
    roots = {re.split("[;|]", name)[0] for name in compress(deposit.features, nested)} | {""}
    strangers = [name not in roots and _could_be_stranger(name) for name in deposit.features]
    return _without_guessed(deposit, np.array(strangers) & ~np.array(nested))


def without_strangers_to_counts(deposit: Deposit) -> Deposit:
    """Diversity indices and clinical values among bare names of taxa are fractions beside whole numbers."""
    most, fractional = min(_MOST_STRANGERS, len(deposit.features) // 3), fractional_features(deposit)
    rows = np.flatnonzero(fractional).tolist()
    are_strangers = (fractional[row] > 0.5 and _could_be_stranger(deposit.features[row]) for row in rows)
    # Zeros and rounded percentages are whole numbers too.
    if not (
        0 < len(rows) <= most and all(are_strangers) and np.median(deposit.values @ (fractional == 0)) > 100
    ):
        return deposit
    strangers = fractional > 0
    for names, flags in ((deposit.features, strangers), (deposit.features[::-1], strangers[::-1])):
        # A count of observed taxa may stand between the fractions and the table's edge.
        edge = len(list(takewhile(_could_be_stranger, names[:most])))
        flags[: np.flatnonzero(flags[:edge]).max(initial=0)] = True
    return _without_guessed(deposit, strangers)


def _could_be_stranger(name: str) -> bool:
    return "ratio" in re.split(r"[\W_]", name.lower()) or not (looks_like_feature(name) or is_unplaced(name))


def without_strangers_to_the_whole(deposit: Deposit) -> Deposit:
    """Where a run of features adds up to 1 or 100 in every sample, what stands beside it is metadata."""
    if len(deposit.samples) < _FEWEST_SUMS:
        return deposit
    values = finite_cells(deposit.sound_values()[:_SUMS_JUDGED])
    sums, count = np.pad(values.cumsum(axis=1), ((0, 0), (1, 0))), len(deposit.features)
    first, runs = np.arange(min(count, _WIDEST_EDGE)), []
    for full, end in product((1, 100), count - first):
        adds_up = np.mean(np.abs((sums[:, [end]] - sums[:, first]) / full - 1) < 0.002, axis=0) > 0.9
        runs += [range(start, end) for start in first[adds_up][:1]]
    run = max(runs, key=len, default=range(count))
    outside = [name for at, name in enumerate(deposit.features) if at not in run]
    is_minor = len(run) < (3 if sparse.issparse(deposit.values) else count / 2)
    if is_minor or 2 * sum(map(_could_be_stranger, outside)) <= len(outside):
        return deposit
    return _without_guessed(deposit, [at not in run for at in range(count)])


def without_empty_cells(deposit: Deposit) -> Deposit:
    """Among taxa: section headings, and the empty cells that a tool writes in place of every 0."""
    if isinstance(deposit.values, np.ndarray) or deposit.faults.empty:
        return deposit
    samples, features = deposit.values.shape
    empty = deposit.faults["raw"].isin(["", "-"])
    blank = np.bincount(deposit.faults["feature"][empty], minlength=features) == samples
    zeros = samples * features - deposit.values.nnz - len(deposit.faults)
    if zeros <= samples < empty.sum() and 2 * deposit.faults["sample"][empty].nunique() > samples:
        deposit = replace(deposit, faults=deposit.faults[~empty])
    notes = [blank[at] and not looks_like_feature(name) for at, name in enumerate(deposit.features)]
    return deposit.without_features(notes, "metadata")
