"""Findings as a reader wants them: a remedy said once, and a few examples of every kind."""

from cohort_audit.pipeline.grouping import grouped
from cohort_audit.pipeline.report.model import Example, FindingGroup


def merged(groups: list[FindingGroup]) -> list[FindingGroup]:
    """Joins a rule's groups across studies, unless each has a decision of its own to paste."""
    alike = grouped(((g.rule, g.severity, g.remedy, g.decision, g.decision_file), g) for g in groups)
    return [members[0] if len(members) == 1 else _joined(members) for members in alike.values()]


def _joined(groups: list[FindingGroup]) -> FindingGroup:
    # Each study's first example comes before any study's second, so that a cut leaves no study out.
    ranked = [(rank, group, example) for group in groups for rank, example in enumerate(group.examples)]
    examples = [
        Example(sample=" ".join(filter(None, [group.study, example.sample])) or None, message=example.message)
        for _, group, example in sorted(ranked, key=lambda entry: entry[0])
    ]
    total = sum(group.count for group in groups)
    return groups[0].model_copy(update={"study": None, "count": total, "examples": examples})


def few(group: FindingGroup, limit: int) -> list[Example]:
    """One example of each kind of message first, so that a rare kind is not lost to a common one."""
    first_of_kind: dict[str, int] = {}
    for position, example in enumerate(group.examples):
        first_of_kind.setdefault(example.message.partition(" (")[0], position)
    positions = list(dict.fromkeys([*first_of_kind.values(), *range(len(group.examples))]))
    return [group.examples[position] for position in sorted(positions[:limit])]


def example_line(example: Example) -> str:
    return ": ".join(filter(None, [example.sample, example.message]))
