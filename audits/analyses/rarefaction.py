"""Does a study's AUC depend on how deeply it was sequenced?"""

import numpy as np

from cohort_audit.audits.evaluation.context import Context, Unsupported
from cohort_audit.audits.evaluation.fit import Fit, Fitted, Steps
from cohort_audit.audits.evaluation.splits import external_training_rows
from cohort_audit.audits.models.samples import Thinning
from cohort_audit.audits.results import Plot, Series
from cohort_audit.audits.writeup import STUDIES_SPELLED_OUT, Writeup
from cohort_audit.contracts.association import auc
from cohort_audit.contracts.wording import count, listed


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
    _describe(context, writeup, [_ladder(context, writeup, model, depths, reads) for model in done.values()])


def _fit(context: Context, study: str, studies: list[str], thinnings: tuple[Thinning, ...]) -> Fit:
    trained = context.layout.studies_in(external_training_rows(context.data, study))
    return context.external_fit(
        study,
        study,
        f"All sources independent of {study}, scoring it at each depth",
        thinnings=thinnings,
        reach=context.layout.rows_of(*set(studies).difference(trained)),
    )


def _ladder(
    context: Context, writeup: Writeup, model: Fitted, depths: list[int], reads: np.ndarray
) -> Series:
    """Reports one study: the mean AUC over seeds, at each depth that thins one of its samples."""
    study, rows, deposited = model.fit.name, model.fit.test, context.measure(model.predictions)
    writeup.add(study, "auc", deposited, remark="as deposited")
    aucs, means = [auc(context.labels[rows], scores) for scores in model.other_scores], {}
    for depth, of_seeds in zip(depths, np.reshape(aucs, (len(depths), -1)), strict=True):
        if thinned := np.sum(reads[rows] > depth):
            means[depth], remark = of_seeds.mean(), f"{thinned:,} of {deposited.n:,} samples thinned"
            writeup.add(study, "auc", means[depth], str(depth), of=deposited, remark=remark)
    swing, lowest = float(np.ptp([deposited.value, *means.values()])), min(means)
    writeup.add(study, "auc_swing", swing, of=deposited)
    if len(writeup.summary) < STUDIES_SPELLED_OUT:
        writeup.say(
            f"{study}: AUC {deposited.value:.2f} as deposited and {means[lowest]:.2f} at "
            f"{lowest:,} reads; depth moves it by {swing:.2f} at most",
            deposited,
        )
    return Series(label=study, x=list(reversed(means)), y=list(reversed(means.values())))


def _describe(context: Context, writeup: Writeup, series: list[Series]) -> None:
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
    used = sorted({int(depth) for ladder in series for depth in ladder.x}, reverse=True)
    writeup.method = (
        f"Scored samples were thinned by multinomial draws to {' / '.join(f'{depth:,}' for depth in used)} "
        f"reads ({count(context.settings.rarefaction.seeds, 'seed')}) and scored again by the "
        "unchanged model."
    )
