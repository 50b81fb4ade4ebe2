"""Stacks, resources, outputs and events, as lines."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from trueup.cli import pool_text, resource_text, service_text
from trueup.cli.resource_text import COLOURS, ago, state
from trueup.cli.text import Line, Styled, as_text, clock_time, listed, one_line, table

if TYPE_CHECKING:
    from trueup.app.reading.status import StackStatus
    from trueup.model.runs import Event

_MOST_REASONS = 5


def phase_counts(phases: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in sorted(phases.items()) if number)


def event(each: Event, *, with_date: bool = False) -> Line:
    text = one_line(each.text)
    level = "" if each.level == "info" else f"{each.level}: "
    colour = COLOURS.get(each.level) or ("green" if text.startswith(("ready", "deleted")) else "")
    return [
        Styled(f"{clock_time(each.at, with_date=with_date)} ", "dim"),
        Styled(f"{each.resource}: " if each.resource else "", "bold"),
        Styled(level + text, colour),
        # A run's progress is the same whoever asked; its history says who.
        Styled(f" (by {each.actor})" if each.actor and with_date else "", "dim"),
    ]


def outputs(values: Mapping[str, Any], indent: str = "") -> list[Line]:
    return [[indent, Styled(name, "bold"), " = ", as_text(value)] for name, value in values.items()]


def outputs_section(values: Mapping[str, Any]) -> list[Line]:
    return [[], ["Outputs:"], *outputs(values, "  ")] if values else []


def stacks(statuses: Sequence[StackStatus]) -> list[Line]:
    if not statuses:
        return [["No stacks yet. `trueup apply FILE` makes one."]]
    notes = [", ".join(_notes(each)) for each in statuses]
    rows: Iterable[Line] = (
        [
            each.name,
            state(each.state),
            _last_run(each),
            phase_counts(each.phases),
            Styled(note, "yellow"),
        ]
        for each, note in zip(statuses, notes, strict=True)
    )
    header = _header("STACK", "STATE", "LAST RUN", "RESOURCES", "NOTES" if any(notes) else "")
    lines = table([header, *rows])
    if daemons := dict.fromkeys(name for each in statuses for name in _daemons(each)):
        lines += [[], [Styled(f"Daemon: {listed(list(daemons))}", "dim")]]
    return lines


def _notes(status: StackStatus) -> Iterator[str]:
    if status.healing_held:
        yield "HEALING HELD"
    if status.paused:
        yield "paused"
    if trouble := _trouble(status):
        yield trouble


def _trouble(status: StackStatus) -> str:
    counts = phase_counts({"unhealthy": status.unhealthy, "drifted": status.drifted})
    troubled = [each for each in status.services if each.trouble]
    services = [f"{each.name}: {one_line(each.trouble or '')}" for each in troubled]
    if len(troubled) > 1:
        services = [f"{listed([each.name for each in troubled])} need attention"]
    return ", ".join(filter(None, (counts, *pool_text.notes(status.pools), *services)))


def _daemons(status: StackStatus) -> list[str]:
    return [f"pid {each.pid} on {each.host}" for each in status.daemons]


def care(status: StackStatus) -> Iterator[Line]:
    """Who looks after it, and what keeps them from healing it."""
    if status.paused:
        yield [Styled("Paused: daemons leave it alone until `trueup resume`.", "yellow")]
    elif status.state == "destroyed":
        return
    elif status.daemons and not status.tended:
        yield [Styled("Since the cancel, daemons leave it alone until its next run.", "yellow")]
    elif status.daemons:
        yield [Styled(f"Daemon: {listed(_daemons(status))}", "dim")]
    else:
        yield [Styled("No daemon is watching it; this is how it was last seen.", "dim")]
        if any(not each.closing for each in status.pools):
            yield [
                Styled("Its pools start and delete machines only under `trueup serve`.", "yellow")
            ]
    reasons = sorted(status.healing_held.items(), key=lambda pair: -len(pair[1]))
    for reason, names in reasons[:_MOST_REASONS]:
        held = Styled(f"HEALING IS HELD: {one_line(reason)}", "bold red")
        yield [held, f" ({listed(names)})"]
    if more := len(reasons[_MOST_REASONS:]):
        yield [Styled(f"And for {more:,} more reasons; --json lists them.", "red")]


def headline(status: StackStatus) -> Line:
    run = f" ({_last_run(status)}, revision {status.revision})" if status.run else ""
    trouble = _trouble(status)
    name, now = Styled(status.name, "bold"), Styled(trouble and f"; now {trouble}", "yellow")
    return [name, ": ", state(status.state), Styled(run, "dim"), now]


def stack(status: StackStatus, *, whole: bool = False) -> list[Line]:
    lines = [headline(status)]
    if status.verdict and status.state not in ("succeeded", "destroyed"):
        lines.append([Styled(one_line(status.verdict), "red")])
    if status.state == "interrupted":
        lines.append([f"Nothing is working on it; rerun the {status.kind} to continue."])
    lines += care(status)
    lines += (line for each in status.pools for line in pool_text.trouble(each, status))
    fills = {each.name: pool_text.fill(each) for each in status.pools}
    lines += (line for each in status.services for line in service_text.waits(each))
    fills |= {each.name: service_text.standing(each) for each in status.services}
    if rows := resource_text.rows(
        status.resources, status.groups, fills, attended=status.attended, whole=whole
    ):
        detailed = any(row[-1] for row in rows)
        header = _header("RESOURCE", "TYPE", "PHASE", "ID", "DETAIL" if detailed else "")
        lines += [[], *table([header, *rows])]
    return [*lines, *outputs_section(status.outputs)]


def _last_run(status: StackStatus) -> str:
    if status.since is None:
        return "-"
    return f"{status.kind} {'' if status.verdict else 'started '}{ago(status.since)}"


def _header(*titles: str) -> Line:
    return [Styled(title, "dim") for title in titles]
