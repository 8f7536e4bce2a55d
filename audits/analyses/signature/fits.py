"""The fits of a signature: the genes' tests first, then the score and logistic model of those chosen."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.fit import Fit, Fitted
from cohort_audit.audits.evaluation.layout import NO_ROWS, Rows
from cohort_audit.audits.evaluation.splits import Split
from cohort_audit.audits.models.genes import (
    AllGenes,
    SharedLogistic,
    SignedMean,
    WelchTests,
    ZScores,
    ZScoresByFold,
    fold_numbers,
)
from cohort_audit.contracts.declarations.settings import SignatureSettings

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

    @property
    def threshold(self) -> float:
        return float(self.score.learned["threshold"][0])


def testing_fit(context: Context, trial: Trial) -> Fit:
    return Fit(
        name=f"{trial.name}/genes",
        description=f"Differential expression in {trial.teachers}",
        scope=trial.scope,
        train=trial.train,
        test=NO_ROWS,
        serves=(trial.name,) if trial.scope == "external" else (),
        features=AllGenes(),
        learner=WelchTests(context.layout.study[trial.train]),
    )


def gene_tests(tested: Fitted) -> pd.DataFrame:
    """The genes that have a test, largest change first, ties by name."""
    columns = {"gene": "names", "log2_fold_change": "change", "p_value": "p", "fdr": "fdr"}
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
    return chosen.assign(rank=pd.array(chosen.index + 1, dtype="Int64"))


def published_signature(context: Context) -> pd.DataFrame:
    """With the columns of a derived one, left empty."""
    table = pd.DataFrame(sorted((context.data.signature or {}).items()), columns=["gene", "direction"])
    unknown = dict.fromkeys(("log2_fold_change", "p_value", "fdr"), np.nan)
    return table.assign(**unknown, rank=pd.array([None] * len(table), dtype="Int64"))


def score_fit(context: Context, trial: Trial, signature: pd.DataFrame) -> Fit:
    published = context.data.signature is not None
    return Fit(
        name=trial.name,
        description=f"Signature score, with z-scores and threshold from {trial.teachers}"
        if len(trial.train)
        else "Score of the published signature, which learns from no study of this project",
        scope=trial.scope,
        train=trial.train,
        rank=NO_ROWS if published else trial.train,
        test=trial.test,
        features=ZScores(tuple(signature["gene"])),
        learner=SignedMean(tuple(signature["direction"].tolist())),
        published=published,
        keep_scores=bool(len(signature)),
    )


def logistic_fit(context: Context, trial: Trial, signature: pd.DataFrame) -> Fit:
    return replace(
        score_fit(context, trial, signature),
        name=f"{trial.name}/logistic",
        description=f"Logistic model of the signature's shared genes in {trial.teachers}",
        learner=SharedLogistic(context.settings.signature.c),
        published=False,
    )


def optimistic_fit(context: Context, whole: Trial, signature: pd.DataFrame, splits: list[Split]) -> Fit:
    """Cross-validation of the z-scores alone.

    Every row helped to choose the genes, so none is held out: all are recorded as training rows, and the
    figure comes from the fit's apparent scores.
    """
    return replace(
        score_fit(context, whole, signature),
        name=f"{whole.name}/optimistic",
        description="Optimistic: z-scores refitted by fold, with genes that all the same samples chose",
        features=ZScoresByFold(tuple(signature["gene"]), fold_numbers(whole.train, splits)),
    )
