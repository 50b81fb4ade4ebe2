"""Places a small graph in columns, each thing to the right of what it depends on. Pure."""

from __future__ import annotations

import graphlib
import itertools
from collections.abc import Collection, Mapping
from dataclasses import dataclass

WIDTH, HEIGHT = 176, 46
_COLUMN_GAP, _ROW_GAP, _MARGIN = 48, 12, 6
# The room that a line takes where it passes through a column.
_PASSAGE = 4
_LEAST_COLUMNS = 5
_SWEEPS = 4

# A box, or the place at which the lines from a box pass through a later column.
_Slot = str | tuple[str, int]


@dataclass(frozen=True, slots=True)
class Layout:
    width: int
    height: int
    # Top left corners.
    boxes: Mapping[str, tuple[int, int]]
    # SVG path data, by what is needed and what needs it.
    lines: Mapping[tuple[str, str], str]


def lay_out(needs: Mapping[str, Collection[str]]) -> Layout:
    """Lines that other lines imply are left out. What has none is put in a grid below."""
    direct, depth = _reduced(needs)
    pairs = [(needed, name) for name in needs for needed in direct[name]]
    linked = {name for pair in pairs for name in pair}
    routes: dict[tuple[str, str], list[_Slot]] = {
        (a, b): [a, *((a, column) for column in range(depth[a] + 1, depth[b])), b] for a, b in pairs
    }
    columns: list[list[_Slot]] = [[] for _ in range(max(depth.values(), default=0) + 1)]
    for slot in dict.fromkeys(
        [*(n for n in needs if n in linked), *itertools.chain(*routes.values())]
    ):
        columns[depth[slot] if isinstance(slot, str) else slot[1]].append(slot)
    middles, bottom = _middles(columns, routes.values())
    boxes = {n: (_left(depth[n]), middles[n] - HEIGHT // 2) for n in needs if n in linked}
    across = max(len(columns), _LEAST_COLUMNS)
    for place, name in enumerate(each for each in needs if each not in linked):
        row, column = divmod(place, across)
        boxes[name] = _left(column), bottom + row * (HEIGHT + _ROW_GAP)
    return Layout(
        width=max((x for x, _ in boxes.values()), default=0) + WIDTH + _MARGIN,
        height=max((y for _, y in boxes.values()), default=0) + HEIGHT + _MARGIN,
        boxes=boxes,
        lines={
            pair: _path(depth[pair[0]], [middles[s] for s in route])
            for pair, route in routes.items()
        },
    )


def _reduced(needs: Mapping[str, Collection[str]]) -> tuple[dict[str, list[str]], dict[str, int]]:
    """What each needs directly, and its column."""
    edges = {name: sorted(set(found) - {name}) for name, found in needs.items()}
    while True:
        try:
            order = list(graphlib.TopologicalSorter(edges).static_order())
            break
        except graphlib.CycleError as error:
            # Folding can make two boxes need each other, though no two resources do.
            needed, name = error.args[1][:2]
            edges[name].remove(needed)
    above: dict[str, set[str]] = {}
    direct: dict[str, list[str]] = {}
    depth: dict[str, int] = {}
    for name in order:
        implied: set[str] = set().union(*(above[each] for each in edges[name]))
        direct[name] = [each for each in edges[name] if each not in implied]
        above[name] = implied.union(edges[name])
        depth[name] = max((depth[each] + 1 for each in edges[name]), default=0)
    return direct, depth


def _middles(
    columns: list[list[_Slot]], routes: Collection[list[_Slot]]
) -> tuple[dict[_Slot, int], int]:
    """The height of each slot, near those of its neighbours; and where there is room again."""
    before: dict[_Slot, list[_Slot]] = {}
    after: dict[_Slot, list[_Slot]] = {}
    for left, right in dict.fromkeys(p for route in routes for p in itertools.pairwise(route)):
        before.setdefault(right, []).append(left)
        after.setdefault(left, []).append(right)
    tallest = max(sum(map(_room, column)) for column in columns)
    middles: dict[_Slot, int] = {}

    def stack(column: list[_Slot], wanted: Mapping[_Slot, float]) -> None:
        top, left = 0, sum(map(_room, column))
        for slot in column:
            top = min(
                max(top, round(wanted.get(slot, 0) - _MARGIN - _size(slot) / 2)), tallest - left
            )
            middles[slot] = _MARGIN + top + _size(slot) // 2
            top, left = top + _room(slot), left - _room(slot)

    for column in columns:
        stack(column, {})
    for sweep in range(_SWEEPS):
        near = before if sweep % 2 else after
        for column in columns if sweep % 2 else columns[::-1]:
            wanted = {
                s: sum(middles[n] for n in near[s]) / len(near[s]) if s in near else middles[s]
                for s in column
            }
            column.sort(key=wanted.__getitem__)
            stack(column, wanted)
    return middles, _MARGIN + tallest


def _size(slot: _Slot) -> int:
    return HEIGHT if isinstance(slot, str) else _PASSAGE


def _room(slot: _Slot) -> int:
    return _size(slot) + _ROW_GAP


def _left(column: int) -> int:
    return _MARGIN + column * (WIDTH + _COLUMN_GAP)


def _path(first: int, heights: list[int]) -> str:
    parts = [f"M{_left(first) + WIDTH} {heights[0]}"]
    for column, (here, there) in enumerate(itertools.pairwise(heights), first + 1):
        end = _left(column)
        bend = end - _COLUMN_GAP // 2
        parts.append(f"H{end - _COLUMN_GAP}C{bend} {here} {bend} {there} {end} {there}")
    return "".join(parts)
