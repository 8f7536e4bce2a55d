"""Each screen is given simulated evidence that grows, and must hold out until its share of false alarms.

The same evidence sets it off earlier at ten times that share, so no screen can be loosened unnoticed.
"""

import numpy as np
import pandas as pd
import pytest

from cohort_audit.contracts.association import Labels
from cohort_audit.contracts.chance import A_SCREEN
from cohort_audit.contracts.columns import leaning
from cohort_audit.contracts.columns.column import Column
from cohort_audit.contracts.graph import Bar, Tie
from cohort_audit.contracts.people import copies, groups, lookalikes, names, namesakes, search
from cohort_audit.contracts.people.neighbours import Lists, Neighbours
from cohort_audit.contracts.people.space import Space
from cohort_audit.contracts.rules import confounding, leak
from cohort_audit.contracts.site import artefacts
from cohort_audit.contracts.values import made_values, reversal, shifts
from tests.projects import metadata_of, profiles_of


def halves(size):
    return Labels(np.arange(2 * size) < size, np.arange(2 * size))


def column_splits(size, *_):
    return leaning.leans(halves(size), {"x": Column.of(np.arange(2.0 * size) / 3)})[0].auc > 0.5


def cases_are_marked(count, *_):
    return count > 3 and leaning.marks(halves(20), np.arange(40) < count, 1)[0]


def reagents_follow(size, *_):
    return artefacts.following_label(pd.DataFrame({"x": np.linspace(0.1, 0.2, 2 * size)}), halves(size))


def study_opposes(size, *_):
    values = np.arange(2.0 * size)[:, None]
    signs = {"A": 1, "B": 1, "C": 1, "D": -1}
    studies = {id: reversal.Differences(["x"], sign * values, halves(size)) for id, sign in signs.items()}
    return reversal.reversals(studies, dict.fromkeys(studies, frozenset()))


def list_slid(size, *_):
    rng = np.random.default_rng(0)
    expected, noise = rng.normal(size=(2, 200))[:, : 20 + 4 * size]
    return shifts.find_shift(expected, np.roll(expected + 0.5 * noise, 1))


def pair_is_a_copy(strength, *_):
    tie = Tie((("A", "1"), ("A", "2")), Bar.COPY, "profile", copies.RESEQUENCED)
    return copies.confident([(strength, tie)], [], {"A": 100})


def studies_overlap(shared, *_):
    size = 400
    rows = np.arange(2 * size)
    space = Space([("AB"[row // size], str(row)) for row in rows], None, None, None)
    own = Lists(
        rows[:, None] // size * size + (rows[:, None] + np.arange(1, 9)) % size, np.ones((2 * size, 8))
    )
    others = Lists((rows[:, None] + size) % (2 * size), np.where(rows[:, None] % size < shared, 0.5, 2))
    return list(
        lookalikes.shared_people(Neighbours(space, own, others, np.full((2 * size, 1), 20)), rows, rows)
    )


def groups_keep_their_label(count, *_):
    person = np.concatenate([np.arange(40), np.arange(count)])
    return names.hold_together(Column.of(person), [Column.of(person % 2)])


def value_piles_up(count, *_):
    return made_values._is_spike(np.array([5.0] * count), np.array([4.0, 6.0]), 5.0)


def look_alikes_warn(pairs, project, monkeypatch):
    monkeypatch.setattr(search, "tight_groups", lambda *_: [{2 * n, 2 * n + 1} for n in range(pairs)])
    return project.study("A", metadata_of("A", 60)).review().findings("identity.clusters")


def plate_stops_four_studies(size, project, _):
    for id in "BCD":
        project.study(id, profiles=None)
    return project.study("A", metadata_of("A", 2 * size, plate=["x", "y"] * size), None).review().broken


def code_is_a_leak(size, project, _):
    metadata = metadata_of("A", 2 * size)
    table = profiles_of("A", metadata)
    table.loc["Ordinella"] = [7, 3] * size
    return project.study("A", metadata, table).review().findings("profile.leak")


def equal_ids_link(size, project, _):
    """Each person's second sample is most like their first."""
    metadata = metadata_of("A", 2 * size)
    table = profiles_of("A", metadata)
    again = (table * np.random.default_rng(0).lognormal(0, 0.8, table.shape)).round()
    found = project.study("A", metadata, table).study("B", metadata, again).review()
    return any(kind == "subject" for _, _, kind, _ in found.links)


@pytest.mark.parametrize(
    ("screen", "fires", "too_little"),
    [
        (leaning, column_splits, 4),
        (leaning, cases_are_marked, 6),
        (artefacts, reagents_follow, 5),
        (reversal, study_opposes, 6),
        (shifts, list_slid, 5),
        (copies, pair_is_a_copy, 16),
        (lookalikes, studies_overlap, 10),
        (names, groups_keep_their_label, 9),
        (made_values, value_piles_up, 7),
        (groups, look_alikes_warn, 2),
        (confounding, plate_stops_four_studies, 6),
        (leak, code_is_a_leak, 4),
        (namesakes, equal_ids_link, 4),
    ],
    ids=lambda value: getattr(value, "__name__", "").rpartition(".")[2],
)
def test_a_screen_holds_out_until_its_share(screen, fires, too_little, project, monkeypatch):
    assert fires(too_little + 1, project, monkeypatch)
    assert not fires(too_little, project, monkeypatch)
    monkeypatch.setattr(screen, "A_SCREEN", 10 * A_SCREEN)
    assert fires(too_little, project, monkeypatch)
