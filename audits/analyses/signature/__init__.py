"""A gene signature: derived from the sources or published, cross-validated, and scored on each benchmark."""

from cohort_audit.audits.analyses.signature.analysis import run

__all__ = ["run"]
