"""Puts resources in dependency order, in linear time and without recursion."""

from collections.abc import Collection, Mapping, Sequence

_MAX_CYCLES = 20
_MAX_SHOWN = 20


def order(needs: Mapping[str, Sequence[str]]) -> tuple[list[str], list[list[str]]]:
    """The names, each after all that it needs and otherwise as given; and cycles, if any."""
    done: dict[str, None] = {}
    cycles: list[list[str]] = []
    for start in needs:
        if start in done:
            continue
        path, depth_of, pending = [start], {start: 0}, [iter(needs[start])]
        while path:
            name = next(pending[-1], None)
            if name is None:
                pending.pop()
                del depth_of[path[-1]]
                done[path.pop()] = None
            elif name in depth_of:
                if len(cycles) < _MAX_CYCLES:
                    cycles.append([*path[depth_of[name] :], name])
            elif name not in done:
                depth_of[name] = len(path)
                path.append(name)
                pending.append(iter(needs[name]))
    return list(done), cycles


def extend(
    needs: Mapping[str, Collection[str]], extra: Mapping[str, Collection[str]]
) -> dict[str, Collection[str]]:
    """`needs` with each extra need that makes no cycle, in dependency order."""
    merged = {name: sorted({*wanted, *extra.get(name, ())}) for name, wanted in needs.items()}
    names, cycles = order(merged)
    if cycles:
        merged = {name: sorted(wanted) for name, wanted in needs.items()}
        for name, others in extra.items():
            merged[name] += [
                other
                for other in sorted({*others} - {*merged[name]})
                if not _reaches(merged, other, name)
            ]
        names, _ = order(merged)
    return {name: merged[name] for name in names}


def _reaches(needs: Mapping[str, Sequence[str]], start: str, goal: str) -> bool:
    seen, pending = {start}, [start]
    while pending and goal not in seen:
        found = set(needs[pending.pop()]) - seen
        seen |= found
        pending += found
    return goal in seen


def describe(cycle: list[str]) -> str:
    if len(cycle) > _MAX_SHOWN:
        half = _MAX_SHOWN // 2
        cycle = [*cycle[:half], f"({len(cycle) - 2 * half} more)", *cycle[-half:]]
    return " -> ".join(cycle)
