"""Rules about the run as a whole."""

from collections.abc import Iterator

from cohort_audit.contracts.declarations.decisions import DUPLICATE_RULES
from cohort_audit.contracts.findings import (
    Checked,
    Finding,
    NotApplicable,
    Observation,
    Rule,
    rule,
)
from cohort_audit.contracts.state import ProjectState

claims_mismatch = Rule(
    "claims.mismatch",
    "violation",
    "A figure stated under [[claims]] differs from the run, or nothing produces it.",
    "Correct the figure in the manuscript and in [[claims]].",
)
protocol_frozen = Rule(
    "protocol.frozen",
    "violation",
    "A setting, source study or library version changed after `cohort-audit freeze`.",
    "Undo the change. `cohort-audit freeze --replace` accepts it, and makes scored benchmarks exploratory.",
)
expectations_failed = Rule(
    "expectations.failed",
    "violation",
    "A Great Expectations suite or an SQL assertion fails, or cannot run, on the published views.",
    "Mend the data, or the suite or assertion in audit.toml that the finding names.",
)


@rule("decisions.stale", "warning", "A decision matches no finding.", "Remove the decision, or correct it.")
def decisions_stale(project: ProjectState) -> Iterator[Observation]:
    if not project.rulings:
        yield NotApplicable(None, "the project has no decisions")
    for ruling in project.rulings:
        decision = ruling.decision
        yield Checked(ruling.study)
        named = f'the "{decision.action}" decision on {decision.rule} in {ruling.file}'
        # What a decision settled may lie in the rows that `select` hides, if only in a copy's other half.
        concerned = project if decision.rule in DUPLICATE_RULES else [project.studies.get(ruling.study or "")]
        if not ruling.matched and not any(study and study.records.unselected for study in concerned):
            still = "" if decision.action == "keep" else "; it still applies to any sample that it names"
            yield Finding(ruling.study, None, f"{named} matches no finding{still}")
        if ruling.study is not None:
            for sample in decision.ids:
                if sample not in project.studies[ruling.study].known:
                    yield Finding(ruling.study, None, f'{named} names "{sample}", which the study lacks')
