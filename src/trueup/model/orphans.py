"""Objects that carry a store's marker and have no record."""

from __future__ import annotations

from enum import StrEnum


class Fate(StrEnum):
    """How an incarnation ended."""

    DELETED = "deleted"
    # A create of its may have made an object whose id was never known.
    IN_DOUBT = "in doubt"
    RETAINED = "retained"
    FORGOTTEN = "forgotten"
