import os

import numpy as np
import pytest

from cohort_audit.registry import cache
from cohort_audit.registry.sources import cache_folder

ENTRY = {"values": np.zeros(1000)}


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("COHORT_AUDIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_the_cache_is_private_even_where_an_open_folder_was_there(root):
    (root / "fits").mkdir(mode=0o755, parents=True)
    cache.store("fits", "a", ENTRY)
    cache.store("tables", "a", ENTRY)
    assert {folder.stat().st_mode & 0o777 for folder in root.iterdir()} == {0o700}


def test_a_read_only_cache_is_read_and_writing_goes_elsewhere(root, monkeypatch):
    cache.store("fits", "a", ENTRY)
    monkeypatch.setattr(os, "access", lambda path, mode: not path.is_relative_to(root))
    cache.store("fits", "b", ENTRY)
    assert cache.load("fits", "a")["values"].size == 1000
    assert [path.name for path in (root / "fits").iterdir()] == ["a.npz"]
    assert not cache_folder("downloads").is_relative_to(root)


def test_pruning_takes_the_oldest_of_our_files_and_none_in_use(root):
    for age, name in enumerate("abc"):
        cache.store("fits", name, ENTRY)
        os.utime(root / "fits" / f"{name}.npz", (age, age))
    cache.store("fits", "fresh", ENTRY)
    (root / "notes.txt").write_text("not ours")
    os.utime(root / "notes.txt", (0, 0))
    cache.prune(2 * (root / "fits" / "a.npz").stat().st_size + 100)
    assert sorted(path.stem for path in root.rglob("*.*")) == ["c", "fresh", "notes"]
    cache.prune(0)
    assert sorted(path.stem for path in root.rglob("*.*")) == ["fresh", "notes"]
