"""Each benchmark, scored by a model of the sources that are independent of it."""

from cohort_audit.audits.analyses.curves import curves
from cohort_audit.audits.analyses.held_out import ask_for_transfer, describe_studies
from cohort_audit.audits.evaluation.context import JOINED, Context
from cohort_audit.audits.evaluation.fit import Steps
from cohort_audit.audits.evaluation.predictions import join
from cohort_audit.audits.evaluation.splits import external_obstacle
from cohort_audit.audits.evaluation.verdicts import Question
from cohort_audit.audits.results import Forest
from cohort_audit.audits.writeup import Writeup, estimate, figure


def run(context: Context, writeup: Writeup) -> Steps[None]:
    models = yield [context.transfer_fit(study, keep_scores=True) for study in writeup.benchmarks(context)]
    scored = {study: model.predictions for study, model in models.items()}
    for study, predictions in scored.items():
        writeup.ask(*ask_for_transfer(context, study, {study: predictions}, ""))
    writeup.questions += [
        Question("transfer", study, None, why)
        for study in context.benchmarks
        if (why := external_obstacle(context.data, study))
    ]

    writeup.method = "Each benchmark was scored by a model learned only from source studies not linked to it."
    aucs = {study: context.measure(predictions) for study, predictions in scored.items()}
    estimates = describe_studies(context, writeup, models, aucs)
    if len(aucs) > 1:
        together = context.measure(join(list(scored.values())).noting(JOINED))
        writeup.add("all", "auc", together)
        estimates.append(estimate("All benchmarks (descriptive)", together, "summary"))
        writeup.say(
            f"All benchmarks together: AUC {figure(together)}; this joins the scores of different fits, and "
            "is no single model's performance",
            together,
        )
    writeup.charts.append(Forest(title="AUC on each benchmark", estimates=estimates))
    writeup.charts += curves(context, scored, "the benchmarks")
    writeup.limits = (
        "This shows how the model ranks these benchmarks' samples; the intervals hold the model fixed, "
        "and a benchmark that was looked at during development is not an untouched test."
    )
