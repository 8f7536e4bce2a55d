"""Cross-validation on all source studies together: the figure that papers usually report."""

import numpy as np

from cohort_audit.audits.evaluation.context import SHORT_INTERVALS, Context, gather
from cohort_audit.audits.evaluation.fit import Fit, Steps
from cohort_audit.audits.results import Forest
from cohort_audit.audits.wording import against_chance, counted
from cohort_audit.audits.writeup import Writeup, estimate, joined


def pooled_fits(context: Context, *, keep_scores: bool = False) -> list[Fit]:
    return context.fold_fits("all", context.pooled_splits(), "All source studies", keep_scores=keep_scores)


def run(context: Context, writeup: Writeup) -> Steps:
    fits = pooled_fits(context, keep_scores=True)
    rows, scores = gather(fits, (yield fits))

    overall = context.measure(rows, scores)
    writeup.add("all", "auc", overall, note=context.caveats(*fits), fits=fits)
    estimates = [estimate("All sources", overall, "pooled")]
    for study in context.sources if len(context.sources) > 1 else []:
        own = context.layout.rows_of(study)
        if context.has_both_classes(own):
            measured = context.measure(own, scores[np.searchsorted(rows, own)])
            note = joined("the pooled model's out-of-fold scores in this study", context.caveats(rows=own))
            writeup.add(study, "auc", measured, "pooled model", note=note, fits=fits)
            estimates.append(estimate(study, measured, "the same scores, study by study"))

    studies = counted(len(context.sources), "source study", "source studies")
    sentence = f"Cross-validated on {len(rows):,} samples of {studies}: {against_chance(overall)}."
    writeup.summary.append(sentence)
    writeup.headline(sentence, 50)
    writeup.notes.append(SHORT_INTERVALS)
    writeup.charts.append(Forest(title="Out-of-fold AUC of the pooled model", estimates=estimates))
    writeup.limits = (
        "This shows discrimination in this mixture of studies, which telling the studies apart can supply "
        "by itself; it does not show that the model works in a new study."
        if len(context.sources) > 1
        else "This shows discrimination inside the one source study, whatever causes it; it does not show "
        "that the model works in a new study."
    )
    writeup.method = (
        f"The model was cross-validated on all source samples in {len(fits)} stratified folds of whole units."
    )
