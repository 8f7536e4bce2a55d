"""A table to be scored, read as a study's is, and put under the model's names."""

import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from cohort_audit.contracts.declarations.project import FeatureSettings
from cohort_audit.contracts.declarations.study import ProfileFiles
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.features.profiles import StudyProfiles
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.taxonomy import collapse, harmonise
from cohort_audit.contracts.taxonomy.catalogues import split_id
from cohort_audit.pipeline.files import source_file
from cohort_audit.pipeline.shipping.model import Features
from cohort_audit.registry.profile_tables import prepare, read_files, read_with_genera, repeated_ids
from cohort_audit.registry.readers.columns import shape
from cohort_audit.registry.readers.parsed import FeatureTable

_UNLIKE = 30  # times; samples of one table differ less
_KEY = re.compile(r"`(taxonomy|annotation|scale|sheet|ignore)`(?: under \[profiles\])?|profiles\.(ignore)")
_IGNORE_LIST = re.compile(r"ignore = \[(.*)\] under \[profiles\]")


@dataclass(frozen=True, eq=False)
class NewSamples:
    name: str
    order: tuple[str, ...]
    """Each id once, as the files list them. The profiles are sorted."""
    profiles: StudyProfiles
    unusable: dict[str, str]
    """The samples that have a repeated id or a bad cell, and the place of it."""
    annotation: list[str]
    """The rows or columns that stand beside the samples, and are none."""


def _for_the_command_line(message: str, features: Features) -> str:
    """The readers' remedies speak of project files, and `predict` has none."""
    message = _IGNORE_LIST.sub(lambda found: "--ignore " + found[1].replace('", "', '" --ignore "'), message)
    message = _KEY.sub(lambda found: f"--{found[1] or found[2]}", message)
    if "[features]" in message:
        message += f" ([features] is fixed in training: this model takes {KINDS[features.kind].title} only.)"
    return message


def read_table(config: ProfileFiles, features: Features) -> NewSamples:
    kind = KINDS[features.kind]
    for key in ("taxonomy", "annotation", "scale"):
        if getattr(config, key) and key not in kind.profile_keys:
            raise InputError(f"--{key} does not go with a model of {kind.title}. Leave it out.")
    files = [source_file(Path(str(name))) for name in config.file]
    names_file = config.taxonomy or config.annotation
    names = source_file(Path(str(names_file))) if names_file else None
    settings = FeatureSettings(kind=features.kind, rank=features.rank, unnamed=features.unnamed)

    read = partial(read_files, config, files, names, feature_ids=features.names)
    try:
        table, genus_table = read_with_genera(read, settings)
    except InputError as error:
        raise InputError(_for_the_command_line(str(error), features)) from error
    order = tuple(dict.fromkeys(table.profiles.samples))
    profiles, _ = prepare(table, genus_table, {sample: sample for sample in order}, settings)
    if "abundances" in kind.traits:
        profiles = _under_model_names(profiles, features)
    bad = {
        cell.sample: f'{cell.feature} is "{cell.raw}" ({cell.place})' for cell in reversed(table.bad_cells)
    }
    name = files[0].name if len(files) == 1 else f"{files[0].name} and the files stacked with it"
    _require_same_ids(name, profiles, features)
    if not config.extract and not kind.sparse:
        _require_one_column_each(name, table)
    annotation = [heading for heading, why in table.left_out.items() if why == "annotation"]
    return NewSamples(name, order, profiles, bad | repeated_ids(table), annotation)


def _require_one_column_each(name: str, table: FeatureTable) -> None:
    """`Peptides S1` beside `Intensity S1` is told from two visits of one person by the size of its values."""
    sizes = pd.Series(table.totals, table.profiles.samples).groupby(shape)
    typical = sizes.median()[(sizes.size() > 2) & (sizes.size() == sizes.size().max())]
    if len(typical) > 1 and typical.max() > _UNLIKE * typical.min():
        low, high = (sizes.groups[form][0] for form in (typical.idxmin(), typical.idxmax()))
        raise InputError(
            f'{name}: each sample seems to have several columns, such as "{high}" and "{low}". Say which to '
            "score with --extract, as in --extract '^Intensity (.+)', or leave the others out with --ignore."
        )


def _under_model_names(profiles: StudyProfiles, features: Features) -> StudyProfiles:
    agreed = {*features.agreed, *(name for name in features.names if split_id(name)[1])}
    if not agreed:
        return profiles
    taxa, _ = collapse(profiles.deposited, profiles.names, features.rank, agreed, features.unnamed)
    return replace(profiles, features=taxa)


def genera_of_ids(profiles: StudyProfiles) -> dict[str, str]:
    genus_of = {name: harmonise(name, "genus") for name in set(profiles.names)}
    pairs = zip(profiles.deposited.features, profiles.names, strict=True)
    return {id: genus for id, name in pairs if (genus := genus_of[name])}


def _require_same_ids(name: str, profiles: StudyProfiles, features: Features) -> None:
    """`ASV1` is whatever came first in one run of the profiler."""
    if not features.genera:
        return
    here = genera_of_ids(profiles)
    shared = sorted(here.keys() & features.genera.keys())
    differing = [id for id in shared if here[id] != features.genera[id]]
    if 2 * len(differing) > len(shared):
        id = differing[0]
        raise InputError(
            f'{name}: the model knows features by their ids, but "{id}" is {here[id]} here and was '
            f"{features.genera[id]} in training, and {len(differing):,} of {len(shared):,} shared ids differ "
            'so. Give a table with the training ids, or train with rank = "genus".'
        )
