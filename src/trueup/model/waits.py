"""What a record can wait for that others act on. Each is worded, and recognised, only here.

The words are stored in `Record.waiting_for` and scripts read them, so they never change.
"""

from __future__ import annotations

# A wait starts with one of these while a brake holds, or a member may not change yet.
HELD = "healing to resume: "
TURN = "its turn: "
_DEPENDENCY, _USER, _HOLDER = "dependency ", " to stop using it", ", held by "


def on_dependency(name: str) -> str:
    return _DEPENDENCY + name


def on_user(name: str) -> str:
    return name + _USER


def on_holder(claim: str, name: str) -> str:
    return claim + _HOLDER + name


def awaited(waiting_for: str | None) -> str | None:
    """The other resource that it names, if any."""
    text = waiting_for or ""
    if text.startswith(_DEPENDENCY):
        return text.removeprefix(_DEPENDENCY)
    if text.endswith(_USER):
        return text.removesuffix(_USER)
    return text.rpartition(_HOLDER)[2] if _HOLDER in text else None


def hold(waiting_for: str | None) -> str | None:
    """Why healing is held, if that is what it waits for."""
    return waiting_for.removeprefix(HELD) if waiting_for and waiting_for.startswith(HELD) else None


def is_queued(waiting_for: str | None) -> bool:
    return (waiting_for or "").startswith(TURN)
