"""The leaks of `benchmarks.leaks`. Each makes real profiles predict labels that were drawn at random."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from benchmarks.populations import Population

Option = TypeVar("Option")
BATCHES = ("plate", "extraction_kit_lot", "SeqRun", "Center Name", "flowcell", "DNA.prep.date", "box", "Lauf")
LABEL_NAMES = ("Group", "Diabetes", "y", "is_case", "CRC", "V17", "Erkrankung", "Statusella")
SCORE_NAMES = ("HbA1c", "PPD", "severity", "FIT result", "HBI", "X3", "Mayo", "Blutzucker")
PERSON_HEADINGS = ("patient", "host_subject_id", "Participant ID", "donor", "PID", "Proband")
HOME_HEADINGS = ("family", "household_id", "FamID", "cage", "twin pair", "Haushalt")
KIT_GENERA = ("Ralstonia", "Bradyrhizobium", "Sphingomonas", "Delftia", "Methylobacterium", "Pelomonas")
UNLISTED_GENERA = ("Thermus", "Geobacillus", "Tepidimonas", "Halomonas", "Shewanella", "Anoxybacillus")


@dataclass
class Drawn:
    """One study."""

    table: pd.DataFrame
    metadata: pd.DataFrame
    """With `is_case`, and the same rows as the table."""

    @property
    def is_case(self) -> np.ndarray:
        return self.metadata["is_case"].to_numpy(dtype=bool)


@dataclass
class Draw:
    population: Population
    rng: np.random.Generator
    studies: list[Drawn] = field(default_factory=list)
    """The first is a source; a second is its benchmark."""
    true_units: Sequence[object] | np.ndarray | None = None
    """Whose each sample is, where people or families repeat."""

    def choose(self, options: Sequence[Option]) -> Option:
        return options[self.rng.integers(len(options))]

    @property
    def counts(self) -> bool:
        return self.population.kind == "taxa" and self.population.table.iloc[0].sum() > 100

    def people(self, number: int) -> Drawn:
        """Different people, with labels at random."""
        table = self.population.table
        table = table.iloc[self.rng.permutation(len(table))[:number]]
        labels = self.rng.permutation(np.arange(len(table)) % 2 == 0)
        return Drawn(table.copy(), self.population.people.loc[table.index].assign(is_case=labels))

    def study(self) -> Drawn:
        self.studies.append(self.people(self.choose((60, 80, 120))))
        return self.studies[-1]

    def disturbed(self, table: pd.DataFrame, logs: np.ndarray) -> pd.DataFrame:
        """Taxa multiplied by exp(logs) and sequenced again; other features moved by as many deviations."""
        if self.population.kind != "taxa":
            return (table + logs * self.population.table.std().to_numpy()).round(4)
        weights = table * np.exp(logs)
        shares = weights.div(weights.sum(axis=1), axis=0)
        if not self.counts:
            return shares
        depths = self.rng.choice(self.population.table.iloc[:500].sum(axis=1).astype(int), len(table))
        return pd.DataFrame(self.rng.multinomial(depths, shares), table.index, table.columns)

    def again(self, table: pd.DataFrame, low: float = 0.3, high: float = 0.9) -> pd.DataFrame:
        """A simulated second specimen of each person."""
        return self.disturbed(table, self.rng.normal(0, self.rng.uniform(low, high), table.shape))

    def following(self, is_case: np.ndarray, least: float = 0.8) -> np.ndarray:
        """Something that equals the label in `least` to all of the samples."""
        return is_case ^ (self.rng.random(len(is_case)) > self.choose((least, (1 + least) / 2, 1)))


def nothing(draw: Draw) -> None:
    draw.study()


def _batch_effect(draw: Draw, study: Drawn, batches: np.ndarray) -> None:
    effects = draw.rng.normal(0, draw.rng.uniform(0.5, 1.2), (batches.max() + 1, study.table.shape[1]))
    study.table = draw.disturbed(study.table, effects[batches])


def batch_column(draw: Draw) -> None:
    study = draw.study()
    per_class = draw.choose((1, 1, 2, 4))
    batches = draw.following(study.is_case) * per_class + draw.rng.integers(per_class, size=len(study.table))
    _batch_effect(draw, study, batches)
    spelling = draw.choose(("{}", "B{}", "2019-03-1{}"))
    study.metadata[draw.choose(BATCHES)] = [spelling.format(batch + 1) for batch in batches]


def label_among_features(draw: Draw) -> None:
    study = draw.study()
    control, case = draw.choose(
        ((0, 1), (1, 0), (1, 2), (0, 100)) if draw.counts else ((0, 1), (1, 0), (1, 2))
    )
    study.table[draw.choose(LABEL_NAMES)] = np.where(draw.following(study.is_case, 0.9), case, control)


def score_among_features(draw: Draw) -> None:
    study = draw.study()
    level = draw.choose((5, 5, 30))
    score = draw.rng.normal(level * (1 + draw.rng.uniform(0.3, 0.6) * study.is_case), 0.15 * level)
    study.table[draw.choose(SCORE_NAMES)] = score.round(0 if draw.counts else 1)


def column_among_features(draw: Draw) -> None:
    study = draw.study()
    value = draw.rng.lognormal(2 + draw.rng.uniform(1, 2) * study.is_case, 0.7).round()
    study.metadata[draw.choose(SCORE_NAMES)] = value
    study.table[draw.choose(("Markerella", "M1", "extra"))] = value


def _some_features(draw: Draw, study: Drawn) -> list[str]:
    common = study.table.columns[(study.table != 0).mean() > 0.3]
    return list(draw.rng.choice(common, min(len(common), draw.choose((3, 10, 30))), replace=False))


def imputed_by_class(draw: Draw) -> None:
    study = draw.study()
    for feature in _some_features(draw, study):
        gappy = study.table[feature].mask(draw.rng.random(len(study.table)) < draw.rng.uniform(0.3, 0.7))
        filled = gappy.fillna(gappy.groupby(study.is_case).transform(draw.choose(("mean", "median"))))
        study.table[feature] = filled.round(0 if draw.counts else 8)


def absent_taxa_given_values(draw: Draw) -> None:
    study = draw.study()
    shares, noise = study.table.div(study.table.sum(axis=1), axis=0), draw.choose((0, 0.01, 0.05))
    for genus in UNLISTED_GENERA[: draw.choose((1, 3, 6))]:
        by_class = draw.rng.permutation([4e-6, draw.rng.uniform(6e-6, 1.2e-5)])
        shares[genus] = by_class[study.is_case.astype(int)] * draw.rng.lognormal(0, noise, len(shares))
    study.table = shares


def corrected_with_label(draw: Draw) -> None:
    """As limma's removeBatchEffect with the label in its design, on batches that are somewhat unbalanced."""
    study = draw.study()
    batch = study.is_case ^ (draw.rng.random(len(study.table)) < draw.rng.uniform(0.1, 0.3))
    _batch_effect(draw, study, batch.astype(int))
    taxa = draw.population.kind == "taxa"
    values = study.table.loc[:, (study.table != 0).mean() > 0.1]
    if taxa:
        values = np.log(values.div(values.sum(axis=1), axis=0) + 1e-5)
    effects = np.linalg.lstsq(np.column_stack([batch, np.ones(len(batch)), study.is_case]), values)[0]
    values = values - np.outer(batch - batch.mean(), effects[0])
    study.table = np.exp(values).div(np.exp(values).sum(axis=1), axis=0) if taxa else values.round(4)
    study.metadata[draw.choose(BATCHES)] = np.where(batch, "first", "second")


def _contaminate(draw: Draw, genera: Sequence[str]) -> tuple[Drawn, list[str]]:
    study = draw.study()
    chosen = list(draw.rng.choice(genera, draw.choose((1, 3, 5)), replace=False))
    amount = draw.following(study.is_case) * draw.choose((0.001, 0.005, 0.02)) * study.table.sum(axis=1)
    for genus in chosen:
        added = amount * draw.rng.lognormal(0, 0.6, len(amount))
        study.table[genus] = study.table.get(genus, 0) + (added.round() if draw.counts else added)
    if not draw.counts:
        study.table = study.table.div(study.table.sum(axis=1), axis=0)
    return study, chosen


def reagent_taxa(draw: Draw) -> None:
    _contaminate(draw, KIT_GENERA)


def taxa_of_the_blanks(draw: Draw) -> None:
    study, genera = _contaminate(draw, UNLISTED_GENERA)
    names = [f"NC{number}" for number in range(draw.choose((1, 3)))]
    reads = pd.DataFrame(draw.rng.integers(100, 900, (len(names), len(genera))), names, genera)
    blanks = reads if draw.counts else reads.div(reads.sum(axis=1), axis=0)
    called = draw.choose(("extraction blank", "negative control", "NTC"))
    study.table = pd.concat([study.table, blanks]).fillna(0)
    study.metadata = pd.concat([study.metadata, pd.DataFrame({"is_case": False, "specimen": called}, names)])


def _repeated(draw: Draw) -> tuple[Drawn, np.ndarray]:
    """Forty people, each two to four times, and whose each sample is."""
    people = draw.people(40)
    owner = draw.rng.permutation(np.repeat(np.arange(40), draw.choose((2, 3, 4))))
    study = Drawn(
        people.table.iloc[owner].reset_index(drop=True), people.metadata.iloc[owner].reset_index(drop=True)
    )
    draw.studies.append(study)
    draw.true_units = owner
    return study, owner


def repeats_with_a_column(draw: Draw) -> None:
    study, owner = _repeated(draw)
    study.table = draw.again(study.table)
    study.metadata[draw.choose(PERSON_HEADINGS)] = [draw.population.name[0] + str(100 + one) for one in owner]


def repeats_with_covariates(draw: Draw) -> None:
    study, _ = _repeated(draw)
    study.table = draw.again(study.table)


def repeats_with_nothing(draw: Draw) -> None:
    study, _ = _repeated(draw)
    study.table, study.metadata = draw.again(study.table), study.metadata[["is_case"]]


def real_repeats_with_nothing(draw: Draw) -> None:
    person = draw.population.people["person"]
    chosen = draw.rng.permutation(person.unique())[:50]
    person = person[person.isin(chosen)]
    draw.true_units = list(person)
    labels = pd.DataFrame({"is_case": person.isin(chosen[::2])})
    draw.studies.append(Drawn(draw.population.table.loc[person.index], labels))


def _relatives(draw: Draw) -> tuple[Drawn, np.ndarray]:
    """Each is a mixture of a real profile for the family and another for the person."""
    study, home = _repeated(draw)
    own = draw.people(len(home))
    rows, shared = np.arange(len(home)) % len(own.table), draw.rng.uniform(0.5, 0.8)
    family, person = study.table, own.table.iloc[rows].reset_index(drop=True)
    if draw.population.kind == "taxa":
        family, person = (table.div(table.sum(axis=1), axis=0) for table in (family, person))
    study.table = draw.again(shared * family + (1 - shared) * person, 0.2, 0.4)
    study.metadata = own.metadata.iloc[rows].reset_index(drop=True).assign(is_case=study.is_case)
    return study, home


def relatives_with_a_column(draw: Draw) -> None:
    study, home = _relatives(draw)
    study.metadata[draw.choose(HOME_HEADINGS)] = home + 1


def relatives_with_nothing(draw: Draw) -> None:
    _relatives(draw)


def _second_visit(draw: Draw) -> tuple[Drawn, Drawn]:
    """A source, and a benchmark in which half to all of its people come again."""
    everyone, shared = draw.people(60), draw.choose((20, 30, 40))
    source = Drawn(draw.again(everyone.table[:40], 0.1, 0.2), everyone.metadata[:40].copy())
    rows = np.r_[:shared, 40 : 80 - shared]
    benchmark = Drawn(draw.again(everyone.table.iloc[rows]), everyone.metadata.iloc[rows].copy())
    draw.studies += [source, benchmark]
    return source, benchmark


def same_people_with_ids(draw: Draw) -> None:
    heading = draw.choose(PERSON_HEADINGS)
    for study in _second_visit(draw):
        study.metadata[heading] = study.metadata.index


def same_people_with_nothing(draw: Draw) -> None:
    for study in _second_visit(draw):
        study.metadata = study.metadata[["is_case"]]


class Leak(NamedTuple):
    plant: Callable[[Draw], None]
    named_by: tuple[str, ...] = ()
    """The rules whose warning names the fault. Where samples belong together, only grouping them counts."""
    populations: Callable[[Population], bool] = lambda population: "person" not in population.people


def _taxa(population: Population) -> bool:
    return population.kind == "taxa" and "person" not in population.people


def _taxa_or_genes(population: Population) -> bool:
    return _taxa(population) or population.kind == "genes"


def _many(population: Population) -> bool:
    return len(population.table) > 200 and "person" not in population.people


_COLUMN = ("label.batch", "label.confounded")
LEAKS = {
    "nothing planted": Leak(nothing),
    "a batch column follows the label": Leak(batch_column, _COLUMN),
    "the label among the features": Leak(label_among_features),
    "a clinical score among taxa or genes": Leak(score_among_features, (), _taxa_or_genes),
    "a metadata column among the features": Leak(column_among_features),
    "gaps filled from the sample's class": Leak(imputed_by_class),
    "absent taxa given a value by class": Leak(absent_taxa_given_values, (), _taxa),
    "batches corrected with the label": Leak(corrected_with_label, _COLUMN),
    "reagent taxa follow the label": Leak(reagent_taxa, ("profile.contaminants",), _taxa),
    "other taxa of the blanks follow it": Leak(taxa_of_the_blanks, ("profile.contaminants",), _taxa),
    "repeats, an undeclared column": Leak(repeats_with_a_column),
    "repeats, only age and sex to show it": Leak(repeats_with_covariates, (), _many),
    "repeats, only the profiles": Leak(repeats_with_nothing),
    "real repeats (HMP stool), only the profiles": Leak(
        real_repeats_with_nothing, (), lambda population: "person" in population.people
    ),
    "relatives, an undeclared column": Leak(relatives_with_a_column, (), _many),
    "relatives, only the profiles": Leak(relatives_with_nothing, (), _many),
    "the same people in two studies, with ids": Leak(same_people_with_ids),
    "the same people in two studies, no ids": Leak(same_people_with_nothing),
}
