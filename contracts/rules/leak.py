"""Is every feature a measurement, and was it made without the label?"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from cohort_audit.contracts import headings
from cohort_audit.contracts.association import Labels
from cohort_audit.contracts.chance import A_SCREEN
from cohort_audit.contracts.columns.column import NEARLY_ALL
from cohort_audit.contracts.columns.leaning import PARTLY
from cohort_audit.contracts.declarations.decisions import toml_text
from cohort_audit.contracts.features.profiles import WIDEST_PART, StudyProfiles
from cohort_audit.contracts.features.scales import LOGARITHMIC
from cohort_audit.contracts.findings import Finding, NotApplicable, Observation, each_study, rule
from cohort_audit.contracts.kinds.kind import FeatureKind
from cohort_audit.contracts.rules.profile import no_profiles
from cohort_audit.contracts.site.screen import LISTED_GENERA
from cohort_audit.contracts.state import ProjectState, StudyState
from cohort_audit.contracts.values import made_values
from cohort_audit.contracts.values.feature_words import (
    is_lineage,
    looks_latin,
    names_clinical_value,
    names_outcome,
)
from cohort_audit.contracts.values.restated import corrected_with_label, restated_columns
from cohort_audit.contracts.values.subsets import TOO_FEW, Compared, common_features, compared, evenly
from cohort_audit.contracts.wording import listed

_SERIAL = re.compile(r"\d{4,}")  # probes that differ only in this are looked up once
_DOMINANT = 0.2  # of a profile; a taxon that fills more has no room to vary
_STRAY_SHARE = 0.05  # of the features: so many may be lacking under one label by nature


class Leak(NamedTuple):
    features: list[str]
    """Empty where the whole table is concerned."""
    what: str
    from_label: bool = False
    """No measurement could have given these values, so a `keep` does not bring the verdict back."""


def _spellings(study: StudyState, kind: FeatureKind) -> dict[str, list[str]]:
    """For each taxon or other deposited feature that reaches a model, its names in the table."""
    names, spellings = study.records.feature_names, dict[str, list[str]]()
    assert names is not None
    used = names.loc[names["feature"].notna(), ["feature", "raw_name"]]
    for feature, raw_name in zip(used["feature"].tolist(), used["raw_name"].tolist(), strict=True):
        spellings.setdefault(feature if kind.sparse else raw_name, []).append(raw_name)
    return spellings


def _following(values: np.ndarray, labels: Labels, suspect: np.ndarray, chance: float) -> np.ndarray:
    """Those of the suspect columns that tell the labels apart."""
    follows = np.zeros(len(suspect), dtype=bool)
    for column in np.flatnonzero(suspect):
        found = labels.of_values(values[:, column])
        follows[column] = found.either_way >= PARTLY and found.p < chance
    return follows


def _unlike_taxa(
    table: pd.DataFrame, is_case: np.ndarray, names: list[list[str]], minor: np.ndarray
) -> np.ndarray:
    """Columns that vary less from person to person than any known taxon of the table.

    The more a name looks like a taxon's, the steadier its values must be.
    """
    on_a_list = np.array([feature.partition(" ")[0] in LISTED_GENERA for feature in table])
    known = on_a_list | [any(map(is_lineage, spelled)) for spelled in names]
    latin = known | [any(map(looks_latin, spelled)) for spelled in names]
    if (known & minor).sum() < 10:  # too few to show how taxa vary
        return np.zeros(len(names), dtype=bool)
    means, spreads = made_values.class_spread(table.to_numpy(), is_case, relative=True)
    spread = np.where(means[0] > means[1], spreads[0], spreads[1])
    # Where many taxa go by codes, as in GTDB, a name that is not Latin says nothing.
    margin = np.where(latin | (latin.mean() < 0.7), 0.45, 0.8)
    return ~known & (minor | ~latin) & (spread < margin * min(spread[known & minor].min(), 1))


def _names_ids(name: str) -> bool:
    return any(headings.names(name, kind) for kind in ("person", "sample", "order"))


def _of_one_label(table: pd.DataFrame, is_case: np.ndarray, abundances: bool, chance: float) -> Leak:
    """Taxa that one label lacks may be pathogens. Where each lacks many, two tables were merged.

    Where a table has gaps throughout, they stand for amounts too small to measure, and may be a real marker.
    """
    present = (table > 0 if abundances else table.notna()).to_numpy()
    found = made_values.present_by_label(present, is_case, chance)
    if abundances:
        usual = np.maximum(present[is_case].mean(axis=0), present[~is_case].mean(axis=0)) >= 0.5
        of_cases = present[is_case].any(axis=0)
        on_each_side = min((found & of_cases).sum(), (found & ~of_cases).sum())
        made = on_each_side >= max(3, _STRAY_SHARE * usual.sum())
    else:
        gapped = present[:, ~found].mean(axis=0) < NEARLY_ALL
        made = gapped.sum() <= _STRAY_SHARE * len(gapped)
    what = "found under one label only, as if cases and controls came from different tables"
    return Leak([*table.columns[found]] if made else [], what)


def _by_label(
    table: pd.DataFrame,
    labelled: Compared,
    profiles: StudyProfiles,
    names: list[list[str]],
    kind: FeatureKind,
    chance: float,
) -> Iterator[Leak]:
    values, features, labels = table.to_numpy(), table.columns, labelled.labels
    is_case, once = labels.is_case, labelled.one_of_each_unit()
    abundances, one_scale = "abundances" in kind.traits, bool(kind.traits & {"abundances", "expression"})
    tied = made_values.tied_by_label(values[once], is_case[once], chance)
    own_value = "one label has a value of its own, like a code or an imputed mean"
    tests = tied & (not one_scale)
    tests[tests] = made_values.could_be_tests(values[:, tests], is_case)
    yield Leak([*features[tied & ~tests]], own_value, True)
    yield Leak([*features[tied & tests]], own_value)
    yield _of_one_label(table.iloc[once], is_case[once], abundances, chance)

    relative = one_scale and profiles.value_unit not in LOGARITHMIC
    steady = made_values.steady_by_label(values, is_case, relative, one_scale)
    minor = values.sum(axis=0) < _DOMINANT * profiles.totals.sum()
    if abundances:
        steady &= minor
    yield Leak([*features[steady]], "all but one value in cases and another in controls", True)

    suspect = np.array([any(names_outcome(_SERIAL.sub("0", name)) for name in own) for own in names])
    numbering = values[0] % 1 == 0
    as_ids = [not one_scale and any(map(_names_ids, names[at])) for at in np.flatnonzero(numbering)]
    numbering[numbering] = made_values.numbers_the_samples(values[:, numbering], np.array(as_ids, bool))
    yield Leak(
        [*features[_following(values, labels, numbering, chance)]], "follows the label, and looks like an id"
    )
    if one_scale:
        suspect |= made_values.written_otherwise(values)
    if abundances:
        suspect |= _unlike_taxa(table, is_case, names, minor)
    following = _following(values, labels, suspect, chance)
    yield Leak([*features[following]], "follows the label, and looks like a clinical score")


def _whole_table(
    profiles: StudyProfiles, labels: Labels, columns: pd.DataFrame, kind: FeatureKind, chance: float
) -> Iterator[Leak]:
    values = common_features(profiles.features)[1]
    if "abundances" in kind.traits:
        values = np.log(values[:, (values > 0).all(axis=0)])
    elif made_values.scaled_apart(values, labels, chance):
        yield Leak([], "nearly every feature is higher under one label, as if the units differed")
    for heading in corrected_with_label(values, labels.is_case, columns):
        yield Leak([], f"the values were batch-corrected for {heading} with the label as a covariate", True)


def _is_copied_into_metadata(feature: str, heading: str) -> bool:
    """`Prevotella_abundance` restates the taxon, not the other way round."""
    genus = feature.partition(" ")[0]
    return genus in LISTED_GENERA and genus.casefold() in heading.casefold()


def _leaks(
    study: StudyState,
    labelled: Compared | None,
    kind: FeatureKind,
    spellings: dict[str, list[str]],
    chance: float,
) -> Iterator[Leak]:
    samples = labelled.samples if labelled else evenly(study, study.screened)
    whole, columns = study.records.profiles, study.columns(samples)
    assert whole is not None
    rows, deposited = np.array([study.records.profile_row[s] for s in samples]), whole.deposited.values
    is_dense = isinstance(deposited, np.ndarray)
    if labelled and is_dense and made_values.normalised_apart(deposited, rows, labelled.labels.is_case):
        yield Leak([], "cases and controls were quantile-normalised apart", True)
    parts = 3 * (len(whole.deposited.features) // WIDEST_PART) + 1 if is_dense else 1  # small is quicker
    first = replace(whole, deposited=whole.deposited.part(0, parts), features=whole.features.part(0, parts))
    profiles = first.take(rows)
    for part in range(parts):
        own = whole.deposited.part(part, parts).take(rows) if is_dense else profiles.features
        features, values = common_features(own)
        table = pd.DataFrame(values, columns=features, copy=False).loc[:, [f in spellings for f in features]]
        if table.empty:
            continue
        if labelled:
            names = [spellings[feature] for feature in table.columns.tolist()]
            found = _by_label(table, labelled, profiles, names, kind, chance / parts)
            yield from (leak for leak in found if leak.features)
            yield from _whole_table(profiles, labelled.labels, columns, kind, chance) if part == 0 else ()
        for at, heading in restated_columns(table.to_numpy(), columns, chance / parts).items():
            # A taxon that fills every profile goes with the number of reads.
            fills = not is_dense and table.iloc[:, at].sum() > 0.9 * profiles.totals.sum()
            if not fills and not _is_copied_into_metadata(table.columns[at], heading):
                yield Leak([table.columns[at]], f"restates the metadata column {heading}")
    if kind.traits & {"abundances", "expression"}:
        named = [
            f for f, raw in spellings.items() if any(names_outcome(n) or names_clinical_value(n) for n in raw)
        ]
        if named:
            yield Leak(sorted(named), "the name is that of a label or a clinical value")


def _message(leak: Leak, spellings: dict[str, list[str]]) -> str:
    if not leak.features:
        return leak.what
    names = sorted(name for feature in leak.features for name in spellings[feature])
    return f"{listed([toml_text(name) for name in names], 12)}: {leak.what}"


@rule(
    "profile.leak",
    "warning",
    "A feature restates the label or a metadata column, or values were made from the label. "
    "A violation until a decision keeps it.",
    'List what is no feature under [profiles], as ignore = ["NAME"]. If values were normalised, imputed or '
    "corrected with the label, give the table from before that step. Keep only what was really measured.",
)
@each_study
def leak(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    if not study.screened:
        yield no_profiles(study)
        return
    labelled = compared(study, project)
    if labelled is None:
        yield NotApplicable(study.id, TOO_FEW)
    spellings, reported = _spellings(study, project.kind), set[str]()
    for found in _leaks(study, labelled, project.kind, spellings, A_SCREEN / len(project.studies)):
        fresh = [feature for feature in found.features if feature not in reported]
        if fresh or not found.features:
            reported.update(fresh)
            message = _message(found._replace(features=fresh), spellings)
            yield Finding(
                study.id, None, message, escalated=True, if_kept="spoils" if found.from_label else "warns"
            )
