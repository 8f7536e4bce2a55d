"""An altered model beside the transfer model, on the same samples."""

from collections.abc import Mapping

from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.fit import Fitted
from cohort_audit.audits.evaluation.measured import Measured, mean_of
from cohort_audit.audits.results import Forest
from cohort_audit.audits.writeup import STUDIES_SPELLED_OUT, Writeup, estimate, figure

Comparison = dict[str, tuple[Measured, Measured]]
"""The AUC before and after, for each study and for `macro`."""


def compare(context: Context, altered: Mapping[str, Fitted], references: Mapping[str, Fitted]) -> Comparison:
    before = [context.measure(references[study].predictions) for study in altered]
    after = [context.measure(model.predictions) for model in altered.values()]
    by_study = dict(zip(altered, zip(before, after, strict=True), strict=True))
    return {**by_study, "macro": (mean_of(before), mean_of(after))}


def describe_comparison(
    writeup: Writeup,
    comparison: Comparison,
    label: str,
    *,
    variant: str = "",
    details: Mapping[str, str] | None = None,
) -> None:
    """Reports `auc` and the paired `auc_change`."""
    estimates, studies = [], len(comparison) - 1
    for cohort, (before, after) in comparison.items():
        detail, difference = (details or {}).get(cohort, ""), after.minus(before)
        writeup.add(cohort, "auc", after, variant, remark=detail)
        writeup.add(cohort, "auc_change", difference, variant, remark=detail)
        if cohort == "macro" and studies == 1:
            continue
        name = "Mean over studies" if cohort == "macro" else cohort
        estimates += [
            estimate(f"{name}, all features", before, "all features"),
            estimate(f"{name}, {detail or label}", after, label),
        ]
        if cohort == "macro" or studies <= STUDIES_SPELLED_OUT:
            writeup.say(
                f"{name}, {detail or label}: AUC {figure(after)}. From {before.value:.2f} with all features, "
                f"that is {figure(difference)}",
                after,
            )
    writeup.charts.append(Forest(title=f"AUC with all features, and {label}", estimates=estimates))
