"""Does a study's AUC depend on how deeply it was sequenced?"""

from dataclasses import dataclass

import numpy as np

from cohort_audit.audits.evaluation.context import Context, Unsupported
from cohort_audit.audits.evaluation.fit import Design, Fit, Fitted, Steps
from cohort_audit.audits.evaluation.held_out import STUDIES_SPELLED_OUT
from cohort_audit.audits.evaluation.layout import Rows, layout_of
from cohort_audit.audits.evaluation.splits import external_training_rows
from cohort_audit.audits.models.estimators import Estimator
from cohort_audit.audits.models.taxa import Ranks, abundances, scaled_ranks
from cohort_audit.audits.results import Plot, Series
from cohort_audit.audits.stats.auc import auc
from cohort_audit.audits.stats.resampling import stream
from cohort_audit.audits.wording import counted, listing
from cohort_audit.audits.writeup import Writeup, beside, joined
from cohort_audit.contracts.validated import Validated


def thinned(counts: np.ndarray, reads: np.ndarray, depth: int, rng: np.random.Generator) -> np.ndarray:
    """A multinomial draw of `depth` from each row's reads, those outside these columns included.

    A row that is no deeper stays as it is, so that every depth is measured on the same samples.
    """
    deeper = reads > depth
    inside = counts[deeper]
    table = np.column_stack([inside, np.maximum(reads[deeper] - inside.sum(axis=1), 0)])
    result = counts.copy()
    result[deeper] = rng.multinomial(depth, table / table.sum(axis=1, keepdims=True))[:, :-1]
    return result


@dataclass(frozen=True)
class Rarefied:
    """The scored rows as deposited, then at each depth with each seed. Training rows are untouched."""

    depths: tuple[int, ...]
    seeds: int
    seed: int

    def __call__(self, data: Validated, train: Rows, scored: Rows) -> Design:
        design, layout = Ranks()(data, train, scored), layout_of(data)
        counts, reads = (
            abundances(data, scored, design.names),
            data.samples["reads"].to_numpy(dtype=float)[scored],
        )
        studies = {layout.ids[code]: layout.study[scored] == code for code in np.unique(layout.study[scored])}
        versions = [design.scored]
        for depth in self.depths:
            for index in range(self.seeds):
                parts = [
                    thinned(
                        counts[own], reads[own], depth, stream(self.seed, "rarefaction", study, depth, index)
                    )
                    for study, own in studies.items()
                ]
                versions.append(scaled_ranks(np.vstack(parts)))
        return Design(design.names, design.train, np.vstack(versions))


def run(context: Context, writeup: Writeup) -> Steps:
    settings, targets = context.settings.rarefaction, writeup.targets(context)
    recipe = Rarefied(tuple(sorted(set(settings.depths), reverse=True)), settings.seeds, context.model.seed)
    reads = context.data.samples["reads"].to_numpy(dtype=float)
    studies = [study for study in targets if (reads[context.layout.rows_of(study)] > recipe.depths[-1]).any()]
    if left := [study for study in targets if study not in studies]:
        writeup.notes.append(f"No read counts above {recipe.depths[-1]:,} to thin in {listing(left)}.")
    if not studies:
        raise Unsupported(writeup.notes[-1])
    done = yield [_fit(context, study, studies, recipe) for study in studies]

    series = [
        _report(context, writeup, done[study], recipe, reads[done[study].fit.test]) for study in studies
    ]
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
    used = sorted({depth for one in series for depth in one.x}, reverse=True)
    depths = " / ".join(f"{depth:,.0f}" for depth in used)
    writeup.method = (
        f"Scored samples were thinned by multinomial draws to {depths} reads "
        f"({counted(recipe.seeds, 'seed')}), ranked again and scored by the unchanged model."
    )


def _fit(context: Context, study: str, studies: list[str], recipe: Rarefied) -> Fit:
    trained = context.layout.studies_in(external_training_rows(context.data, study))
    return context.external_fit(
        study,
        study,
        f"All sources independent of {study}, scoring it at each depth",
        features=recipe,
        learner=Estimator(context.model),
        reach=context.layout.rows_of(*set(studies).difference(trained)),
    )


def _report(context: Context, writeup: Writeup, model: Fitted, recipe: Rarefied, reads: np.ndarray) -> Series:
    study, labels, caveats = model.fit.name, context.labels[model.fit.test], context.caveats(model.fit)
    deposited = context.measure(model.fit.test, model.scores)
    writeup.add(study, "auc", deposited, note=joined("as deposited", caveats), fits=[model.fit])
    means = np.reshape([auc(labels, scores) for scores in model.versions[1:]], (-1, recipe.seeds)).mean(
        axis=1
    )
    ladder = {
        depth: float(mean) for depth, mean in zip(recipe.depths, means, strict=True) if (reads > depth).any()
    }
    for depth, mean in ladder.items():
        note = joined(f"{np.sum(reads > depth):,} of {len(reads):,} samples thinned", caveats)
        writeup.add(study, "auc", mean, str(depth), n=len(reads), note=note, fits=[model.fit])
    swing = float(np.ptp([deposited.value, *ladder.values()]))
    writeup.add(study, "auc_swing", swing, n=len(reads), note=caveats, fits=[model.fit])
    if len(writeup.summary) < STUDIES_SPELLED_OUT:
        sentence = (
            f"{study}: AUC {deposited.value:.2f} as deposited and {ladder[min(ladder)]:.2f} at "
            f"{min(ladder):,} reads; depth moves it by {swing:.2f} at most"
        )
        writeup.summary.append(beside(sentence, caveats))
    return Series(
        label=study, x=[float(depth) for depth in reversed(ladder)], y=list(reversed(ladder.values()))
    )
