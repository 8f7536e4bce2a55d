"""Does transfer hang on one feature?"""

from cohort_audit.audits.analyses.comparison import compare
from cohort_audit.audits.analyses.panel import require_importance
from cohort_audit.audits.evaluation.context import Context, Unsupported
from cohort_audit.audits.evaluation.fit import Fit, Fitted, Steps
from cohort_audit.audits.writeup import Writeup
from cohort_audit.contracts.wording import listed

Plan = dict[str, str]
"""The feature to drop from each scored study's model."""


def run(context: Context, writeup: Writeup) -> Steps[None]:
    references = yield [context.transfer_fit(study) for study in writeup.targets(context)]
    named = list(dict.fromkeys(name.casefold() for name in context.settings.ablation.features))
    plans = [_named(references, name) for name in named] if named else [_top(references)]
    if unknown := [name for name, plan in zip(named, plans, strict=False) if not plan]:
        writeup.notes.append(f"Not in any model's vocabulary (see the harmonised names): {listed(unknown)}.")
    plans = [plan for plan in plans if plan]
    if not plans:
        raise Unsupported(writeup.notes[-1] if named else "No model relies on any feature.")

    fits = [
        {study: _without(context, references[study], name) for study, name in plan.items()} for plan in plans
    ]
    done = yield [fit for batch in fits for fit in batch.values()]
    for position, (plan, batch) in enumerate(zip(plans, fits, strict=True)):
        feature = next(iter(plan.values()))
        compare(
            context,
            writeup,
            {study: done[fit.name] for study, fit in batch.items()},
            references,
            f"without {feature}" if named else "without the top feature",
            variant=feature if position else "",
            details={study: f"without {name}" for study, name in plan.items()},
        )
    writeup.limits = (
        "This removes a column from a model, not a microbe or a gene from a person, and a move toward chance "
        "does not make a score safer."
    )
    which = "each named feature" if named else f"its top feature by {context.recipe.importance_text}"
    writeup.method = (
        f"Each scored study's model was refitted without {which}, which left before any transform."
    )


def _named(references: dict[str, Fitted], wanted: str) -> Plan:
    return {
        study: name
        for study, model in references.items()
        for name in model.names
        if name.casefold() == wanted
    }


def _top(references: dict[str, Fitted]) -> Plan:
    require_importance(references)
    return {study: model.importance.index[0] for study, model in references.items() if model.importance.any()}


def _without(context: Context, reference: Fitted, feature: str) -> Fit:
    study = reference.fit.name
    return context.external_fit(
        f"{study}/without {feature}",
        study,
        f"All sources independent of {study}, without {feature}",
        estimator=context.recipe.pipeline(without=feature),
        rank=reference.fit.train,
    )
