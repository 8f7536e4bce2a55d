"""Do the numbers match what a methods section or a paper states?"""

from collections.abc import Iterator

from cohort_audit.contracts.declarations.study import Counts
from cohort_audit.contracts.findings import Finding, NotCheckable, Observation, each_study, rule
from cohort_audit.contracts.state import ProjectState, StudyState

COUNTED_AFTER = ("identity.", "specimen.", "label.", "metadata.")


def is_counted(study: StudyState, sample: str) -> bool:
    """Whether a sample passed the rules about its metadata, whatever came of its profile."""
    excluded = study.excluded.get(sample)
    return excluded is None or not excluded.rule.startswith(COUNTED_AFTER)


def _differences(study: StudyState, stated: Counts, by: str) -> Iterator[Observation]:
    counted = [sample for sample in study.records.described if is_counted(study, sample)]
    labels = [
        study.label(sample)
        for sample in counted
        if not study.blocked.get(sample, "").startswith(COUNTED_AFTER)
    ]
    undecided = len(counted) - len(labels)
    found = {"cases": labels.count("case"), "controls": labels.count("control"), "samples": len(labels)}
    as_declared = [study.label(sample) for sample in counted]
    for name, label in (("cases", "case"), ("controls", "control"), ("samples", None)):
        expected = getattr(stated, name)
        if expected is None or (expected == found[name] and not undecided):
            continue
        if label and label not in study.config.groups:
            yield NotCheckable(study.id, f'no group is called "{label}", so only `samples` can be compared')
        elif found[name] <= expected <= found[name] + undecided:
            yield NotCheckable(study.id, f"the count depends on {undecided:,} blocked samples")
        else:
            deposited = as_declared.count(label) if label else len(counted)
            yield Finding(study.id, None, f"{deposited:,} {name} deposited, {expected:,} {by}")


def _states_any(counts: Counts | None) -> bool:
    return counts is not None and (counts.cases, counts.controls, counts.samples) != (None, None, None)


@rule(
    "counts.expected",
    "violation",
    "`[expect]` differs from the data, or a study is left with no sample.",
    "Find the rows that differ in the `samples` and `exclusions` views. Change [expect] only if it is wrong.",
)
@each_study
def expected(study: StudyState, project: ProjectState) -> Iterator[Observation]:
    if not study.active and not study.blocked:
        rules = sorted({excluded.rule for excluded in study.excluded.values()})
        why = f"all were excluded ({', '.join(rules)})" if rules else "its metadata has no rows"
        shallow = [sample for sample, one in study.excluded.items() if one.rule == "profile.depth"]
        if shallow and (deepest := max(map(study.reads, shallow))) > 0:
            why += (
                f". The deepest has {deepest:,.0f} reads, fewer than `min_reads`: are these counts? "
                "A column that is no taxon can make proportions look like them"
            )
        yield Finding(study.id, None, f"the study is left with no sample: {why}")
    if study.config.expect and _states_any(study.config.expect):
        yield from _differences(study, study.config.expect, "expected")
    else:
        yield NotCheckable(study.id, "the study has no [expect]")


@rule(
    "counts.published",
    "warning",
    "A publication's count differs from what was deposited.",
    "Report it as an open discrepancy, or ask the authors. No row is dropped to make it fit.",
)
def published(project: ProjectState) -> Iterator[Observation]:
    stated = [(paper.id, counts) for paper in project.config.publications for counts in paper.counts]

    def compare(study: StudyState, _: ProjectState) -> Iterator[Observation]:
        own = [
            (paper, counts) for paper, counts in stated if counts.study == study.id and _states_any(counts)
        ]
        if not own:
            yield NotCheckable(study.id, "no publication states a count")
        for paper, counts in own:
            yield from _differences(study, counts, f"published in {paper}")

    yield from each_study(compare)(project)
    if absent := sorted({counts.study for _, counts in stated} - project.studies.keys()):
        yield NotCheckable(None, f"counts are stated for {', '.join(absent)}, which the project lacks")
