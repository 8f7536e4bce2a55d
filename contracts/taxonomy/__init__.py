"""One name for one taxon, whichever reference and tool spelled it."""

from cohort_audit.contracts.taxonomy.agreement import agreed_names
from cohort_audit.contracts.taxonomy.features import collapse
from cohort_audit.contracts.taxonomy.lineages import name_at_rank
from cohort_audit.contracts.taxonomy.spelling import harmonise
from cohort_audit.contracts.taxonomy.table import TABLE_VERSION

__all__ = ["TABLE_VERSION", "agreed_names", "collapse", "harmonise", "name_at_rank"]
