"""A stack's dependencies as Mermaid or DOT. An arrow points at what is depended on."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from trueup.app.reading.graphs import Node


def mermaid(resources: Mapping[str, Node]) -> Iterator[str]:
    # Numbered nodes, since a name such as `end` or `a--b` would be read as syntax.
    ids = {name: f"n{number}" for number, name in enumerate(resources)}
    yield "flowchart BT"
    for name, resource in resources.items():
        yield f'  {ids[name]}["{_entities(name)}<br/>{_entities(resource.type)}"]'
    for name, resource in resources.items():
        for other in resource.depends_on:
            arrow = "-. in .->" if other == resource.contained_in else "-->"
            yield f"  {ids[name]} {arrow} {ids[other]}"


def dot(stack: str, resources: Mapping[str, Node]) -> Iterator[str]:
    yield f'digraph "{_escaped(stack)}" {{'
    yield "  rankdir=BT;"
    yield "  node [shape=box];"
    for name, resource in resources.items():
        yield f'  "{_escaped(name)}" [label="{_escaped(name)}\\n{_escaped(resource.type)}"];'
    for name, resource in resources.items():
        for other in resource.depends_on:
            style = ' [style=dashed, label="in"]' if other == resource.contained_in else ""
            yield f'  "{_escaped(name)}" -> "{_escaped(other)}"{style};'
    yield "}"


def _entities(text: str) -> str:
    # Mermaid reads labels as Markdown, where an underscore at a word's edge is emphasis.
    return re.sub(r"[^\w :.-]|(?<![^\W_])_|_(?![^\W_])", lambda m: f"#{ord(m[0])};", text)


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')
