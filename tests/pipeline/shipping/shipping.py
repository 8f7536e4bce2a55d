"""Simulated projects of each kind, and `train` and `predict` as a user calls them."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import numpy as np
import pandas as pd

from cohort_audit.pipeline.audit import main
from scripts.simulate_demo import counts
from tests.projects import Project, metadata_of


class Said(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.code == 0, self.err
        table = pd.read_csv(io.StringIO(self.out), dtype={"sample": str, "note": str})
        assert list(table) == ["sample", "score", "note"]
        return table.fillna({"note": ""}).set_index("sample")


def cli(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        code = main(list(map(str, arguments)))
    return Said(code, out.getvalue(), err.getvalue())


def predict(model, table, folder, *options, corner="taxon"):
    table.to_csv(folder / "new.csv", index_label=corner)
    return cli("predict", model, folder / "new.csv", *options)


def table_of(kind, rng, metadata, strength=3.0, **options):
    """Features in rows."""
    is_case = (metadata["group"] == "T2D").to_numpy()
    if kind == "taxa":
        return counts(rng, is_case, strength=strength, **options).set_axis(metadata["id"]).T
    logs = np.linspace(4, 13, 40) + rng.normal(0, 0.3, 40) + rng.normal(0, 1, (len(is_case), 40))
    logs[:, ::5] += strength / 3 * is_case[:, None]
    names = [f"SIMG{number}" if kind == "genes" else f"acid {number}" for number in range(40)]
    return pd.DataFrame(logs if kind == "genes" else 2**logs, metadata["id"], names).round(3).T


def simulated_project(folder, kind="taxa", model='estimator = "logistic"', **options):
    """Sources A and B, whose ids are run accessions, and the benchmark X. No site is stated."""
    project = Project(folder, site=None)
    project.append("audit.toml", f'[features]\nkind = "{kind}"\n[model]\n{model}')
    rng = np.random.default_rng(0)
    for number, study in enumerate("ABX", 1):
        metadata = metadata_of(f"SRR{number}000", 30).drop(columns="site")
        role = "benchmark" if study == "X" else "source"
        project.study(study, metadata, table_of(kind, rng, metadata, **options), role=role, specimen="")
    return project


def profiles_in(project, study):
    return pd.read_csv(project.folder / f"studies/{study}.counts.csv", index_col=0)


def trained(project, run=None):
    """The model's path, and what `train` said. `run` names analyses to run first."""
    if run:
        assert cli("run", project.folder, "--only", run, "--jobs", 1).code == 0
    path = project.folder / "model.json"
    said = cli("train", path, project.folder, "--jobs", 1)
    assert said.code == 0, said.err
    return path, said.out


def transfer_ranks(project):
    scores = project.sql("SELECT sample, score FROM predictions WHERE analysis = 'transfer'")
    return pd.Series(dict(scores)).rank().to_dict()
