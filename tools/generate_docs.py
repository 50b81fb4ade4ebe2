"""Writes the pages under docs/ that follow from the code. Run it after changing a spec or phase."""

from __future__ import annotations

import inspect
import json
import re
import types
import typing
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from trueup.drivers.catalog import BUILT_IN, DriverCatalog
from trueup.model.driver import Driver
from trueup.model.durations import format_duration
from trueup.model.groups import SUMMARY_TYPES
from trueup.model.phases import TRANSITIONS, Phase
from trueup.model.pools import POOL_TYPE
from trueup.model.specs import models_in

DOCS = Path(__file__).resolve().parents[1] / "docs"
NOTICE = "<!-- Written by tools/generate_docs.py. Change the code, and run that. -->"

RESOURCES_INTRODUCTION = """\
The built-in types. Any of them can be used in either syntax of [stack file](stack-files.md), and
packages can [add more](writing-a-driver.md). A property that is not listed is refused.
`Trueup::Group` has [a page of its own](groups.md).

| On change | Meaning |
|---|---|
| in place | The object is changed as it stands. |
| in place, disruptive | The same, but service is interrupted. |
| record only | It says how to look at or delete the object, so only the record is rewritten. |
| replaces | A new object is made, and the old one is deleted. |

Where a type says that it depends on the values, the column gives the usual case. `trueup plan`
always says which applies."""

PHASES_INTRODUCTION = """\
Each physical object, an *incarnation* of its resource, is in one phase, which `trueup status`
shows. The engine refuses any move that is not on this page. Why an incarnation waits (a
dependency, a back-off, a quota) is shown beside its phase, and is not a phase of its own."""

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", Any: "any"}


def pages() -> dict[Path, str]:
    return {
        DOCS / "resources.md": _page("Resource types", _resources()),
        DOCS / "phases.md": _page("Phases", _phases()),
    }


def _page(title: str, blocks: Iterable[str]) -> str:
    return "\n\n".join([f"# {title}", NOTICE, *filter(None, blocks)]) + "\n"


def _resources() -> Iterator[str]:
    catalog = DriverCatalog()
    drivers = {name: catalog.driver(name) for name in BUILT_IN if name not in SUMMARY_TYPES}
    yield RESOURCES_INTRODUCTION
    yield _table(
        ["Type", "What it is"],
        [[f"[{name}](#{_anchor(name)})", _summary(driver)] for name, driver in drivers.items()],
    )
    for name, driver in drivers.items():
        yield from _resource(name, driver)


def _resource(name: str, driver: Driver[Any]) -> Iterator[str]:
    yield f"## {name}"
    yield _docstring(type(driver))
    yield " ".join(_facts(driver))
    yield _table(
        ["Property", "Type", "Default", "On change", "Meaning"],
        [
            [*_describe(name, key, field), _on_change(driver, key), field.description or ""]
            for key, field in _fields(driver.spec_type)
            # Trueup fills it in, and refuses it in a file.
            if (name, key) != (POOL_TYPE, "place")
        ],
    )
    yield _table(
        ["Attribute", "Meaning"], [[f"`{key}`", text] for key, text in driver.attributes.items()]
    )
    for nested in dict.fromkeys(_nested(driver.spec_type)):
        yield f"### {name} {nested.__name__}"
        yield _docstring(nested)
        yield _table(
            ["Property", "Type", "Default", "Meaning"],
            [[*_describe(name, key, f), f.description or ""] for key, f in _fields(nested)],
        )


def _facts(driver: Driver[Any]) -> Iterator[str]:
    reference = f"its attribute `{driver.reference}`" if driver.reference else "its id"
    yield f"`get_resource` and `Ref` give {reference}."
    yield f"The default `timeout` is {format_duration(driver.timeout)}."
    if driver.holds_data:
        yield "It holds data, so losing it takes `--allow-data-loss`."
    if not driver.marked:
        yield "It cannot carry a marker, so one that already exists is refused until imported."
    for alias, name in driver.aliases.items():
        yield f"`{alias}` is another name for `{name}`."
    if driver.open_attributes:
        yield "It may have more attributes than those listed."
    kind = type(driver)
    if (kind.changeable, kind.forces_replacement) != (Driver.changeable, Driver.forces_replacement):
        yield "Whether some changes replace it depends on the values."


def _on_change(driver: Driver[Any], name: str) -> str:
    if name in driver.refreshed:
        return "record only"
    if name in driver.disruptive:
        return "in place, disruptive"
    return "in place" if name in driver.in_place else "replaces"


def _fields(model: type[BaseModel]) -> list[tuple[str, FieldInfo]]:
    """The required ones first."""
    model.model_rebuild()
    return sorted(model.model_fields.items(), key=lambda item: not item[1].is_required())


def _nested(model: type[BaseModel]) -> Iterator[type[BaseModel]]:
    for _, field in _fields(model):
        for nested in models_in(field.annotation):
            yield nested
            yield from _nested(nested)


def _describe(owner: str, name: str, field: FieldInfo) -> list[str]:
    if field.is_required():
        default = "required"
    else:
        value = to_jsonable_python(field.get_default(call_default_factory=True))
        default = "" if value in (None, [], {}) else f"`{json.dumps(value)}`"
    return [f"`{name}`", _type(owner, field.annotation), default]


def _type(owner: str, annotation: Any) -> str:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return _type(owner, arguments[0])
    if origin is Literal:
        return ", ".join(f"`{each}`" for each in arguments)
    if origin in (typing.Union, types.UnionType):
        choices = (_type(owner, each) for each in arguments if each is not types.NoneType)
        return " or ".join(dict.fromkeys(choices))
    if origin in (list, tuple, Sequence):
        return f"list of {_type(owner, arguments[0])}"
    if origin in (dict, Mapping):
        return f"map of {_type(owner, arguments[1])}"
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return f"[{annotation.__name__}](#{_anchor(f'{owner} {annotation.__name__}')})"
    return _SCALARS[annotation]


def _phases() -> Iterator[str]:
    yield PHASES_INTRODUCTION
    moves = [f"    {old} --> {new}: {why}" for (old, new), why in TRANSITIONS.items()]
    ends = [
        f"    {phase} --> [*]" for phase in Phase if all(phase != old for old, _ in TRANSITIONS)
    ]
    yield "\n".join(
        ["```mermaid", "stateDiagram-v2", f"    [*] --> {Phase.PENDING}", *moves, *ends, "```"]
    )
    yield _table(
        ["From", "To", "When"],
        [[f"`{old}`", f"`{new}`", why] for (old, new), why in TRANSITIONS.items()],
    )


def _docstring(kind: type) -> str:
    """Its own: an inherited one would describe the interface."""
    return inspect.cleandoc(kind.__doc__ or "")


def _summary(driver: Driver[Any]) -> str:
    return re.split(r"(?<=\.)\s", _docstring(type(driver)))[0]


def _anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(" ".join(c.split()).replace("|", r"\|") for c in cells) + " |"

    if not rows:
        return ""
    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
        print(f"wrote {path.relative_to(DOCS.parent)}")
