"""Holds the figures that a manuscript states against those of the run."""

from collections.abc import Sequence
from decimal import Decimal

from cohort_audit.audits.results import Section
from cohort_audit.contracts.declarations import project
from cohort_audit.contracts.findings import Checked, Finding, NotApplicable, NotCheckable, Observation
from cohort_audit.contracts.messages import suggestion
from cohort_audit.pipeline.report.model import Claim


def rounds_to(found: float, stated: str) -> bool:
    """A figure exactly half way may be printed either way."""
    printed = Decimal(stated.replace("−", "-"))
    last_digit = Decimal(10) ** -len(stated.partition(".")[2])
    return abs(Decimal(f"{found:.12g}") - printed) <= last_digit / 2


def judge_claim(claim: project.Claim, sections: Sequence[Section], unchecked: str | None) -> Claim:
    """`unchecked` says why this run cannot speak to the claim."""
    name = f"{claim.metric} ({claim.bound})" if claim.bound else claim.metric
    name += f" in {claim.contrast}" if claim.contrast else ""
    if unchecked:
        return Claim(metric=name, stated=claim.value, found=None, status="not checkable", note=unchecked)
    metrics = {metric.key: metric for section in sections for metric in section.metrics}
    found = getattr(metrics.get(claim.metric), claim.bound or "value", None)
    if found is not None:
        if rounds_to(found, claim.value):
            return Claim(metric=name, stated=claim.value, found=found, status="pass")
        note = f"the run gives {found:.{len(claim.value.partition('.')[2]) + 2}f}"
    elif claim.metric in metrics:
        note = "that metric has no interval"
    else:
        skipped = [s.skipped for s in sections if s.skipped and claim.metric.startswith(f"{s.analysis}/")]
        note = f"nothing produces it. {skipped[0] if skipped else suggestion(claim.metric, metrics)}"
    return Claim(metric=name, stated=claim.value, found=found, status="fail", note=note)


def claim_findings(claims: Sequence[Claim], hint: str) -> list[Observation]:
    if not claims:
        return [NotApplicable(None, "the project states no [[claims]]")]
    return [
        Finding(None, None, f"{claim.metric} is stated as {claim.stated}, but {claim.note}{hint}")
        if claim.status == "fail"
        else Checked(None)
        if claim.status == "pass"
        else NotCheckable(None, claim.note)
        for claim in claims
    ]
