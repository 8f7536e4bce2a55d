"""The kinds of feature. To add one, write its module and name it here and in `Kind`."""

from cohort_audit.contracts.declarations.base import Kind
from cohort_audit.contracts.kinds.genes import GENES
from cohort_audit.contracts.kinds.kind import FeatureKind
from cohort_audit.contracts.kinds.measurements import MEASUREMENTS
from cohort_audit.contracts.kinds.taxa import TAXA

__all__ = ["KINDS", "TAXA", "FeatureKind"]

KINDS: dict[Kind, FeatureKind] = {"taxa": TAXA, "genes": GENES, "measurements": MEASUREMENTS}
