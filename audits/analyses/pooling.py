"""Does adding one benchmark to the training set help the others?"""

from dataclasses import replace

import numpy as np

from cohort_audit.audits.analyses.transfer import transfer_fit
from cohort_audit.audits.evaluation.context import Context, Unsupported
from cohort_audit.audits.evaluation.fit import Fit, Steps
from cohort_audit.audits.evaluation.held_out import STUDIES_SPELLED_OUT
from cohort_audit.audits.evaluation.splits import external_training_rows, linked_with
from cohort_audit.audits.models.estimators import Estimator
from cohort_audit.audits.results import Forest
from cohort_audit.audits.stats.auc import Measured, macro
from cohort_audit.audits.wording import change, counted
from cohort_audit.audits.writeup import Writeup, beside, estimate, joined


def run(context: Context, writeup: Writeup) -> Steps:
    fits = {
        (added, scored): _with_added(context, added, scored)
        for scored in writeup.benchmarks(context)
        for added in context.benchmarks
        if added not in linked_with(context.data, scored)
    }
    if not fits:
        raise Unsupported("It needs two benchmarks that are not linked to each other.")
    references = {scored: transfer_fit(context, scored) for _, scored in fits}
    done = yield [*references.values(), *fits.values()]

    before = {study: context.measure(fit.test, done[study].scores) for study, fit in references.items()}
    after = {pair: context.measure(fit.test, done[fit.name].scores) for pair, fit in fits.items()}
    changes = {(added, scored): measured.minus(before[scored]) for (added, scored), measured in after.items()}

    def report(
        cohort: str, variant: str, pairs: list[tuple[str, str]], note: str = ""
    ) -> tuple[Measured, str]:
        own, unaltered = [fits[pair] for pair in pairs], [references[scored] for _, scored in pairs]
        caveats = context.caveats(*own)
        size = sum(before[scored].n for scored in {scored for _, scored in pairs})
        mean, difference = (
            replace(macro([figures[pair] for pair in pairs]), n=size) for figures in (after, changes)
        )
        writeup.add(cohort, "auc", mean, variant, note=joined(note, caveats), fits=own)
        writeup.add(
            cohort, "auc_change", difference, variant, note=joined(note, caveats), fits=own + unaltered
        )
        return difference, caveats

    for added, scored in fits:
        report(scored, added, [(added, scored)])
    for study in references:
        report(study, "", [pair for pair in fits if pair[1] == study], "mean over the benchmarks added")
    difference, caveats = report("macro", "", list(fits), "mean over all pairs")
    writeup.summary.append(
        beside(f"On average, one more benchmark in training changes the AUC by {change(difference)}", caveats)
    )
    estimates, additions = [], sorted({added for added, _ in fits})
    for added in additions:
        pairs = [pair for pair in fits if pair[0] == added]
        difference, caveats = report("macro", added, pairs)
        estimates.append(estimate(f"Adding {added}", difference))
        if len(additions) <= STUDIES_SPELLED_OUT:
            sentence = (
                f"Adding {added} changes the mean AUC of {counted(len(pairs), 'other benchmark')} by "
                f"{change(difference)}"
            )
            writeup.summary.append(beside(sentence, caveats))
    writeup.charts.append(
        Forest(
            title="Change in the other benchmarks' mean AUC",
            x_label="Change in AUC",
            estimates=estimates,
            reference=0,
        )
    )
    writeup.limits = (
        "This shows what one more study does to these benchmarks under plain pooling; the intervals hold "
        "both models fixed, and a change of seed can move an AUC as far."
    )
    writeup.method = (
        "Each benchmark in turn joined the training rows of the models for the benchmarks not linked to it."
    )


def _with_added(context: Context, added: str, scored: str) -> Fit:
    return context.external_fit(
        f"{scored}/with {added}",
        scored,
        f"All sources independent of {scored}, and the benchmark {added}",
        train=np.union1d(external_training_rows(context.data, scored), context.layout.rows_of(added)),
        learner=Estimator(context.model),
    )
