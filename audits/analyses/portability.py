"""Does a model of only the features that point one way elsewhere transfer better?"""

import pandas as pd

from cohort_audit.audits.analyses import directions
from cohort_audit.audits.analyses.comparison import compare
from cohort_audit.audits.evaluation.context import Context, Unsupported
from cohort_audit.audits.evaluation.fit import Fit, Fitted, Steps
from cohort_audit.audits.evaluation.splits import external_training_rows, linked_with
from cohort_audit.audits.writeup import Writeup
from cohort_audit.contracts.wording import count


def run(context: Context, writeup: Writeup) -> Steps[None]:
    groups, needed = directions.groups_of(context), context.settings.markers.votes
    if len(groups) < needed:
        raise Unsupported(
            f"It needs {needed} groups (countries, or else studies), and the project has {len(groups)}."
        )
    fits: dict[str, Fit] = {}
    reasons = []
    for study in writeup.targets(context):
        barred = linked_with(context.data, study)
        others = {
            name: kept
            for name, members in groups.items()
            if study not in members and (kept := [member for member in members if member not in barred])
        }
        if len(others) < needed - 1:
            reasons.append(f"{study} is independent of only {count(len(others), 'other group')}.")
        elif fit := _stable_fit(context, study, others):
            fits[study] = fit
        else:
            reasons.append(f"No feature is stable in the groups other than that of {study}.")
    if not fits:
        raise Unsupported(" ".join(reasons[:3]))
    writeup.notes += reasons
    done = yield [*map(context.transfer_fit, fits), *fits.values()]
    models = {study: done[fit.name] for study, fit in fits.items()}
    details = {study: count(len(model.names), "stable feature") for study, model in models.items()}
    compare(context, writeup, models, done, "stable features only", details=details)
    _describe(context, writeup, models)


def _stable_fit(context: Context, study: str, others: dict[str, list[str]]) -> Fit | None:
    vocabulary = context.vocabulary(external_training_rows(context.data, study))
    voters = [member for members in others.values() for member in members]
    found = {voter: directions.study_moments(context, voter, vocabulary) for voter in voters}
    stable = directions.stable(directions.group_correlations(others, found)[:, 0], context.settings.markers)
    if not stable.any():
        return None
    return context.external_fit(
        f"{study}/stable",
        study,
        f"All sources independent of {study}, on features that are stable in other groups",
        estimator=context.recipe.pipeline(
            keep=tuple(name for name, kept in zip(vocabulary, stable, strict=True) if kept)
        ),
        rank=context.layout.rows_of(*voters),
        keep_scores=True,
    )


def _describe(context: Context, writeup: Writeup, models: dict[str, Fitted]) -> None:
    for study, model in models.items():
        writeup.add(study, "features_chosen", len(model.names), fits=[model.fit.name])
    chosen = [(study, name) for study, model in models.items() for name in model.names]
    writeup.tables["portability_features"] = pd.DataFrame(chosen, columns=["study", "feature"])
    voters = {voter for model in models.values() for voter in context.layout.studies_in(model.fit.rank)}
    writeup.limits = "This shows whether agreement elsewhere predicts transfer; " + (
        "other benchmarks' labels chose the features, so it is not a source-only result."
        if voters.intersection(context.benchmarks)
        else "a stable direction is an association, not a validated marker."
    )
    writeup.method = (
        "For each scored study, features with a stable direction were chosen from the other groups, without "
        "studies linked to it, and the transfer model was refitted on those alone."
    )
