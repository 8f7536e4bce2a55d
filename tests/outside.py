"""Simulated outside results for the tests."""

import numpy as np
import pandas as pd

from tests.projects import metadata_of

SUBJECT = 'subject = { column = "person" }'


def visits(study, people=20, each=3):
    """Metadata in which every person has several samples."""
    person = np.repeat(np.arange(people), each)
    groups = np.array(["T2D", "healthy"])[person % 2]
    return metadata_of(study, people * each, person=[f"{study}-P{n}" for n in person], group=groups)


def scores_for(metadata, **columns):
    """Cases score higher, but not all of them."""
    noise = np.random.default_rng(0).random(len(metadata))
    score = 0.6 * noise + 0.39 * (metadata["group"] == "T2D")
    return pd.DataFrame({"sample": metadata["id"], "score": score}).assign(**columns)


def in_turn(metadata, folds=5):
    return np.arange(len(metadata)) % folds


def by_person(metadata, folds=5):
    return pd.factorize(metadata["person"])[0] % folds


def add_result(project, table, keys="", name="theirs", index=False):
    table.to_csv(project.folder / f"{name}.csv", index=index)
    project.append("audit.toml", f'[[results]]\nname = "{name}"\nfile = "{name}.csv"\n{keys}')
    return project
