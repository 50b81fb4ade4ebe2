"""`health` and `drain`: the commands that look after a resource."""

from __future__ import annotations

from typing import Any

from trueup.model.care import Drain, Health
from trueup.model.durations import parse_duration
from trueup.template.folding import Folder, Needs, Place
from trueup.template.nodes import Node
from trueup.template.settings import Settings
from trueup.template.terms import present
from trueup.template.values import BadValue, to_text

_ENVIRONMENT = (
    "it gets TRUEUP_ID, TRUEUP_OUTPUT, TRUEUP_INDEX, and each attribute of its own resource as"
    " TRUEUP_ATTR_<NAME>, in upper case"
)


def read_health(folder: Folder, node: Node, owner: str) -> Health:
    owner = f"the health of {owner}"
    if _is_bare(folder, node):
        return Health(run=_command(folder, node, owner) or "")
    settings = Settings(folder, node, owner, ("run", "every", "grace", "repair", "timeout"))
    settings.require("run")
    times = settings.given({"every": to_timeout, "grace": to_duration, "timeout": to_timeout})
    run, repair = (_given(folder, settings, key) for key in ("run", "repair"))
    return Health(run=run or "", repair=repair, **times)


def read_drain(folder: Folder, node: Node, owner: str) -> Drain:
    owner = f"the drain of {owner}"
    if _is_bare(folder, node):
        return Drain(run=_command(folder, node, owner) or "")
    settings = Settings(folder, node, owner, ("run", "timeout"))
    settings.require("run")
    return Drain(
        run=_given(folder, settings, "run") or "", **settings.given({"timeout": to_timeout})
    )


def _is_bare(folder: Folder, node: Node) -> bool:
    """Whether it is a command alone, which is short for `{run: COMMAND}`."""
    entry = node.sole_entry()
    return not isinstance(node.value, dict) or bool(
        entry and folder.form_of(folder.dialect, *entry)
    )


def to_duration(value: Any) -> float:
    try:
        return parse_duration(to_text(value))
    except ValueError:
        raise BadValue("{} is not a duration; use seconds or 500ms, 30s, 5m, 1h", value) from None


def to_timeout(value: Any) -> float:
    if (seconds := to_duration(value)) <= 0:
        raise BadValue("it must be more than zero")
    return seconds


def _given(folder: Folder, settings: Settings, key: str) -> str | None:
    node = settings.fields.get(key)
    return _command(folder, node, f"{key} of {settings.owner}") if node else None


def _command(folder: Folder, node: Node, what: str) -> str | None:
    """None if it is unknown or mistaken."""
    needs = Needs()
    term = present(folder.fold(node, Place(needs, verbatim=True)))
    if needs.surely:
        folder.report.add(node.line, f"{what} cannot refer to a resource; {_ENVIRONMENT}")
        return None
    found = folder.settled(term, node.line, what, advice=_ENVIRONMENT)
    if found is None:
        return None
    if not isinstance(found.value, str) or not found.value.strip() or "\0" in found.value:
        folder.report.add(node.line, f"{what} must be a shell command, as text")
        return None
    return found.value
