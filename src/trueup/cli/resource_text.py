"""How a resource or a group is, in words and as the rows of a table."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from trueup.cli import folding
from trueup.cli.text import Line, Styled, count, one_line
from trueup.model.durations import format_duration
from trueup.model.waits import on_dependency

if TYPE_CHECKING:
    from trueup.app.pools.pool_status import MachineStatus
    from trueup.app.reading.group_status import GroupStatus
    from trueup.app.reading.status import ResourceStatus

COLOURS = {
    "ready": "green",
    "succeeded": "green",
    "lent": "green",
    "closed": "dim",
    "failed": "red",
    "error": "red",
    "warning": "yellow",
    "interrupted": "yellow",
    "cancelled": "yellow",
    "superseded": "yellow",
    "pending": "dim",
    "destroyed": "dim",
}
# A group with more rows than this is folded, and then cut to as many.
_MOST_ROWS = 12


def state(name: str) -> Styled:
    return Styled(name, COLOURS.get(name, "cyan"))


def phase(resource: ResourceStatus) -> Styled:
    return Styled(resource.phase, "yellow") if resource.illness else state(resource.phase)


def label(alike: Sequence[ResourceStatus], staying: Callable[[str], bool]) -> str:
    """An incarnation is old only beside a newer one. A resource that goes for good has none."""
    first = alike[0]
    old = first.retired and not first.machine and staying(first.name)
    return folding.names(alike) + " (old)" * old


def staying_among(resources: Iterable[ResourceStatus]) -> Callable[[str], bool]:
    return {each.name for each in resources if not each.retired}.__contains__


def is_active(resource: ResourceStatus) -> bool:
    return resource.step is not None or resource.next_attempt is not None


def urgency(resource: ResourceStatus) -> tuple[bool, bool, bool]:
    """Sorts work in trouble first, then other work, then failures, then what only waits."""
    return not is_active(resource), resource.error is None, resource.phase == "pending"


def ago(at: float) -> str:
    return f"{_span(time.time() - at)} ago"


def ahead(at: float) -> str:
    return f"in {_span(at - time.time())}" if at > time.time() else "now"


def _span(seconds: float) -> str:
    return format_duration(max(round(seconds), 1))


def activity(resource: ResourceStatus, *, attended: bool, timed: bool = True) -> str:
    """Without `timed` it is the same for resources that are alike."""

    def until(words: str, at: float) -> str:
        return f" ({words} {ahead(at)})" if timed and attended else ""

    if resource.drain_until:
        return "draining" + until("deleted regardless", resource.drain_until)
    if resource.steady_until:
        return "waiting for min_ready" + until("over", resource.steady_until)
    if resource.waiting_for:
        due = resource.next_attempt if resource.error else None
        again = until("next attempt", due) if due else ""
        return f"waiting for {one_line(resource.waiting_for)}{again}"
    if resource.step is None:
        return ""
    return f"running {resource.step}" if attended else f"{resource.step} was begun"


def detail(resource: ResourceStatus, *, attended: bool = False, timed: bool = True) -> str:
    parts = [*_conditions(resource, timed), activity(resource, attended=attended, timed=timed)]
    if resource.error and not any(resource.error in part for part in parts):
        parts.append(resource.error)
    if drift := resource.drift:
        when = f" {ago(drift.since)}" if timed else ""
        told = any(drift.cause in part for part in parts)
        words = "drift mended" if drift.mended else "drifted"
        parts.append(words + when + ("" if told else f": {drift.cause}"))
    return "; ".join(one_line(part) for part in parts if part)


def use(machine: MachineStatus, *, own: bool = True) -> str:
    """Without `own` it is the same for machines that are alike."""
    words = machine.state
    if own and machine.ticket is not None:
        words += f" by ticket {machine.ticket}"
    elif machine.sandbox and machine.state == "free":
        words += f" for sandbox {machine.sandbox}" if own else " for its sandbox"
    return words + ", to be deleted" * machine.condemned


def _conditions(resource: ResourceStatus, timed: bool) -> Iterator[str]:
    if resource.machine and resource.name == f"{resource.group}.{resource.index}":
        yield use(resource.machine, own=timed)
    if resource.retired:
        return
    if illness := resource.illness:
        when = f" for {_span(time.time() - illness.since)}" if timed else ""
        yield f"unhealthy{when}{', even after repair' * illness.mended}: {illness.cause}"
    if resource.healing:
        yield "being healed"
    elif resource.cordoned:
        yield "out of service"


def readiness(group: GroupStatus) -> str:
    others = ", ".join(f"{number:,} {name}" for name, number in group.members.items())
    return f"{group.ready:,}/{group.size:,} ready" + (f"; {others}" if others else "")


def likeness(resource: ResourceStatus) -> Hashable | None:
    if (role := folding.role(resource)) is None:
        return None
    # A member's parts wait for each other, each under its own index.
    head = f"{resource.group}.{resource.index}"
    told = detail(resource, timed=False).replace(on_dependency(head), "dependency")
    return role, resource.type, resource.phase, resource.retired, told


def folded(resources: Sequence[ResourceStatus]) -> list[list[ResourceStatus]]:
    """Members that are alike go together, unless their group is small."""
    sizes = Counter(each.group for each in resources)
    return folding.fold(resources, lambda r: likeness(r) if sizes[r.group] > _MOST_ROWS else None)


def rows(
    resources: Sequence[ResourceStatus],
    groups: Sequence[GroupStatus],
    pools: Mapping[str, str],
    *,
    attended: bool,
    whole: bool,
) -> list[Line]:
    """Name, type, phase, id and detail. Members are indented under their group or pool."""
    by_name = {each.name: each for each in groups}
    # A group's old incarnations have no object, and go when their users have moved on.
    told = [each for each in resources if not (each.retired and each.name in by_name)]
    folds = [[each] for each in resources] if whole else folded(told)
    members: dict[str | None, list[list[ResourceStatus]]] = {}
    for alike in folds:
        members.setdefault(alike[0].group, []).append(alike)
    staying = staying_among(resources)
    lines: list[Line] = []
    for alike in members.pop(None, []):
        *cells, text = _row(alike, by_name, label(alike, staying), attended)
        if alike[0].name in pools and not (alike[0].retired and staying(alike[0].name)):
            cells[-1], text = "-", "; ".join(filter(None, (pools[alike[0].name], str(text))))
        lines.append([*cells, text])
        lines += _member_rows(members.pop(alike[0].name, []), "  ", staying, attended, whole)
    # A group's own record can go before its members do.
    for left in members.values():
        lines += _member_rows(left, "", staying, attended, whole)
    return lines


def _member_rows(
    folds: Sequence[Sequence[ResourceStatus]],
    indent: str,
    staying: Callable[[str], bool],
    attended: bool,
    whole: bool,
) -> list[Line]:
    shown = folds
    if len(folds) > _MOST_ROWS and not whole:
        # What stands for the most members comes first, and then trouble.
        shown = sorted(folds, key=lambda f: (-len(f), f[0].phase != "failed", not f[0].illness))
        shown = shown[:_MOST_ROWS]
    lines = [
        _row(alike, {}, indent + label(alike, staying), attended)
        for alike in sorted(shown, key=_place)
    ]
    if more := sum(map(len, folds)) - sum(map(len, shown)):
        lines.append([f"{indent}...", "", "", "", f"and {count(more, 'other')}; --all lists them"])
    return lines


def _place(alike: Sequence[ResourceStatus]) -> tuple[int, str]:
    return min(each.index or 0 for each in alike), alike[0].name


def _row(
    alike: Sequence[ResourceStatus], groups: Mapping[str, GroupStatus], name: str, attended: bool
) -> Line:
    first, alone = alike[0], len(alike) == 1
    id, text = first.id or "-", detail(first, attended=attended, timed=alone)
    if not alone:
        id = f"({len(alike):,} alike)"
    elif first.size is not None and (group := groups.get(first.name)):
        # That it waits for its members is plain from their count.
        on_members = (first.waiting_for or "").startswith(on_dependency(f"{first.name}."))
        id, text = "-", readiness(group) + (f"; {text}" if text and not on_members else "")
    return [name, first.type, phase(first), id, text]
