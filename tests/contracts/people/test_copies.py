"""Tables are simulated unless a test takes `real_data`."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from benchmarks import duplicate_data
from cohort_audit.contracts.features.profiles import Profiles, StudyProfiles
from cohort_audit.contracts.people.copies import IDENTICAL, RESEQUENCED, THINNED
from cohort_audit.contracts.people.neighbours import nearest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def people(rng, count, prefix="S", genera=60, reads=20_000, spread=1.2):
    shares = rng.lognormal(0, spread, (count, genera)) / np.arange(2, genera + 2)
    table = pd.DataFrame(shares, [f"{prefix}{n}" for n in range(count)], [f"G{n}" for n in range(genera)])
    return duplicate_data.resampled(table, reads, rng)


def again(table, rng, reads=5000):
    return duplicate_data.resampled(table, reads, rng).rename(index=lambda name: f"{name}-again")


def study(table, unit="counts", genus_of=None):
    def profiles(frame):
        return Profiles(tuple(frame.index), tuple(frame.columns), sparse.csr_array(frame.to_numpy(float)))

    genera = profiles(table if genus_of is None else table.T.groupby(genus_of).sum().T)
    return StudyProfiles(profiles(table), genera, genera, table.sum(axis=1).to_numpy(float), unit)


def linked(**tables):
    studies = {name: study(one) if isinstance(one, pd.DataFrame) else one for name, one in tables.items()}
    return {(row.sample_a, row.sample_b): row.how for row in duplicate_data.copies(studies).itertuples()}


def with_again(names):
    return {(name, f"{name}-again") for name in names}


def test_a_rescaled_copy_is_identical_even_with_no_strangers(rng):
    table = people(rng, 2)
    percent = 100 * table.div(table.sum(axis=1), axis=0)[:1].rename(index={"S0": "T0"})
    assert linked(a=table, b=study(percent, "percent")) == {("S0", "T0"): IDENTICAL}


def test_a_copy_under_wholly_other_names_is_found(rng):
    table = people(rng, 20)
    renamed = pd.concat([table[:1], people(rng, 10, "T")]).add_prefix("other ").iloc[:, ::-1]
    assert linked(a=table, b=renamed) == {("S0", "S0"): IDENTICAL}


@pytest.mark.parametrize("unit", ["counts", "proportions"])
def test_a_small_study_rarefied_whole_is_found(rng, unit):
    table = people(rng, 12, genera=25)
    thin = again(table, rng, 3000)
    found = linked(a=table, b=study(thin if unit == "counts" else thin / 3000, unit))
    assert found == dict.fromkeys(with_again(table.index), THINNED)


def test_a_rarefied_copy_with_some_genera_renamed_is_found(rng):
    table = people(rng, 60)
    copy = pd.concat([again(table[:5], rng), people(rng, 30, "T")]).rename(columns={"G0": "X", "G3": "Y"})
    assert set(linked(a=table, b=copy)) == with_again(table.index[:5])


def test_a_resequenced_specimen_is_found_within_its_study(rng):
    table = people(rng, 80)
    twin = again(table[:1] * rng.lognormal(0, 0.2, (1, 60)), rng, 30_000)
    assert linked(a=pd.concat([table, twin])) == {("S0", "S0-again"): RESEQUENCED}


@pytest.mark.parametrize("copies", [3, 10])
def test_a_specimen_deposited_many_times_at_several_depths_is_found(rng, copies):
    table = people(rng, 60)
    extra = [again(table[:1], rng, 2000 * n).add_suffix(str(n), axis=0) for n in range(1, copies)]
    found = linked(a=pd.concat([table, *extra]))
    assert {name for pair in found for name in pair} == {"S0", *(one.index[0] for one in extra)}


def test_a_huge_group_of_copies_gives_a_pair_for_each_copy(rng):
    table = people(rng, 30)
    copies = table.iloc[[0] * 500].set_axis([f"copy{n}" for n in range(500)])
    assert len(linked(a=pd.concat([table, copies]))) == 500


def test_a_twin_is_linked_to_each_copy_of_its_original(rng):
    table = people(rng, 40)
    found = linked(a=pd.concat([table, table[:1].set_axis(["Z"])]), b=again(table[:1], rng))
    assert set(found) == {("S0", "Z"), ("S0", "S0-again"), ("Z", "S0-again")}


def test_finer_features_tell_apart_people_whose_genera_agree(rng):
    genera = people(rng, 40, genera=30)
    genera.iloc[1] = again(genera[:1], rng, 20_000).iloc[0]
    splits = rng.multinomial(genera.to_numpy(), rng.dirichlet(np.ones(4), (40, 30)))
    variants = pd.DataFrame(splits.reshape(40, -1), genera.index, [f"G{n // 4}.{n}" for n in range(120)])
    assert set(linked(a=genera)) == {("S0", "S1")}
    assert not linked(a=study(variants, genus_of=lambda name: name.split(".")[0]))


def test_profiles_dominated_by_one_genus_are_not_twins(rng):
    table = people(rng, 60)
    dominated = table.iloc[[0] * 4].set_axis(list("ABCD")).assign(G0=1_000_000)
    pure = (0 * table[:3]).set_axis(list("EFG")).assign(G0=5000)
    assert not linked(a=pd.concat([table, again(dominated, rng), pure]))


def test_two_habitats_do_not_agree_in_the_one_genus_that_they_share(rng):
    soil, stool = people(rng, 40, reads=600), people(rng, 40, "T").add_prefix("gut ")
    assert not linked(a=soil.assign(G0=300), b=stool.rename(columns={"gut G0": "G0"}).assign(G0=8000))


def test_two_samples_from_another_habitat_are_not_twins(rng):
    foreign = people(rng, 2, "F").add_prefix("gut ")
    assert not linked(a=pd.concat([people(rng, 40), foreign]).fillna(0))


@pytest.mark.parametrize("spread", [0, 0.3, 1])
def test_small_studies_of_strangers_have_no_links(rng, spread):
    for _ in range(15):
        a, b = (people(rng, 12, name, genera=25, spread=spread) for name in "ab")
        assert not linked(a=a, b=b)


def test_two_classes_without_personal_variation_are_not_two_specimens(rng):
    table = people(rng, 2).iloc[[0, 1] * 6].set_axis(list("ABCDEFGHIJKL"))
    assert not linked(a=again(table, rng))


def test_the_order_of_studies_rows_and_columns_does_not_matter(rng):
    a = people(rng, 70, genera=150)
    b = pd.concat([again(a[:6], rng), a[6:8], people(rng, 30, "T", genera=150)])
    shuffled = [t.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2) for t in (a, b)]
    found = duplicate_data.copies({"a": study(a), "b": study(b)})
    assert len(found) == 8
    assert found.equals(duplicate_data.copies({"b": study(shuffled[1]), "a": study(shuffled[0])}))


def test_empty_studies_and_samples_are_passed_over(rng):
    table = people(rng, 20)
    assert not linked()
    assert not linked(a=table[:0], b=0 * table, c=table[:1], d=table.iloc[1:, :1])


def test_a_table_without_named_genera_is_searched_by_its_own_features(rng):
    table = people(rng, 40)
    whole = study(pd.concat([table, again(table[:1], rng)]))
    none = Profiles(whole.deposited.samples, (), sparse.csr_array((41, 0)))
    unnamed = StudyProfiles(whole.deposited, none, none, whole.totals, "counts")
    assert set(linked(a=unnamed)) == with_again(["S0"])
    assert set(linked(a=unnamed, b=people(rng, 9, "T"))) == with_again(["S0"])


def test_the_blocked_search_agrees_with_a_full_sort(rng):
    points = rng.normal(size=(1500, 12)).astype(np.float32)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    assert (nearest(points[:500], points, 5)[0] == np.argsort(-points[:500] @ points.T, axis=1)[:, :5]).all()


def test_resequenced_hmp_specimens_are_found(real_data):
    whole, facts = duplicate_data.hmp(real_data)
    facts = facts.assign(row=range(len(facts))).query("site == 'Oral'")
    pairs = list(linked(hmp=whole.take(facts["row"])))
    twins = facts.index[facts["specimen"].duplicated(keep=False) & (facts["specimen"] != "no_data")]
    found = {name for a, b in pairs if facts["specimen"][a] == facts["specimen"][b] for name in (a, b)}
    assert twins.isin(found).mean() >= 0.7
    assert sum(facts["person"][a] != facts["person"][b] for a, b in pairs) <= 6


def test_public_cohorts_are_not_linked_until_rows_are_planted(real_data, rng):
    counts, lineages = duplicate_data.nhanes(real_data)
    studies = duplicate_data.periodontitis(real_data) | {"India": duplicate_data.india(real_data)}
    studies["NHANES"] = duplicate_data.from_frame(counts, lineages)
    assert duplicate_data.copies(studies).query("study_a != study_b").empty
    copies = duplicate_data.resampled(counts.sample(300, random_state=0), 3000, rng)
    found = linked(a=studies["NHANES"], b=duplicate_data.from_frame(copies, lineages))
    assert sum(a == b for a, b in found) >= 297
