"""Cross-validation inside each study: is there any signal to transfer?"""

from cohort_audit.audits.evaluation.context import TOO_FEW, Context, Unsupported, gather
from cohort_audit.audits.evaluation.fit import Fit, Steps
from cohort_audit.audits.results import Forest
from cohort_audit.audits.writeup import STUDIES_SPELLED_OUT, Writeup, estimate, figure
from cohort_audit.contracts.wording import listed


def within_fits(context: Context, study: str, *, keep_scores: bool = False) -> list[Fit]:
    """None, where the study is too small."""
    splits = context.splits(context.layout.rows_of(study))
    return context.fold_fits(study, splits, f"Inside {study}", keep_scores=keep_scores)


def run(context: Context, writeup: Writeup) -> Steps[None]:
    fits = {study: within_fits(context, study, keep_scores=True) for study in context.layout.ids}
    if not any(fits.values()):
        raise Unsupported(f"Every study has {TOO_FEW}.")
    done = yield [fit for folds in fits.values() for fit in folds]
    aucs = {study: context.measure(gather(folds, done)) for study, folds in fits.items() if folds}

    if small := [study for study in context.layout.ids if study not in aucs]:
        writeup.notes.append(f"Not cross-validated, having {TOO_FEW}: {listed(small)}.")
    for study, measured in aucs.items():
        writeup.add(study, "auc", measured)
        writeup.say(f"{study}: AUC {figure(measured)}", one_of=len(aucs))
    if len(aucs) > STUDIES_SPELLED_OUT:
        values = [measured.value for measured in aucs.values()]
        writeup.say(f"Inside {len(aucs):,} studies, the AUC runs from {min(values):.2f} to {max(values):.2f}")
    estimates = [
        estimate(study, measured, context.data.studies[study].role) for study, measured in aucs.items()
    ]
    writeup.charts.append(Forest(title="Out-of-fold AUC inside each study", estimates=estimates))
    writeup.limits = (
        "This shows whether a study's own cases and controls differ, for whatever reason, batches included; "
        "it is a reference, not a ceiling, and says nothing of transfer."
    )
    writeup.method = (
        f"The model was cross-validated inside each study, in up to {context.settings.folds} stratified "
        "folds."
    )
