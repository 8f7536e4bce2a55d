"""How whole profiles differ by study, specimen, batch and label. It fits no model.

It reads the labels of benchmarks too. Each study gets a figure, by which the ledger hears of the look.
"""

import numpy as np

from cohort_audit.audits.analyses.community import alpha, beta
from cohort_audit.audits.evaluation.context import Context, Unsupported
from cohort_audit.audits.evaluation.fit import Steps
from cohort_audit.audits.writeup import Writeup
from cohort_audit.contracts.kinds import KINDS


def run(context: Context, writeup: Writeup) -> Steps[None]:
    yield []
    data, rows = context.data, np.arange(len(context.labels))
    is_taxa = "abundances" in KINDS[data.kind].traits
    if is_taxa:
        rows = rows[data.profiles.values.sum(axis=1) > 0]
    by_study = {study: np.intersect1d(rows, context.layout.rows_of(study)) for study in context.layout.ids}
    beta.describe(context, writeup, by_study, is_taxa)
    if not writeup.summary:
        raise Unsupported("Too few samples have profiles that differ and can be compared.")
    if is_taxa:
        alpha.describe(context, writeup, by_study)
    for study in by_study:
        writeup.add(study, "samples", len(context.layout.rows_of(study)))
    if not all(data.studies[study].has_subjects for study in by_study):
        writeup.notes.append("Where a study declares no subject, each p-value assumes one sample a person.")
    writeup.limits = (
        "This describes whole profiles and gives no verdict; groups that differ only in their spread can "
        "also have a small p, and a few features can tell cases from controls where R² is small."
    )
