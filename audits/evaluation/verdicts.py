"""The few questions that a run answers, judged as one family."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, get_args

from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.measured import CHANCE, Measured
from cohort_audit.audits.evaluation.strata import Strata, technical_strata
from cohort_audit.audits.results import Verdict
from cohort_audit.audits.stats.intervals import holm
from cohort_audit.contracts.wording import count, listed

ALPHA = 0.05
TOO_SMALL = 0.7
"""A study that could not have shown this AUC is too small to tell."""
_BESIDE_A_VERDICT = ("lifted link", "optimistic", "saw profiles")
Topic = Literal["signal", "transfer", "added_value", "specificity"]


@dataclass(frozen=True, eq=False)
class Question:
    topic: Topic
    cohort: str
    measured: Measured | None
    """None where the verdict is withheld."""
    about: str
    """What the reason should add, or why nothing could be measured."""
    conditions: Mapping[str, float] = field(default_factory=dict)
    """What else must be ruled out for support: how to say that it is not, and its p-value."""
    remarks: tuple[str, ...] = ()
    takes_precedence: bool = False
    """Over the project's own model, as a published signature does."""
    result: str | None = None
    """The outside result that it is asked of; None for the project's own model."""
    of_signature: bool = False
    baselines: tuple[str, ...] = ()
    compared: tuple[float, float] | tuple[None, None] = (None, None)
    """The AUCs with and without the profile."""
    metric: str = ""
    unearned: str = ""
    """Why a verdict that would be `supported` is withheld instead."""
    next_step: str = ""
    contrast: str | None = None

    def provided(self, conditions: Mapping[str, float]) -> "Question":
        return replace(self, conditions={**self.conditions, **conditions})


def p_above(measured: Measured) -> float:
    return measured.p if measured.value > measured.reference else 1.0


def ask(
    context: Context,
    topic: Topic,
    cohort: str,
    studies: Sequence[str],
    measure: Callable[[list[str], Strata | None], Measured | None],
    about: str,
) -> list[Question]:
    """A question on those of `studies` that no finding spoils, and a withheld one for each of the others.

    `measure` takes the studies, and any strata within which alone pairs may count.
    """
    spoiled = {s: rules for s in studies if (rules := context.data.studies[s].spoiled_by)}
    questions = [
        Question(topic, study, None, f"an open finding of {listed(rules)} could explain any AUC in {study}")
        for study, rules in spoiled.items()
    ]
    if cohort in spoiled:
        return questions
    sound = [study for study in studies if study not in spoiled]
    left_out = listed([f"{study} ({', '.join(rules)})" for study, rules in spoiled.items()])
    measured = measure(sound, None) if sound else None
    if measured is None:
        why = f"no study is left without {left_out}" if spoiled else "no study has both cases and controls"
        return [Question(topic, cohort, None, why), *questions]
    remarks = [f"leaves out {left_out}"] if spoiled else []
    if signs := list(dict.fromkeys(name for study in sound for name in context.data.studies[study].picture)):
        remarks.append(f"cases and controls are also told apart by {listed(signs, 3)}")
    question = Question(topic, cohort, measured, about, remarks=tuple(remarks))
    strata = technical_strata(context, sound)
    if strata.held_equal or strata.doubted:
        question = _like_with_like(question, measure(sound, strata), strata)
    return [question, *questions]


def _like_with_like(question: Question, equalised: Measured | None, strata: Strata) -> Question:
    names = listed(strata.held_equal)
    remarks = [f"{name} follows the label in {listed(where)}" for name, where in strata.following.items()]
    if equalised is None:
        why = f"no case and control are alike in {names or 'body site'}, which could explain any AUC"
        return Question(question.topic, question.cohort, None, "; ".join([why, *remarks]))
    without = f"without {count(strata.doubted, 'sample')} like another body site" if strata.doubted else ""
    how = " and ".join(filter(None, [names and f"at equal {names}", without]))
    return replace(
        question,
        conditions={f"it does not hold {how} ({equalised.value:.2f})": p_above(equalised)},
        remarks=(*question.remarks, *remarks),
    )


def _p(question: Question) -> float:
    """Support needs every condition too, so it takes the largest p: an intersection-union test."""
    assert question.measured is not None
    if question.measured.value < question.measured.reference:
        return question.measured.p
    return max([question.measured.p, *question.conditions.values()])


def _why_not_shown(question: Question, measured: Measured, family: int) -> str:
    if measured.p < ALPHA:
        unmet = [text for text, p in question.conditions.items() if p >= max(ALPHA / family, measured.p)]
        if unmet and measured.value > measured.reference:
            return "; ".join(unmet)
        return f"it could be chance, given the {family} questions that are asked"
    if measured.reference != CHANCE:
        return "the interval includes no change"
    if measured.smallest_shown <= TOO_SMALL:
        return "the interval includes 0.5"
    if measured.smallest_shown <= 1:
        return (
            f"too small to tell: only an AUC of {measured.smallest_shown:.2f} or more could have been shown"
        )
    return "too small to tell: no AUC could have been shown"


def judge(questions: Iterable[Question], times: int = 1) -> list[Verdict]:
    """The project's own come first. Outside results are a second family, so they change none of those.

    The own family counts `times` over, so that running one contrast of several makes its verdicts no easier.
    """
    everything = list(questions)
    own = _judge_family([question for question in everything if question.result is None], times)
    outside = _judge_family([question for question in everything if question.result is not None])
    # Under a cohort of its own, no query for the project's verdict can find an outside result's.
    return [*own, *(v.model_copy(update={"cohort": f"{v.result}: {v.cohort}"}) for v in outside)]


def _judge_family(questions: Sequence[Question], times: int = 1) -> list[Verdict]:
    """Of two questions on one topic and cohort, the first stands."""
    asked: dict[tuple[str | None, ...], Question] = {}
    for question in sorted(questions, key=lambda question: not question.takes_precedence):
        asked.setdefault((question.contrast, question.result, question.topic, question.cohort), question)
    tested = [question for question in asked.values() if question.measured]
    family = [*map(_p, tested), *[1.0] * (len(tested) * (times - 1))]
    adjusted = dict(zip(tested, holm(family), strict=False))
    contrasts, topics = [question.contrast for question in questions], get_args(Topic)

    def place(q: Question) -> tuple[object, ...]:
        is_part = q.cohort not in ("all", "macro")
        return contrasts.index(q.contrast), q.result or "", topics.index(q.topic), is_part, q.cohort

    return [_verdict(q, adjusted.get(q), len(family)) for q in sorted(asked.values(), key=place)]


def _verdict(question: Question, p: float | None, family: int) -> Verdict:
    measured = question.measured
    answer = partial(
        Verdict,
        question=question.topic,
        cohort=question.cohort,
        contrast=question.contrast,
        result=question.result,
        of_signature=question.of_signature,
    )
    if measured is None or p is None or (question.unearned and p <= ALPHA and p_above(measured) < 1):
        reason = question.unearned or question.about
        return answer(verdict="withheld", reason=reason, next_step=question.next_step)
    reasons = [question.about, *question.remarks]
    verdict: Literal["supported", "not shown", "opposite"]
    if p > ALPHA:
        verdict = "not shown"
        reasons.insert(0, _why_not_shown(question, measured, family))
    else:
        verdict = "supported" if measured.value > measured.reference else "opposite"
    reasons += [caveat.text for caveat in measured.caveats if caveat.kind in _BESIDE_A_VERDICT]
    low, high = measured.interval or (None, None)
    return answer(
        verdict=verdict,
        value=measured.value,
        low=low,
        high=high,
        p_adjusted=p,
        reason="; ".join(filter(None, reasons)),
        baselines=list(question.baselines),
        with_profile=question.compared[0],
        without_profile=question.compared[1],
        metric=question.metric,
        next_step=question.next_step if verdict == "supported" else "",
    )
