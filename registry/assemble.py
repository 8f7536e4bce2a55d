"""From a project's files to its records: every row, every piece of evidence, every profile."""

from collections import Counter
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial

import pandas as pd

from cohort_audit.contracts.cells.near_ids import likely_pairs
from cohort_audit.contracts.cells.specimens import is_placeholder, names_blank
from cohort_audit.contracts.columns.roles import study_roles
from cohort_audit.contracts.declarations.project import FeatureSettings
from cohort_audit.contracts.declarations.study import StudyFile
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.messages import suggestion
from cohort_audit.contracts.privacy import MIN_GROUP
from cohort_audit.contracts.records import Processing, ProjectRecords, StudyRecords
from cohort_audit.contracts.taxonomy import harmonise
from cohort_audit.registry.deposits import whole_table, with_file_as_batch
from cohort_audit.registry.evidence import every_label, found_evidence, gather_evidence
from cohort_audit.registry.inputs import Inputs
from cohort_audit.registry.layout import relative_name
from cohort_audit.registry.metadata import JoinedMetadata, join_metadata, rename_hint
from cohort_audit.registry.one_sheet import feature_headings
from cohort_audit.registry.profile_tables import prepare, read_files, read_with_genera, repeated_ids
from cohort_audit.registry.project_files import DeclaredProject, DeclaredStudy
from cohort_audit.registry.readers import read_names, read_signature
from cohort_audit.registry.readers.columns import folded, numbered
from cohort_audit.registry.readers.parsed import FeatureTable
from cohort_audit.registry.reads.provenance import describe, read_provenance, tracking_frame
from cohort_audit.registry.score_classes import ProjectLabels
from cohort_audit.registry.scores import read_result
from cohort_audit.registry.shared_names import with_agreed_names
from cohort_audit.registry.sources import SourceFile, sha256_of


def _sample_ids(joined: JoinedMetadata, summed: Mapping[str, str]) -> dict[int, str]:
    """Each row's sample id. An unselected row that shares its key with another row is told by its place."""
    keys, first = joined.keys, joined.blocks[0]
    ids = {row: summed.get(key, key) for row, key in joined.selected.items()}
    taken = {"", *ids.values(), *joined.selected.values()}
    for row in sorted(joined.unselected):
        ids[row] = f"{keys[row]} ({first.places([row])})".strip() if keys[row] in taken else keys[row]
        taken.add(ids[row])
    return ids


def _summed_runs(column: str, joined: JoinedMetadata, table: FeatureTable) -> dict[str, str]:
    """Run to sample, for the selected runs that have a profile."""
    if table.value_unit != "counts":
        raise InputError(
            f"{joined.file}: profiles.sum_by: only counts can be summed, not {table.value_unit}. "
            "Declare the column as `subject` instead, which keeps the runs in one fold."
        )
    profiled = set(table.profiles.samples)
    samples = joined.cells(column, "profiles.sum_by")
    runs = {row: run for row, run in joined.selected.items() if run in profiled}
    return {run: samples[row] for row, run in runs.items() if not is_placeholder(samples[row])}


def _undescribed(table: FeatureTable, joined: JoinedMetadata) -> tuple[dict[str, str], dict[str, str]]:
    """The profiles without a row, and those of them that nearly match a selected row without a profile."""
    described, samples = set(joined.keys), table.profiles.samples
    strays = {
        sample: f"the profile at {place} has no row in {joined.blocks[0].name}"
        for sample, place in zip(samples, table.places, strict=True)
        if sample not in described
    }
    lacking = set(joined.selected.values()) - set(samples)
    near = {}
    for stray, likely in (likely_pairs(strays, lacking) if lacking else {}).items():
        names, hint = " or ".join(f'"{s}"' for s in likely), rename_hint({stray: likely[0]}, "[profiles]")
        near[stray] = f'{strays[stray]}; "{stray}" may be {names}. {hint}'
    return strays, near


def _feature_columns(joined: JoinedMetadata, table: FeatureTable, files: Sequence[SourceFile]) -> set[str]:
    """Of a file that holds the profiles too, or a copy of most of them."""
    hashes, features = {file.sha256 for file in files}, set(table.profiles.features)
    return {
        heading
        for file, sheet in joined.tables
        if file.sha256 in hashes or 2 * len(features.intersection(sheet.columns)) > len(features)
        for heading in feature_headings(sheet, table)
    }


def _processing(files: Sequence[SourceFile], inputs: Inputs) -> Processing | None:
    found = [provenance for file in files if (provenance := read_provenance(file))]
    if not found:
        return None
    paths, records = zip(*found, strict=True)
    for path in paths:
        name = relative_name(path, inputs.root) if path.is_relative_to(inputs.root) else path.name
        inputs.note(SourceFile(path, name, sha256_of(path)))
    tools = ("vsearch_version", "reference_sha256", "taxonomy_sha256")
    return Processing(
        "; ".join(sorted(set(map(describe, records)))),
        tracking_frame([sample for record in records for sample in record.samples]),
        asdict(records[0].options),
        {tool: "; ".join(sorted({getattr(record, tool) for record in records})) for tool in tools},
        frozenset(map(sha256_of, paths)),
    )


def _hashes(files: Iterable[SourceFile]) -> dict[str, str]:
    """Files named by URL or absolute path go by their last part, so one name may stand for several."""
    distinct = dict.fromkeys((file.name, file.sha256) for file in files)
    names = numbered([name for name, _ in distinct])
    return {name: sha256 for name, (_, sha256) in zip(names, distinct, strict=True)}


def _personal(files: Sequence[SourceFile], sizes: Iterable[int]) -> frozenset[str]:
    """Many files, or small ones, go by their samples, and often by their labels: `cases/MRN123.bracken`."""
    named_by_sample = len(files) >= MIN_GROUP or any(size < MIN_GROUP for size in sizes)
    return frozenset(file.sha256 for file in files if named_by_sample)


def _spellings(study: DeclaredStudy, columns: pd.DataFrame) -> dict[str, str]:
    """The heading that each column name of the study file stands for."""
    config, headings = study.config, list(columns)
    by_folded = {folded(heading): heading for heading in sorted(headings)}
    spelled = {}
    for name in (*(block.key for block in config.metadata), *config.used_columns, *config.columns):
        if name.strip() in headings:
            spelled[name] = name.strip()
        elif folded(name) in by_folded:
            spelled[name] = by_folded[folded(name)]
        else:
            raise InputError(f'{study.file.name}: columns: no column "{name}". {suggestion(name, headings)}')
    return spelled


def _records(
    study: DeclaredStudy, joined: JoinedMetadata, summed: Mapping[str, str], features: Collection[str] = ()
) -> StudyRecords:
    ids = _sample_ids(joined, summed)
    selected = {row: ids[row] for row in joined.selected}
    evidence = gather_evidence(study, joined, ids)
    # Summed runs keep their first run's cells.
    first_rows = {selected[row]: row for row in sorted(selected, key=joined.keys.__getitem__, reverse=True)}
    described = sorted(first_rows)
    unused = set(features) - {*study.config.columns, *study.config.used_columns}
    columns, origins = joined.every_column([first_rows[sample] for sample in described], unused)
    roles = study_roles(columns, study.config, _spellings(study, columns))
    found = {role.covariate: origins[heading] for heading, role in roles.items() if role.covariate}
    return StudyRecords(
        config=study.config,
        file=study.file.name,
        sha256=study.file.sha256,
        described=tuple(described),
        evidence=evidence | found_evidence(study, joined, selected, found),
        columns=columns.set_axis(described),
        roles=roles,
        unselected={ids[row]: reason for row, reason in joined.unselected.items()},
        repeated={selected[row]: text for row, text in joined.repeated.items() if row in selected},
        misjoined={selected[row]: text for row, text in joined.misjoined.items() if row in selected},
        misselected={selected[row]: why for row, why in joined.misselected.items() if row in selected},
        publications=tuple(name for _, table in joined.tables for name in table.publications),
        data_hashes=_hashes(file for file, _ in joined.tables),
        personal=frozenset().union(
            *(_personal([f for f, _ in b.tables], (len(t.rows) for _, t in b.tables)) for b in joined.blocks)
        ),
    )


def _declared(study: StudyFile) -> set[str]:
    """The metadata columns that the study reads."""
    keys = [name for block in study.metadata for name in (block.key, block.on)]
    roles = (name for name, role in study.columns.items() if role != "ignore")
    return {
        *study.used_columns,
        *roles,
        *filter(None, [*keys, study.profiles.sum_by if study.profiles else None]),
    }


def _profile_files(study: DeclaredStudy, inputs: Inputs) -> list[SourceFile]:
    config = study.config.profiles
    return inputs.many(config.file, study.file, "profiles.file") if config else []


def _table_keys(study: DeclaredStudy, inputs: Inputs) -> set[tuple[str, str | None]]:
    config = study.config.profiles
    return {(file.sha256, config.sheet) for file in _profile_files(study, inputs) if config}


def read_study(
    study: DeclaredStudy, features: FeatureSettings, inputs: Inputs, shares_table: bool = False
) -> StudyRecords:
    """Where it `shares_table` with another study, a profile without metadata may well be that one's."""
    files, config = _profile_files(study, inputs), study.config.profiles
    joined = join_metadata(study, inputs, files)
    if config is None:
        return _records(study, joined, {})
    names_key = "taxonomy" if config.taxonomy else "annotation"
    names_ref = config.taxonomy or config.annotation
    names = inputs.one(names_ref, study.file, f"profiles.{names_key}") if names_ref else None
    read = partial(read_files, config, files, names, sample_ids=joined.keys, declared=_declared(study.config))
    table, genus_table = read_with_genera(read, features)
    summed = {} if config.sum_by is None else _summed_runs(config.sum_by, joined, table)
    records = _records(study, joined, summed, _feature_columns(joined, table, files))
    sample_of = {run: summed.get(run, run) for run in joined.selected.values()}
    repeated = {sample_of[run]: text for run, text in repeated_ids(table).items() if run in sample_of}
    undescribed, near = _undescribed(table, joined)
    records = with_file_as_batch(records, table, files, sample_of)
    unused = undescribed.keys() - near.keys() - set(records.described)
    sample_of |= {sample: sample for sample in unused if not shares_table or names_blank(sample)}
    profiles, feature_names = prepare(table, genus_table, sample_of, features)
    bad_values = {
        sample_of[cell.sample]: f'{cell.feature} is "{cell.raw}" ({cell.place})'
        for cell in reversed(table.bad_cells)
        if cell.sample in sample_of
    }
    processing = _processing(files, inputs)
    personal = _personal(
        files, (sum(place.startswith(f"{f.name}, ") for place in table.places) for f in files)
    )
    if personal and processing:
        personal |= processing.hashes  # they lie beside their tables
    return replace(
        records,
        whole=None if KINDS[features.kind].sparse else whole_table(table, every_label(study, joined)),
        repeated={**repeated, **records.repeated},
        undescribed=undescribed,
        misjoined={**near, **records.misjoined},
        bad_values=bad_values,
        profiles=profiles,
        feature_names=feature_names,
        processing=processing,
        personal=records.personal | personal,
        data_hashes=_hashes(filter(None, [*(file for file, _ in joined.tables), *files, names])),
    )


def _vocabulary(file: SourceFile, features: FeatureSettings, known: Container[str]) -> tuple[str, ...]:
    # A list copied from the `feature_names` view may hold the names that tell namesakes and ancestors apart.
    names = {n: n if n in known else harmonise(n, features.rank) for n in read_names(file)}
    if unnamed := [name for name, feature in names.items() if feature is None]:
        raise InputError(f'{file.name}: "{unnamed[0]}" names no {features.rank}. Remove it from the list.')
    return tuple(sorted({feature for feature in names.values() if feature}))


def _each_row_once(studies: Sequence[StudyRecords]) -> tuple[StudyRecords, ...]:
    """Where studies `select` from one table, a row is left out once, and only if none of them takes it."""
    if not any(study.unselected for study in studies):
        return tuple(studies)

    def places(study: StudyRecords, sample: str) -> set[tuple[str, str | None, int | None]]:
        sheet = study.config.metadata[0].sheet
        return {(item.sha256, sheet, item.source_row) for item in study.evidence["id"][sample]}

    counted = {place for study in studies for sample in study.described for place in places(study, sample)}
    once = []
    for study in studies:
        unselected = {s: why for s, why in study.unselected.items() if not places(study, s) <= counted}
        counted.update(*(places(study, sample) for sample in unselected))
        ids = {sample: study.evidence["id"][sample] for sample in (*study.described, *unselected)}
        once.append(replace(study, unselected=unselected, evidence={**study.evidence, "id": ids}))
    return tuple(once)


def _each_profile_once(
    studies: Sequence[StudyRecords], tables: Sequence[set[tuple[str, str | None]]]
) -> list[StudyRecords]:
    """Where studies share a table, a profile lacks metadata once, and only if none of them describes it."""
    once: list[StudyRecords] = []
    for study, own in zip(studies, tables, strict=True):
        sharing = [
            other for other, keys in zip(studies, tables, strict=True) if keys & own and other is not study
        ]
        counted = {item.run for other in sharing for items in other.evidence["id"].values() for item in items}
        counted.update(
            *(earlier.undescribed for earlier, keys in zip(once, tables, strict=False) if keys & own)
        )
        counted -= study.misjoined.keys() | study.profile_row.keys()
        once.append(
            replace(study, undescribed={s: why for s, why in study.undescribed.items() if s not in counted})
        )
    return once


def read_project(project: DeclaredProject, inputs: Inputs) -> ProjectRecords:
    features = project.config.features
    for file in (project.file, *(study.file for study in project.studies)):
        inputs.note(file)
    vocabulary = signature = None
    if features.signature:
        signature = read_signature(inputs.one(features.signature, project.file, "features.signature"))
    tables = [_table_keys(study, inputs) for study in project.studies]
    readers = Counter(key for keys in tables for key in keys)
    read = [
        read_study(study, features, inputs, any(readers[key] > 1 for key in keys))
        for study, keys in zip(project.studies, tables, strict=True)
    ]
    studies = with_agreed_names(_each_row_once(_each_profile_once(read, tables)), features)
    if features.vocabulary:
        known = {name for study in studies if study.profiles for name in study.profiles.features.features}
        listing = inputs.one(features.vocabulary, project.file, "features.vocabulary")
        vocabulary = _vocabulary(listing, features, known)
    results = tuple(
        read_result(one, ProjectLabels(studies, project.config.contrast(one.contrast)), inputs, project.file)
        for one in project.config.results
    )
    return ProjectRecords(
        project.config, project.file.name, project.file.sha256, studies, vocabulary, signature, results
    )
