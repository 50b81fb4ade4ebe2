"""Chooses the boxes of a dependency graph: few enough to read, and the troubled ones first."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from trueup.app.monitoring.board import Standing
from trueup.app.reading.status import ResourceStatus
from trueup.server.dashboard.layout import Layout, lay_out
from trueup.server.dashboard.listing import CONDITIONS, tally

MOST_BOXES = 60


@dataclass(frozen=True, slots=True)
class Box:
    name: str
    # Empty for a nested template, which is no resource itself.
    type: str
    # How many resources it stands for, its own aside, in each condition.
    inside: Mapping[str, int]
    condition: str


@dataclass(frozen=True, slots=True)
class Graph:
    boxes: Sequence[Box]
    layout: Layout
    # How many boxes there would be without the cap.
    total: int


def of_stack(standing: Standing, among: Iterable[ResourceStatus]) -> Graph:
    """Groups and pools are one box each. So are nested templates, if there are too many."""
    among = list(among)
    homes = {each.name: each.group or each.name for each in among}
    if len(set(homes.values())) > MOST_BOXES:
        homes = {name: home.partition(".")[0] for name, home in homes.items()}
    return _graph(standing, among, homes, ())


def around(standing: Standing, name: str) -> Graph:
    """A resource, what it needs, and what needs it."""
    needs = standing.outline.needs
    near = {name, *needs.get(name, ()), *(each for each in needs if name in needs[each])}
    among = [each for each in standing.status.resources if each.name in near]
    own = next((each.group for each in standing.by_name.get(name, ())), None)
    homes = {e.name: e.name if e.group in (None, own) else e.group or e.name for e in among}
    return _graph(standing, among, homes, {name})


def _graph(
    standing: Standing,
    among: Sequence[ResourceStatus],
    homes: Mapping[str, str],
    first: Collection[str],
) -> Graph:
    contents: dict[str, list[ResourceStatus]] = {}
    for each in among:
        contents.setdefault(homes[each.name], []).append(each)
    boxes = {name: _box(standing, name, found) for name, found in contents.items()}
    needs: dict[str, set[str]] = {name: set() for name in boxes}
    for name, home in homes.items():
        needs[home].update(homes[n] for n in standing.outline.needs.get(name, ()) if n in homes)
    shown = set(boxes) if len(boxes) <= MOST_BOXES else _chosen(boxes, needs, first)
    layout = lay_out({name: found & shown for name, found in needs.items() if name in shown})
    return Graph([box for box in boxes.values() if box.name in shown], layout, len(boxes))


def _chosen(
    boxes: Mapping[str, Box], needs: Mapping[str, set[str]], first: Collection[str]
) -> set[str]:
    """What is not ready and its neighbours, and then groups. Sixty at random would say nothing."""
    worst = sorted(boxes.values(), key=lambda box: CONDITIONS.index(box.condition))
    amiss = [box.name for box in worst if box.condition != "ready"]
    chosen = dict.fromkeys([*first, *amiss][: MOST_BOXES // 3])
    near = [
        *(needed for name in chosen for needed in sorted(needs[name])),
        *(name for name in boxes if not needs[name].isdisjoint(chosen)),
    ]
    chosen |= dict.fromkeys([*near, *(box.name for box in worst if box.inside)])
    return set(list(chosen or boxes)[: MOST_BOXES // 2])


def _box(standing: Standing, name: str, found: Sequence[ResourceStatus]) -> Box:
    own = standing.by_name.get(name, ())
    inside = tally(each for each in found if each.name != name)
    return Box(name, own[0].type if own else "", inside, next(iter(tally(found))))
