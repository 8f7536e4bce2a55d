"""How far a study's profiles lie from those that trained its model. No case label is used."""

from dataclasses import replace

import numpy as np

from cohort_audit.audits.evaluation.context import Context, Unsupported, gather
from cohort_audit.audits.evaluation.fit import Fit, Steps
from cohort_audit.audits.evaluation.held_out import STUDIES_SPELLED_OUT
from cohort_audit.audits.evaluation.layout import NO_ROWS
from cohort_audit.audits.evaluation.splits import MIN_UNITS, external_training_rows, internal_splits
from cohort_audit.audits.models.probes import Mahalanobis, Probe
from cohort_audit.audits.results import Bars, Estimate, Forest
from cohort_audit.audits.wording import against_chance, listing
from cohort_audit.audits.writeup import Writeup, beside, estimate, joined

DOMAIN_C = 1.0


def run(context: Context, writeup: Writeup) -> Steps:
    candidates = writeup.candidates(context)
    domain = {study: fits for study in candidates if (fits := _domain_fits(context, study))}
    if small := [study for study in candidates if study not in domain]:
        writeup.notes.append(
            f"Under {MIN_UNITS} units in the study or in the sources independent of it: {listing(small)}."
        )
    if not domain:
        raise Unsupported(writeup.notes[-1])
    learner = Mahalanobis(context.settings.shift.ridge)
    distances = {
        study: context.external_fit(
            f"{study}/distance",
            study,
            f"Centroid and covariance of the sources independent of {study}",
            learner=learner,
            reach=NO_ROWS,
        )
        for study in domain
    }
    done = yield [*distances.values(), *(fit for fits in domain.values() for fit in fits)]

    estimates, bars = [], []
    for study, fits in domain.items():
        rows, scores = gather(fits, done)
        separation = context.measure(rows, scores, labels=np.isin(rows, distances[study].test))
        distance, caveats = (
            float(done[distances[study].name].learned["centroid"][0]),
            context.caveats(distances[study]),
        )
        writeup.add(
            study,
            "auc",
            separation,
            note=joined("tells the study from the sources, not cases from controls", caveats),
            fits=fits,
        )
        writeup.add(
            study,
            "mahalanobis",
            distance,
            n=len(distances[study].test),
            note=caveats,
            fits=[distances[study]],
        )
        estimates.append(estimate(study, separation))
        bars.append(Estimate(label=study, value=distance))
        if len(domain) <= STUDIES_SPELLED_OUT:
            sentence = (
                f"Telling {study} from its training sources: {against_chance(separation)}; Mahalanobis "
                f"distance {distance:.1f}"
            )
            writeup.summary.append(beside(sentence, caveats))
    farthest = max(bars, key=lambda bar: bar.value)
    if len(bars) > 1:
        writeup.summary.append(
            f"Of {len(bars)} studies, {farthest.label} lies farthest from its training sources."
        )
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
        f"{learner.ridge:g} on the diagonal."
    )


def _domain_fits(context: Context, study: str) -> list[Fit]:
    own = context.layout.rows_of(study)
    rows = np.union1d(own, external_training_rows(context.data, study))
    splits = internal_splits(
        context.data, rows, context.settings.folds, context.model.seed, np.isin(rows, own)
    )
    fits = context.fold_fits(
        f"{study}/domain", splits, f"{study} against its training sources", learner=Probe(DOMAIN_C)
    )
    return [replace(fit, labels=np.isin(fit.train, own)) for fit in fits]
