"""Which features differ between cases and controls, and do the studies agree? It fits no model."""

from cohort_audit.audits.analyses.associations.describe import describe
from cohort_audit.audits.analyses.associations.search import search
from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.fit import Steps
from cohort_audit.audits.writeup import Writeup


def run(context: Context, writeup: Writeup) -> Steps[None]:
    yield []
    describe(context.data, search(context.data), writeup)
