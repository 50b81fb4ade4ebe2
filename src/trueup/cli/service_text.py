"""Services, as lines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from trueup.cli.resource_text import ago, ahead
from trueup.cli.text import Line, Part, Styled, one_line, table

if TYPE_CHECKING:
    from trueup.app.reading.service_status import NodeStatus, PartStatus, ServiceStatus

_COLOURS = {"up": "green", "down": "dim", "n/a": "dim", "unreachable": "red", "fenced": "red"}


def standing(service: ServiceStatus) -> str:
    """`up on n1, frozen`."""
    words = [service.state]
    if service.up_on:
        on = f"up on {', '.join(service.up_on)}"
        words = [on if service.state == "up" else f"{service.state}: {on}"]
    words += ["frozen"] * service.frozen
    if (last := service.orchestration) is not None and last.ending is None:
        words.append(f"{last.kind} under way")
    elif service.stopped:
        words.append("stopped" if service.state == "down" else "marked stopped, so not monitored")
    return ", ".join(words)


def waits(service: ServiceStatus) -> Iterator[Line]:
    for each in service.waits:
        yield [Styled(f"{service.name} waits, since {one_line(str(each))}", "red")]
    if service.waiting_since is not None:
        again = f"; next attempt {ahead(service.next_attempt)}" if service.next_attempt else ""
        yield [Styled(f"  it began to wait {ago(service.waiting_since)}{again}", "dim")]


def whole(service: ServiceStatus) -> list[Line]:
    shape = "failover" if service.topology == "failover" else f"flex, target {service.target}"
    healthy = "green" if service.state == "up" else "" if service.stopped else "yellow"
    lines: list[Line] = [
        [
            Styled(f"{service.stack}/{service.name}", "bold"),
            ": ",
            Styled(standing(service), healthy),
            Styled(f" ({shape}; provisioned: {service.provisioned})", "dim"),
        ]
    ]
    if (last := service.orchestration) is not None and last.verdict and last.ended:
        style = "dim" if last.ending == "succeeded" else "red"
        lines.append(
            [Styled(one_line(last.verdict), style), Styled(f" ({ago(last.ended)})", "dim")]
        )
    if not service.watched:
        alone = "No daemon is watching it, so nothing restarts it or moves it."
        lines.append([Styled(alone, "dim" if service.stopped else "yellow")])
    lines += [*waits(service), [], *table(_rows(service))]
    errors = [f"{node.name}: {one_line(each)}" for node in service.nodes for each in node.errors]
    return [*lines, *([[]] if errors else []), *([Styled(each, "yellow")] for each in errors)]


def _rows(service: ServiceStatus) -> Iterator[Line]:
    nodes = service.nodes
    yield [Styled("RESOURCE", "dim"), *(Styled(each.name, "bold") for each in nodes)]
    for name, traits in service.resources.items():
        label = f"{name} ({', '.join(traits)})" if traits else name
        yield [label, *(_cell(each.resources.get(name)) for each in nodes)]
    yield [Styled("(node)", "dim"), *map(_summary, nodes)]


def _cell(part: PartStatus | None) -> Part:
    if part is None:
        return Styled("-", "dim")
    notes = {"false": ["not provisioned"], "mixed": ["half provisioned"]}.get(part.provisioned, [])
    notes += [f"restarted {part.restarts}x"] * bool(part.restarts)
    if part.state == "n/a":
        return Styled(notes[0], "yellow") if notes else Styled("provisioned", "dim")
    colour = "yellow" if notes else _COLOURS.get(part.state, "yellow")
    return Styled(", ".join([part.state, *notes]), colour)


def _summary(node: NodeStatus) -> Part:
    text = f"{node.state}: {node.task}..." if node.task else node.state
    return Styled(text, _COLOURS.get(node.state, "yellow"))
