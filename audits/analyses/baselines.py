"""Beside each AUC, what study identity, depth and the covariates achieve without the profile."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from scipy.stats import rankdata

from cohort_audit.audits.analyses.within import within_fits
from cohort_audit.audits.evaluation.context import Context, Unsupported, gather
from cohort_audit.audits.evaluation.fit import Fit, Steps
from cohort_audit.audits.evaluation.measured import CHANCE, Measured
from cohort_audit.audits.evaluation.pairs import within_studies
from cohort_audit.audits.evaluation.predictions import Predictions
from cohort_audit.audits.evaluation.strata import Strata
from cohort_audit.audits.evaluation.verdicts import Question, ask, p_above
from cohort_audit.audits.models.covariates import Covariates
from cohort_audit.audits.results import Estimate, Forest
from cohort_audit.audits.writeup import STUDIES_SPELLED_OUT, Writeup, estimate, figure, with_withheld
from cohort_audit.contracts.wording import listed

PROFILE, BOTH = "profile", "covariates + profile"
TITLES = {
    "pooled": "All pairs of samples",
    "transfer": "Transfer to the benchmarks",
    "loso": "Leaving one study out",
    "within": "Inside each source study",
}


@dataclass(frozen=True, eq=False)
class Contest:
    """One AUC of another analysis, and the same splits fitted on other columns."""

    analysis: str
    cohort: str
    covariates: tuple[str, ...]
    fits: dict[str, list[Fit]]

    def variant(self, entrant: str = "") -> str:
        if self.analysis == "pooled":
            return entrant
        return f"{self.analysis}: {entrant}" if entrant else self.analysis

    def name(self, baseline: str) -> str:
        words = {"study": "study identity", "depth": "sequencing depth"}
        return words.get(baseline, f"the covariates ({listed(self.covariates, 12) or 'none varies'})")


def run(context: Context, writeup: Writeup) -> Steps[None]:
    contests = [contest for contest in _contests(context) if len(contest.fits) > 1]
    if not contests:
        raise Unsupported(
            "There is no AUC with a baseline to set beside it: that needs read counts, a covariate "
            "or two source studies, and enough cases and controls."
        )
    done = yield [fit for contest in contests for fits in contest.fits.values() for fit in fits]
    aucs = {}
    for contest in contests:
        scored = with_both({entrant: gather(fits, done) for entrant, fits in contest.fits.items()})
        aucs[contest] = {entrant: context.measure(predictions) for entrant, predictions in scored.items()}
        if contest.analysis == "pooled":
            writeup.ask(*ask_for_added_value(context, contest, scored))
    _describe(context, writeup, aucs)


def _contests(context: Context) -> list[Contest]:
    pooled = context.fold_fits("all", context.splits(context.source_rows), "Pooled")
    found = [("pooled", "all", pooled)]
    for analysis, studies in (("transfer", context.benchmarks), ("loso", context.sources)):
        found += [(analysis, study, [context.transfer_fit(study)]) for study in context.scorable(studies)]
    # Sources only: a baseline may not learn from a benchmark.
    found += [("within", study, within_fits(context, study)) for study in context.sources]
    return [contest_of(context, analysis, cohort, fits) for analysis, cohort, fits in found if fits]


def contest_of(context: Context, analysis: str, cohort: str, profile: list[Fit]) -> Contest:
    train = np.unique(np.concatenate([fit.train for fit in profile]))
    test = np.concatenate([fit.test for fit in profile])

    def varies(values: pd.Series) -> bool:
        return all(values.iloc[rows].nunique() > 1 for rows in (train, test))

    covariates = tuple(
        sorted(str(name) for name, values in context.data.covariates.items() if varies(values))
    )
    recipe = context.recipe
    alone = ["study"] if analysis == "pooled" and len(context.layout.studies_in(test)) > 1 else []
    if varies(context.data.samples["reads"]):
        alone.append("depth")
    if covariates and "study" in alone:
        # Otherwise the profile would be credited with telling the studies' case rates apart.
        covariates += ("study",)
    estimators = {name: recipe.without_profile(Covariates((name,))) for name in alone}
    if covariates:
        estimators["covariates"] = recipe.without_profile(Covariates(covariates))
    if covariates and recipe.own is None:
        estimators[BOTH] = recipe.with_covariates(covariates)

    def entered(fit: Fit, entrant: str) -> Fit:
        return replace(
            fit,
            name=f"{analysis}/{fit.name}/{entrant}",
            description=f"{fit.description}: {entrant}",
            estimator=estimators.get(entrant, fit.estimator),
        )

    fits = {entrant: [entered(fit, entrant) for fit in profile] for entrant in [PROFILE, *estimators]}
    return Contest(analysis, cohort, covariates, fits)


def with_both(scored: dict[str, Predictions]) -> dict[str, Predictions]:
    """A model that is not ours cannot be given the covariates, so its log odds are added to theirs."""
    if "covariates" not in scored or BOTH in scored:
        return scored
    profile, covariates = scored[PROFILE], scored["covariates"]
    if not profile.are_probabilities:
        profile = profile.scoring(rankdata(profile.scores) / (len(profile.rows) + 1))
    odds = sum(logit(part.scores.clip(0.001, 0.999)) for part in (profile, covariates))
    return {**scored, BOTH: replace(profile, scores=expit(odds), fits=profile.fits | covariates.fits)}


def strongest(aucs: Mapping[str, Measured]) -> str:
    return max(
        (entrant for entrant in aucs if entrant not in (PROFILE, BOTH)), key=lambda name: aucs[name].value
    )


def ask_for_added_value(context: Context, contest: Contest, scored: dict[str, Predictions]) -> list[Question]:
    """The model with the profile must beat chance and every baseline, on pairs from one study."""
    scored = {entrant: predictions for entrant, predictions in scored.items() if entrant != "study"}
    contender = BOTH if BOTH in scored else PROFILE

    def aucs(studies: list[str], finer: Strata | None) -> dict[str, Measured]:
        rows = context.layout.rows_of(*studies)
        found = {entrant: within_studies(context, own.only(rows), finer) for entrant, own in scored.items()}
        return {entrant: measured for entrant, measured in found.items() if measured}

    def lead(studies: list[str], finer: Strata | None) -> Measured | None:
        found = aucs(studies, finer)
        if not found:
            return None
        own, rival = found[contender], found[strongest(found)]
        return own.minus(rival) if rival.value > CHANCE else own.over_chance()  # guessing is a baseline too

    if len(scored) == 1:
        return []
    studies = context.layout.studies_in(scored[PROFILE].rows)
    question, *withheld = ask(context, "added_value", "all", studies, lead, "")
    if not question.measured:
        return [question, *withheld]
    judged = sorted(question.measured.scored)
    found, varying = aucs(judged, None), _varying_within(context, judged)
    # On pairs from one study, a covariate that is the same throughout each has no say.
    contest = replace(contest, covariates=tuple(name for name in contest.covariates if name in varying))
    own, best = found[contender], strongest(found)
    conditions = {"the model with the profile is not shown to beat chance": p_above(own)}
    for rival in found.keys() - {PROFILE, BOTH, best}:
        conditions[f"it is not shown to beat {contest.name(rival)}"] = p_above(own.minus(found[rival]))
    about = f"AUC {own.value:.2f} with the profile, {found[best].value:.2f} from {contest.name(best)} alone"
    if found[best].value < CHANCE:
        about += ", so the gain is counted from 0.5"
    depth = ["sequencing depth"] if "depth" in found and "depth" in varying else []
    question = replace(
        question,
        about=about,
        baselines=(*contest.covariates, *depth),
        compared=(own.value, max(found[best].value, CHANCE)),
    )
    return [question.provided(conditions), *withheld]


def _varying_within(context: Context, studies: list[str]) -> set[str]:
    samples, rows = context.data.samples, context.layout.rows_of(*studies)
    table = context.data.covariates.assign(depth=samples["reads"]).iloc[rows]
    return {str(name) for name, most in table.groupby(samples["study"]).nunique().max().items() if most > 1}


def _describe(context: Context, writeup: Writeup, aucs: dict[Contest, dict[str, Measured]]) -> None:
    charts: dict[str, list[Estimate]] = {}
    also = with_withheld(context, context.sources)
    for question in writeup.questions:
        if question.measured:
            writeup.say(f"The verdict's figure is a gain of {figure(question.measured)}: {question.about}")
    for contest, found in aucs.items():
        _add_metrics(context, writeup, contest, found)
        if contest.analysis == "within" and len(context.sources) == 1:
            continue  # the pooled figures over again
        if contest.analysis in ("pooled", "transfer") and len(writeup.summary) < STUDIES_SPELLED_OUT:
            writeup.say(_sentence(contest, found, also), found[PROFILE])
        prefix = "" if contest.analysis == "pooled" else f"{contest.cohort}, "
        charts.setdefault(contest.analysis, []).extend(
            estimate(prefix + entrant, measured, entrant) for entrant, measured in found.items()
        )
    writeup.charts += [
        Forest(
            title=f"{TITLES[name]}{also if name == 'pooled' else ''}: profile and baselines", estimates=rows
        )
        for name, rows in charts.items()
    ]
    writeup.limits = (
        "A baseline that matches the profile shows that the AUC could come from who was sampled and how; "
        "one that does not rules out only what was recorded."
    )
    covariates = listed(sorted({name for contest in aucs for name in contest.covariates}), 20)
    words = {
        "study": "study identity alone",
        "depth": "log depth alone",
        "covariates": f"the covariates ({covariates}) alone and with the profile",
    }
    fitted = [text for name, text in words.items() if any(name in contest.fits for contest in aucs)]
    writeup.method = (
        f"As baselines, on the same splits, a model was fitted to {', to '.join(fitted)}. Differences "
        "between AUCs were paired (DeLong et al. 1988)."
    )


def _add_metrics(context: Context, writeup: Writeup, contest: Contest, aucs: dict[str, Measured]) -> None:
    cohort, gaps = contest.cohort, {entrant: _gaps(context, contest, entrant) for entrant in aucs}
    for entrant, measured in aucs.items():
        writeup.add(cohort, "auc", measured, contest.variant(entrant), remark=gaps[entrant])
        if entrant not in (PROFILE, BOTH):
            lead = aucs[PROFILE].minus(measured)
            writeup.add(cohort, "profile_lead", lead, contest.variant(entrant), remark=gaps[entrant])
            if gaps[entrant] and contest.analysis == "pooled":
                writeup.notes.append(f"Pooled {entrant}: {gaps[entrant]}.")
    if BOTH in aucs:
        writeup.add(
            cohort, "profile_adds", aucs[BOTH].minus(aucs["covariates"]), contest.variant(), remark=gaps[BOTH]
        )
    if (cohort, "auc", "") not in writeup.metrics:
        best = strongest(aucs)
        writeup.add(cohort, "auc", aucs[best], remark=f"strongest baseline: {contest.variant(best)}")


def _gaps(context: Context, contest: Contest, entrant: str) -> str:
    if entrant in (PROFILE, "study"):
        return ""
    data, rows = context.data, np.concatenate([fit.test for fit in contest.fits[PROFILE]])
    table = data.samples[["reads"]] if entrant == "depth" else data.covariates.filter(contest.covariates)
    lacking = int(table.iloc[rows].isna().any(axis=1).sum())
    return (
        f"{lacking:,} of {len(rows):,} samples lack a value, which can itself mark a study" if lacking else ""
    )


def _sentence(contest: Contest, aucs: dict[str, Measured], also: str) -> str:
    best = strongest(aucs)
    place = (
        f"On all pairs of samples{also}" if contest.analysis == "pooled" else f"On held-out {contest.cohort}"
    )
    sentence = (
        f"{place}, the profile has AUC {aucs[PROFILE].value:.2f} and the strongest baseline, "
        f"{contest.name(best)}, {figure(aucs[best])}"
    )
    if BOTH in aucs:
        sentence += (
            ". Adding the profile to the covariates changes their AUC by "
            f"{figure(aucs[BOTH].minus(aucs['covariates']))}"
        )
    return sentence
