"""The fits of a signature: the genes' tests first, then the score and logistic model of those chosen."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.fit import Fit, Fitted
from cohort_audit.audits.evaluation.layout import NO_ROWS, Rows
from cohort_audit.audits.evaluation.splits import Split
from cohort_audit.audits.models.probes import Probe
from cohort_audit.audits.models.samples import Samples
from cohort_audit.audits.models.selection import Vocabulary
from cohort_audit.audits.models.signature import SignatureScore, StandardisedByOtherFolds, WelchTests
from cohort_audit.audits.models.transforms import StandardisedByStudy
from cohort_audit.contracts.declarations.settings import SignatureSettings
from cohort_audit.contracts.features.signature import Signature

SOURCE_TESTS = "all/genes"
"""The name of the fit that tests the genes in all source samples."""


@dataclass(frozen=True, eq=False)
class Trial:
    """One use of the whole method: the rows that teach it and the rows that it scores."""

    name: str
    teachers: str
    """The training rows, in words."""
    scope: Literal["external", "internal"]
    train: Rows
    test: Rows


@dataclass(frozen=True, eq=False)
class TrialResult:
    trial: Trial
    signature: pd.DataFrame
    score: Fitted
    logistic: Fitted | None


def threshold_of(context: Context, score: Fitted) -> float:
    """The published cut-off, or the training rows'. NaN for a weighted sum that lacks a term."""
    published, learned = context.data.signature, float(score.learned["threshold_"][0])
    if published is None or not published.has_coefficients:
        return learned
    rows = np.union1d(score.fit.test, score.fit.train if published.cutoff is None else NO_ROWS)
    if any(len(genes) < len(published.weights) for genes in present_genes(context, rows).values()):
        return np.nan
    return learned if published.cutoff is None else published.cutoff


def present_genes(context: Context, rows: Rows) -> dict[str, set[str]]:
    """For each study among the rows, those of the published signature that can enter its score."""
    assert context.data.signature is not None
    genes, found = tuple(context.data.signature.weights), {}
    for study in context.layout.studies_in(rows):
        values = scored_values(context, NO_ROWS, context.layout.rows_of(study), genes)
        found[study] = set(values.columns[values.notna().any()])
    return found


def testing_fit(context: Context, trial: Trial) -> Fit:
    return Fit(
        name=f"{trial.name}/genes",
        description=f"Differential expression in {trial.teachers}",
        scope=trial.scope,
        train=trial.train,
        test=NO_ROWS,
        serves=(trial.name,) if trial.scope == "external" else (),
        estimator=make_pipeline(Vocabulary(context.data.profiles.features), WelchTests()),
    )


def gene_tests(tested: Fitted) -> pd.DataFrame:
    """The genes that have a test, largest change first, ties by name."""
    columns = {"gene": "names_", "log2_fold_change": "change_", "p_value": "p_", "fdr": "fdr_"}
    table = pd.DataFrame({column: tested.learned[name] for column, name in columns.items()}).dropna()
    order = np.lexsort((table["gene"].to_numpy(str), -table["log2_fold_change"].abs().round(10)))
    return table.iloc[order].astype({"gene": "str"}).reset_index(drop=True)


def passing(tests: pd.DataFrame, settings: SignatureSettings) -> pd.DataFrame:
    size = tests["log2_fold_change"].abs().round(10)
    significant = (tests["fdr"] < settings.fdr) | (settings.fdr == 1)
    return tests[significant & (size >= settings.log2_fold_change) & (size > 0)]


def derived_signature(tests: pd.DataFrame, settings: SignatureSettings) -> pd.DataFrame:
    chosen = passing(tests, settings).head(settings.max_genes).reset_index(drop=True)
    chosen.insert(1, "direction", np.sign(chosen["log2_fold_change"]).astype(int))
    return chosen.assign(rank=pd.array(chosen.index + 1, dtype="Int64"), weight=chosen["direction"] * 1.0)


def published_signature(published: Signature) -> pd.DataFrame:
    """With the columns of a derived one, left empty."""
    genes = sorted(published.weights)
    weights = np.array([published.weights[gene] for gene in genes], dtype=float)
    unknown = dict.fromkeys(("log2_fold_change", "p_value", "fdr"), np.nan)
    table = pd.DataFrame({"gene": genes, "direction": np.sign(weights).astype(int), **unknown})
    return table.assign(rank=pd.array([None] * len(table), dtype="Int64"), weight=weights)


def has_coefficients(context: Context) -> bool:
    return bool(context.data.signature and context.data.signature.has_coefficients)


def on_z_scores(context: Context) -> bool:
    return not has_coefficients(context) or context.settings.signature.coefficients_on == "z_scores"


def z_scores(context: Context, train: Rows, rows: Rows, genes: tuple[str, ...]) -> pd.DataFrame:
    """What a signature's fit would see of `rows`. No label has a part in it."""
    steps = make_pipeline(Vocabulary(genes), StandardisedByStudy()).fit(Samples(context.data, train))
    return steps.transform(Samples(context.data, rows))


def scored_values(context: Context, train: Rows, rows: Rows, genes: tuple[str, ...]) -> pd.DataFrame:
    """The values to which the signature's weights apply."""
    if on_z_scores(context):
        return z_scores(context, train, rows, genes)
    return Samples(context.data, rows).values(genes)


def _scorer(context: Context, signature: pd.DataFrame, standardise: Any) -> Any:
    published = context.data.signature
    intercept = published.intercept if published and published.has_coefficients else None
    return make_pipeline(
        Vocabulary(tuple(signature["gene"])),
        standardise if on_z_scores(context) else "passthrough",
        SignatureScore(tuple(signature["weight"].tolist()), intercept),
    )


def score_fit(context: Context, trial: Trial, signature: pd.DataFrame) -> Fit:
    published = context.data.signature is not None
    return Fit(
        name=trial.name,
        description=f"Signature score, with any z-scores and threshold from {trial.teachers}"
        if len(trial.train)
        else "Score of the published signature, which learns from no study of this project",
        scope=trial.scope,
        train=trial.train,
        rank=NO_ROWS if published else trial.train,
        test=trial.test,
        estimator=_scorer(context, signature, StandardisedByStudy()),
        published=published,
        keep_scores=bool(len(signature)),
    )


def logistic_fit(context: Context, trial: Trial, signature: pd.DataFrame) -> Fit:
    """On the genes that every training and scored row has. With none, every score is 0.5."""
    values = z_scores(context, trial.train, np.union1d(trial.train, trial.test), tuple(signature["gene"]))
    shared = tuple(values.dropna(axis=1).columns)
    return replace(
        score_fit(context, trial, signature),
        name=f"{trial.name}/logistic",
        description=f"Logistic model of the signature's shared genes in {trial.teachers}",
        estimator=make_pipeline(
            Vocabulary(shared), StandardisedByStudy(), Probe(context.settings.signature.c)
        ),
        published=False,
    )


def optimistic_fit(context: Context, whole: Trial, signature: pd.DataFrame, splits: list[Split]) -> Fit:
    """Cross-validation of the z-scores alone.

    Every row helped to choose the genes, so none is held out: all are recorded as training rows, and the
    figure comes from the fit's apparent scores.
    """
    fold = np.empty(len(whole.train), dtype=int)
    for number, split in enumerate(splits):
        fold[np.searchsorted(whole.train, split.test)] = number
    return replace(
        score_fit(context, whole, signature),
        name=f"{whole.name}/optimistic",
        description="Optimistic: z-scores refitted by fold, with genes that all the same samples chose",
        estimator=_scorer(context, signature, StandardisedByOtherFolds(fold)),
    )
