"""What holds for every rule, on a simulated project that sets off many of them."""

import re

import numpy as np
import pytest

from cohort_audit.contracts.rules import STAGES
from tests.projects import Project, metadata_of, profiles_of

ROW = np.arange(72)


def troubled(folder, numbers):
    """Families in which only the first member has an age, a copied profile, and a plate of cases."""
    project, is_case = Project(folder), (ROW // 3) % 2 == 0
    metadata = metadata_of("A", 72, group=np.where(is_case, "T2D", "healthy"), family=ROW // 3 + 10)
    metadata["age"] = np.where((ROW % 3 == 0) == is_case, 30 + ROW % 17, np.nan)
    metadata["plate"] = np.where(is_case ^ (ROW < 9), "x", "y")
    metadata["grade of visit"] = np.where(is_case, "sick", "well")
    metadata["RIN"] = is_case + ROW / 100
    table = profiles_of("A", metadata)
    table["A2"] = table["A1"]
    ids = [f"id{number:02}" for number in numbers]
    return project.study("A", metadata.assign(id=ids), table.set_axis(ids, axis=1)).study("B").review()


def test_a_rule_called_twice_finds_the_same(tmp_path):
    found = troubled(tmp_path, ROW)
    assert len({rule.id for rule, _ in found.review.findings.items}) >= 4
    for rule in (rule for stage in STAGES for rule in stage.rules if rule.check):
        assert list(rule.check(found.review.project)) == list(rule.check(found.review.project))


@pytest.mark.parametrize("seed", range(3))
def test_renaming_the_ids_changes_no_finding(tmp_path, seed):
    def findings(name, numbers):
        row_of = {f"id{number:02}": f"row {row}" for row, number in enumerate(numbers)}
        items = troubled(tmp_path / name, numbers).review.findings.items
        texts = (f"{rule.id} {one.sample} {one.message} {one.spoils}" for rule, one in items)
        return sorted(re.sub(r"id\d\d", lambda match: row_of[match[0]], text) for text in texts)

    shuffles = np.random.default_rng(seed)
    assert findings("a", shuffles.permutation(72)) == findings("b", shuffles.permutation(72))
