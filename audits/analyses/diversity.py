"""Do three summaries of a community transfer as well as its taxa?"""

from sklearn.preprocessing import FunctionTransformer

from cohort_audit.audits.analyses.comparison import compare
from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.fit import Steps
from cohort_audit.audits.models.selection import Vocabulary
from cohort_audit.audits.models.transforms import alpha_diversity
from cohort_audit.audits.writeup import Writeup


def run(context: Context, writeup: Writeup) -> Steps[None]:
    fits = {
        study: context.external_fit(
            f"{study}/diversity",
            study,
            f"Diversity alone, from all sources independent of {study}",
            estimator=context.recipe.without_profile(Vocabulary(), FunctionTransformer(alpha_diversity)),
            keep_scores=True,
        )
        for study in writeup.targets(context)
    }
    done = yield [*map(context.transfer_fit, fits), *fits.values()]
    compare(context, writeup, {study: done[fit.name] for study, fit in fits.items()}, done, "diversity alone")
    writeup.limits = (
        "This shows what three summaries of the vocabulary carry across studies; richness also follows "
        "sequencing depth, and taxa outside the vocabulary are not counted."
    )
    writeup.method = (
        "Each scored study's model was refitted with Shannon and Simpson diversity and richness, taken "
        "within the vocabulary, as its only features."
    )
