"""A gene signature: derived from the sources or published, cross-validated, and scored on each benchmark."""

import numpy as np
import pandas as pd

from cohort_audit.audits.analyses.signature import charts, description, figures
from cohort_audit.audits.analyses.signature.fits import (
    Trial,
    TrialResult,
    derived_signature,
    gene_tests,
    logistic_fit,
    optimistic_fit,
    published_signature,
    score_fit,
    testing_fit,
)
from cohort_audit.audits.evaluation.context import TOO_FEW, Context, Unsupported
from cohort_audit.audits.evaluation.fit import Steps
from cohort_audit.audits.evaluation.layout import NO_ROWS, Rows
from cohort_audit.audits.evaluation.splits import external_training_rows
from cohort_audit.audits.stats.differential import MIN_PER_CLASS
from cohort_audit.audits.writeup import Writeup
from cohort_audit.contracts.wording import listed


def _teaching_rows(context: Context, writeup: Writeup) -> Rows:
    """A source of one class has no contrast, and its z-scores would centre that class on zero."""
    labels = {study: context.labels[context.layout.rows_of(study)] for study in context.sources}
    lopsided = [study for study, own in labels.items() if min(own.sum(), (~own).sum()) < MIN_PER_CLASS]
    reason = f"fewer than {MIN_PER_CLASS} cases or controls"
    if context.data.signature is None and len(lopsided) == len(labels):
        problem = f"Every source has {reason}." if labels else "No source study has labelled profiles."
        raise Unsupported(
            f"{problem} To score a published signature, name it as `signature` under [features]."
        )
    if lopsided:
        writeup.notes.append(f"Not learned from, having {reason}: {listed(lopsided)}.")
    return context.layout.rows_of(*labels.keys() - lopsided)


def _benchmark_trials(context: Context, writeup: Writeup, teaching: Rows) -> list[Trial]:
    trials = []
    for study in context.benchmarks:
        rows = context.layout.rows_of(study)
        train = np.intersect1d(teaching, external_training_rows(context.data, study))
        if not context.has_both_classes(rows):
            writeup.notes.append(f"{study} is not scored: it has one class only.")
        elif not len(train) and context.data.signature is None:
            writeup.notes.append(f"{study} is not scored: no source with both classes is independent of it.")
        else:
            trials.append(Trial(study, f"the sources independent of {study}", "external", train, rows))
            if linked := context.layout.studies_in(np.setdiff1d(teaching, train)):
                writeup.notes.append(
                    f"All that is fitted for {study} leaves out {listed(linked)}, linked to it."
                )
    return trials


def run(context: Context, writeup: Writeup) -> Steps[None]:
    teaching = _teaching_rows(context, writeup)
    whole = Trial("all", "all source samples", "internal", teaching, NO_ROWS)
    benchmarks = _benchmark_trials(context, writeup, teaching)
    if not len(teaching) and not benchmarks:
        raise Unsupported(" ".join(writeup.notes))
    splits = context.splits(teaching)
    if len(teaching) and not splits:
        writeup.notes.append(f"Not cross-validated: the sources have {TOO_FEW}.")
    folds = [
        Trial(f"all/fold {number}", f"the sources without fold {number} of {len(splits)}", "internal", *split)
        for number, split in enumerate(splits, 1)
    ]
    trials = [whole, *folds, *benchmarks] if len(teaching) else benchmarks

    tests: dict[Trial, pd.DataFrame] = {}
    if context.data.signature is None:
        tested = yield [testing_fit(context, trial) for trial in trials]
        tests = {trial: gene_tests(fitted) for trial, fitted in zip(trials, tested.values(), strict=True)}
        signatures = {trial: derived_signature(tests[trial], context.settings.signature) for trial in trials}
    else:
        signatures = dict.fromkeys([whole, *trials], published_signature(context.data.signature))
    signature = signatures[whole]
    description.describe_signature(context, writeup, signature, tests.get(whole))

    if signature.empty:
        # The folds go on: cross-validating only where all the data choose a gene would keep the lucky runs.
        trials = folds + benchmarks
    fits = [score_fit(context, trial, signatures[trial]) for trial in trials]
    fits += [logistic_fit(context, trial, signatures[trial]) for trial in trials if len(trial.train)]
    optimistic = (
        optimistic_fit(context, whole, signature, splits) if splits and tests and len(signature) else None
    )
    done = yield fits + ([optimistic] if optimistic else [])
    outcomes = {
        t: TrialResult(t, signatures[t], done[t.name], done.get(f"{t.name}/logistic")) for t in trials
    }

    shown = figures.report_benchmarks(context, writeup, [outcomes[trial] for trial in benchmarks])
    if splits:
        shown += figures.report_folds(context, writeup, [outcomes[trial] for trial in folds])
    if optimistic:
        shown += figures.report_optimistic(context, writeup, done[optimistic.name])
    if whole in outcomes:
        shown += figures.report_apparent(context, writeup, outcomes[whole])
    writeup.charts += charts.performance(context, shown)
    if tests:
        writeup.charts += charts.genes(tests[whole], signature, context.settings.signature)
    description.describe_method(context, writeup, teaching, len(splits))
