"""The one way to a fitted model: `Guard.admit` checks and records a fit, and `fit_model` runs it."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.isotonic import IsotonicRegression

from cohort_audit.audits.evaluation.fit import Arrays, Fit, Fitted
from cohort_audit.audits.evaluation.layout import NO_ROWS, Rows, labels_of, layout_of
from cohort_audit.audits.evaluation.predictions import Predictions
from cohort_audit.audits.evaluation.splits import linked_with
from cohort_audit.audits.models.samples import Samples, Thinning
from cohort_audit.audits.models.script import ScriptModel
from cohort_audit.audits.results import Caveat
from cohort_audit.contracts.errors import LeakError
from cohort_audit.contracts.validated import Validated

MAY_LEARN_FROM_BENCHMARKS = frozenset({"within", "adaptation", "pooling", "portability", "shift", "review"})
SAW_PROFILES = Caveat(kind="saw profiles", text="the script saw the scored profiles, without their labels")


@dataclass(frozen=True, eq=False)
class Job:
    """An admitted fit, reduced to what decides its result. It holds no label of a scored row."""

    estimator: Any
    train: Rows
    labels: np.ndarray
    calibrate: Rows
    calibrate_labels: np.ndarray
    scored: Rows
    thinnings: tuple[Thinning, ...]


def without_labels(data: Validated) -> Validated:
    """What `fit_model` is given, so that a job's own labels are the only ones it can see."""
    return replace(data, samples=data.samples.drop(columns=["label", "group"], errors="ignore"), results=())


def score(model: Any, samples: Samples) -> np.ndarray:
    """Study by study, so that no step can carry anything from one scored study to another."""
    if isinstance(model[-1], ScriptModel):  # which has seen them all anyway
        return model[-1].decision_function(samples)
    studies = samples.by_study()
    if hasattr(model, "predict_proba"):
        return np.concatenate([[], *(model.predict_proba(study)[:, 1] for study in studies)])
    return np.concatenate([[], *(model.decision_function(study) for study in studies)])


def fitted_pipeline(job: Job, unlabelled: Validated) -> Any:
    return clone(job.estimator).fit(Samples(unlabelled, job.train), job.labels)


def fit_model(job: Job, unlabelled: Validated) -> Arrays:
    """`scores`, a row for each version, and the arrays that the last step learned."""
    model = fitted_pipeline(job, unlabelled)
    scores = [score(model, Samples(unlabelled, job.scored, thinning)) for thinning in (None, *job.thinnings)]
    if len(job.calibrate):
        isotonic = IsotonicRegression(y_min=0, y_max=1, out_of_bounds="clip")
        isotonic.fit(
            scores[0][np.searchsorted(job.scored, job.calibrate)], job.calibrate_labels.astype(float)
        )
        scores.insert(0, isotonic.predict(scores[0]))
    learned = {
        name: value
        for name, value in vars(model[-1]).items()
        if name.endswith("_") and isinstance(value, np.ndarray)
    }
    return {**learned, "scores": np.array(scores)}


def lifted_links(data: Validated, fit: Fit) -> tuple[Caveat, ...]:
    """The lifted links without which the fit could not have learned from what it did."""
    layout = layout_of(data)
    teachers = set(layout.studies_in(fit.rank if fit.scope == "internal" else fit.taught_by))
    return lifted_caveats(
        (near, far)
        for near in linked_with(data, *layout.studies_in(fit.test)) & data.studies.keys()
        for far in data.studies[near].lifted
        if far in teachers or (far in data.studies and data.studies[far].linked & teachers)
    )


def lifted_caveats(pairs: Iterable[tuple[str, str]]) -> tuple[Caveat, ...]:
    names = sorted({" and ".join(sorted(pair)) for pair in pairs})
    return tuple(Caveat(kind="lifted link", text=f"link lifted by a decision: {name}") for name in names)


class Guard:
    """Refuses a fit that would learn from what it scores, and keeps the record of those it admits."""

    def __init__(self, data: Validated) -> None:
        self._data = data
        self._layout = layout_of(data)
        self._labels = labels_of(data)
        self._fits: dict[tuple[str, str], tuple[object, ...]] = {}
        self._members: list[tuple[str, str, str, str]] = []
        self._scores: dict[tuple[str, str], tuple[Rows, np.ndarray]] = {}
        self.member_sets: dict[str, Rows] = {}

    def admit(self, analysis: str, fit: Fit) -> Job:
        if problem := self._leak(analysis, fit):
            raise LeakError(f"independence.leak: fit {analysis}/{fit.name} is refused, as {problem}.")
        self._record(analysis, fit)
        reach = NO_ROWS if fit.sees_scored else fit.reach
        return Job(
            estimator=fit.estimator,
            train=fit.train,
            labels=self._labels[fit.train] if fit.labels is None else fit.labels,
            calibrate=fit.calibrate,
            calibrate_labels=self._labels[fit.calibrate],
            scored=np.unique(np.concatenate([fit.test, fit.calibrate, reach])),
            thinnings=fit.thinnings,
        )

    def release(self, analysis: str, fit: Fit, job: Job, result: Arrays) -> Fitted:
        """A job's result, cut down to the rows that the fit was admitted to score."""
        versions = result["scores"][:, np.searchsorted(job.scored, fit.test)]
        if fit.keep_scores:
            self._scores[analysis, fit.name] = (fit.test, versions[0])
        learned = {name: array for name, array in result.items() if name != "scores"}
        caveats = lifted_links(self._data, fit) + (SAW_PROFILES,) * fit.sees_scored
        predictions = Predictions(fit.test, versions[0], fit.taught_by, frozenset({fit.name}), caveats)
        return Fitted(fit, predictions, versions[1:], learned)

    def _leak(self, analysis: str, fit: Fit) -> str | None:
        if not len(fit.train) and not fit.published:
            return "nothing is left to train on"
        if fit.scope == "inflation" and (analysis != "review" or fit.keep_scores):
            return "only `review` measures inflation, and such scores are never kept"
        if fit.replays:
            return (
                None if fit.scope == "inflation" else "only a fit that measures inflation may replay a leak"
            )
        learning = fit.taught_by
        teachers = self._layout.studies_in(learning)
        benchmarks = [study for study in teachers if self._data.studies[study].role == "benchmark"]
        if benchmarks and analysis not in MAY_LEARN_FROM_BENCHMARKS:
            return f"it would learn from the benchmark {benchmarks[0]}"
        tested = self._layout.studies_in(fit.test)
        held_out = {"external": tested, "internal": [], "inflation": sorted(set(tested) - set(teachers))}
        for scored in [*held_out[fit.scope], *fit.serves]:
            if barred := sorted(linked_with(self._data, scored).intersection(teachers)):
                source = "that study" if scored in barred else f"{barred[0]}, which is linked to it"
                return f"it stands for a score on {scored} and would learn from {source}"
        if linked_with(self._data, *fit.serves) & set(self._layout.studies_in(fit.test)):
            return "an inner fold would be scored on the outer study, or on one linked to it"
        if sample := self._shared_unit(learning, fit.test):
            return f"it would score {sample} after learning from that sample's unit"
        if sample := self._shared_unit(fit.train, fit.calibrate):
            return f"it would calibrate on {sample} after fitting that sample's unit"
        return None

    def _shared_unit(self, first: Rows, second: Rows) -> str | None:
        seen = np.zeros(len(self._labels), dtype=bool)
        seen[self._layout.unit[first]] = True
        shared = second[seen[self._layout.unit[second]]]
        if not len(shared):
            return None
        sample = self._data.samples.iloc[shared[0]]
        return f"{sample['sample']} of {sample['study']}"

    def _record(self, analysis: str, fit: Fit) -> None:
        if (analysis, fit.name) in self._fits:
            raise ValueError(f"{analysis} has two fits named {fit.name}")
        scored = self._layout.studies_in(fit.test)
        reasons = dict.fromkeys(fit.serves, "outer study")
        if fit.scope == "external":
            reasons |= dict.fromkeys(scored, "scored")
        for study in list(reasons):
            for other in sorted(self._data.studies[study].linked):
                reasons.setdefault(other, f"linked to {study}")
        left_out = "; ".join(f"{study} ({reason})" for study, reason in reasons.items())
        self._fits[analysis, fit.name] = (
            fit.scope,
            ", ".join(scored),
            left_out,
            fit.description,
            fit.sees_scored,
        )
        for purpose in ("train", "rank", "calibrate", "test"):
            rows = getattr(fit, purpose).astype(np.int32)
            if len(rows):
                member_set = hashlib.sha256(rows.tobytes()).hexdigest()[:16]
                self.member_sets.setdefault(member_set, rows)
                self._members.append((analysis, fit.name, purpose, member_set))

    def fits(self) -> pd.DataFrame:
        rows = [(*key, *facts) for key, facts in sorted(self._fits.items())]
        columns = ["analysis", "fit", "scope", "scored", "left_out", "description"]
        types = dict.fromkeys(columns, "str") | {"saw_scored": "bool"}
        return pd.DataFrame(rows, columns=list(types)).astype(types)

    def fit_members(self) -> pd.DataFrame:
        return pd.DataFrame(
            sorted(self._members), columns=["analysis", "fit", "purpose", "member_set"], dtype="str"
        )

    def predictions(self) -> pd.DataFrame:
        keys = sorted(self._scores)
        names = pd.DataFrame(keys, columns=["analysis", "fit"], dtype="str")
        table = names.loc[names.index.repeat([len(self._scores[key][0]) for key in keys])]
        return table.reset_index(drop=True).assign(
            row=np.concatenate([np.empty(0, dtype=np.int64), *(self._scores[key][0] for key in keys)]),
            score=np.concatenate([np.empty(0), *(self._scores[key][1] for key in keys)]),
        )
