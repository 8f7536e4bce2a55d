"""Runs a whole analysis on the true labels, on shuffled ones, and with its features under wrong names."""

from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace

import numpy as np
import pandas as pd
from tqdm import tqdm

from cohort_audit.audits.evaluation.layout import labels_of, layout_of
from cohort_audit.audits.models.samples import Samples
from cohort_audit.audits.stats.resampling import shuffle_groups, shuffle_labels, stream
from cohort_audit.contracts.association import auc_within
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.outside.trial import Trial
from cohort_audit.contracts.records import ResultRecords
from cohort_audit.contracts.validated import Validated
from cohort_audit.pipeline.scripts.script import CONSTANT, Script
from cohort_audit.pipeline.scripts.tables import Dealt, mean_scores


def probe(script: Script, data: Validated, shuffles: int, jobs: int) -> tuple[ResultRecords, Trial]:
    """The true run, under the project's ids; and what the other runs showed."""
    layout, truth = layout_of(data), labels_of(data)
    groups = shuffle_groups(truth, layout.unit, layout.study) if len(truth) else layout.unit
    if np.isnan(auc_within(truth, np.zeros(len(truth)), groups)):
        raise InputError("`probe` needs a study with validated profiles of both cases and controls.")
    labellings = [truth] + [
        shuffle_labels(truth, layout.unit, layout.study, stream(script.seed, "probe", number))
        for number in range(shuffles)
    ]
    dealt = Dealt(data, np.arange(len(truth)), script.seed)
    runs, renamed = _run_all(script, dealt, labellings, jobs)
    scores = [mean_scores(run, dealt.ids) for run in runs]
    aucs = [auc_within(labels, own, groups) for labels, own in zip(labellings, scores, strict=True)]
    trial = Trial(
        auc=aucs[0],
        null=np.nan_to_num(aucs[1:], nan=0.5),
        renamed_auc=auc_within(truth, mean_scores(renamed, dealt.ids), groups) if renamed else np.nan,
        blind_auc=float(np.mean([auc_within(truth, own, groups) for own in scores[1:]])),
        is_paired=bool((groups < 0).any()),
    )
    return _under_own_ids(runs[0], dealt), trial


def _run_all(
    script: Script, dealt: Dealt, labellings: list[np.ndarray], jobs: int
) -> tuple[list[ResultRecords], ResultRecords | None]:
    """A run for each labelling; and that of the first with misnamed features, unless it fails."""
    names, folder = dealt.data.profiles.features, script.processes.folder
    values = Samples(dealt.data, dealt.rows).amounts(names)
    # The values move and the heading stays, so that a feature picked by its position is lost too.
    circle = stream(script.seed, "probe", "names").permutation(len(names))
    dealt.write_profiles(folder / "profiles.csv", values, names)
    (misnamed := folder / "renamed" / "profiles.csv").parent.mkdir()
    dealt.write_profiles(misnamed, values[:, np.roll(circle, 1)[np.argsort(circle)]], names)
    labels = [np.where(is_case, "case", "control") for is_case in labellings]

    def run(number: int) -> ResultRecords:
        records = script.run(dealt, labels[number], folder / "profiles.csv", dealt.ids)
        # On labels that mean nothing, an honest model may well learn nothing.
        if number == 0 and records.scores["score"].nunique() < 2:
            raise script.failure(f"{CONSTANT}.")
        return records

    pool = ThreadPoolExecutor(jobs)
    try:
        runs = [pool.submit(run, number) for number in range(len(labels))]
        renamed = pool.submit(script.run, dealt, labels[0], misnamed, dealt.ids)
        done = as_completed([*runs, renamed])
        for future in tqdm(done, "Probing", len(runs) + 1, unit=" runs", disable=None, leave=False):
            if future is not renamed and future.exception():
                runs[0].result()  # if the true run fails too, the labels are not the cause
                try:
                    future.result()
                except InputError as error:
                    raise InputError(f"On shuffled labels, {error}") from error
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return [run.result() for run in runs], None if renamed.exception() else renamed.result()


def _under_own_ids(records: ResultRecords, dealt: Dealt) -> ResultRecords:
    own = dealt.data.samples[["study", "sample"]].set_axis(pd.Index(dealt.ids))

    def restored(table: pd.DataFrame) -> pd.DataFrame:
        found = own.reindex(table["id"]).set_axis(table.index)
        # A row that the script made must not pass for a sample whose id it has by chance.
        made = "the script's " + table["id"]
        return table.assign(study=found["study"].fillna(""), id=found["sample"].fillna(made))

    training = None if records.training is None else restored(records.training)
    return replace(records, scores=restored(records.scores), training=training)
