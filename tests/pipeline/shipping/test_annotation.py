"""`predict` has no metadata to say what is a sample. All data is simulated."""

import numpy as np
import pandas as pd

from tests.pipeline.shipping.shipping import predict, profiles_in, simulated_project, trained


def test_annotation_is_never_scored(tmp_path):
    project = simulated_project(tmp_path / "project", "measurements")
    model, table = trained(project)[0], profiles_in(project, "X")
    plain = predict(model, table, tmp_path).rows

    mass = np.random.default_rng(0).uniform(90, 800, len(table))
    annotated = table.assign(**{"m/z": mass, "compound": table.index}).set_axis(range(1, len(table) + 1))
    said = predict(model, annotated, tmp_path, corner="row ID")
    assert said.rows.equals(plain) and "m/z" in said.err.partition("Left out as annotation")[2]

    twice = pd.concat([table.add_prefix("Area "), (table / 1000).add_prefix("Peptides ")], axis=1)
    refused = predict(model, twice, tmp_path)
    assert refused.code == 2 and "--extract" in refused.err
    assert predict(model, twice, tmp_path, "--extract", "^Area (.+)").rows.equals(plain)
