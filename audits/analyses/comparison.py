"""An altered model beside the transfer model, on the same samples."""

from collections.abc import Mapping

from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.fit import Fitted
from cohort_audit.audits.evaluation.measured import Measured
from cohort_audit.audits.evaluation.pairs import mean_over_studies
from cohort_audit.audits.evaluation.predictions import Predictions
from cohort_audit.audits.results import Forest
from cohort_audit.audits.writeup import STUDIES_SPELLED_OUT, Writeup, estimate, figure


def _measured(context: Context, scored: Mapping[str, Predictions]) -> dict[str, Measured]:
    aucs = {study: context.measure(predictions) for study, predictions in scored.items()}
    return aucs | {"macro": mean_over_studies(context, scored, aucs)}


def compare(
    context: Context,
    writeup: Writeup,
    altered: Mapping[str, Fitted],
    references: Mapping[str, Fitted],
    label: str,
    *,
    variant: str = "",
    details: Mapping[str, str] | None = None,
) -> None:
    """Reports `auc` and the paired `auc_change`, for each study of `altered` and for `macro`."""
    originals = _measured(context, {study: references[study].predictions for study in altered})
    changed = _measured(context, {study: model.predictions for study, model in altered.items()})
    estimates = []
    for cohort, after in changed.items():
        before = originals[cohort]
        detail, difference = (details or {}).get(cohort, ""), after.minus(before)
        writeup.add(cohort, "auc", after, variant, remark=detail)
        writeup.add(cohort, "auc_change", difference, variant, remark=detail)
        if cohort == "macro" and len(altered) == 1:
            continue
        name = "Mean over studies" if cohort == "macro" else cohort
        estimates += [
            estimate(f"{name}, all features", before, "all features"),
            estimate(f"{name}, {detail or label}", after, label),
        ]
        if cohort == "macro" or len(altered) <= STUDIES_SPELLED_OUT:
            writeup.say(
                f"{name}, {detail or label}: AUC {figure(after)}. From {before.value:.2f} with all features, "
                f"that is {figure(difference)}",
                after,
            )
    writeup.charts.append(Forest(title=f"AUC with all features, and {label}", estimates=estimates))
