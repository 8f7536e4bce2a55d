"""Figures in words. The wording follows the interval, never the point estimate."""

from collections.abc import Sequence

from cohort_audit.audits.stats.auc import Measured


def figure(measured: Measured, reference: float = 0.5) -> str:
    """Signed if the reference is 0. A bound that would round to the reference gets a third decimal."""
    low, high = measured.low, measured.high
    sign = "" if reference else "+"
    if low is None or high is None:
        return f"{measured.value:{sign}.2f} (too few samples for an interval)"
    form = f"{sign}.{3 if reference in (round(low, 2), round(high, 2)) else 2}f"
    return f"{measured.value:{form}} (95% interval {low:{form}} to {high:{form}})"


def against_chance(measured: Measured) -> str:
    verdict = {1: "above chance", 0: "not distinguishable from chance", -1: "below chance"}
    return f"AUC {figure(measured)}, {verdict[measured.side_of(0.5)]}"


def change(difference: Measured) -> str:
    verdict = {1: "a gain", 0: "no clear change", -1: "a loss"}
    return f"{figure(difference, 0)}, {verdict[difference.side_of(0)]}"


def listing(names: Sequence[str], limit: int = 6) -> str:
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
