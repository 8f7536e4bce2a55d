"""Telling a sample that was trained on by its accession, which a model holds only as a digest."""

import hashlib
from collections.abc import Iterable

from cohort_audit.contracts.cells.identifiers import accessions_in_name, archive_accessions
from cohort_audit.contracts.state import StudyState


def _digests(accessions: Iterable[str]) -> set[str]:
    return {hashlib.sha256(accession.upper().encode()).hexdigest()[:16] for accession in accessions}


def of_training_sample(study: StudyState, sample: str) -> set[str]:
    """A plain id such as `S1` does not count unless it is declared an accession: any study may have one."""
    if study.has_one_label:  # anyone can make the digest of an accession, and would then know its label
        return set()
    declared = [
        found for cell in study.values("accession", sample) for found in archive_accessions(cell) or [cell]
    ]
    ids = (sample, *study.values("id", sample), *study.values("alias", sample))
    in_ids = [found for cell in ids for found in accessions_in_name(cell)]
    return _digests([*declared, *in_ids])


def of_id(sample: str) -> set[str]:
    return _digests([sample, *archive_accessions(sample)])
