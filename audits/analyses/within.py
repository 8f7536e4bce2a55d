"""Cross-validation inside each study: is there any signal to transfer?"""

from cohort_audit.audits.evaluation.context import SHORT_INTERVALS, TOO_FEW, Context, Unsupported, gather
from cohort_audit.audits.evaluation.fit import Steps
from cohort_audit.audits.evaluation.held_out import STUDIES_SPELLED_OUT
from cohort_audit.audits.results import Forest
from cohort_audit.audits.wording import against_chance, counted, listing
from cohort_audit.audits.writeup import Writeup, estimate


def run(context: Context, writeup: Writeup) -> Steps:
    splits = {study: context.splits(context.layout.rows_of(study)) for study in context.layout.ids}
    fits = {
        study: context.fold_fits(study, folds, f"Inside {study}", keep_scores=True)
        for study, folds in splits.items()
        if folds
    }
    if not fits:
        raise Unsupported(f"Every study has {TOO_FEW}.")
    if small := [study for study in splits if study not in fits]:
        writeup.notes.append(f"Not cross-validated, having {TOO_FEW}: {listing(small)}.")
    done = yield [fit for folds in fits.values() for fit in folds]

    aucs = {study: context.measure(*gather(folds, done)) for study, folds in fits.items()}
    above = sum(measured.side_of(0.5) > 0 for measured in aucs.values())
    writeup.summary.append(f"Above chance inside {above} of {counted(len(aucs), 'study', 'studies')}.")
    for study, measured in aucs.items():
        writeup.add(study, "auc", measured, note=context.caveats(*fits[study]), fits=fits[study])
        if len(aucs) <= STUDIES_SPELLED_OUT:
            writeup.summary.append(f"{study}: {against_chance(measured)}.")
    estimates = [
        estimate(study, measured, context.data.studies[study].role) for study, measured in aucs.items()
    ]
    writeup.notes.append(SHORT_INTERVALS)
    writeup.charts.append(Forest(title="Out-of-fold AUC inside each study", estimates=estimates))
    writeup.limits = (
        "This shows whether a study's own cases and controls differ, for whatever reason, batches included; "
        "it is a reference, not a ceiling, and says nothing of transfer."
    )
    writeup.method = (
        f"The model was cross-validated inside each study, in up to {context.settings.folds} stratified "
        "folds of whole units."
    )
