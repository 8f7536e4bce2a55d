"""Your own models, behind the project's contracts.

    data = cohort_audit.load("my-project").validated()
    cross_val_score(model, data.X, data.y, cv=data.leave_one_study_out(), scoring="roc_auc")

Only `Project.run` and `Project.review` write into the project.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cohort_audit.contracts.errors import ContractError, InputError, LeakError
from cohort_audit.pipeline import __version__

if TYPE_CHECKING:
    from cohort_audit.data import ValidatedData
    from cohort_audit.project import CheckResult, Project, RunResult, load
    from cohort_audit.splitter import Splitter

__all__ = [
    "CheckResult",
    "ContractError",
    "InputError",
    "LeakError",
    "Project",
    "RunResult",
    "Splitter",
    "ValidatedData",
    "__version__",
    "load",
]


def __getattr__(name: str) -> Any:
    """Imports on first use: the command line lives in this package too, and must start without pandas."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = {"Splitter": "splitter", "ValidatedData": "data"}.get(name, "project")
    return getattr(import_module(f"{__name__}.{module}"), name)
