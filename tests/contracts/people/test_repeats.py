"""Covariates are simulated unless a test takes `real_data`."""

import numpy as np
import pandas as pd
import pytest

from cohort_audit.contracts.people.repeats import screen_repeats


def people(count, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.integers(20, 80, count).astype(float),
            "sex": rng.choice(["F", "M"], count),
            "label": rng.choice(["case", "control"], count),
        }
    )


def matched(table):
    cases = table[: len(table) // 4].assign(label="case")
    return pd.concat([cases, *[cases.assign(label="control")] * 3], ignore_index=True)


@pytest.mark.parametrize("visits", [2, 3, 6])
def test_people_sampled_several_times_are_noticed(visits):
    table = pd.concat([people(30).assign(visit=visit) for visit in range(visits)], ignore_index=True)
    assert screen_repeats(table.drop(columns="visit")).message
    assert screen_repeats(table).message
    assert screen_repeats(table) == screen_repeats(table.iloc[::-1, ::-1])


@pytest.mark.parametrize("count", [32, 60, 400])
@pytest.mark.parametrize(
    "design",
    [
        lambda t: t,
        lambda t: t.assign(born=2020 - t["age"], group=(t["age"] // 10).astype(str) + "0s"),
        lambda t: t.assign(label=np.where(t["age"] > 50, "case", "control")),
        lambda t: t.assign(age=t["age"].where(t.index % 3 == 0, t["age"] // 5 * 5)),
        lambda t: t.assign(age=t["age"].clip(upper=60)),
        lambda t: t.assign(latitude=t.index % 7 * 3.3, centre=(t.index % 7).astype(str) + "c"),
        lambda t: t.assign(age=t["age"].mask(t.index % 4 == 0)),
        matched,
    ],
    ids=["plain", "nested", "age-decides", "rounded", "top-coded", "centres", "gaps", "matched"],
)
def test_different_people_are_not(design, count):
    assert not any(screen_repeats(design(people(count, seed))).message for seed in range(4))


def test_categories_alone_or_a_few_rows_are_not_checkable():
    assert screen_repeats(people(50).drop(columns="age")) is None
    assert screen_repeats(people(50).assign(age=np.nan)) is None
    assert screen_repeats(people(8)) is None
    assert screen_repeats(people(0)) is None


def test_one_public_cohort_repeats_people(real_data):
    fired = []
    for path in sorted(real_data.glob("periodontitis/*_metadata.csv")):
        found = screen_repeats(pd.read_csv(path, index_col="run").rename(columns={"Group": "label"}))
        if found and found.message:
            fired.append((path.name, found.message[:36]))
    assert fired == [("PRJNA678453_metadata.csv", "59 samples hold only 18 combinations")]


def test_nhanes_does_not(real_data):
    import pyreadstat

    demo, diq = (pyreadstat.read_xport(str(real_data / f"nhanes/{n}_F.xpt"))[0] for n in ("DEMO", "DIQ"))
    table = demo.merge(diq, on="SEQN")[["RIDAGEYR", "RIAGENDR", "RIDRETH1", "DIQ010"]]
    assert not screen_repeats(table.rename(columns={"DIQ010": "label"})).message
