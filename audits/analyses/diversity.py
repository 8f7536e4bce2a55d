"""Do three summaries of a community transfer as well as its taxa?"""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from cohort_audit.audits.analyses.transfer import transfer_fit
from cohort_audit.audits.evaluation.comparison import compare
from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.fit import Design, Steps
from cohort_audit.audits.evaluation.layout import Rows
from cohort_audit.audits.models.covariates import standardised
from cohort_audit.audits.models.estimators import Estimator
from cohort_audit.audits.models.taxa import abundances, vocabulary_of
from cohort_audit.audits.writeup import Writeup
from cohort_audit.contracts.validated import Validated


def alpha_diversity(values: np.ndarray) -> np.ndarray:
    """Shannon (−Σ p ln p), Simpson (1 − Σ p²) and richness of each row; all zero for an empty one."""
    totals = values.sum(axis=1, keepdims=True)
    shares = values / np.where(totals > 0, totals, 1)
    simpson = np.where(totals[:, 0] > 0, 1 - (shares**2).sum(axis=1), 0)
    return np.column_stack([entr(shares).sum(axis=1), simpson, (values > 0).sum(axis=1)])


@dataclass(frozen=True)
class Diversity:
    def __call__(self, data: Validated, train: Rows, scored: Rows) -> Design:
        names = vocabulary_of(data, train)
        seen, unseen = (alpha_diversity(abundances(data, rows, names)) for rows in (train, scored))
        return standardised(Design(("Shannon", "Simpson", "richness"), seen, unseen))


def run(context: Context, writeup: Writeup) -> Steps:
    fits = {
        study: context.external_fit(
            f"{study}/diversity",
            study,
            f"Diversity alone, from all sources independent of {study}",
            features=Diversity(),
            learner=Estimator(context.model),
            keep_scores=True,
        )
        for study in writeup.targets(context)
    }
    done = yield [*(transfer_fit(context, study) for study in fits), *fits.values()]
    compare(context, writeup, {study: done[fit.name] for study, fit in fits.items()}, done, "diversity alone")
    writeup.limits = (
        "This shows what three summaries of the vocabulary carry across studies; richness also follows "
        "sequencing depth, and taxa outside the vocabulary are not counted."
    )
    writeup.method = (
        "Each scored study's model was refitted with Shannon and Simpson diversity and richness, taken "
        "within the vocabulary, as its only features."
    )
