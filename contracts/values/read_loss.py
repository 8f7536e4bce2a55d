"""Rule `reads.lost`: a sample loses more than half of its reads at one step."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd


def losses(tracking: pd.DataFrame, options: Mapping[str, Any]) -> list[tuple[str, str]]:
    """(sample, message) for each such step; the message names the likely cause and the option to change."""
    return [
        (row.sample, message) for row in tracking.itertuples(index=False) for message in _steps(row, options)
    ]


def _steps(row: Any, options: Mapping[str, Any]) -> Iterator[str]:
    paired = not pd.isna(row.merged)
    filtered = row.merged if paired else row.reads_in
    if paired and 2 * row.merged < row.reads_in:
        yield f"{_lost(row.reads_in, row.merged)} pairs did not merge: {_why_unmerged(row, options)}"
    if 2 * row.passed < filtered:
        cause = _why_filtered(row, filtered - row.passed, options)
        yield f"{_lost(filtered, row.passed)} reads failed the filter: {cause}"
    if 2 * row.mapped < row.passed:
        yield f"{_lost(row.passed, row.mapped)} reads did not map: {_why_unmapped(row, options)}"


def _lost(before: int, after: int) -> str:
    return f"{before - after:,} of {before:,}"


def _why_unmerged(row: Any, options: Mapping[str, Any]) -> str:
    unmerged = row.reads_in - row.merged
    if 2 * row.staggered > unmerged:
        return (
            "the reads are longer than the amplicon and run past each other's start. "
            "Add --allow-stagger, or trim with --forward-primer and --reverse-primer."
        )
    # VSEARCH files many noisy overlaps under "score too low", so a quarter is already telling.
    if 4 * row.too_different > unmerged:
        return (
            f"the mates overlap but differ in more than {options['max_diffs']} bases, as happens with poor "
            "reverse reads. Raise --max-diffs, or use --forward-only."
        )
    order = ", and the two files do not list the same reads in the same order" if row.out_of_step else ""
    return (
        f"the mates probably do not overlap (by {options['min_overlap']} nt or more, --min-overlap){order}. "
        "Use --forward-only."
    )


def _why_filtered(row: Any, failed: int, options: Mapping[str, Any]) -> str:
    if 2 * row.too_short >= failed:
        return (
            f"{row.too_short:,} are shorter than the minimum of {options['min_length']} nt "
            f"(median length {row.median_length}). Lower --min-length."
        )
    return (
        f"their quality is low, with more than {options['max_ee']:g} expected errors. "
        "Cut the poor ends with --truncate, or raise --max-ee."
    )


def _why_unmapped(row: Any, options: Mapping[str, Any]) -> str:
    cause = (
        f"nothing in the reference is {options['identity'] * 100:g}% identical (--identity). The specimen "
        "may come from another site than the reference covers (an oral reference leaves much of stool "
        "unmapped): check the specimen, or change --reference."
    )
    if pd.isna(row.primer_found) and not options["trim_forward"]:
        return f"{cause} If reads start with barcodes or primers, give --forward-primer and --reverse-primer."
    if not pd.isna(row.primer_found) and 2 * row.primer_found < row.reads_in:
        return f"{cause} Only {row.primer_found:,} reads carry a given primer: check --forward-primer too."
    return cause
