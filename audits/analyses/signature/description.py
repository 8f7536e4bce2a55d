"""What the signature is, and how it was made and scored."""

import pandas as pd

from cohort_audit.audits.analyses.signature.chance import RANDOM_SETS
from cohort_audit.audits.analyses.signature.fits import SOURCE_TESTS, has_coefficients, on_z_scores, passing
from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.layout import Rows
from cohort_audit.audits.writeup import Writeup
from cohort_audit.contracts.declarations.settings import SignatureSettings
from cohort_audit.contracts.features.expression import CONVERSIONS
from cohort_audit.contracts.wording import count, listed


def _preparation(context: Context) -> str:
    studies: dict[str, list[str]] = {}
    for study in context.layout.ids:
        how = CONVERSIONS[context.data.studies[study].value_unit]
        studies.setdefault(how, []).append(study)
    steps = "; ".join(f"{how} in {listed(names, 20)}" for how, names in studies.items())
    rows = "A gene's transcripts were summed; of its probes, that with the highest mean was used."
    return f"Values were {steps}. {rows}"


def _score(context: Context) -> str:
    if not has_coefficients(context):
        return "the mean of its genes' within-cohort z-scores, each signed by its direction alone"
    values = "within-cohort z-scores" if on_z_scores(context) else "log2 values"
    return f"the sum of its genes' {values}, each times its coefficient"


def _thresholds(settings: SignatureSettings) -> str:
    limits = []
    if settings.fdr < 1:
        limits.append(f"FDR < {settings.fdr:g}")
    if settings.log2_fold_change > 0:
        limits.append(f"|log2 fold change| ≥ {settings.log2_fold_change:g}")
    return " and ".join(limits) or "any change"


def describe_signature(
    context: Context, writeup: Writeup, signature: pd.DataFrame, tests: pd.DataFrame | None
) -> None:
    """`tests` is None for a published signature."""
    settings, up = context.settings.signature, int((signature["direction"] > 0).sum())
    writeup.tables["signature"] = signature
    fits = [] if tests is None else [SOURCE_TESTS]
    writeup.add("all", "genes", len(signature), fits=fits)
    writeup.add("all", "genes_up", up, n=len(signature), fits=fits)
    size = f"{count(len(signature), 'gene')}, {up:,} up and {len(signature) - up:,} down in cases"
    if tests is None:
        writeup.summary.append(f"The published signature has {size}. A sample's score is {_score(context)}.")
        return
    passed = len(passing(tests, settings))
    writeup.tables["signature_tests"] = tests
    writeup.add("all", "genes_passing", passed, n=len(tests), fits=fits)
    tested = f"of the {count(len(tests), 'gene')} tested"
    if signature.empty:
        writeup.say(f"The signature is empty: none {tested} has {_thresholds(settings)}")
    else:
        capped = ", those with the largest changes" if passed > len(signature) else ""
        writeup.summary.append(
            f"The signature has {size}{capped}; {passed:,} {tested} had {_thresholds(settings)}."
        )


def describe_method(context: Context, writeup: Writeup, teaching: Rows, folds: int) -> None:
    settings, derived = context.settings.signature, context.data.signature is None
    if derived and context.layout.units_in(teaching).max() + 1 < len(teaching):
        writeup.notes.append(
            "Some source samples share a person. Folds and intervals allow for that; the Welch tests take "
            "each sample as independent, so their FDR is a rule for choosing genes, not an error rate."
        )
    if not len(teaching):
        writeup.notes.append("There is no source to learn a threshold or a logistic model from.")
    writeup.limits = (
        "This shows how the score ranks each cohort's samples; within-cohort z-scores depend on each "
        "cohort's case mix, so a score, a threshold or a predictive value does not carry over to a single "
        "patient or to a cohort with another share of cases."
    )
    several = len(context.layout.studies_in(teaching)) > 1
    within = ", cases against the controls of their own study," if several else ""
    sentences = [
        _preparation(context),
        f"Genes were compared by Welch tests{within} with Benjamini–Hochberg adjustment; of those with "
        f"{_thresholds(settings)}, at most {settings.max_genes:,} with the largest changes were kept."
        if derived
        else "The signature's genes and their weights were taken from a published list.",
    ]
    reported = {name for _, name, _ in writeup.metrics}
    if "auc" in reported:
        sentences.append(f"A sample's score was {_score(context)}.")
    if "threshold" in reported:
        given = context.data.signature and context.data.signature.cutoff is not None
        sentences.append(
            f"The threshold was {'the published cut-off' if given else 'fixed by the Youden index'}."
        )
    if any(metric.variant == "logistic" for metric in writeup.metrics.values()):
        sentences.append(
            f"A balanced L2 logistic model (C = {settings.c:g}) on shared genes was fitted on the sources, "
            "for each benchmark without those linked to it."
        )
    if folds:
        refitted = "gene selection, z-scores and models" if derived else "z-scores and models"
        sentences.append(f"Cross-validation refitted {refitted} in {folds} stratified folds of whole units.")
    if "random_auc" in reported:
        sentences.append(
            f"The signature was set against {RANDOM_SETS:,} random sets of as many genes, with its weights."
        )
    writeup.method = " ".join(sentences)
