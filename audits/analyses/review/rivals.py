"""What study identity, depth and the covariates achieve on the samples that a result scored."""

from dataclasses import dataclass, replace

from cohort_audit.audits.analyses import baselines
from cohort_audit.audits.analyses.review.scored import Scored
from cohort_audit.audits.evaluation.context import gather
from cohort_audit.audits.evaluation.fit import Steps
from cohort_audit.audits.evaluation.measured import Measured
from cohort_audit.audits.evaluation.pairs import within_studies
from cohort_audit.audits.evaluation.predictions import Predictions
from cohort_audit.audits.evaluation.verdicts import Question
from cohort_audit.audits.models.presets import Recipe


@dataclass(frozen=True, eq=False)
class Rivals:
    strongest: str
    measured: Measured
    """The strongest one's AUC, on pairs from one study."""
    added_value: list[Question]


def rivals(scored: Scored, predictions: Predictions) -> Steps[Rivals | None]:
    """Logistic regressions, whatever the project's model, so that a review does not wait for that."""
    recipe, theirs = scored.project.recipe, scored.for_project(predictions)
    logistic = Recipe(recipe.settings.model_copy(update={"estimator": "logistic"}), recipe.kind)
    context = replace(scored.project, recipe=logistic)
    if not (splits := context.splits(theirs.rows)):
        return None
    name = scored.result.name
    folds = context.fold_fits(name, splits, f"The samples that {name} scored")
    contest = baselines.contest_of(context, "pooled", "all", folds)
    entered = {
        entrant: [replace(fit, name=fit.name.removeprefix("pooled/")) for fit in fits]
        for entrant, fits in contest.fits.items()
        if entrant in ("depth", "covariates")
    }
    if not entered:
        return None
    done = yield [fit for fits in entered.values() for fit in fits]
    found = {entrant: gather(fits, done) for entrant, fits in entered.items()}
    aucs = {entrant: auc for entrant, own in found.items() if (auc := within_studies(context, own))}
    if not aucs:
        return None
    entrants = baselines.with_both({baselines.PROFILE: theirs, **found})
    best = baselines.strongest(aucs)
    return Rivals(contest.name(best), aucs[best], baselines.ask_for_added_value(context, contest, entrants))
