"""Leave one source study out, and the matrix of what each source alone achieves on every other study."""

from dataclasses import replace

import pandas as pd

from cohort_audit.audits.analyses.curves import curves
from cohort_audit.audits.analyses.held_out import ask_for_transfer, describe_studies
from cohort_audit.audits.analyses.within import within_fits
from cohort_audit.audits.evaluation.context import Context, Unsupported, gather
from cohort_audit.audits.evaluation.fit import Fit, Steps
from cohort_audit.audits.evaluation.measured import Measured
from cohort_audit.audits.evaluation.predictions import Predictions
from cohort_audit.audits.evaluation.splits import linked_with
from cohort_audit.audits.results import Forest
from cohort_audit.audits.writeup import Writeup, heat_map
from cohort_audit.contracts.wording import listed

MEAN = "(mean)"
Matrix = dict[tuple[str, str], Measured]
"""By the study trained on and the study scored."""


def run(context: Context, writeup: Writeup) -> Steps[None]:
    if len(context.sources) < 2:
        raise Unsupported(f"It needs two source studies, and the project has {len(context.sources)}.")
    fits = [
        context.transfer_fit(study, keep_scores=True) for study in writeup.scorable(context, context.sources)
    ]
    singles = _single_source_fits(context)
    diagonal = {source: within_fits(context, source) for source in singles}
    done = yield [*fits, *singles.values(), *(fit for folds in diagonal.values() for fit in folds)]

    models = {fit.name: done[fit.name] for fit in fits}
    scored = {study: model.predictions for study, model in models.items()}
    aucs = {study: context.measure(predictions) for study, predictions in scored.items()}
    question, *withheld = ask_for_transfer(context, "macro", scored, "")
    writeup.ask(replace(question, remarks=question.remarks + _reversals(aucs)), *withheld)
    matrix = {
        (source, source): context.measure(gather(folds, done)) for source, folds in diagonal.items() if folds
    }
    for source, fit in singles.items():
        for study in context.layout.studies_in(fit.test):
            matrix[source, study] = context.measure(_cell(context, done[fit.name].predictions, source, study))

    writeup.method = (
        "Each source study was scored by a model of the other sources, without those linked to it."
    )
    estimates = writeup.lead(context, question, "Mean over the studies, each left out in turn")
    estimates += describe_studies(context, writeup, models, aucs)
    writeup.charts.append(Forest(title="AUC on each source study when it is left out", estimates=estimates))
    if matrix:
        _describe_matrix(writeup, matrix)
    writeup.charts += curves(context, scored, "the sources, each left out")
    writeup.limits = (
        "This shows how well the sources predict one another; the interval of the mean holds these studies "
        "fixed, so a new study may fall well outside it."
    )


def _single_source_fits(context: Context) -> dict[str, Fit]:
    fits, studies = {}, context.two_class(context.layout.ids)
    for source in context.two_class(context.sources):
        if others := set(studies) - linked_with(context.data, source):
            fits[source] = context.external_fit(
                f"matrix/trained on {source}",
                source,
                f"{source} alone, for the study-by-study matrix",
                train=context.layout.rows_of(source),
                test=context.layout.rows_of(*others),
            )
    return fits


def _cell(context: Context, predictions: Predictions, source: str, study: str) -> Predictions:
    is_lifted = source in context.data.studies[study].lifted
    caveats = tuple(caveat for caveat in predictions.caveats if is_lifted or caveat.kind != "lifted link")
    return replace(predictions.only(context.layout.rows_of(study)), caveats=caveats)


def _reversals(aucs: dict[str, Measured]) -> tuple[str, ...]:
    """A mean must not hide a study that points the other way."""
    below = [
        f"{study} ({measured.value:.2f})"
        for study, measured in aucs.items()
        if measured.interval and measured.interval[1] < 0.5
    ]
    return (f"the scores run the other way in {listed(below)}",) if below else ()


def _describe_matrix(writeup: Writeup, matrix: Matrix) -> None:
    for (source, study), measured in matrix.items():
        remark = "cross-validated" if source == study else ""
        writeup.add(study, "matrix_auc", measured.value, source, of=measured, remark=remark)
    cells = pd.Series({pair: measured.value for pair, measured in matrix.items()})
    table, across = cells.unstack(), cells[[source != study for source, study in matrix]]
    table[MEAN] = across.groupby(level=0).mean()
    table.loc[MEAN] = pd.concat([across.groupby(level=1).mean(), pd.Series({MEAN: across.mean()})])
    title = "Trained on one source (rows), scored on another study (columns)"
    writeup.charts.append(heat_map(title, "AUC", table, centre=0.5))
    writeup.notes.append(
        "In the matrix, the diagonal is cross-validated and left out of the means; linked pairs are blank."
    )
