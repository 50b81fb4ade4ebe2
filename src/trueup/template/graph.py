"""Puts resources in dependency order, in linear time and without recursion."""

from collections.abc import Mapping, Sequence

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


def describe(cycle: list[str]) -> str:
    if len(cycle) > _MAX_SHOWN:
        half = _MAX_SHOWN // 2
        cycle = [*cycle[:half], f"({len(cycle) - 2 * half} more)", *cycle[-half:]]
    return " -> ".join(cycle)
