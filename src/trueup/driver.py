"""What a third-party driver imports."""

from trueup.model.driver import (
    Claim,
    Driver,
    Found,
    Owned,
    Scope,
    Shared,
    Sighting,
    Spec,
    Step,
    Target,
)
from trueup.model.errors import DriverError, ErrorClass, StillRunning

__all__ = [
    "Claim",
    "Driver",
    "DriverError",
    "ErrorClass",
    "Found",
    "Owned",
    "Scope",
    "Shared",
    "Sighting",
    "Spec",
    "Step",
    "StillRunning",
    "Target",
]
