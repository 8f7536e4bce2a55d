"""What the accounts share."""

from collections.abc import Iterable, Iterator

from cohort_audit.pipeline.report.model import Decision, Link, StudyStatus

Lines = Iterator[str]
_MAX_ITEMS = 60


def section(title: str, items: Iterable[str], empty: str | None = None) -> Lines:
    """Left out when there are no items, unless `empty` gives the words for that."""
    listed = list(items) or ([empty] if empty else [])
    if listed:
        yield from ("", title, *(f"  {item}" for item in listed[:_MAX_ITEMS]))
    if len(listed) > _MAX_ITEMS:
        yield f"  and {len(listed) - _MAX_ITEMS:,} more, which `cohort-audit sql` can list"


def link_line(link: Link) -> str:
    shared = link.detail or (f"{link.shared:,} shared" if link.shared else "`related`")
    return f"{link.study_a} and {link.study_b}: {link.kind} ({shared})" + (
        ", lifted by a decision" if link.lifted else ""
    )


def decision_line(decision: Decision) -> str:
    return f"{decision.action} under {decision.rule}, in {decision.file}: {decision.reason}"


def status_line(name: str, status: StudyStatus) -> str:
    return f"{name}: {status.status}" + (f" ({status.missing})" if status.missing else "")
