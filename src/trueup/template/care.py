"""`health` and `drain`: the commands that look after a resource."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from trueup.model.care import Drain, Health
from trueup.model.durations import parse_duration
from trueup.template.dialects import camel_case
from trueup.template.folding import Folder, Needs, Place
from trueup.template.nodes import Node
from trueup.template.terms import present
from trueup.template.values import BadValue, to_text
from trueup.template.wanted import NUMBER

T = TypeVar("T")

_ENVIRONMENT = (
    "it gets TRUEUP_ID, TRUEUP_OUTPUT, TRUEUP_INDEX, and each attribute of its own resource as"
    " TRUEUP_ATTR_<NAME>, in upper case"
)


class Settings:
    """A map of Trueup's own, whose values are all known before anything is made."""

    def __init__(
        self, folder: Folder, node: Node, owner: str, keys: Collection[str], noun: str = "key"
    ) -> None:
        self._folder = folder
        self._node = node
        self.owner = owner
        spellings = {key: key for key in keys}
        if not folder.dialect.hot:
            spellings |= {camel_case(key): key for key in keys}
        self.fields: dict[str, Node] = {}
        for key, value in folder.report.fields(node, owner, spellings, noun=noun).items():
            if spellings[key] in self.fields:
                folder.report.add(value.line, f"{owner} has '{key}' in two spellings")
            elif value.value is not None:
                self.fields[spellings[key]] = value

    def require(self, key: str) -> None:
        if key not in self.fields and isinstance(self._node.value, dict | None):
            self._folder.report.add(self._node.line, f"{self.owner} needs '{key}'")

    def get(self, key: str, convert: Callable[[Any], T]) -> T | None:
        """None if it is left out, unknown or mistaken."""
        if key not in self.fields:
            return None
        node, what = self.fields[key], f"{key} of {self.owner}"
        found = self._folder.known(node, Place(), what, NUMBER)
        try:
            if found is not None and found.hidden:
                raise BadValue("it cannot come from a hidden parameter")
            return None if found is None or found.value is None else convert(found.value)
        except BadValue as error:
            self._folder.report.add(node.line, f"{what}: {error.explain(hidden=False)}")
            return None

    def given(self, converters: Mapping[str, Callable[[Any], Any]]) -> dict[str, Any]:
        """Only those that have a value, so that the model's defaults stand for the rest."""
        values = {key: self.get(key, convert) for key, convert in converters.items()}
        return {key: value for key, value in values.items() if value is not None}

    def command(self, key: str) -> str | None:
        node = self.fields.get(key)
        return _command(self._folder, node, f"{key} of {self.owner}") if node else None


def read_health(folder: Folder, node: Node, owner: str) -> Health:
    owner = f"the health of {owner}"
    if _is_bare(folder, node):
        return Health(run=_command(folder, node, owner) or "")
    settings = Settings(folder, node, owner, ("run", "every", "grace", "repair", "timeout"))
    settings.require("run")
    times = settings.given({"every": to_timeout, "grace": to_duration, "timeout": to_timeout})
    return Health(run=settings.command("run") or "", repair=settings.command("repair"), **times)


def read_drain(folder: Folder, node: Node, owner: str) -> Drain:
    owner = f"the drain of {owner}"
    if _is_bare(folder, node):
        return Drain(run=_command(folder, node, owner) or "")
    settings = Settings(folder, node, owner, ("run", "timeout"))
    settings.require("run")
    return Drain(run=settings.command("run") or "", **settings.given({"timeout": to_timeout}))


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
