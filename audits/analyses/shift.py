"""How far a study's profiles lie from those that trained its model. No case label is used."""

from dataclasses import replace

import numpy as np

from cohort_audit.audits.evaluation.context import Context, Unsupported, gather
from cohort_audit.audits.evaluation.fit import Fit, Fitted, Steps
from cohort_audit.audits.evaluation.layout import NO_ROWS
from cohort_audit.audits.evaluation.predictions import Predictions
from cohort_audit.audits.evaluation.splits import MIN_UNITS, external_training_rows
from cohort_audit.audits.models.probes import CentroidDistance, Probe
from cohort_audit.audits.results import Bars, Estimate, Forest
from cohort_audit.audits.writeup import Writeup, estimate, figure
from cohort_audit.contracts.wording import listed

DOMAIN_C = 1.0


def run(context: Context, writeup: Writeup) -> Steps[None]:
    candidates = writeup.candidates(context)
    domain = {study: fits for study in candidates if (fits := _domain_fits(context, study))}
    if small := [study for study in candidates if study not in domain]:
        writeup.notes.append(
            f"Under {MIN_UNITS} units in the study or in the sources independent of it: {listed(small)}."
        )
    if not domain:
        raise Unsupported(writeup.notes[-1])
    distances = {
        study: context.external_fit(
            f"{study}/distance",
            study,
            f"Centroid and covariance of the sources independent of {study}",
            estimator=context.recipe.probe(CentroidDistance(context.settings.shift.ridge)),
            reach=NO_ROWS,
        )
        for study in domain
    }
    done = yield [*distances.values(), *(fit for fits in domain.values() for fit in fits)]
    found = {study: (gather(domain[study], done), done[fit.name]) for study, fit in distances.items()}
    _describe(context, writeup, found)


def _domain_fits(context: Context, study: str) -> list[Fit]:
    own = context.layout.rows_of(study)
    rows = np.union1d(own, external_training_rows(context.data, study))
    splits = context.splits(rows, np.isin(rows, own))
    probe = context.recipe.probe(Probe(DOMAIN_C))
    fits = context.fold_fits(
        f"{study}/domain", splits, f"{study} against its training sources", estimator=probe
    )
    return [replace(fit, labels=np.isin(fit.train, own)) for fit in fits]


def _describe(context: Context, writeup: Writeup, found: dict[str, tuple[Predictions, Fitted]]) -> None:
    """For each study: the scores that tell it from its sources, and the fit of its distance."""
    estimates, bars = [], []
    for study, (told, fitted) in found.items():
        is_own = np.isin(told.rows, fitted.fit.test)
        separation = context.measure(told.noting(*fitted.predictions.caveats), labels=is_own)
        distance = float(fitted.scores[0])
        writeup.add(
            study, "auc", separation, remark="tells the study from the sources, not cases from controls"
        )
        writeup.add(study, "mahalanobis", distance, of=context.measure(fitted.predictions))
        estimates.append(estimate(study, separation))
        bars.append(Estimate(label=study, value=distance))
        sentence = f"Telling {study} from its training sources: AUC {figure(separation)}"
        writeup.say(f"{sentence}; Mahalanobis distance {distance:.1f}", separation, one_of=len(found))
    if len(bars) > 1:
        farthest = max(bars, key=lambda bar: bar.value)
        writeup.say(f"Of {len(bars)} studies, {farthest.label} lies farthest from its training sources")
    writeup.charts += [
        Forest(
            title="Telling each study from its training sources", x_label="Domain AUC", estimates=estimates
        ),
        Bars(title="Distance from the training sources", x_label="Mahalanobis distance", bars=bars),
    ]
    writeup.limits = (
        "This shows that profiles differ, not that the model will fail; a small study looks farther away by "
        "chance, and no distance is a validated threshold."
    )
    writeup.method = (
        "A cross-validated, balanced logistic classifier told each study from its training sources, and "
        "the Mahalanobis distance between their centroids used the sources' covariance of ranks plus "
        f"{context.settings.shift.ridge:g} on the diagonal."
    )
