"""An altered model beside the transfer model, on the same samples."""

from collections.abc import Mapping

from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.fit import Fitted
from cohort_audit.audits.evaluation.held_out import STUDIES_SPELLED_OUT
from cohort_audit.audits.results import Forest
from cohort_audit.audits.stats.auc import macro
from cohort_audit.audits.wording import against_chance, change
from cohort_audit.audits.writeup import Writeup, beside, estimate, joined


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
    """Reports `auc` and the paired `auc_change` for each study of `altered`, and their means."""
    after = {study: context.measure(model.fit.test, model.scores) for study, model in altered.items()}
    before = {
        study: context.measure(references[study].fit.test, references[study].scores) for study in altered
    }
    caveats = {study: context.caveats(model.fit) for study, model in altered.items()}
    after["macro"], before["macro"] = macro(list(after.values())), macro(list(before.values()))
    caveats["macro"] = context.caveats(*(model.fit for model in altered.values()))

    estimates = []
    for cohort, measured in after.items():
        detail = (details or {}).get(cohort, "")
        difference = measured.minus(before[cohort])
        note, own = joined(detail, caveats[cohort]), list(altered) if cohort == "macro" else [cohort]
        fits, unaltered = ([models[study].fit for study in own] for models in (altered, references))
        writeup.add(cohort, "auc", measured, variant, note=note, fits=fits)
        writeup.add(cohort, "auc_change", difference, variant, note=note, fits=fits + unaltered)
        if cohort == "macro" and len(altered) == 1:
            continue
        name = "Mean over studies" if cohort == "macro" else cohort
        estimates += [
            estimate(f"{name}, all features", before[cohort], "all features"),
            estimate(f"{name}, {detail or label}", measured, label),
        ]
        if cohort == "macro" or len(altered) <= STUDIES_SPELLED_OUT:
            sentence = (
                f"{name}, {detail or label}: {against_chance(measured)}. From "
                f"{before[cohort].value:.2f} with all features, that is {change(difference)}"
            )
            writeup.summary.append(beside(sentence, caveats[cohort]))
    writeup.charts.append(Forest(title=f"AUC with all features, and {label}", estimates=estimates))
