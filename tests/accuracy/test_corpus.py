"""Published studies, as their curators keep them."""

import pytest

from benchmarks import corpus
from cohort_audit.pipeline.run.examine import examine

GEVERS = {"name": "gevers", "cases": ["CD", "UC", "IC"], "specimen": "stool"}


def links(real_data, folder, **changes):
    """Of a project of the named tasks, each with some entries changed."""
    tasks = {task["name"].replace("-", "_"): task for task in corpus.tasks_in(real_data / "corpus")}
    corpus.write_project([tasks[name] | own for name, own in changes.items()], real_data / "corpus", folder)
    return {link.kind: link.shared for link in examine(folder, []).review.project.links}


def test_sound_studies_get_an_answer_and_confounded_ones_do_not(real_data, tmp_path):
    tally = corpus.tally(list(corpus.outcomes(real_data / "corpus", tmp_path)))
    assert tally["sound studies"][0] >= 38
    assert tally["faults"] == (5, 5)


def test_yachida_and_erawijantari_share_53_people(real_data, tmp_path):
    assert links(real_data, tmp_path, yachida={}, erawijantari={}) == {"profile": 53, "subject": 53}


@pytest.mark.parametrize(("collection", "fewest", "most"), [("OSCCAR", 80, 91), ("RISK", 0, 0)])
def test_profiles_alone_show_which_of_gevers_is_in_morgan(real_data, tmp_path, collection, fewest, most):
    gevers = GEVERS | {"select": {"COLLECTION": [collection]}}
    sokol = {"cases": ["Crohn's disease", "Ulcerative Colitis"]}
    assert fewest <= links(real_data, tmp_path, gevers_ileum=gevers, sokol=sokol).get("profile", 0) <= most
