"""Do the values stand beside the right names, and the metadata beside the right samples?"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from cohort_audit.contracts.features.gene_names import HOUSEKEEPING
from cohort_audit.contracts.findings import Checked, Finding, NotApplicable, Observation, rule
from cohort_audit.contracts.rules.profile import in_metadata_order, judged_sexes, no_profiles
from cohort_audit.contracts.site.screen import SITE_GENERA
from cohort_audit.contracts.state import ProjectState, StudyState
from cohort_audit.contracts.values.sex import many_mismatches
from cohort_audit.contracts.values.shifts import (
    LAGS,
    SHORTEST_RUN,
    Shift,
    anchor_level,
    correlation,
    find_shift,
    percentiles,
)
from cohort_audit.contracts.values.subsets import evenly
from cohort_audit.contracts.wording import count

_READS_HEADING = re.compile(r"read|spots|bases|librar|depth", re.IGNORECASE)
_SAMPLES = 100  # enough to tell abundant features from rare ones


class Levels(NamedTuple):
    """A table's features in the order of its file."""

    ids: tuple[str, ...]
    keys: pd.Index
    harmonised: pd.Index
    level: np.ndarray
    """Each feature's mean, as a percentile of the table's."""
    is_anchor: np.ndarray
    """Housekeeping genes, or the typical genera of the study's site."""


def _levels(study: StudyState, project: ProjectState) -> Levels:
    samples = evenly(study, study.screened, _SAMPLES)
    profiles, fates = study.profiles(samples), study.records.feature_names
    assert fates is not None
    deposited, harmonised = profiles.deposited, pd.Index(profiles.names, dtype=object)
    # `OTU1` of two studies need not be one taxon, so an id counts only together with its name.
    keys = pd.Index(deposited.features, dtype=object) + "\t" + harmonised
    if "abundances" in project.kind.traits:
        harmonised = harmonised.map(dict(zip(fates["raw_name"], fates["feature"], strict=True)))
    harmonised = harmonised.where(harmonised != "")
    if isinstance(deposited.values, np.ndarray):
        means = pd.DataFrame(deposited.values, copy=False).mean().to_numpy()
    else:
        means = deposited.values.sqrt().mean(axis=0)
    anchors = HOUSEKEEPING
    if "abundances" in project.kind.traits:
        sites = {specimen.site for sample in samples if (specimen := study.specimen(sample))}
        anchors = frozenset(
            genus for site in sites & SITE_GENERA.keys() for genus in SITE_GENERA[site]["typical"]
        )
    return Levels(deposited.features, keys, harmonised, percentiles(means), harmonised.isin(anchors))


class Expectations:
    """What the other studies show for a feature: under the same id, or else under the same name."""

    def __init__(self, tables: dict[str, Levels]) -> None:
        self.tables = tables
        self.by_id = self._pooled({id: pd.Series(t.level, t.keys) for id, t in tables.items()})
        self.by_name = self._pooled({id: pd.Series(t.level, t.harmonised) for id, t in tables.items()})

    @staticmethod
    def _pooled(levels: dict[str, pd.Series]) -> tuple[dict[str, pd.Series], pd.DataFrame]:
        own = {id: level.groupby(level=0, sort=False).mean().dropna() for id, level in levels.items()}
        return own, pd.concat(own.values()).groupby(level=0, sort=False).agg(["sum", "count"])

    def of(self, study: str) -> np.ndarray:
        table, found = self.tables[study], []
        for (own, pooled), keys in ((self.by_id, table.keys), (self.by_name, table.harmonised)):
            others = (pooled.loc[own[study].index, "sum"] - own[study]) / (
                pooled.loc[own[study].index, "count"] - 1
            )
            found.append(others.reindex(keys).to_numpy(dtype=float))
        return np.where(table.harmonised.isna(), np.nan, np.where(np.isfinite(found[0]), *found))


def _places(lag: int) -> str:
    return f"{count(abs(lag), 'place')} {'after' if lag > 0 else 'before'}"


def _shifted(table: Levels, shift: Shift) -> str:
    return (
        f"from about {table.ids[shift.start]} on, the values lie {_places(shift.lag)} their features' names: "
        f"their levels agree with those of the other studies at r = {shift.before:.2f}, and at "
        f"{shift.after:.2f} once moved back"
    )


def _by_housekeeping(table: Levels) -> str | None:
    for lag in LAGS:
        if (
            anchor_level(table.level, table.is_anchor, lag) > 0.85
            and anchor_level(table.level, table.is_anchor) < 0.7
        ):
            return f"housekeeping genes are not highly expressed, but the values {_places(lag)} them are"
    return None


def _against_names(tables: dict[str, Levels], project: ProjectState) -> tuple[set[str], dict[str, str]]:
    """The studies that could be checked, and what is wrong with those that fail."""
    checked, messages = set(), {}
    if "expression" in project.kind.traits:
        checked = {id for id, t in tables.items() if not np.isnan(anchor_level(t.level, t.is_anchor))}
        messages = {id: message for id in checked if (message := _by_housekeeping(tables[id]))}
        tables = {id: table for id, table in tables.items() if id not in messages}
    if len(tables) < 2:
        return checked, messages

    expectations = Expectations(tables)
    expected = {id: found for id in tables if np.isfinite(found := expectations.of(id)).sum() >= SHORTEST_RUN}
    shifts = {id: shift for id in expected if (shift := find_shift(expected[id], tables[id].level))}
    doubt = ""
    if len(shifts) > 1 and 2 * len(shifts) > len(expected):
        # Each is shifted as seen from the other.
        blamed, doubt = _likeliest(shifts, tables, project)
        shifts = {id: shifts[id] for id in blamed}
    messages |= {id: _shifted(tables[id], shift) + doubt for id, shift in shifts.items()}

    if "expression" in project.kind.traits:
        agreement = {id: correlation(expected[id], tables[id].level) for id in expected}
        others_agree = sum(r > 0.5 for r in agreement.values()) >= 2
        for id, r in agreement.items():
            enough = np.isfinite(expected[id]).sum() >= 10 * SHORTEST_RUN
            if others_agree and enough and abs(r) < 0.15 and _has_levels(project.studies[id]):
                message = f"genes' levels are unrelated to those that the other studies share (r = {r:.2f})"
                messages.setdefault(id, f"{message}, as if the names or the values were sorted alone")
    return checked | expected.keys(), messages


def _has_levels(study: StudyState) -> bool:
    """Centred values and log ratios say nothing of how highly a gene is expressed."""
    values = pd.DataFrame(study.profiles(evenly(study, study.screened, _SAMPLES)).features.values)
    return bool((values.mean() > 0).mean() > 0.75 and values.mean().std() > values.std().median())


def _likeliest(
    shifts: dict[str, Shift], tables: dict[str, Levels], project: ProjectState
) -> tuple[list[str], str]:
    """Which side of a disagreement to name, and what is left of the doubt."""
    gains = {
        id: anchor_level(tables[id].level, tables[id].is_anchor, shift.lag)
        - anchor_level(tables[id].level, tables[id].is_anchor)
        for id, shift in shifts.items()
    }
    if improved := [id for id, gain in gains.items() if gain > 0.05]:
        return improved, ""
    # A benchmark is judged by the sources; and a heading or a pasted cell pushes values down, not up.
    named = max(shifts, key=lambda id: (project.studies[id].config.role == "benchmark", shifts[id].lag, id))
    blamed = [id for id, shift in shifts.items() if shift.lag == shifts[named].lag]
    others = ", ".join(sorted(shifts.keys() - set(blamed)))
    return blamed, f". It may equally be {others} that is shifted, the other way" if others else ""


def _against_samples(study: StudyState, project: ProjectState) -> Iterator[str | None]:
    """For each thing that both the metadata and the profiles record: what is wrong with it, or None."""
    sexes = judged_sexes(study, project)
    if isinstance(sexes, pd.DataFrame):
        yield many_mismatches(sexes)

    columns, profiles = study.records.columns, study.records.profiles
    headings = sorted(filter(_READS_HEADING.search, columns))
    if headings and profiles and profiles.value_unit == "counts":
        samples = in_metadata_order(study, [sample for sample in study.members if study.reads(sample) > 0])
        reads = profiles.totals[[study.records.profile_row[sample] for sample in samples]]
        for heading in headings:
            recorded = pd.to_numeric(columns.loc[samples, heading], errors="coerce").to_numpy(dtype=float)
            if shift := find_shift(reads, recorded):
                yield (
                    f"the metadata lie {_places(shift.lag)} their samples: {heading} agrees with the "
                    f"profiles' reads at r = {shift.before:.2f}, and at {shift.after:.2f} once moved back"
                )
            elif correlation(percentiles(reads), percentiles(recorded)) > 0.6:
                yield None


@rule(
    "profile.misaligned",
    "violation",
    "A table's values are shifted against its feature names or its samples.",
    "Take the table from its original source: a missing heading, a deleted cell or a column sorted alone "
    "does this. If it is right as it stands, keep it by a decision.",
)
def misaligned(project: ProjectState) -> Iterator[Observation]:
    comparable = project.kind.traits or len(project.studies) > 1
    tables = {study.id: _levels(study, project) for study in project if study.screened and comparable}
    checked, against_names = _against_names(tables, project)
    for study in project:
        if not study.screened:
            yield no_profiles(study)
            continue
        outcomes = list(_against_samples(study, project))
        if outcomes or study.id in checked:
            yield Checked(study.id)
        else:
            yield NotApplicable(study.id, "no other study, recorded sex or read count to compare with")
        for message in filter(None, [against_names.get(study.id), next(filter(None, outcomes), None)]):
            yield Finding(study.id, None, message, if_kept="warns")
