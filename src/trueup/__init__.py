"""Trueup makes real infrastructure match a description: kill it at any instant, and rerun."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trueup.app.api import apply, destroy, plan, status
    from trueup.app.pools.borrowing import Loan, borrow
    from trueup.app.reading.status import ResourceStatus, StackStatus
    from trueup.app.running import Result
    from trueup.model.errors import InputError, TrueupError
    from trueup.model.plans import Action, Plan
    from trueup.model.records import Failure

__all__ = [
    "Action",
    "Failure",
    "InputError",
    "Loan",
    "Plan",
    "ResourceStatus",
    "Result",
    "StackStatus",
    "TrueupError",
    "apply",
    "borrow",
    "destroy",
    "plan",
    "status",
]

_HOMES = (
    "model.errors",
    "model.records",
    "model.plans",
    "app.pools.borrowing",
    "app.reading.status",
    "app.running",
    "app.api",
)


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `trueup --help` and third-party drivers pay for none of it.
    if name in __all__:
        for home in _HOMES:
            if (
                found := getattr(importlib.import_module(f"trueup.{home}"), name, None)
            ) is not None:
                return found
    raise AttributeError(f"module 'trueup' has no attribute '{name}'")
