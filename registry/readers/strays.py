"""Rows and columns that stand among the features and are none."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from cohort_audit.registry.readers.columns import folded
from cohort_audit.registry.readers.deposit import Deposit
from cohort_audit.registry.readers.grid import Request


def matches(entry: str, name: str) -> bool:
    """An entry of `ignore` is a name or a glob. Brackets are plain text, since taxa and lipids have them."""
    return fnmatchcase(folded(name), folded(entry).replace("[", "[[]"))


def _named_by(entries: Sequence[str], names: Sequence[str]) -> list[bool]:
    return [any(matches(entry, name) for entry in entries) for name in names]


def without_named(deposit: Deposit, request: Request) -> Deposit:
    """Leaves out what the study file names: a label or covariate must never reach a model as a feature."""
    if request.ignore:
        deposit = deposit.without_samples(_named_by(request.ignore, deposit.samples), "ignored")
        deposit = deposit.without_features(_named_by(request.ignore, deposit.features), "ignored")
    declared = {folded(name) for name in request.declared} - {""}
    return deposit.without_features([folded(name) in declared for name in deposit.features], "metadata")
