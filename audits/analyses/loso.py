"""Leave one source study out, and the matrix of what each source alone achieves on every other study."""

import numpy as np

from cohort_audit.audits.analyses.transfer import transfer_fit
from cohort_audit.audits.evaluation.context import Context, Unsupported
from cohort_audit.audits.evaluation.fit import Fit, Fitted, Steps
from cohort_audit.audits.evaluation.held_out import report_studies, summary_method
from cohort_audit.audits.evaluation.splits import linked_with
from cohort_audit.audits.models.estimators import Estimator
from cohort_audit.audits.results import Forest, HeatMap
from cohort_audit.audits.stats.auc import auc, macro
from cohort_audit.audits.wording import against_chance
from cohort_audit.audits.writeup import Writeup, beside


def held_out_sources(context: Context, writeup: Writeup) -> list[str]:
    if len(context.sources) < 2:
        raise Unsupported(f"It needs two source studies, and the project has {len(context.sources)}.")
    return writeup.scorable(context, context.sources)


def run(context: Context, writeup: Writeup) -> Steps:
    fits = [transfer_fit(context, study, keep_scores=True) for study in held_out_sources(context, writeup)]
    two_class = [
        study for study in context.layout.ids if context.has_both_classes(context.layout.rows_of(study))
    ]
    singles = _single_source_fits(context, two_class)
    done = yield [*fits, *singles.values()]

    aucs, estimates = report_studies(context, writeup, {fit.name: done[fit.name] for fit in fits})
    mean = macro(list(aucs.values()))
    text = f"Leaving out one source study at a time gives a mean {against_chance(mean)}"
    if len(fits) == 1:
        text = f"Only {fits[0].name} can be left out and scored: {against_chance(mean)}"
    writeup.headline(beside(text, context.caveats(*fits)), 55 if mean.side_of(0.5) > 0 else 75)
    writeup.charts.append(Forest(title="AUC on each source study when it is left out", estimates=estimates))
    if singles:
        _matrix(context, writeup, {source: done[fit.name] for source, fit in singles.items()}, two_class)
    writeup.limits = (
        "This shows how well the sources predict one another; the interval of the mean holds these studies "
        "fixed, so a new study may fall well outside it."
    )
    writeup.method = (
        "Each source study was scored by a model of the other sources, without those linked to it"
        f"{summary_method(writeup)}."
    )


def _single_source_fits(context: Context, studies: list[str]) -> dict[str, Fit]:
    fits = {}
    for source in (study for study in context.sources if study in studies):
        if others := set(studies) - linked_with(context.data, source):
            fits[source] = context.external_fit(
                f"matrix/trained on {source}",
                source,
                f"{source} alone, for the study-by-study matrix",
                train=context.layout.rows_of(source),
                test=context.layout.rows_of(*others),
                learner=Estimator(context.model),
            )
    return fits


def _matrix(context: Context, writeup: Writeup, models: dict[str, Fitted], studies: list[str]) -> None:
    cells: dict[tuple[str, str], float] = {}
    for source, model in models.items():
        for study in context.layout.studies_in(model.fit.test):
            rows = context.layout.rows_of(study)
            value = auc(context.labels[rows], model.scores[np.searchsorted(model.fit.test, rows)])
            lifted = source in context.data.studies[study].lifted
            note = f"link lifted by a decision: {' and '.join(sorted((source, study)))}" if lifted else ""
            writeup.add(study, "matrix_auc", value, source, n=len(rows), note=note, fits=[model.fit])
            cells[source, study] = value
    writeup.charts.append(
        HeatMap(
            title="Trained on one source (rows), scored on another study (columns); blank if linked",
            value_label="AUC",
            rows=list(models),
            columns=studies,
            values=[[cells.get((source, study)) for study in studies] for source in models],
            centre=0.5,
        )
    )
