"""Beside each AUC, what study identity, depth and the covariates achieve without the profile."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cohort_audit.audits.analyses.transfer import transfer_fit
from cohort_audit.audits.evaluation.context import Context, Unsupported, gather
from cohort_audit.audits.evaluation.fit import Features, Fit, Fitted, Steps
from cohort_audit.audits.evaluation.held_out import STUDIES_SPELLED_OUT
from cohort_audit.audits.evaluation.layout import Rows
from cohort_audit.audits.models.covariates import Both, Covariates, Depth, StudyIdentity
from cohort_audit.audits.models.estimators import Estimator
from cohort_audit.audits.models.taxa import Ranks
from cohort_audit.audits.results import Estimate, Forest
from cohort_audit.audits.stats.auc import Measured
from cohort_audit.audits.wording import change, figure, listing
from cohort_audit.audits.writeup import Writeup, beside, estimate, joined

PROFILE, BOTH = "profile", "covariates + profile"
TITLES = {
    "pooled": "Pooled cross-validation",
    "transfer": "Transfer to the benchmarks",
    "loso": "Leaving one study out",
    "within": "Inside each source study",
}


@dataclass(frozen=True, eq=False)
class Contest:
    """One AUC of another analysis, and the same splits fitted on other features."""

    analysis: str
    cohort: str
    covariates: tuple[str, ...]
    fits: dict[str, list[Fit]]

    @property
    def place(self) -> str:
        where = {"pooled": "In pooled cross-validation", "within": f"Inside {self.cohort}"}
        return where.get(self.analysis, f"On held-out {self.cohort}")

    def variant(self, entrant: str = "") -> str:
        return entrant if self.analysis == "pooled" else ": ".join(filter(None, [self.analysis, entrant]))

    def describe(self, baseline: str) -> str:
        words = {"study": "study identity", "depth": "sequencing depth"}
        return words.get(baseline, f"the covariates ({listing(self.covariates)})")


def run(context: Context, writeup: Writeup) -> Steps:
    contests = [contest for contest in _contests(context) if len(contest.fits) > 1]
    if not contests:
        raise Unsupported(
            "There is no AUC with a baseline to set beside it: that needs read counts, a declared covariate "
            "or two source studies, and enough cases and controls."
        )
    done = yield [fit for contest in contests for fits in contest.fits.values() for fit in fits]

    charts: dict[str, list[Estimate]] = {}
    alarms: list[tuple[int, str]] = []
    for contest in contests:
        aucs = _report(context, writeup, contest, done)
        weight, sentence = _verdict(contest, aucs)
        sentence = beside(sentence, context.caveats(*contest.fits[PROFILE]))
        if contest.analysis == "within" and context.sources == [contest.cohort]:
            continue  # the pooled figures over again
        alarms.append((weight, sentence))
        notable = weight > 0 or contest.analysis in ("pooled", "transfer")
        if weight >= 90 or (notable and len(writeup.summary) < STUDIES_SPELLED_OUT):
            writeup.summary.append(sentence)
        prefix = "" if contest.analysis == "pooled" else f"{contest.cohort}, "
        charts.setdefault(contest.analysis, []).extend(
            estimate(prefix + entrant, measured, entrant) for entrant, measured in aucs.items()
        )
    beaten = sum(weight >= 90 for weight, _ in alarms)
    if len(alarms) > 1:
        writeup.summary.insert(0, f"A baseline beats the profile in {beaten} of {len(alarms)} comparisons.")
    weight, sentence = max(alarms, key=lambda alarm: alarm[0])
    if weight:
        writeup.headline(sentence, weight)
    writeup.charts += [
        Forest(title=f"{TITLES[name]}: profile and baselines", estimates=rows)
        for name, rows in charts.items()
    ]
    writeup.limits = (
        "A baseline that matches the profile shows that the AUC could come from who was sampled and how; "
        "one that does not rules out only what was recorded."
    )
    writeup.method = _method(contests)


def _method(contests: list[Contest]) -> str:
    covariates = listing(sorted({name for contest in contests for name in contest.covariates}), 20)
    words = {
        "study": "study identity alone",
        "depth": "log depth alone",
        "covariates": f"the covariates ({covariates}) alone and with the profile",
    }
    fitted = [text for name, text in words.items() if any(name in contest.fits for contest in contests)]
    return (
        f"As baselines, on the same splits, the model was fitted to {', to '.join(fitted)}; differences "
        "have paired bootstrap intervals."
    )


def _contests(context: Context) -> list[Contest]:
    layout = context.layout
    found = [
        (
            "pooled",
            "all",
            context.fold_fits("all", context.splits(layout.rows_of(*context.sources)), "Pooled"),
        )
    ]
    for analysis, studies in (("transfer", context.benchmarks), ("loso", context.sources)):
        found += [(analysis, study, [transfer_fit(context, study)]) for study in context.scorable(studies)]
    for study in context.sources:  # a baseline may not learn from a benchmark
        found.append(
            ("within", study, context.fold_fits(study, context.splits(layout.rows_of(study)), "Within"))
        )
    return [_contest(context, analysis, cohort, fits) for analysis, cohort, fits in found if fits]


def _contest(context: Context, analysis: str, cohort: str, profile: list[Fit]) -> Contest:
    train = np.unique(np.concatenate([fit.train for fit in profile]))
    test = np.concatenate([fit.test for fit in profile])

    def varies(values: pd.Series) -> bool:
        return all(values.iloc[rows].nunique() > 1 for rows in (train, test))

    covariates = tuple(
        sorted(str(name) for name, values in context.data.covariates.items() if varies(values))
    )
    rivals: dict[str, Features] = {}
    if analysis == "pooled" and len(context.sources) > 1:
        rivals["study"] = StudyIdentity()
    if varies(context.data.samples["reads"]):
        rivals["depth"] = Depth()
    if covariates:
        rivals |= {"covariates": Covariates(covariates), BOTH: Both(Covariates(covariates), Ranks())}

    def entered(fit: Fit, entrant: str) -> Fit:
        named = replace(
            fit, name=f"{analysis}/{fit.name}/{entrant}", description=f"{fit.description}: {entrant}"
        )
        if entrant == PROFILE:
            return named
        return replace(named, features=rivals[entrant], learner=Estimator(context.model))

    fits = {entrant: [entered(fit, entrant) for fit in profile] for entrant in [PROFILE, *rivals]}
    return Contest(analysis, cohort, covariates, fits)


def _report(
    context: Context, writeup: Writeup, contest: Contest, done: dict[str, Fitted]
) -> dict[str, Measured]:
    cohort, caveats = contest.cohort, context.caveats(*contest.fits[PROFILE])
    rows, _ = gather(contest.fits[PROFILE], done)
    aucs = {entrant: context.measure(*gather(fits, done)) for entrant, fits in contest.fits.items()}
    notes = {entrant: joined(_gaps(context, contest, entrant, rows), caveats) for entrant in aucs}
    for entrant, measured in aucs.items():
        variant, fits = contest.variant(entrant), contest.fits[entrant]
        writeup.add(cohort, "auc", measured, variant, note=notes[entrant], fits=fits)
        if entrant not in (PROFILE, BOTH):
            lead = aucs[PROFILE].minus(measured)
            writeup.add(
                cohort, "profile_lead", lead, variant, note=notes[entrant], fits=contest.fits[PROFILE] + fits
            )
    if BOTH in aucs:
        added, fits = aucs[BOTH].minus(aucs["covariates"]), contest.fits[BOTH] + contest.fits["covariates"]
        writeup.add(cohort, "profile_adds", added, contest.variant(), note=notes[BOTH], fits=fits)
    if (cohort, "auc", "") not in writeup.metrics:
        best = _strongest(aucs)
        writeup.add(
            cohort,
            "auc",
            aucs[best],
            note=joined(f"strongest baseline: {contest.variant(best)}", notes[best]),
            fits=contest.fits[best],
        )
    if contest.analysis == "pooled":
        gaps = {entrant: _gaps(context, contest, entrant, rows) for entrant in aucs if entrant != BOTH}
        writeup.notes += [f"Pooled {entrant}: {gap}." for entrant, gap in gaps.items() if gap]
    return aucs


def _gaps(context: Context, contest: Contest, entrant: str, rows: Rows) -> str:
    if entrant in (PROFILE, "study"):
        return ""
    data = context.data
    table = data.samples[["reads"]] if entrant == "depth" else data.covariates[list(contest.covariates)]
    lacking = int(table.iloc[rows].isna().any(axis=1).sum())
    return (
        f"{lacking:,} of {len(rows):,} samples lack a value, which can itself mark a study" if lacking else ""
    )


def _strongest(aucs: dict[str, Measured]) -> str:
    return max(
        (entrant for entrant in aucs if entrant not in (PROFILE, BOTH)), key=lambda name: aucs[name].value
    )


def _verdict(contest: Contest, aucs: dict[str, Measured]) -> tuple[int, str]:
    """A sentence on the strongest baseline, and its weight as a headline."""
    best = _strongest(aucs)
    rival, profile = aucs[best], aucs[PROFILE]
    side, informative = profile.minus(rival).side_of(0), rival.side_of(0.5) > 0
    name = contest.describe(best)
    if side < 0 and informative:
        weight, verdict = (
            (95 if contest.analysis == "pooled" else 90),
            f"the profile is beaten by {name} alone",
        )
    elif not informative and profile.side_of(0.5) < 1:
        weight, verdict = (
            0,
            f"neither the profile nor the strongest baseline, {name}, is shown to beat chance",
        )
    elif side > 0:
        weight, verdict = 0, f"the profile beats the strongest baseline, {name}"
    elif informative:
        weight, verdict = (
            {"pooled": 85, "within": 0}.get(contest.analysis, 45),
            f"the profile is not shown to beat {name} alone",
        )
    else:
        weight, verdict = 0, f"the profile is not shown to beat the strongest baseline, {name}"
    sentence = f"{contest.place}, {verdict}: AUC {profile.value:.2f} for the profile against {figure(rival)}"
    if BOTH in aucs:
        sentence += (
            ". Adding the profile to the covariates changes their AUC by "
            f"{change(aucs[BOTH].minus(aucs['covariates']))}"
        )
    return weight, sentence
