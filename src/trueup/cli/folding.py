"""Folds a group's members that are alike into one row, so that a thousand stay readable."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from trueup.app.reading.status import ResourceStatus

T = TypeVar("T")
_MOST_SPANS = 4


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
    """As `web.{0..6,9}.port`, for resources of one role."""
    indexes = {each.index or 0 for each in alike}
    if len(indexes) == 1 or (around := role(alike[0])) is None:
        return alike[0].name
    found = spans(indexes)
    more = ",..." if found[_MOST_SPANS:] else ""
    return f"{around[0]}.{{{','.join(found[:_MOST_SPANS])}{more}}}{around[1]}"


def spans(indexes: Iterable[int]) -> list[str]:
    """As `0..6` and `9`."""
    pairs = enumerate(sorted(indexes))
    runs = ([n for _, n in run] for _, run in itertools.groupby(pairs, lambda p: p[1] - p[0]))
    return [f"{first}..{rest[-1]}" if rest else str(first) for first, *rest in runs]
