"""Cross-validation on all source studies together: the figure that papers usually report."""

from cohort_audit.audits.analyses.curves import curves
from cohort_audit.audits.evaluation.context import Context, gather
from cohort_audit.audits.evaluation.fit import Steps
from cohort_audit.audits.evaluation.measured import Measured
from cohort_audit.audits.evaluation.pairs import within_studies
from cohort_audit.audits.evaluation.predictions import Predictions
from cohort_audit.audits.evaluation.strata import Strata
from cohort_audit.audits.evaluation.verdicts import Question, Topic, ask
from cohort_audit.audits.results import Forest
from cohort_audit.audits.writeup import Writeup, estimate, figure, with_withheld
from cohort_audit.contracts.wording import count


def run(context: Context, writeup: Writeup) -> Steps[None]:
    fits = context.pooled_fits(keep_scores=True)
    predictions = gather(fits, (yield fits))
    writeup.ask(*ask_within_studies(context, "signal", predictions, ""))
    several = context.two_class(context.sources) if len(context.sources) > 1 else []
    by_study = {study: predictions.only(context.layout.rows_of(study)) for study in several}
    _describe(context, writeup, predictions, by_study)
    writeup.charts += curves(context, by_study or {"All sources": predictions}, "the out-of-fold scores")
    writeup.method = (
        f"The model was cross-validated on all source samples in {len(fits)} stratified folds, "
        "with each person's samples in one fold."
    )


def ask_within_studies(
    context: Context, topic: Topic, predictions: Predictions, about: str
) -> list[Question]:
    def measure(studies: list[str], finer: Strata | None) -> Measured | None:
        return within_studies(context, predictions.only(context.layout.rows_of(*studies)), finer)

    return ask(context, topic, "all", context.layout.studies_in(predictions.rows), measure, about)


def _describe(
    context: Context, writeup: Writeup, predictions: Predictions, by_study: dict[str, Predictions]
) -> None:
    overall = context.measure(predictions)
    studies = count(len(context.sources), "source study", "source studies")
    [question, *_], also = writeup.questions, with_withheld(context, context.sources)
    estimates = writeup.lead(context, question, "Cross-validated, on cases and controls of one study")
    writeup.add("all", "auc", overall)
    if not question.measured or question.measured.value != round(overall.value, 14):
        across = ", also across studies" if len(context.sources) > 1 else ""
        writeup.say(f"On all {overall.n:,} samples of {studies}{across}{also}: AUC {figure(overall)}")
        estimates.append(estimate(f"All pairs{also}", overall, "pooled"))
    if by_study and (fair := within_studies(context, predictions)):
        writeup.add("all", "auc", fair, "within studies", remark="case/control pairs of one study only")
    for study, own in by_study.items():
        measured, remark = context.measure(own), "the pooled model's out-of-fold scores in this study"
        writeup.add(study, "auc", measured, "pooled model", remark=remark)
        estimates.append(estimate(study, measured, "the same scores, study by study"))
    writeup.charts.append(Forest(title="Out-of-fold AUC of the pooled model", estimates=estimates))
    writeup.limits = (
        "This shows discrimination in this mixture of studies, which telling the studies apart can supply "
        "by itself; it does not show that the model works in a new study."
        if len(context.sources) > 1
        else "This shows discrimination inside the one source study, whatever causes it; it does not show "
        "that the model works in a new study."
    )
