"""Says which machines an annex is to have, from inside its worker's transactions."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator

from trueup.controllers.pools import demand, lending, members
from trueup.controllers.pools.books import Books
from trueup.controllers.pools.brakes import pool_brake
from trueup.controllers.pools.review import Review, idle_until
from trueup.controllers.pools.stock import Source, Stock
from trueup.engine.census import Tally
from trueup.engine.moves import Moves
from trueup.engine.orders import Brake
from trueup.model.copying import replace
from trueup.model.pools import IDLE, Machine, MachineState
from trueup.model.records import Record, merged
from trueup.store import Transaction
from trueup.store.ledger import Ledger


class PoolSteward:
    """One that is `commanded` works for a command, which will not stay: it starts nothing."""

    def __init__(self, annex: str, *, commanded: bool = False) -> None:
        self.commanded = commanded
        self._books = Books(annex)
        self._timers: list[tuple[float, int]] = []
        self._due = math.inf

    def forget(self) -> None:
        self._books, self._timers = Books(self._books.annex), []

    def has_news(self, transaction: Transaction) -> bool:
        return self._books.is_behind(transaction)

    def next_due(self) -> float:
        return self._due

    def begin(self, transaction: Transaction) -> None:
        self._ledger = Ledger(transaction)
        self._books.catch_up(self._ledger)

    def tend(self, moves: Moves) -> None:
        books, view, now = self._books, moves.view, moves.now
        secrets = merged(view.stack.secrets, books.owner.secrets)
        if secrets != view.stack.secrets:
            view.stack = replace(view.stack, secrets=secrets)
        for machine in lending.expire(self._ledger, now):
            if machine.stack == books.annex:
                books.load(machine)
                books.pending[machine.id] = None
        review = Review(moves, books, self._ledger)
        self._review(moves, review)
        for stock in books.stocks.values():
            for machine in self._surplus(stock, now):
                books.put(review.dismiss(machine, "it is not needed"))
        if not self.commanded:
            self._fill(moves)
            for machine in self._in_the_way():
                books.put(review.dismiss(machine, "a ticket of another sandbox needs its place"))

    def end(self, now: float) -> None:
        books = self._books
        books.save(self._ledger)
        pools = [*(stock.pool for stock in books.stocks.values()), *books.others.values()]
        times = [pool.next_start for pool in pools if pool.next_start > now]
        times += [self._ledger.next_expiry() or math.inf, *(at for at, _ in self._timers[:1])]
        self._due = min(times)

    def brake(self, record: Record, tally: Tally, now: float) -> Brake | None:
        books = self._books
        id = books.by_head.get(record.member.head) if record.member else None
        return None if id is None else pool_brake(books, books.machines[id], tally, now)

    def _review(self, moves: Moves, review: Review) -> None:
        books, now = self._books, moves.now
        heads, moves.view.touched = moves.view.touched, {}
        ids, books.pending = books.pending, {}
        ids |= {books.by_head[head]: None for head in heads if head in books.by_head}
        while self._timers and self._timers[0][0] <= now:
            ids[heapq.heappop(self._timers)[1]] = None
        freed = []
        for id in ids:
            if (old := books.machines.get(id)) is None:
                continue
            new = books.put(review.next_state(old))
            if new.state is MachineState.FREE and old.state is not MachineState.FREE:
                freed.append(new)
            source = books.sources.get(new.source)
            if source and new.state in IDLE and (until := idle_until(source.spec, new)) < math.inf:
                heapq.heappush(self._timers, (until, id))
        if freed:
            books.save_machines(self._ledger)
            pools = [*(stock.stored for stock in books.stocks.values()), *books.others.values()]
            on_demand = {tag for pool in pools for tag in pool.on_demand}
            for machine in lending.serve_waiting(self._ledger, freed, on_demand, now):
                if machine.stack == books.annex:
                    books.load(machine)
                    books.put(review.told(machine))

    def _surplus(self, stock: Stock, now: float) -> list[Machine]:
        spec = stock.source.spec if stock.source else None
        if spec is None or not (spec.elastic or spec.tags_on_demand):
            return []
        count, pool = len(stock.unused) - spec.prealloc, stock.standing()
        moving = pool.starting or pool.counts.get(MachineState.LEAVING) or pool.failures
        # With no room to start a replacement first, outdated ones make way one by one.
        cramped = stock.shortfall() > 0 and pool.total >= pool.max and not moving
        if count <= 0 and not cramped and pool.total <= pool.max:
            return []
        unused = sorted(stock.unused.values(), key=lambda m: (not stock.is_outdated(m), -m.id))
        staying = pool.total - pool.counts.get(MachineState.LEAVING, 0)
        count = max(count, staying - pool.max, cramped and any(map(stock.is_outdated, unused[:1])))
        return unused[: max(count, 0)]

    def _fill(self, moves: Moves) -> None:
        books, now = self._books, moves.now
        open = {name: stock for name, stock in books.stocks.items() if stock.source is not None}
        for stock in open.values():
            self._start(moves, stock, stock.shortfall())
        pools = [stock.standing() for stock in open.values()]
        if any((pool.elastic or pool.on_demand) and demand.room(pool, now) for pool in pools):
            starts = demand.allot(self._ledger.wishes(), [*pools, *books.others.values()], now)
            for name, stock in open.items():
                self._start(moves, stock, starts[books.annex, name])

    def _in_the_way(self) -> Iterator[Machine]:
        books = self._books
        pools = [stock.standing() for stock in books.stocks.values()]
        if any(p.elastic and p.total >= p.max and p.counts.get(MachineState.FREE) for p in pools):
            crowded = demand.crowded(self._ledger.wishes(), [*pools, *books.others.values()])
            for name in (pool for stack, pool in crowded if stack == books.annex):
                free = (m for m in books.machines.values() if m.state is MachineState.FREE)
                kept = [m for m in free if m.pool == name and m.released is not None]
                yield from sorted(kept, key=lambda machine: machine.released or 0.0)[:1]

    def _start(self, moves: Moves, stock: Stock, count: int) -> None:
        for _ in range(count):
            if stock.source is None or not demand.room(stock.standing(), moves.now):
                return
            machine = self._books.put(self._new_machine(moves, stock, stock.source))
            # Crash window: none. Its id, slot and name are committed with the intent to create it.
            for resource in members.resources_of(stock.source.spec, machine):
                moves.view.order(resource.name, resource)
            stock.note_start(stock.source.spec.start_delay, moves.now)

    def _new_machine(self, moves: Moves, stock: Stock, source: Source) -> Machine:
        id, pool, spec = self._ledger.next_id("machine"), stock.pool.name, source.spec
        # A pool that was renamed keeps its machines' old addresses.
        slot = stock.free_slot(lambda n: f"{pool}.{n}" not in self._books.by_head)
        if spec.named_counters:
            self._books.save_machines(self._ledger)
        return Machine(
            id=id,
            stack=self._books.annex,
            pool=pool,
            source=source.record.uid,
            slot=slot,
            head=f"{pool}.{slot}",
            name=members.name_for(spec, pool, id, moves.now),
            counters={
                n: self._ledger.take_counter(n, id) for n in dict.fromkeys(spec.named_counters)
            },
            made_from=source.digest,
            mended_from=source.digest,
            born=moves.now,
            since=moves.now,
        )
