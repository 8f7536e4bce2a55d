"""The names that cohort-audit gives to taxa, for use on your own tables."""

from cohort_audit.contracts.taxonomy import harmonise, name_at_rank

__all__ = ["harmonise", "name_at_rank"]
