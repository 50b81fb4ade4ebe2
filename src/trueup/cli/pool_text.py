"""How a pool is, in words."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from trueup.cli.resource_text import ago, ahead
from trueup.cli.text import Line, Styled, count, listed, one_line

if TYPE_CHECKING:
    from trueup.app.pools.pool_status import PoolStatus
    from trueup.app.reading.status import StackStatus


def fill(pool: PoolStatus) -> str:
    states = ", ".join(f"{number:,} {state}" for state, number in pool.machines.items())
    text = "closing" if pool.closing else f"{pool.total:,}/{pool.max:,} machines"
    text += f": {states}" if states else ""
    return text + (f"; {count(pool.waiting, 'ticket')} waiting" if pool.waiting else "")


def notes(pools: Sequence[PoolStatus]) -> Iterator[str]:
    """For a headline."""
    if failing := [each.name for each in pools if each.error]:
        yield f"{listed(failing)} cannot start machines"
    if stuck := sum(len(each.stuck) for each in pools):
        yield count(stuck, "failing delete")
    if leaks := sum(len(each.leaks) for each in pools):
        yield count(leaks, "possible leak")


def trouble(pool: PoolStatus, stack: StackStatus) -> Iterator[Line]:
    if pool.error and pool.failed_at:
        when = f"the last {ago(pool.failed_at)}{_next_try(pool) if stack.tended else ''}"
        words = f"{pool.name}: {count(pool.failures, 'failed start')} ({when}): "
        yield [Styled(words, "bold red"), one_line(pool.error)]
    elif pool.error:
        yield [Styled(f"{pool.name}: starts are held up: ", "bold yellow"), one_line(pool.error)]
    if pool.stuck:
        yield [Styled(f"{pool.name}: deletes keep failing: ", "bold red"), listed(pool.stuck)]
    if pool.leaks:
        words = f"{pool.name}: possibly leaked, and no longer counted: "
        yield [Styled(words, "bold red"), listed(pool.leaks)]


def _next_try(pool: PoolStatus) -> str:
    if "starting" in pool.machines:
        return "; trying again"
    if pool.total >= pool.max:
        return "; next try once it is below its max"
    if pool.next_attempt and pool.next_attempt > time.time():
        return f"; next try {ahead(pool.next_attempt)}"
    return "; next try when a machine is needed"
