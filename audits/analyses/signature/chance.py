"""Would any genes do as well? Disease moves so many that an unrelated set can rank the samples too."""

import numpy as np
import pandas as pd

from cohort_audit.audits.analyses.signature.fits import has_coefficients, scored_values
from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.layout import NO_ROWS, Rows
from cohort_audit.audits.evaluation.measured import Measured
from cohort_audit.audits.evaluation.verdicts import Question
from cohort_audit.audits.models.signature import signed_mean, weighted_sum
from cohort_audit.audits.stats.resampling import permutation_p, stream
from cohort_audit.audits.writeup import Writeup
from cohort_audit.contracts.association import auc
from cohort_audit.contracts.wording import count

RANDOM_SETS = 999
LARGEST_PANEL = 1000
"""Fewer genes than this were chosen for a purpose, as the 800 of the largest NanoString panel are."""


def against_random_genes(
    context: Context,
    writeup: Writeup,
    cohort: str,
    rows: Rows,
    measured: Measured,
    weights: pd.Series,
    questions: list[Question],
) -> list[Question]:
    """The questions, on the condition that random genes under the same weights do worse."""
    values = scored_values(context, NO_ROWS, rows, context.data.profiles.features).dropna(axis=1, how="all")
    where, genes = "the sources" if cohort == "all" else cohort, values.shape[1]
    if genes < LARGEST_PANEL:
        writeup.notes.append(
            f"The signature is not set against random genes in {where}: {count(genes, 'gene')} make a "
            "targeted panel, any of which may be a marker."
        )
        return questions
    if has_coefficients(context):  # a platform's offsets must not count against the random sets
        values = values - values.groupby(level="study").transform("mean")
    score, table = weighted_sum if has_coefficients(context) else signed_mean, values.to_numpy()
    rng = stream(context.seed, "random signatures", *context.layout.studies_in(rows))
    size = min(len(weights), genes)
    sets = (table[:, rng.choice(genes, size, replace=False)] for _ in range(RANDOM_SETS))
    null = np.array(
        [auc(context.labels[rows], np.nan_to_num(score(own, weights.to_numpy()[:size]))) for own in sets]
    )

    p, remark = permutation_p(measured.value, null), "mean and 95% range of random gene sets"
    low, high = writeup.add_range(cohort, "random_auc", null, of=measured, remark=remark)
    writeup.add(cohort, "random_p", p, of=measured, n=len(null))
    as_good = f"{np.mean(null >= measured.value):.1%} of random sets of {count(size, 'gene')} do as well"
    sentence = f"In {where}, {as_good} (95% of them give {low:.2f} to {high:.2f})"
    writeup.say(sentence, one_of=len(context.benchmarks))
    return [question.provided({as_good: p}) for question in questions]
