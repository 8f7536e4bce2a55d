"""Each benchmark, scored by a model of the sources that are independent of it."""

from cohort_audit.audits.evaluation.context import Context, gather
from cohort_audit.audits.evaluation.fit import Fit, Steps
from cohort_audit.audits.evaluation.held_out import report_studies, summary_method
from cohort_audit.audits.results import Forest
from cohort_audit.audits.wording import against_chance, listing
from cohort_audit.audits.writeup import Writeup, beside, estimate, joined


def transfer_fit(context: Context, study: str, *, keep_scores: bool = False) -> Fit:
    """The model that other analyses compare theirs with. Its name is the study's id."""
    return context.external_fit(study, study, f"All sources independent of {study}", keep_scores=keep_scores)


def run(context: Context, writeup: Writeup) -> Steps:
    fits = [transfer_fit(context, study, keep_scores=True) for study in writeup.benchmarks(context)]
    models = yield fits
    aucs, estimates = report_studies(context, writeup, models)

    caveats = context.caveats(*fits)
    together = context.measure(*gather(fits, models))
    if len(fits) > 1:
        note = joined("descriptive: joins the scores of different fits", caveats)
        writeup.add("all", "auc", together, note=note, fits=fits)
        estimates.append(estimate("All benchmarks (descriptive)", together, "summary"))
        writeup.summary.append(
            beside(
                f"All benchmarks together: {against_chance(together)}; this joins the scores of different "
                "fits, and is no single model's performance",
                caveats,
            )
        )

    unshown = [study for study, measured in aucs.items() if measured.side_of(0.5) < 1]
    if len(aucs) == 1:
        text = f"Transfer to {fits[0].name}: {against_chance(together)}"
    elif unshown:
        share = f"{len(unshown)} of {len(aucs)} benchmarks"
        text = f"Transfer is not shown to beat chance on {share}: {listing(unshown)}"
    else:
        values = [measured.value for measured in aucs.values()]
        span = f"{min(values):.2f} to {max(values):.2f}"
        text = f"Transfer is above chance on all {len(aucs)} benchmarks, with AUCs of {span}"
    writeup.headline(beside(text, caveats), 80 if unshown else 60)
    writeup.charts.append(Forest(title="AUC on each benchmark", estimates=estimates))
    writeup.limits = (
        "This shows how the model ranks these benchmarks' samples; the intervals hold the model fixed, "
        "and a benchmark that was looked at during development is not an untouched test."
    )
    writeup.method = (
        "Each benchmark was scored by a model learned only from source studies not linked to it"
        f"{summary_method(writeup)}."
    )
