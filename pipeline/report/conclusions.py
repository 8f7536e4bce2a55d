"""What the user may and may not claim, and what to do next."""

from cohort_audit.audits.results import Estimate, Forest, Verdict
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.wording import listed
from cohort_audit.pipeline.grouping import grouped
from cohort_audit.pipeline.report import digest
from cohort_audit.pipeline.report.model import Results
from cohort_audit.pipeline.report.wording import sentence

MAX_STEPS = 4


def _own(results: Results) -> list[Verdict]:
    return [verdict for verdict in results.verdicts if verdict.result is None]


def _outside(results: Results) -> dict[str, list[Verdict]]:
    """By result, each verdict under its plain cohort."""
    return grouped((v.result, _plain(v)) for v in results.verdicts if v.result is not None)


def _plain(verdict: Verdict) -> Verdict:
    cohort = verdict.cohort.removeprefix(f"{verdict.result}: ")
    return verdict.model_copy(update={"cohort": cohort, "result": None})


def question(verdict: Verdict) -> str:
    if verdict.result is not None:
        return f"[{verdict.result}] {question(_plain(verdict))}"
    if verdict.question == "specificity":
        return f"Specific, against {verdict.cohort}"
    whole = verdict.cohort in ("all", "macro")
    if verdict.question == "transfer":
        return "Transfer between sources" if whole else f"Transfer to {verdict.cohort}"
    asked = "Signal" if verdict.question == "signal" else "Added value"
    if not whole:
        return f"{asked} in {verdict.cohort}"
    return "Signal within studies" if verdict.question == "signal" else "Added to the baselines"


def figure(verdict: Verdict) -> str:
    if verdict.value is None:
        return ""
    form = "+.2f" if verdict.question == "added_value" else ".2f"
    reference = 0 if verdict.question == "added_value" else 0.5
    if verdict.low is None or verdict.high is None:
        return f"AUC {verdict.value:{form}}"
    if reference in (round(verdict.low, 2), round(verdict.high, 2)):
        form = form.replace("2", "3")
    return f"AUC {verdict.value:{form}} ({verdict.low:{form}} to {verdict.high:{form}})"


def p_value(verdict: Verdict) -> str:
    if verdict.p_adjusted is None:
        return ""
    return "p < 0.001" if verdict.p_adjusted < 0.001 else f"p = {verdict.p_adjusted:.3f}"


def _is_withheld_study(verdict: Verdict) -> bool:
    return verdict.verdict == "withheld" and verdict.question != "specificity"


def shown(results: Results) -> list[Verdict]:
    """A spoiled source is withheld on every question, which is said once."""
    sources = {study.id for study in results.studies if study.role == "source"}
    first: dict[tuple[str, str], Verdict] = {}
    for verdict in results.verdicts:
        spoiled = _is_withheld_study(verdict) and _plain(verdict).cohort in sources
        first.setdefault(("" if spoiled else verdict.question, verdict.cohort), verdict)
    return list(first.values())


def forest(results: Results) -> Forest:
    estimates = [
        Estimate(label=question(v), value=v.value, low=v.low, high=v.high, group=v.verdict)
        for v in results.verdicts
        if v.value is not None and v.question != "added_value"
    ]
    return Forest(title="The AUCs behind the verdicts", x_label="AUC (0.5 is chance)", estimates=estimates)


def _clause(verdict: Verdict) -> str:
    where = "to a held-out source study" if verdict.cohort == "macro" else f"to {verdict.cohort}"
    names = ["BMI" if name == "bmi" else name for name in verdict.baselines]
    baselines = listed(names, 20) or "the baselines"
    words = {
        ("signal", "supported"): "distinguished cases from controls within studies",
        ("signal", "not shown"): "were not shown to distinguish cases from controls within studies",
        ("signal", "opposite"): "ranked controls above cases within studies",
        ("transfer", "supported"): f"transferred {where}",
        ("transfer", "not shown"): f"were not shown to transfer {where}",
        ("transfer", "opposite"): f"ranked controls above cases on transfer {where}",
        ("added_value", "supported"): f"added to {baselines}",
        ("added_value", "not shown"): f"were not shown to add to {baselines}",
        ("added_value", "opposite"): f"did worse than {baselines} alone",
        ("specificity", "supported"): f"set cases apart from {verdict.cohort}, which they never saw",
        ("specificity", "not shown"): f"were not shown to be specific against {verdict.cohort}",
        ("specificity", "opposite"): f"scored {verdict.cohort} above the cases",
    }
    numbers = figure(verdict).replace(" (", ", ").rstrip(")")
    if verdict.with_profile is not None:
        both = f"AUC {verdict.with_profile:.2f} against {verdict.without_profile:.2f}"
        numbers = f"{both}; gain {numbers.removeprefix('AUC ')}"
    return f"{words[verdict.question, verdict.verdict]} ({numbers})"


def abstract(results: Results) -> str:
    """A sentence each on the project's models, its signature and the outside results that have a verdict."""
    subjects = {
        f"models of {KINDS[results.kind].title}": [v for v in _own(results) if not v.of_signature],
        "the gene signature's scores": [v for v in _own(results) if v.of_signature],
    }
    subjects |= {f'the scores of "{name}", made elsewhere,': own for name, own in _outside(results).items()}
    return " ".join(filter(None, (_sentence(results, *subject) for subject in subjects.items())))


def _sentence(results: Results, subject: str, verdicts: list[Verdict]) -> str:
    """It gives every verdict, so that the supported ones cannot be picked out."""
    judged = [verdict for verdict in verdicts if verdict.verdict != "withheld"]
    if not judged:
        return ""
    benchmarks = [v for v in judged if v.question == "transfer" and v.cohort != "macro"]
    spelled_out = judged if len(benchmarks) <= 3 else [v for v in judged if v not in benchmarks]
    clauses = [_clause(verdict) for verdict in spelled_out]
    if len(benchmarks) > 3:
        supported = sum(verdict.verdict == "supported" for verdict in benchmarks)
        clauses.append(f"were shown to transfer to {supported} of {len(benchmarks)} benchmarks")
    opening = f"For {results.target} in simulated data" if results.simulated else f"For {results.target}"
    withheld = {verdict.cohort for verdict in verdicts if _is_withheld_study(verdict)} - {"all", "macro"}
    left_out = f"; {listed(sorted(withheld), 4)} could not be judged" if withheld else ""
    return f"{opening}, {subject} {listed(clauses, 10)}{left_out}; intervals are 95%."


def forbidden(results: Results) -> list[str]:
    """Each completes "You may not claim"."""
    claims = _unearned(results, _own(results)) if _own(results) else []
    unseen = "that its features and settings were chosen without the scored rows"
    if digest.probed(results):
        unseen = "that choices made before the script was written owe nothing to these labels"
    alike: dict[str, list[str]] = {}
    for name, verdicts in _outside(results).items():
        is_judged = any(verdict.verdict != "withheld" for verdict in verdicts)
        text = ", or ".join([*_unearned(results, verdicts), unseen]) if is_judged else ""
        alike.setdefault(text, []).append(f'"{name}"')
    for text, quoted in alike.items():
        of = f"of {listed(quoted, 12)}"
        claims.append(f"{of}, {text}" if text else f"any figure {of} as its performance")
    confounded = [g.study for g in results.findings if g.rule == "label.confounded" and not g.spoils]
    if names := list(dict.fromkeys(filter(None, confounded))):
        claims.append(f"that confounding is ruled out in {listed(names, 4)}")
    if names := [study.id for study in results.studies if study.standing == "exploratory"]:
        claims.append(f"a confirmatory test on {listed(names, 4)}")
    if any(verdict.verdict == "not shown" for verdict in results.verdicts):
        claims.append('that "not shown" means absent')
    return [*claims, "a cause, or clinical use"]


def _unearned(results: Results, verdicts: list[Verdict]) -> list[str]:
    unsupported = [v for v in verdicts if v.verdict != "supported"]
    asked, claims = {verdict.question for verdict in verdicts}, []
    failed = {(verdict.question, verdict.cohort) for verdict in unsupported}
    if ("signal", "all") in failed:
        claims.append("that the profile tells cases from controls")
    benchmarks = {study.id for study in results.studies if study.role == "benchmark"}
    if names := [v.cohort for v in unsupported if v.cohort in benchmarks]:
        claims.append(f"transfer to {listed(names, 4)}")
    if not any(v.question == "transfer" and v.verdict == "supported" for v in verdicts):
        claims.append("that the model works in a new study")
    elif any(v.cohort == "macro" for v in unsupported):
        claims.append("transfer between the sources")
    if "added_value" not in asked or ("added_value", "all") in failed:
        claims.append("that the profile adds to covariates or depth")
    specific = {verdict.verdict for verdict in verdicts if verdict.question == "specificity"}
    if results.contrasts and specific != {"supported"}:
        claims.append(f"that it is specific to {listed(results.contrasts[0].cases)}")
    withheld = {verdict.cohort for verdict in verdicts if _is_withheld_study(verdict)}
    if names := sorted(withheld - {"all", "macro", *benchmarks}):
        claims.append(f"any figure from {listed(names, 4)}")
    return claims


def settle_step(results: Results) -> str:
    studies = list(dict.fromkeys(group.study or "" for group in results.findings if group.asks))
    return f"Run `cohort-audit settle`, which asks what is open in {listed(studies, 3)}." if studies else ""


def next_steps(results: Results) -> list[str]:
    """The most pressing first."""
    warnings, steps = digest.warnings(results), []
    if step := settle_step(results):
        steps.append(step)
    if results.broken_rules:
        steps.append(f"Mend {listed(results.broken_rules)}: see the remedy below.")
    steps += dict.fromkeys(verdict.next_step for verdict in results.verdicts if verdict.next_step)
    if results.quick:
        steps.append("Run again without --quick before you quote a figure.")
    for rule in dict.fromkeys(group.rule for group in warnings if group.leads or group.spoils):
        own = (group for group in results.findings if group.rule == rule and not group.asks)
        if groups := [group for group in own if group.leads or group.spoils]:
            studies = listed([group.study or "the project" for group in groups], 3)
            steps.append(sentence(f"See whether {rule} in {studies} can be mended. {groups[0].remedy}"))
    if rules := list(dict.fromkeys(group.rule for group in warnings if not (group.leads or group.spoils))):
        steps.append(f"Read the warnings (--verbose, or the report): {listed(rules, 5)}.")
    if _own(results) and not results.frozen:
        steps.append("Run `cohort-audit freeze`, then add a new benchmark: only that test is confirmatory.")
    return steps[:MAX_STEPS]
