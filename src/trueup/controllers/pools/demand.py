"""Which pools start machines for the tickets that wait, and why a ticket still does. Pure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable

from trueup.model.durations import format_duration
from trueup.model.pools import MachineState, Pool, owner_of

Wish = tuple[tuple[str, ...], int]


def room(pool: Pool, now: float) -> int:
    """How many machines it may start now."""
    if pool.closing or now < pool.next_start:
        return 0
    most = min(pool.max - pool.total, pool.max_starting - pool.starting)
    return max(0, min(most, 1) if pool.failures else most)


def allot(wishes: Iterable[Wish], pools: Collection[Pool], now: float) -> Counter[tuple[str, str]]:
    """How many to start, by stack and pool. Every stack's worker comes to the same answer."""
    starts: Counter[tuple[str, str]] = Counter()
    # What a failing or stalled pool has begun may come to nothing, so the next one starts too.
    coming = {_key(p): 0 if p.failures else p.starting - p.stalled for p in pools}
    on_demand = {tag for pool in pools for tag in pool.on_demand}
    for tags, count in sorted(wishes, key=lambda wish: on_demand.isdisjoint(wish[0])):
        matching, uncovered = ranked(pools, tags), count
        for pool in matching:
            covered = min(uncovered, coming[_key(pool)])
            coming[_key(pool)] -= covered
            uncovered -= covered
        for pool in (each for each in matching if _answers(each, tags)):
            doubtful = pool.starting if pool.failures else pool.stalled
            more = max(0, min(uncovered - doubtful, room(pool, now) - starts[_key(pool)]))
            starts[_key(pool)] += more
            uncovered -= 0 if pool.failures or pool.stalled else more
    return starts


def crowded(wishes: Iterable[Wish], pools: Collection[Pool]) -> set[tuple[str, str]]:
    """Pools that are to give up a machine kept for a sandbox, for a ticket that needs room."""
    found = set()
    for tags, count in wishes:
        matching = [pool for pool in ranked(pools, tags) if not pool.failures]
        coming = sum(p.starting + p.counts.get(MachineState.LEAVING, 0) for p in matching)
        able = [pool for pool in matching if _answers(pool, tags)]
        if count > coming and all(pool.total >= pool.max for pool in able):
            keeping = [p for p in able if p.elastic and p.counts.get(MachineState.FREE)]
            found |= set(map(_key, keeping[:1]))
    return found


def ranked(pools: Iterable[Pool], tags: tuple[str, ...]) -> list[Pool]:
    """Those that offer all the tags, best first."""
    matching = [pool for pool in pools if pool.score(tags) is not None and not pool.closing]
    return sorted(matching, key=lambda pool: (-(pool.score(tags) or 0), pool.name, pool.stack))


def explain(tags: tuple[str, ...], pools: Collection[Pool], now: float) -> list[str]:
    """Why no machine is free for these tags: a line for each pool that could have one."""
    if not (matching := ranked(pools, tags)):
        offered = {tag for pool in pools if not pool.closing for tag in pool.offer}
        unknown = [tag for tag in tags if tag not in offered]
        return [
            f"no pool offers {', '.join(unknown) or ' together with '.join(tags) or 'anything'}"
        ]
    return [f"{owner_of(p.stack)}/{p.name} {_obstacle(p, tags, now)}" for p in matching]


def _obstacle(pool: Pool, tags: tuple[str, ...], now: float) -> str:
    if pool.failures:
        wait = pool.next_start - now
        then = f"; the next try is in {format_duration(wait)}" if wait > 0 else ""
        then = f"; it {_fullness(pool)}" if pool.total >= pool.max and not pool.starting else then
        return f"has failed to start a machine {pool.failures} time(s): {pool.error}{then}"
    if pool.starting:
        trouble = f", held up: {pool.error}" if pool.stalled else ""
        return f"is starting {pool.starting} machine(s){trouble}"
    if pool.total >= pool.max:
        return _fullness(pool)
    if not pool.max_starting:
        return "starts nothing, since max_starting is 0"
    if not (pool.prealloc or _answers(pool, tags)):
        needed = f"only for {', '.join(pool.on_demand)}"
        return f"starts machines {needed}" if pool.on_demand else "has a max_prealloc of 0"
    if pool.next_start > now:
        return f"starts its next machine in {format_duration(pool.next_start - now)}"
    return "is about to start a machine"


def _fullness(pool: Pool) -> str:
    kept = {MachineState.FREE.value: "kept for other sandboxes"}
    states = ", ".join(f"{n} {kept.get(state, state)}" for state, n in pool.counts.items() if n)
    return f"is at its max of {pool.max}" + (f": {states}" if states else "")


def _answers(pool: Pool, tags: tuple[str, ...]) -> bool:
    return any(tag in pool.on_demand for tag in tags) if pool.on_demand else pool.elastic


def _key(pool: Pool) -> tuple[str, str]:
    return pool.stack, pool.name
