"""Folds a group's members that are alike into one row, so that a thousand stay readable."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from trueup.app.status import ResourceStatus

T = TypeVar("T")
_MOST_RANGES = 4


def fold(items: Iterable[T], likeness: Callable[[T], Hashable | None]) -> list[list[T]]:
    """Each set of alike items stands where its first did. None is like nothing."""
    folds: dict[Hashable, list[T]] = {}
    for each in items:
        folds.setdefault(likeness(each) or object(), []).append(each)
    return list(folds.values())


def role(resource: ResourceStatus) -> tuple[str, str] | None:
    """What a member's name has before and after its index. None for what is in no group."""
    if resource.group is None:
        return None
    return resource.group, resource.name.removeprefix(f"{resource.group}.{resource.index}")


def names(alike: Sequence[ResourceStatus]) -> str:
    """As `web.{0-6,9}.port`, for resources of one role."""
    indexes = sorted({each.index or 0 for each in alike})
    if len(indexes) == 1 or (around := role(alike[0])) is None:
        return alike[0].name
    runs = [
        [index for _, index in run]
        for _, run in itertools.groupby(enumerate(indexes), lambda pair: pair[1] - pair[0])
    ]
    ranges = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs[:_MOST_RANGES]]
    more = ",..." if runs[_MOST_RANGES:] else ""
    return f"{around[0]}.{{{','.join(ranges)}{more}}}{around[1]}"
