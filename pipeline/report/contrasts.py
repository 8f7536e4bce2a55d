"""A run with several contrasts, as one table and as a run for each."""

from cohort_audit.audits.results import Verdict
from cohort_audit.contracts.wording import listed
from cohort_audit.pipeline.grouping import grouped
from cohort_audit.pipeline.report.model import Results

_MOST_NAMED = 6
QUESTIONS = {
    "signal": "signal",
    "transfer": "transfer",
    "added_value": "added value",
    "specificity": "specific",
}


def only(results: Results, name: str | None) -> Results:
    """What a project of that contrast alone would report; all of it for None."""
    if name is None:
        return results
    [contrast] = (one for one in results.contrasts if one.name == name)
    studies = [
        study.model_copy(update={"standing": "exploratory"})
        if contrast.after_freeze and study.standing
        else study
        for study in results.studies
        if study.id not in contrast.sitting_out
    ]
    own = {
        part: [one for one in getattr(results, part) if one.contrast in (None, name)]
        for part in ("verdicts", "analyses", "findings")
    }
    narrowed = {"contrasts": [contrast], "studies": studies, "target": contrast.in_words}
    return results.model_copy(update={**own, **narrowed})


def parts(results: Results) -> list[Results]:
    """One for each contrast that was analysed, or the whole where there are none."""
    names = dict.fromkeys(one.contrast for own in (results.verdicts, results.analyses) for one in own)
    analysed = [only(results, contrast.name) for contrast in results.contrasts if contrast.name in names]
    return analysed or [results]


def by_question(part: Results) -> list[list[Verdict]]:
    """A contrast's row. A source that is withheld is told with the warnings."""
    sources = {study.id for study in part.studies if study.role == "source"}
    shown = [v for v in part.verdicts if v.question == "specificity" or v.cohort not in sources]
    return [[verdict for verdict in shown if verdict.question == question] for question in QUESTIONS]


def place(verdict: Verdict) -> str:
    """What sets it apart from the others in its cell."""
    cohort = verdict.cohort.removeprefix(f"{verdict.result}: " if verdict.result else "")
    where = f"{'vs' if verdict.question == 'specificity' else 'to'} {cohort}"
    words = [f"[{verdict.result}]" if verdict.result else "", "" if cohort in ("all", "macro") else where]
    return " ".join(filter(None, words))


def notes(results: Results) -> list[str]:
    lacking = grouped((study, one.name) for one in results.contrasts for study in one.sitting_out)
    out = [f"{study} sits out {listed(names, 6)}" for study, names in sorted(lacking.items())]
    more = f"; and so do {len(out) - _MOST_NAMED:,} more studies" if len(out) > _MOST_NAMED else ""
    told = [f"For lack of a side, {'; '.join(out[:_MOST_NAMED])}{more}."] if out else []
    if late := [contrast.name for contrast in results.contrasts if contrast.after_freeze]:
        told.append(f"Added after the freeze, and so exploratory: {listed(late, 10)}.")
    return told
