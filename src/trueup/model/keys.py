"""Who may use the HTTP API."""

from dataclasses import dataclass
from enum import StrEnum


class Role(StrEnum):
    VIEWER = "viewer"
    # It sees and changes its own tickets, and nothing else.
    BORROWER = "borrower"
    OPERATOR = "operator"


@dataclass(frozen=True, slots=True)
class Key:
    """What is known of an API key. Its text is not."""

    name: str
    role: Role
    made: float
