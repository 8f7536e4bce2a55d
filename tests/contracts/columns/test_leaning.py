"""All data here is simulated."""

import numpy as np
import pandas as pd
import pytest

from cohort_audit.contracts.association import Labels
from cohort_audit.contracts.columns.column import Column
from cohort_audit.contracts.columns.leaning import GIVES_AWAY, leans

LABEL = np.arange(60) < 30
ROW = np.arange(60)


def screen_confounding(is_case, table):
    columns = {name: Column.of(cells) for name, cells in table.items()}
    return [lean for lean in leans(Labels(is_case, np.arange(len(table))), columns) if lean.auc >= GIVES_AWAY]


@pytest.mark.parametrize(
    "column",
    [
        np.where(LABEL, 1000, 9000) + ROW,
        np.where(LABEL, "plaque", "saliva"),
        np.where(LABEL, 1, 2) + 2 * (ROW % 3),
        [f"plate {n // 5}" for n in ROW],
        np.where(LABEL, ROW, np.nan),
    ],
    ids=["depth", "specimen", "numbered-batches", "twelve-plates", "measured-in-cases-only"],
)
def test_a_column_that_gives_the_label_away_is_named(column):
    table = pd.DataFrame({"suspect": column, "sex": np.where(ROW % 2, "F", "M")})
    (found,) = screen_confounding(LABEL, table)
    assert (found.name, found.auc) == ("suspect", 1)
    assert screen_confounding(LABEL[::-1], table.iloc[::-1, ::-1]) == [found]


def test_ids_constants_gaps_and_a_moderate_risk_factor_are_not():
    age = np.random.default_rng(0).normal(50 + 8 * LABEL, 10)
    table = pd.DataFrame({"id": [f"S{n}" for n in ROW], "country": "X", "bmi": np.nan, "age": age})
    assert screen_confounding(LABEL, table) == []


def test_a_perfect_split_of_six_samples_may_be_chance():
    assert screen_confounding(np.arange(6) < 3, pd.DataFrame({"age": range(6)})) == []


def test_small_studies_with_many_levels_seldom_raise_an_alarm():
    rng = np.random.default_rng(0)
    alarms = 0
    for _ in range(200):
        table = pd.DataFrame({"batch": rng.choice(list("abcdefg"), 14), "depth": rng.normal(size=14)})
        alarms += bool(screen_confounding(np.arange(14) < 7, table))
    assert alarms <= 4
