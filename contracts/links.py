"""Which samples are one specimen or one person, and which studies are therefore not independent."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import combinations
from typing import Literal, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from scipy.cluster.hierarchy import DisjointSet

from cohort_audit.contracts.cells.identifiers import archive_accessions, publication_id
from cohort_audit.contracts.columns import headings
from cohort_audit.contracts.records import SampleKey
from cohort_audit.contracts.state import Cluster, ProjectState, StudyState

Node = TypeVar("Node", bound=Hashable)
SampleLinkKind = Literal["accession", "subject", "profile"]
_MAX_GROUP_IN_PAIRS = 30
_MIN_DIGITS_OUTSIDE_FIELD = 4  # `GSM1` as a sample's id is more likely a local name than GEO's


class Group(NamedTuple):
    """Samples that share one accession, one subject or one profile."""

    kind: SampleLinkKind
    members: tuple[SampleKey, ...]
    name: str
    score: float | None = None
    how: str = ""
    """What shows it, where no file declares it."""


# No decision changes an accession or a subject, so these groups are found once for each project.
_SHARED: WeakKeyDictionary[ProjectState, list[Group]] = WeakKeyDictionary()


class StudyLink(NamedTuple):
    study_a: str
    study_b: str
    kind: Literal["accession", "subject", "publication", "profile", "declared"]
    shared: int
    detail: str = ""
    lifted: bool = False


def _identities(study: StudyState, sample: str) -> Iterator[tuple[SampleLinkKind, str, str]]:
    """The kind, scope and name of each identity that a sample has."""
    stated = study.config.subject_namespace
    namespace = f"namespace {stated.casefold()}" if stated else f"study {study.id}"
    for cell in study.values("accession", sample):
        accessions = archive_accessions(cell)
        yield from (("accession", "archive", accession) for accession in accessions)
        if stated and not accessions:
            yield "accession", namespace, cell.upper()
    # Where runs are summed, `id` holds the runs, and the sample's own id may be a BioSample.
    for cell in {sample, *study.values("id", sample), *study.values("alias", sample)}:
        for accession in archive_accessions(cell, _MIN_DIGITS_OUTSIDE_FIELD):
            yield "accession", "archive", accession
    subjects = study.values("subject", sample) if study.config.fields.subject else [sample] if stated else []
    for subject in subjects:
        yield "subject", namespace, subject.casefold()
        for accession in archive_accessions(subject, _MIN_DIGITS_OUTSIDE_FIELD):
            yield "subject", "archive", accession


def _unread_accessions(study: StudyState) -> Iterator[tuple[str, str]]:
    """Each sample and its accession, from columns such as `Run` that the study file does not name."""
    for heading, found in study.roles.items():
        if found.declared or not any(headings.names(heading, kind) for kind in ("accession", "sample")):
            continue
        cells = study.columns(study.members)[heading]
        cells = cells[~cells.duplicated(keep=False)]  # one BioSample may stand for many people
        for sample, cell in cells.items():
            yield from ((str(sample), name) for name in archive_accessions(cell, _MIN_DIGITS_OUTSIDE_FIELD))


def _is_pool(accession: str, members: set[SampleKey]) -> bool:
    """A run or experiment that one study's ids pair with several archive samples: `SRS1.SRX9`, `SRS2.SRX9`.

    Those were multiplexed, and are not one specimen.
    """
    if accession[1:3] not in ("RR", "RX") or len({study for study, _ in members}) > 1:
        return False
    paired = {
        frozenset(
            a for a in archive_accessions(sample, _MIN_DIGITS_OUTSIDE_FIELD) if a[1:3] not in ("RR", "RX")
        )
        for _, sample in members
    }
    return len(paired) > 1 and all(paired)


def _shared_identities(project: ProjectState) -> list[Group]:
    if project not in _SHARED:
        holders: dict[tuple[SampleLinkKind, str, str], set[SampleKey]] = defaultdict(set)
        for study in project:
            for sample in study.members:
                for identity in _identities(study, sample):
                    holders[identity].add((study.id, sample))
            if len(project.studies) > 1:
                for sample, accession in _unread_accessions(study):
                    holders["accession", "archive", accession].add((study.id, sample))
        # One study may name people by the accessions under which another files its samples.
        for (kind, scope, name), members in holders.items():
            if (kind, scope) == ("subject", "archive"):
                members |= holders.get(("accession", scope, name), set())
        _SHARED[project] = sorted(
            Group(kind, tuple(sorted(members)), name)
            for (kind, _, name), members in holders.items()
            if len(members) > 1 and not (kind == "accession" and _is_pool(name, members))
        )
    return _SHARED[project]


def sample_groups(project: ProjectState, samples_of: Callable[[StudyState], Iterable[str]]) -> list[Group]:
    """The groups that have at least two members among the given samples, with those members only."""
    in_scope = {study.id: set(samples_of(study)) for study in project}
    twins = [Group("profile", (twin.a, twin.b), twin.how, twin.score) for twin in project.twins or ()]
    matches = [Group(match.kind, match.members, match.name, how=match.how) for match in project.matches or ()]
    narrowed = (
        group._replace(members=tuple(key for key in group.members if key[1] in in_scope[key[0]]))
        for group in (*_shared_identities(project), *twins, *matches)
    )
    return [group for group in narrowed if len(group.members) > 1]


def linking_samples(study: StudyState) -> list[str]:
    """The samples through which a study can be linked.

    A routine exclusion still shows that two studies overlap. A sample that a decision drops no longer
    does, unless its subject is still in the study.
    """
    dropped = {sample for sample, why in study.excluded.items() if why.by_decision}
    if dropped:
        remaining = {study.person(sample) for sample in study.active} - {None}
        dropped = {sample for sample in dropped if study.person(sample) not in remaining}
    return [sample for sample in study.members if sample not in dropped]


def sample_pairs(groups: Iterable[Group]) -> list[tuple[str, str, str, str, str, float | None]]:
    """Each linked pair once for each kind. A very large group is listed as a star, not as all pairs."""
    pairs = {}
    for group in groups:
        first, *others = group.members
        small = len(group.members) <= _MAX_GROUP_IN_PAIRS
        for a, b in combinations(group.members, 2) if small else ((first, other) for other in others):
            pairs[(*a, *b, group.kind)] = group.score
    return [(*pair, score) for pair, score in sorted(pairs.items())]


def components(groups: Iterable[Iterable[Node]]) -> list[set[Node]]:
    """The sets that the groups form, directly or through a chain."""
    sets = DisjointSet()
    for group in groups:
        first, *others = group
        sets.add(first)
        for other in others:
            sets.add(other)
            sets.merge(first, other)
    return list(sets.subsets())


def units(groups: Iterable[Group | Cluster]) -> dict[SampleKey, SampleKey]:
    """For each linked sample, the first member of the unit that it shares a fold with."""
    first_of = {}
    for unit in components(group.members for group in groups):
        first_of.update(dict.fromkeys(unit, min(unit)))
    return first_of


def _through_samples(groups: Iterable[Group]) -> Iterator[StudyLink]:
    shared: dict[tuple[str, str, SampleLinkKind], tuple[set[str], set[str], set[str]]] = {}
    for group in groups:
        by_study = defaultdict(set)
        for study, sample in group.members:
            by_study[study].add(group.name if group.kind == "subject" else sample)
        for a, b in combinations(sorted(by_study), 2):
            in_a, in_b, hows = shared.setdefault((a, b, group.kind), (set(), set(), set()))
            in_a |= by_study[a]
            in_b |= by_study[b]
            hows.add(group.how)
    for (a, b, kind), (in_a, in_b, hows) in shared.items():
        yield StudyLink(a, b, kind, min(len(in_a), len(in_b)), "; ".join(sorted(hows - {""})))


def publications(study: StudyState, project: ProjectState) -> list[str]:
    counted_in = [p.id for p in project.config.publications if any(c.study == study.id for c in p.counts)]
    named = (*study.config.publications, *study.records.publications, *counted_in)
    return sorted({publication_id(name) for name in named})


def _declared(project: ProjectState) -> Iterator[StudyLink]:
    pooled = {publication_id(paper.id) for paper in project.config.publications if paper.pooled}
    papers = {study.id: set(publications(study, project)) - pooled for study in project}
    lifts = project.keeps(None, "independence.linked")
    for a, b in combinations(sorted(project.studies), 2):
        if common := sorted(papers[a] & papers[b]):
            lifting = [ruling for ruling in lifts if {a, b} <= set(ruling.decision.studies)]
            for ruling in lifting:
                ruling.matched |= {a, b}
            yield StudyLink(a, b, "publication", len(common), ", ".join(common), bool(lifting))
        if b in project.studies[a].config.related or a in project.studies[b].config.related:
            yield StudyLink(a, b, "declared", 0)


class Links(NamedTuple):
    groups: list[Group]
    studies: list[StudyLink]
    linked: dict[str, frozenset[str]]
    """For each study, the others linked to it directly or through a chain."""


def derive_links(project: ProjectState) -> Links:
    groups = sample_groups(project, linking_samples)
    links = sorted([*_through_samples(groups), *_declared(project)])
    linked = dict.fromkeys(project.studies, frozenset[str]())
    for chain in components((link.study_a, link.study_b) for link in links if not link.lifted):
        linked.update({study: frozenset(chain - {study}) for study in chain})
    return Links(groups, links, linked)
