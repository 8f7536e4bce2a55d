"""Would any genes do as well? Disease moves so many that an unrelated set can rank the samples too."""

import numpy as np

from cohort_audit.audits.analyses.signature.fits import z_scores
from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.layout import NO_ROWS, Rows
from cohort_audit.audits.models.signature import signed_mean
from cohort_audit.audits.stats.auc import auc
from cohort_audit.audits.stats.resampling import stream

RANDOM_SETS = 999


def random_aucs(context: Context, rows: Rows, directions: np.ndarray) -> np.ndarray:
    """The AUCs of random genes under these signs, each study standardised by itself."""
    scores = z_scores(context, NO_ROWS, rows, context.data.profiles.features).to_numpy()
    measured = np.flatnonzero(np.isfinite(scores).any(axis=0))
    rng = stream(context.seed, "random signatures", *context.layout.studies_in(rows))
    aucs = []
    for _ in range(RANDOM_SETS):
        genes = rng.choice(measured, min(len(directions), len(measured)), replace=False)
        aucs.append(
            auc(context.labels[rows], np.nan_to_num(signed_mean(scores[:, genes], directions[: len(genes)])))
        )
    return np.array(aucs)
