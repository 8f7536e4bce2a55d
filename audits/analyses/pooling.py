"""Does adding one benchmark to the training set help the others?"""

import numpy as np

from cohort_audit.audits.evaluation.context import Context, Unsupported
from cohort_audit.audits.evaluation.fit import Fit, Steps
from cohort_audit.audits.evaluation.measured import Measured, mean_of
from cohort_audit.audits.evaluation.pairs import by_block
from cohort_audit.audits.evaluation.predictions import Predictions
from cohort_audit.audits.evaluation.splits import external_training_rows, linked_with
from cohort_audit.audits.results import Forest
from cohort_audit.audits.writeup import Writeup, estimate, figure
from cohort_audit.contracts.wording import count

Pair = tuple[str, str]
"""The benchmark added to training, and the one scored."""


def run(context: Context, writeup: Writeup) -> Steps[None]:
    fits = {
        (added, scored): _with_added(context, added, scored)
        for scored in writeup.benchmarks(context)
        for added in context.benchmarks
        if added not in linked_with(context.data, scored)
    }
    if not fits:
        raise Unsupported("It needs two benchmarks that are not linked to each other.")
    references = {scored: context.transfer_fit(scored) for _, scored in fits}
    done = yield [*references.values(), *fits.values()]
    before = {study: done[study].predictions for study in references}
    _describe(context, writeup, before, {pair: done[fit.name].predictions for pair, fit in fits.items()})


def _with_added(context: Context, added: str, scored: str) -> Fit:
    return context.external_fit(
        f"{scored}/with {added}",
        scored,
        f"All sources independent of {scored}, and the benchmark {added}",
        train=np.union1d(external_training_rows(context.data, scored), context.layout.rows_of(added)),
    )


def _describe(
    context: Context, writeup: Writeup, before: dict[str, Predictions], after: dict[Pair, Predictions]
) -> None:
    aucs_before = {study: context.measure(predictions) for study, predictions in before.items()}
    aucs_after = {pair: context.measure(predictions) for pair, predictions in after.items()}

    def report(cohort: str, variant: str, pairs: list[Pair], remark: str = "") -> Measured:
        old = by_block(context, {scored: before[scored] for _, scored in pairs}, aucs_before)
        size, aucs, changes = sum(measured.n for measured in old.values()), [], []
        for added in sorted({added for added, _ in pairs}):
            scores = {scored: after[added, scored] for one, scored in pairs if one == added}
            own = {scored: aucs_after[added, scored] for scored in scores}
            for block, measured in by_block(context, scores, own).items():
                aucs.append(measured)
                changes.append(measured.minus(old[block]))
        change = mean_of(changes)
        writeup.add(cohort, "auc", mean_of(aucs), variant, n=size, remark=remark)
        writeup.add(cohort, "auc_change", change, variant, n=size, remark=remark)
        return change

    for added, scored in after:
        report(scored, added, [(added, scored)])
    for study in before:
        report(study, "", [pair for pair in after if pair[1] == study], "mean over the benchmarks added")
    change = report("macro", "", list(after), "mean over all pairs")
    writeup.say(f"On average, one more benchmark in training changes the AUC by {figure(change)}", change)
    estimates, additions = [], sorted({added for added, _ in after})
    for added in additions:
        pairs = [pair for pair in after if pair[0] == added]
        change = report("macro", added, pairs)
        estimates.append(estimate(f"{added}, added to training", change))
        sentence = f"Adding {added} changes the mean AUC of {count(len(pairs), 'other benchmark')}"
        writeup.say(f"{sentence} by {figure(change)}", change, one_of=len(additions))
    title = "Change in the other benchmarks' mean AUC"
    writeup.charts.append(Forest(title=title, x_label="Change in AUC", estimates=estimates, reference=0))
    writeup.limits = (
        "This shows what one more study does to these benchmarks under plain pooling; the intervals hold "
        "both models fixed, and a change of seed can move an AUC as far."
    )
    writeup.method = (
        "Each benchmark in turn joined the training rows of the models for the benchmarks not linked to it."
    )
