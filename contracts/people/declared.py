"""The ties that accessions and declared subjects make."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from cohort_audit.contracts import headings
from cohort_audit.contracts.cells.identifiers import accessions_in_name, archive_accessions
from cohort_audit.contracts.graph import Bar, SampleKey, Tie
from cohort_audit.contracts.state import ProjectState, StudyState

Identity = tuple[Literal["accession", "subject"], str, str]
"""Its kind, the scope in which it is unique, and its name."""


def _identities(study: StudyState, sample: str) -> Iterator[Identity]:
    stated = study.config.subject_namespace
    namespace = f"namespace {stated.casefold()}" if stated else f"study {study.id}"
    for cell in study.values("accession", sample):
        accessions = archive_accessions(cell)
        yield from (("accession", "archive", accession) for accession in accessions)
        if stated and not accessions:
            yield "accession", namespace, cell.upper()
    # Where runs are summed, `id` holds the runs, and the sample's own id may be a BioSample.
    for cell in {sample, *study.values("id", sample), *study.values("alias", sample)}:
        yield from (("accession", "archive", accession) for accession in accessions_in_name(cell))
    subjects = study.values("subject", sample) if study.config.fields.subject else [sample] if stated else []
    for subject in subjects:
        yield "subject", namespace, subject.casefold()
        yield from (("subject", "archive", accession) for accession in accessions_in_name(subject))


def _unread_accessions(study: StudyState) -> Iterator[tuple[str, str]]:
    """Each sample and its accession, from columns such as `Run` that the study file does not name."""
    for heading, found in study.roles.items():
        if not found.declared and any(headings.names(heading, kind) for kind in ("accession", "sample")):
            cells = study.columns(study.members)[heading]
            cells = cells[~cells.duplicated(keep=False)]  # one BioSample may stand for many people
            yield from (
                (str(sample), name) for sample, cell in cells.items() for name in accessions_in_name(cell)
            )


def _is_pool(accession: str, members: set[SampleKey]) -> bool:
    """A multiplexed run, which a study's ids pair with several archive samples: `SRS1.SRX9`, `SRS2.SRX9`."""
    runs = ("RR", "RX")
    if accession[1:3] not in runs or len({study for study, _ in members}) > 1:
        return False
    paired = {frozenset(a for a in accessions_in_name(sample) if a[1:3] not in runs) for _, sample in members}
    return len(paired) > 1 and all(paired)


def declared_ties(project: ProjectState) -> list[Tie]:
    holders: dict[Identity, set[SampleKey]] = defaultdict(set)
    for study in project:
        for sample in (*study.members, *study.strays):
            for identity in _identities(study, sample):
                holders[identity].add((study.id, sample))
        for sample, accession in _unread_accessions(study) if len(project.studies) > 1 else ():
            holders["accession", "archive", accession].add((study.id, sample))
    # One study may name people by the accessions under which another files its samples.
    for (kind, scope, name), members in holders.items():
        if (kind, scope) == ("subject", "archive"):
            members |= holders.get(("accession", scope, name), set())
    return sorted(
        Tie(tuple(sorted(members)), Bar.COPY, kind, name=name)
        for (kind, _, name), members in holders.items()
        if len(members) > 1 and not (kind == "accession" and _is_pool(name, members))
    )
