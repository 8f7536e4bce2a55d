"""The faults of `benchmarks.faults`. Each spoils a pair of studies and names the rule that should fire."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd


@dataclass
class Study:
    metadata: pd.DataFrame
    """Indexed by sample, with group, second_group, site, second_site, run, plate, age and bmi."""
    table: pd.DataFrame
    """Samples in rows, genera in columns."""
    label: str = 'map = { case = "case", control = "control" }, column = "group"'


@dataclass
class Trial:
    a: Study
    b: Study
    rng: np.random.Generator
    foreign: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Real profiles of other body sites."""

    def pick(self, study: Study, group: str = "case") -> str:
        return self.rng.choice(study.metadata.index[study.metadata["group"] == group])


def _replace(study: Study, sample: str, profile: pd.Series) -> None:
    rest = study.table.drop(index=sample)
    counts = rest.to_numpy().sum() > 2 * len(rest)
    row = profile / profile.sum() if profile.sum() > 2 and not counts else profile
    study.table = pd.concat([rest, row.to_frame(sample).T]).fillna(0)


def _cell(column: str, value: str, rule: str) -> Callable[[Trial], str]:
    def plant(trial: Trial) -> str:
        trial.a.metadata.loc[trial.pick(trial.a), column] = value
        return rule

    return plant


def _abundance(value: float) -> Callable[[Trial], str]:
    def plant(trial: Trial) -> str:
        trial.a.table.loc[trial.pick(trial.a), "Streptococcus"] = value
        return "profile.values"

    return plant


def _foreign(site: str) -> Callable[[Trial], str]:
    def plant(trial: Trial) -> str:
        profiles = trial.foreign[site]
        _replace(trial.a, trial.pick(trial.a), profiles.iloc[trial.rng.integers(len(profiles))])
        return "profile.site"

    return plant


def row_twice(trial: Trial) -> str:
    trial.a.metadata = pd.concat([trial.a.metadata, trial.a.metadata.loc[[trial.pick(trial.a)]]])
    return "identity.duplicate_key"


def rewritten_id(trial: Trial) -> str:
    sample = trial.pick(trial.a)
    trial.a.table = trial.a.table.rename(index={sample: f"X{sample}"})
    return "identity.no_metadata"


def empty_profile(trial: Trial) -> str:
    trial.a.table.loc[trial.pick(trial.a)] = 0
    return "profile.depth"


def swapped_codes(trial: Trial) -> str:
    trial.a.metadata["DIQ010"] = trial.a.metadata["group"].map({"case": 2, "control": 1})
    trial.a.label = 'map = { 2 = "case", 1 = "control" }, column = "DIQ010"'
    return "label.codebook"


def shared_accession(trial: Trial) -> str:
    trial.b.metadata.loc[trial.pick(trial.b), "run"] = trial.a.metadata.loc[trial.pick(trial.a), "run"]
    return "independence.linked"


def copy_with_other_label(trial: Trial) -> str:
    _replace(trial.a, trial.pick(trial.a, "control"), trial.a.table.loc[trial.pick(trial.a)])
    return "label.conflict"


def copy_in_other_study(trial: Trial) -> str:
    _replace(trial.b, trial.pick(trial.b), trial.a.table.loc[trial.pick(trial.a)])
    return "independence.linked"


def resampled_in_other_study(trial: Trial) -> str:
    profile = trial.a.table.loc[trial.pick(trial.a)]
    drawn = trial.rng.multinomial(5000, profile / profile.sum())
    _replace(trial.b, trial.pick(trial.b), pd.Series(drawn, profile.index))
    return "independence.linked"


def people_thrice(trial: Trial) -> str:
    metadata = trial.a.metadata.sort_values("group")
    first_of_three = np.arange(len(metadata)) // 3 * 3
    trial.a.metadata = metadata.assign(**{c: metadata[c].to_numpy()[first_of_three] for c in ("age", "bmi")})
    return "identity.repeats"


def plate_by_label(trial: Trial) -> str:
    trial.a.metadata["plate"] = trial.a.metadata["group"].map({"case": "x", "control": "y"})
    return "label.batch"


def no_taxonomy(trial: Trial) -> str:
    trial.b.table.columns = [f"ASV{number}" for number in range(trial.b.table.shape[1])]
    return "profile.coverage"


FAULTS: dict[str, Callable[[Trial], str]] = {
    "a metadata row pasted twice": row_twice,
    "an id rewritten by R": rewritten_id,
    "an unknown label": _cell("group", "borderline", "label.unmapped"),
    "two label columns disagree": _cell("second_group", "control", "label.conflict"),
    "two specimen columns disagree": _cell("second_site", "stool", "specimen.conflict"),
    "a negative abundance": _abundance(-1),
    "a missing abundance": _abundance(np.nan),
    "an empty profile": empty_profile,
    "an accession in two studies": shared_accession,
    "questionnaire codes swapped": swapped_codes,
    "stool declared oral": _foreign("gut"),
    "skin declared oral": _foreign("skin"),
    "nostril declared oral": _foreign("airway"),
    "urogenital declared oral": _foreign("urogenital"),
    "a copy with the other label": copy_with_other_label,
    "a copy in another study": copy_in_other_study,
    "a copy at 5,000 reads in another study": resampled_in_other_study,
    "each person sampled three times": people_thrice,
    "cases and controls on separate plates": plate_by_label,
    "a table without its taxonomy": no_taxonomy,
}
