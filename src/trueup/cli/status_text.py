"""Stacks, resources, outputs and events, as lines."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from trueup.cli.text import Line, Styled, as_text, clock_time, one_line, table
from trueup.model.durations import format_duration

if TYPE_CHECKING:
    from trueup.app.status import ResourceStatus, StackStatus
    from trueup.model.runs import Event

_COLOURS = {
    "ready": "green",
    "succeeded": "green",
    "failed": "red",
    "error": "red",
    "warning": "yellow",
    "interrupted": "yellow",
    "cancelled": "yellow",
    "superseded": "yellow",
    "pending": "dim",
    "destroyed": "dim",
}


def state(name: str) -> Styled:
    return Styled(name, _COLOURS.get(name, "cyan"))


def phase(resource: ResourceStatus) -> Styled:
    return state(resource.phase)


def label(resource: ResourceStatus) -> str:
    return f"{resource.name} (old)" if resource.retired else resource.name


def is_active(resource: ResourceStatus) -> bool:
    return resource.step is not None or resource.next_attempt is not None


def urgency(resource: ResourceStatus) -> tuple[bool, bool, bool]:
    """Sorts work in trouble first, then other work, then failures, then what only waits."""
    return not is_active(resource), resource.error is None, resource.phase == "pending"


def activity(resource: ResourceStatus, *, attended: bool) -> str:
    if resource.waiting_for:
        return f"waiting for {one_line(resource.waiting_for)}"
    if resource.step is None:
        return ""
    return f"running {resource.step}" if attended else f"{resource.step} was begun"


def detail(resource: ResourceStatus, *, attended: bool = False) -> str:
    parts = (activity(resource, attended=attended), one_line(resource.error or ""))
    return "; ".join(filter(None, parts))


def phase_counts(phases: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in sorted(phases.items()) if number)


def ago(at: float) -> str:
    return f"{format_duration(max(round(time.time() - at), 1))} ago"


def event(each: Event, *, with_date: bool = False) -> Line:
    text = one_line(each.text)
    level = "" if each.level == "info" else f"{each.level}: "
    colour = _COLOURS.get(each.level) or ("green" if text.startswith(("ready", "deleted")) else "")
    return [
        Styled(f"{clock_time(each.at, with_date=with_date)} ", "dim"),
        Styled(f"{each.resource}: " if each.resource else "", "bold"),
        Styled(level + text, colour),
    ]


def outputs(values: Mapping[str, Any], indent: str = "") -> list[Line]:
    return [[indent, Styled(name, "bold"), " = ", as_text(value)] for name, value in values.items()]


def outputs_section(values: Mapping[str, Any]) -> list[Line]:
    return [[], ["Outputs:"], *outputs(values, "  ")] if values else []


def stacks(statuses: Sequence[StackStatus]) -> list[Line]:
    if not statuses:
        return [["No stacks yet. `trueup apply FILE` makes one."]]
    rows: Iterable[Line] = (
        [each.name, state(each.state), _last_run(each), phase_counts(each.phases)]
        for each in statuses
    )
    return table([_header("STACK", "STATE", "LAST RUN", "RESOURCES"), *rows])


def headline(status: StackStatus) -> Line:
    run = f" ({_last_run(status)}, revision {status.revision})" if status.run else ""
    return [Styled(status.name, "bold"), ": ", state(status.state), Styled(run, "dim")]


def stack(status: StackStatus) -> list[Line]:
    lines = [headline(status)]
    if status.verdict and status.state not in ("succeeded", "destroyed"):
        lines.append([Styled(one_line(status.verdict), "red")])
    if status.state == "interrupted":
        lines.append([f"Nothing is working on it; rerun the {status.kind} to continue."])
    if status.resources:
        details = [detail(each, attended=status.state == "running") for each in status.resources]
        rows: Iterable[Line] = (
            [label(each), each.type, phase(each), each.id or "-", text]
            for each, text in zip(status.resources, details, strict=True)
        )
        header = _header("RESOURCE", "TYPE", "PHASE", "ID", "DETAIL" if any(details) else "")
        lines += [[], *table([header, *rows])]
    return [*lines, *outputs_section(status.outputs)]


def _last_run(status: StackStatus) -> str:
    if status.since is None:
        return "-"
    return f"{status.kind} {'' if status.verdict else 'started '}{ago(status.since)}"


def _header(*titles: str) -> Line:
    return [Styled(title, "dim") for title in titles]
