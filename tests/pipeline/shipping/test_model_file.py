"""Model files of format 1 keep their scores in every release, and no other file is taken for one.

The files in format-1/ were trained on simulated data. Never make them again.
"""

import json
import pickle
from functools import reduce
from operator import getitem
from pathlib import Path

import pandas as pd
import pytest

from cohort_audit.pipeline.shipping.file import checksum
from tests.pipeline.shipping.shipping import cli

STORED = Path(__file__).parent / "format-1"
MODEL, TABLE = STORED / "taxa.json", STORED / "taxa.csv"
FOREST, BOOSTED = (("scorer", "members", member, "trees", 0) for member in (1, 2))


def refusal(tmp_path, content):
    (tmp_path / "model.json").write_bytes(content)
    said = cli("predict", tmp_path / "model.json", TABLE)
    assert (said.code, said.out) == (2, "")
    assert "model.json" in said.err
    return said.err


@pytest.mark.parametrize("kind", ["taxa", "genes", "measurements"])
def test_format_1_keeps_its_scores(kind):
    expected = pd.read_csv(STORED / "scores.csv").query("kind == @kind").set_index("sample")["score"]
    rows = cli("predict", STORED / f"{kind}.json", STORED / f"{kind}.csv").rows
    assert rows["score"].to_dict() == pytest.approx(expected.to_dict(), abs=1e-9)


def test_other_line_ends_do_no_harm(tmp_path):
    (tmp_path / "model.json").write_bytes(MODEL.read_bytes().replace(b"\n", b"\r\n"))
    assert cli("predict", tmp_path / "model.json", TABLE) == cli("predict", MODEL, TABLE)


@pytest.mark.parametrize("kept", [0.01, 0.5, 0.999])
def test_a_cut_file_is_refused(tmp_path, kept):
    content = MODEL.read_bytes()
    assert "cut short" in refusal(tmp_path, content[: int(kept * len(content))])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"simulated": true', b'"simulated": false'),
        (b'"min_reads":1000', b'"min_reads":1'),
        (b'model": 1,', b'model": "x",'),
    ],
)
def test_an_edited_file_is_refused(tmp_path, old, new):
    assert "edited" in refusal(tmp_path, MODEL.read_bytes().replace(old, new))


@pytest.mark.parametrize(
    "content", [b"", b"[1]", b'{"format": 2}', b"PK\x03\x04\xff", b"a,b\n", pickle.dumps({})]
)
def test_a_foreign_file_is_refused(tmp_path, content):
    assert "not a cohort-audit model" in refusal(tmp_path, content)


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    assert "Upgrade" in refusal(tmp_path, MODEL.read_bytes().replace(b'model": 1,', b'model": 99,'))


@pytest.mark.parametrize(
    ("place", "value", "problem"),
    [
        ((*FOREST, "below", 0), 0, "leads back"),
        ((*FOREST, "below", 0), 10**6, "each of its nodes once"),
        ((*FOREST, "feature", 0), 10**6, "a feature that the model lacks"),
        ((*FOREST, "feature", 0), -1, "greater than or equal to 0"),
        ((*FOREST, "leaves"), [0.5], "differ in length"),
        ((*BOOSTED, "leaves"), [0.5], "do not match its splits"),
        ((*BOOSTED, "feature", 0), 10**6, "a feature that the model lacks"),
        (("scorer", "members", 0, "weights"), [1.0], "do not match the features"),
        (("scorer", "members", 0, "weights", 0), float("nan"), "weights"),
        (("scorer", "weights"), [0.0, 0.0, 0.0], "a weight above zero"),
        (("steps", 0, "step"), "unheard of", "steps"),
        (("steps", 2, "scale", 0), 0.0, "not above zero"),
        (("calibration", "slope"), -1.0, "calibration.slope"),
        (("features", "prevalence"), [], "prevalences"),
        (("familiar", "mean"), [], "training means"),
    ],
)
def test_a_right_checksum_is_not_enough(tmp_path, place, value, problem):
    content = json.loads(MODEL.read_bytes())
    del content["cohort-audit model"], content["sha256"]
    reduce(getitem, place[:-1], content)[place[-1]] = value
    rewritten = json.dumps({"cohort-audit model": 1, "sha256": checksum(content), **content})
    assert problem in refusal(tmp_path, rewritten.encode())
