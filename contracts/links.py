"""Which studies are not independent of each other."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import combinations
from typing import Literal, NamedTuple

from cohort_audit.contracts.graph import Tie, components


class StudyLink(NamedTuple):
    study_a: str
    study_b: str
    kind: Literal["accession", "subject", "publication", "profile", "declared"]
    shared: int
    detail: str = ""
    lifted: bool = False


def through_samples(ties: Iterable[Tie]) -> Iterator[StudyLink]:
    shared: dict[tuple[str, str, str], tuple[set[str], set[str], set[str]]] = {}
    for tie in ties:
        by_study = defaultdict(set)
        for study, sample in tie.members:
            by_study[study].add(tie.name if tie.kind == "subject" else sample)
        for a, b in combinations(sorted(by_study), 2):
            in_a, in_b, hows = shared.setdefault((a, b, tie.kind), (set(), set(), set()))
            in_a |= by_study[a]
            in_b |= by_study[b]
            hows.add(tie.how if tie.score is None else "")
    for (a, b, kind), (in_a, in_b, hows) in shared.items():
        detail = "; ".join(sorted(hows - {""}))
        yield StudyLink(a, b, kind, min(len(in_a), len(in_b)), detail)  # type: ignore[arg-type]


def is_overlap_known(study: str, linked: Collection[str], links: Iterable[StudyLink]) -> bool:
    """Whether ids or copies name all who are in two studies. A paper, or look-alikes, name only some."""
    block = [link for link in links if not link.lifted and link.study_a in {study, *linked}]
    named = {link[:2] for link in block if link.kind == "subject"}
    vague = (
        link
        for link in block
        if link.kind in ("publication", "declared") or (link.kind == "profile" and link.detail)
    )
    return all(link[:2] in named for link in vague)


def chains(studies: Iterable[str], links: Iterable[StudyLink]) -> dict[str, frozenset[str]]:
    """For each study, the others linked to it directly or through a chain."""
    linked = dict.fromkeys(studies, frozenset[str]())
    for chain in components((link.study_a, link.study_b) for link in links if not link.lifted):
        linked.update({study: frozenset(chain - {study}) for study in chain})
    return linked
