"""Does a study's AUC depend on how deeply it was sequenced?"""

from dataclasses import dataclass

import numpy as np

from cohort_audit.audits.evaluation.context import Context, Unsupported
from cohort_audit.audits.evaluation.fit import Fit, Steps
from cohort_audit.audits.evaluation.measured import Measured
from cohort_audit.audits.evaluation.splits import (
    external_training_rows,
)
from cohort_audit.audits.models.samples import Thinning
from cohort_audit.audits.results import Plot, Series
from cohort_audit.audits.writeup import STUDIES_SPELLED_OUT, Writeup
from cohort_audit.contracts.association import auc
from cohort_audit.contracts.wording import count, listed


@dataclass(frozen=True, eq=False)
class Ladder:
    deposited: Measured
    aucs: dict[int, float]
    """The mean over seeds at each depth that thins a sample, deepest first."""
    thinned: dict[int, int]


def run(context: Context, writeup: Writeup) -> Steps[None]:
    settings, targets = context.settings.rarefaction, writeup.targets(context)
    depths = sorted(set(settings.depths), reverse=True)
    reads = context.data.samples["reads"].to_numpy(dtype=float)
    studies = [study for study in targets if (reads[context.layout.rows_of(study)] > depths[-1]).any()]
    if left := [study for study in targets if study not in studies]:
        writeup.notes.append(f"No read counts above {depths[-1]:,} to thin in {listed(left)}.")
    if not studies:
        raise Unsupported(writeup.notes[-1])
    thinnings = tuple(
        Thinning(depth, context.seed, draw) for depth in depths for draw in range(settings.seeds)
    )
    done = yield [_fit(context, study, studies, thinnings) for study in studies]

    ladders = {}
    for study, model in done.items():
        aucs = [auc(context.labels[model.fit.test], scores) for scores in model.other_scores]
        means = dict(zip(depths, np.reshape(aucs, (len(depths), -1)).mean(axis=1).tolist(), strict=True))
        thinned = {
            depth: deeper for depth in depths if (deeper := int(np.sum(reads[model.fit.test] > depth)))
        }
        ladders[study] = Ladder(
            context.measure(model.predictions), {depth: means[depth] for depth in thinned}, thinned
        )
    _describe(context, writeup, ladders)


def _fit(context: Context, study: str, studies: list[str], thinnings: tuple[Thinning, ...]) -> Fit:
    trained = context.layout.studies_in(external_training_rows(context.data, study))
    return context.external_fit(
        study,
        study,
        f"All sources independent of {study}, scoring it at each depth",
        thinnings=thinnings,
        reach=context.layout.rows_of(*set(studies).difference(trained)),
    )


def _describe(context: Context, writeup: Writeup, ladders: dict[str, Ladder]) -> None:
    series = []
    for study, ladder in ladders.items():
        deposited, lowest = ladder.deposited, min(ladder.aucs)
        writeup.add(study, "auc", deposited, remark="as deposited")
        for depth, mean in ladder.aucs.items():
            remark = f"{ladder.thinned[depth]:,} of {deposited.n:,} samples thinned"
            writeup.add(study, "auc", mean, str(depth), of=deposited, remark=remark)
        swing = float(np.ptp([deposited.value, *ladder.aucs.values()]))
        writeup.add(study, "auc_swing", swing, of=deposited)
        if len(writeup.summary) < STUDIES_SPELLED_OUT:
            writeup.say(
                f"{study}: AUC {deposited.value:.2f} as deposited and {ladder.aucs[lowest]:.2f} at "
                f"{lowest:,} reads; depth moves it by {swing:.2f} at most",
                deposited,
            )
        series.append(
            Series(label=study, x=list(reversed(ladder.aucs)), y=list(reversed(ladder.aucs.values())))
        )
    writeup.charts.append(
        Plot(
            title="AUC with the scored samples thinned",
            x_label="Reads in a sample, at most",
            y_label="AUC",
            series=series,
            log_x=True,
            y_marks={"chance": 0.5},
        )
    )
    writeup.limits = (
        "This shows whether the scored study's depth moves its AUC; the training samples keep theirs, and no "
        "other technical difference is tested."
    )
    used = sorted({depth for ladder in ladders.values() for depth in ladder.aucs}, reverse=True)
    writeup.method = (
        f"Scored samples were thinned by multinomial draws to {' / '.join(f'{depth:,}' for depth in used)} "
        "reads "
        f"({count(context.settings.rarefaction.seeds, 'seed')}) and scored again by the unchanged model."
    )
