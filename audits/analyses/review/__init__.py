"""Results made elsewhere: what each of their faults cost, and the verdicts on those that have none."""

from cohort_audit.audits.analyses.review.analysis import run

__all__ = ["run"]
