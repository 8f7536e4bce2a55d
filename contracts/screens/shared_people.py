"""Two studies of the same people, with no id to show it.

Now and then a sample is much closer to one of another study than either is to any stranger of its own. Where
many are, the studies share people.
"""

from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from cohort_audit.contracts.screens.likeness import Lists, Space
from cohort_audit.contracts.screens.tightness import best_ratios, gaps, strangers

_CLOSE = 0.75
_MIN_PEOPLE = 5
_LOOK_ALIKES = 0.003  # real strangers are that close about this often, however many features they differ in
_FALSE_LINK = 1e-4
_FALSE_SHARE = 0.1
_LISTED = 8
_SIDES = ["first", "second"]


def shared_people(
    space: Space, own: Mapping[str, Lists], unit: np.ndarray, known: np.ndarray
) -> Iterator[tuple[tuple[str, str], np.ndarray]]:
    """Each two studies that share people, and the pairs of rows that are probably one person's.

    `own` holds each study's neighbours within it, and `unit` numbers the rows that belong together there.
    Rows with one number in `known` are joined across studies already, so their pairs count but are not given.
    """

    @cache
    def by_chance(study: str) -> np.ndarray:
        simulated = strangers(space.points[space.rows[study]], 3)
        return np.sort(best_ratios(simulated, gaps(simulated, 1, 2)))

    def expected(studies: tuple[str, str], ratios: np.ndarray) -> np.ndarray:
        """How many pairs of strangers come this close."""
        rates = [np.searchsorted(by_chance(study), ratios) / len(by_chance(study)) for study in studies]
        return min(len(space.rows[study]) for study in studies) * (np.maximum(*rates) + _LOOK_ALIKES)

    def people(found: pd.DataFrame) -> np.ndarray:
        """How many are matched by each pair and those before it."""
        return np.minimum(*(np.cumsum(~pd.Index(unit[found[side]]).duplicated()) for side in _SIDES))

    names = list(space.rows)
    pairs = _closer_than_strangers(space, own, unit).sort_values(["ratio", *_SIDES])
    close = pairs[pairs["ratio"] < _CLOSE].groupby(["a", "b"]).size()
    for a, b in close.index[close >= _MIN_PEOPLE]:
        studies, found = (names[a], names[b]), pairs[(pairs["a"] == a) & (pairs["b"] == b)]
        count = people(found[found["ratio"] < _CLOSE])[-1]
        if count >= _MIN_PEOPLE and pdtrc(count - 1, expected(studies, np.array(_CLOSE))) < _FALSE_LINK:
            new = found[known[found["first"]] != known[found["second"]]]
            ratios = new["ratio"].to_numpy()
            # Once the studies are known to share many people, weaker pairs are probably theirs too.
            likely = (ratios < _CLOSE) | (expected(studies, ratios) <= _FALSE_SHARE * people(new))
            yield studies, new[_SIDES].to_numpy()[: np.flatnonzero(likely).max(initial=-1) + 1]


def _closer_than_strangers(space: Space, own: Mapping[str, Lists], unit: np.ndarray) -> pd.DataFrame:
    """Pairs of rows `first` and `second`, their studies' numbers `a` and `b`, and their `ratio`."""
    everyone = np.arange(len(space.members))
    study = np.repeat(np.arange(len(space.rows)), [len(rows) for rows in space.rows.values()])
    stranger = np.empty(len(everyone))
    for name, rows in space.rows.items():
        apart = unit[own[name].rows] != unit[rows, None]
        stranger[rows] = own[name].distances.min(axis=1, where=apart, initial=np.inf)
    found = []
    for number, rows in enumerate(space.rows.values()):
        others = space.neighbours(rows, everyone[study != number], _LISTED)
        usual = np.minimum(stranger[rows, None], stranger[others.rows])
        place = np.nonzero((others.distances < usual) & np.isfinite(usual))
        first, second = np.sort([rows[place[0]], others.rows[place]], axis=0)
        ratio = others.distances[place] / usual[place]
        columns = {"a": study[first], "b": study[second], "first": first, "second": second, "ratio": ratio}
        found.append(pd.DataFrame(columns))
    return pd.concat(found).drop_duplicates(_SIDES)
