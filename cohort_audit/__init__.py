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

# Imported on first use: the command line lives in this package too, and must start without pandas.
_MODULE_OF = {
    "CheckResult": "project",
    "Project": "project",
    "RunResult": "project",
    "Splitter": "splitter",
    "ValidatedData": "data",
    "load": "project",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
