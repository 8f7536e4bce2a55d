"""The one place where the user's decisions, and the rules' own exclusions, take effect."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from cohort_audit.contracts.cells.evidence import Evidence, meaning_of
from cohort_audit.contracts.declarations.decisions import DUPLICATE_RULES, STUDY_RULES, decision_block
from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.findings import Finding, Observation, Rule, is_violation
from cohort_audit.contracts.graph import Bar, Tie
from cohort_audit.contracts.state import Excluded, ProjectState, Ruling, StudyState

Observed = list[tuple[Rule, list[Observation]]]
Flags = list[tuple[Rule, Finding]]


def refuse_summed_runs(project: ProjectState) -> None:
    """A decision on one run would do nothing, and its reads would stay in the sum."""
    for ruling in (ruling for ruling in project.rulings if ruling.study):
        study = project.studies[ruling.study or ""]
        sample_of = {item.run: s for s, items in study.records.evidence["id"].items() for item in items}
        for run in ruling.decision.ids:
            if run in sample_of and run not in study.known:
                raise InputError(
                    f'{ruling.file}: a decision names "{run}", a run that `sum_by` adds into '
                    f'"{sample_of[run]}". Name that sample, or leave the run out with `select`.'
                )


def _noting(project: ProjectState, matches: Iterable[tuple[Ruling, str]]) -> ProjectState:
    """With what each decision settled, so that it is not stale."""
    matched: dict[Ruling, set[str]] = {}
    for ruling, what in matches:
        matched.setdefault(ruling, set()).add(what)
    rulings = (replace(r, matched=r.matched | matched[r]) if r in matched else r for r in project.rulings)
    return replace(project, rulings=tuple(rulings)) if matched else project


def _keeping(
    project: ProjectState, rules: Iterable[str], study: str | None, sample: str | None
) -> list[Ruling]:
    return [
        ruling
        for ruling in project.rulings
        if (ruling.study, ruling.decision.action) == (study, "keep") and ruling.decision.rule in rules
        if sample in ruling.decision.samples or not ruling.decision.samples
    ]


def keep_findings(project: ProjectState, observed: Observed) -> tuple[ProjectState, Observed]:
    """A finding that a `keep` covers goes, or stays as a warning. Otherwise it offers that decision."""
    matches: list[tuple[Ruling, str]] = []

    def decided(rule: Rule, seen: Observation) -> list[Observation]:
        if not isinstance(seen, Finding) or not seen.if_kept:
            return [seen]
        if not (rulings := _keeping(project, [rule.id], seen.study, seen.sample)):
            offers = rule.id in STUDY_RULES and is_violation(rule, seen)
            return [replace(seen, offer=decision_block(rule.id, "keep")) if offers else seen]
        matches.extend((r, seen.sample or "" if r.decision.samples else seen.message) for r in rulings)
        message, spoils = f"kept by a decision: {seen.message}", seen.if_kept == "spoils"
        return [] if seen.if_kept == "goes" else [replace(seen, message=message, kept=True, spoils=spoils)]

    left = [(rule, [one for seen in own for one in decided(rule, seen)]) for rule, own in observed]
    return _noting(project, matches), left


def overrule_ties(project: ProjectState) -> ProjectState:
    """Look-alikes that a `keep` calls different specimens link no studies, and may have different labels."""
    ties, matches = list[Tie](), list[tuple[Ruling, str]]()
    for tie in project.ties:
        is_open = tie.kind == "profile" and tie.bar > Bar.FOLD and project.rulings
        keeping = [
            (r, key) for key in tie.members if is_open for r in _keeping(project, DUPLICATE_RULES, *key)
        ]
        matches += [(ruling, sample) for ruling, (_, sample) in keeping]
        others = tuple(key for key in tie.members if key not in {key for _, key in keeping})
        if not keeping or (tie.bar == Bar.COPY and len(others) > 1):
            ties.append(tie._replace(members=others))
    copies = {key for tie in ties if tie.bar == Bar.COPY for key in tie.members}
    lifted = set[tuple[str, str]]()
    for ruling in project.rulings:
        decision = ruling.decision
        if (decision.action, decision.rule) == ("set", "label.conflict"):  # settled before the copy was known
            matches += [(ruling, sample) for sample in ruling.applied if (ruling.study, sample) in copies]
        for link in project.links if ruling.study is None else ():
            if link.kind == "publication" and {link.study_a, link.study_b} <= set(decision.studies):
                lifted.add((link.study_a, link.study_b))
                matches += [(ruling, link.study_a), (ruling, link.study_b)]
    return _noting(replace(project, ties=tuple(ties), lifted=frozenset(lifted)), matches)


def _by_study(observed: Observed) -> dict[str, Flags]:
    flags: dict[str, Flags] = {}
    for rule, observations in observed:
        for seen in observations:
            if isinstance(seen, Finding) and seen.study is not None and seen.sample is not None:
                flags.setdefault(seen.study, []).append((rule, seen))
    return flags


def exclude_and_set(
    project: ProjectState, observed: Observed, field: str, due: Mapping[str, bool]
) -> ProjectState:
    """Applies `exclude` and `set` as far as one stage's findings concern them.

    `set` gives values to `field` here. `due` has the rules after which a sample can still be dropped, and is
    true for those whose last chance this is; "" stands for all other rules.
    """
    flags, studies, rulings = _by_study(observed), dict(project.studies), []
    for ruling in project.rulings:
        decision = ruling.decision
        if ruling.study and (
            decision.action == "exclude" or (decision.action, decision.field) == ("set", field)
        ):
            study = studies[ruling.study]
            matched, targets = _targets(ruling, study, flags.get(study.id, []), due)
            ruling = replace(ruling, matched=ruling.matched | matched, applied=ruling.applied | targets)
            if targets and decision.action == "set":
                studies[study.id] = _settled(study, ruling, targets)
            elif targets:
                why = Excluded(decision.rule, decision.reason, by_decision=True)
                studies[study.id] = replace(study, excluded={**study.excluded, **dict.fromkeys(targets, why)})
        rulings.append(ruling)
    return replace(project, studies=studies, rulings=tuple(rulings)) if rulings else project


def _targets(
    ruling: Ruling, study: StudyState, flags: Flags, due: Mapping[str, bool]
) -> tuple[set[str], set[str]]:
    """The samples whose findings the decision settles, and those that it applies to."""
    decision, is_set = ruling.decision, ruling.decision.action == "set"
    under_rule = {found.sample or "" for rule, found in flags if rule.id == decision.rule}
    flagged = under_rule | {
        found.sample or "" for rule, found in flags if is_set or is_violation(rule, found)
    }
    if decision.samples == ["*"] or (decision.rule == "identity.no_metadata" and not decision.ids):
        targets = matched = decision.matching(under_rule, study.known)
    else:
        matched = decision.matching(flagged, study.known)
        is_due = is_set or due.get(decision.rule, due[""])
        targets = matched | decision.matching(study.active if is_due else (), study.known)
    # These rules come later, and could only have flagged the samples had they been left as they were.
    unverifiable = decision.rule not in due or (is_set and decision.rule == "profile.site")
    return targets if unverifiable else matched, targets - study.excluded.keys()


def _settled(study: StudyState, ruling: Ruling, samples: set[str]) -> StudyState:
    field, value = ruling.decision.field, ruling.decision.value or ""
    if field == "label" and not study.config.fields.label:
        raise InputError(
            f'{ruling.file}: a "set" decision gives {min(samples)} a label, but {study.records.file} '
            "declares none. Add `label` under [fields], or remove the decision."
        )
    settled = dict(study.settled.get(field, {}))
    for sample in sorted(samples):
        stated = Evidence(
            meaning_of(field, value), value, ruling.file, ruling.sha256, None, "decisions", sample
        )
        if settled.setdefault(sample, stated).meaning.value != stated.meaning.value:
            raise InputError(
                f'{ruling.file}: two "set" decisions give {sample} of {study.id} a different {field}. '
                "Narrow their `samples`, so that one applies."
            )
    return replace(study, settled={**study.settled, field: settled})


def enforce(project: ProjectState, observed: Observed) -> ProjectState:
    """Blocks the samples that violate a rule, and excludes those that a rule leaves out."""
    changed = {}
    for id, flags in _by_study(observed).items():
        study = project.studies[id]
        blocked, withdrawn, excluded = dict(study.blocked), set(study.withdrawn), dict(study.excluded)
        for rule, found in sorted(flags, key=lambda flag: flag[0].effect == "exclusion"):
            sample = found.sample or ""
            if is_violation(rule, found):
                blocked.setdefault(sample, rule.id)
            if rule.id == "identity.duplicate_key" or (rule.effect == "exclusion" and sample in blocked):
                withdrawn.add(sample)
            elif rule.effect == "exclusion":
                excluded.setdefault(sample, Excluded(rule.id, found.message))
        changed[id] = replace(study, blocked=blocked, withdrawn=frozenset(withdrawn), excluded=excluded)
    return replace(project, studies={**project.studies, **changed}) if changed else project
