"""Deletes what a pool's `unknown.list` shows and no record accounts for.

Sightings are kept in memory only: a restart starts the count again, which deletes less, not more.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from trueup.app.background.journal import Journal
from trueup.app.pools.pool_scripts import Leftover, PoolScripts
from trueup.controllers.pools.stock import Source
from trueup.drivers.local.place import require_here
from trueup.drivers.local.resalloc import MACHINE_TYPE
from trueup.engine.reach import script_place
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import DriverError
from trueup.model.pools import Unknown
from trueup.model.records import Record
from trueup.runner import Outcome
from trueup.runner.script import OUTPUT_LIMIT
from trueup.store.ledger import Ledger, pool_records
from trueup.store.orphans import read_ledger

# The most that one listing deletes.
CAP = 10
_NAMED, _LONGEST_NAME = 5, 100


@dataclass(frozen=True, slots=True)
class _Accounts:
    """What the store says, at one moment."""

    names: frozenset[str]
    # Creates under way, whose objects a listing may show by an id that is not yet on record.
    making: tuple[Record, ...]
    doubt: str | None

    @classmethod
    def read(cls, around: Surroundings) -> _Accounts:
        around.store.check_same()
        with around.store.read() as transaction:
            ledger, store = Ledger(transaction), read_ledger(transaction, ())
            records = [r for stack in store.seqs for r in transaction.records(stack) if r.live]
            names = {machine.name for machine in ledger.machines()}
            doubt = None if ledger.has_history("machine") else "the store has never had a machine"
        if store.restored is not None and not store.trusted:
            doubt = "the store was restored from a backup, and may lack machines that are in use"
            doubt += " (`trueup orphans --delete --trust-store` vouches for it)"
        names.update(name for r in records for name in (r.id, r.marker) if name)
        # resalloc's machines are listed by the name that they have from the start.
        unnamed = (r for r in records if r.id is None and r.type != MACHINE_TYPE)
        making = tuple(r for r in unnamed if r.member and r.made and not r.broken)
        return cls(frozenset(names), making, doubt)


@dataclass(slots=True)
class _Pool:
    stack: str
    source: Source
    settings: Unknown
    listed_at: float = 0.0
    thread: threading.Thread | None = None
    # When each unknown name was first seen. Those that are next to be deleted come first.
    seen: dict[str, float] = field(default_factory=dict)


class UnknownMachines:
    """Each pool works on a thread of its own, so that a script that hangs delays no other."""

    def __init__(self, around: Surroundings, journal: Journal, stopping: threading.Event) -> None:
        self._around = around
        self._journal = journal
        self._stopping = stopping
        self._seqs: dict[str, int] = {}
        # By stack, and then by the uid of the pool's record.
        self._pools: dict[str, dict[str, _Pool]] = {}

    def tick(self, seqs: Mapping[str, int]) -> None:
        """`seqs` are those of the stacks that may have pools."""
        for stack, seq in seqs.items():
            if self._seqs.get(stack) != seq:
                self._pools[stack] = self._read(stack, self._pools.get(stack, {}))
                self._seqs[stack] = seq
        now = self._around.clock()
        for pool in (each for pools in self._pools.values() for each in pools.values()):
            busy = pool.thread is not None and pool.thread.is_alive()
            if not busy and now >= pool.listed_at + pool.settings.every:
                pool.listed_at = now
                if self._around.reach.watches(pool.stack, [script_place(pool.source.spec.place)]):
                    pool.thread = self._begin(pool, self._sweep)
                else:
                    # Another daemon lists them, and what this one saw is getting old.
                    pool.seen = {}

    def _read(self, name: str, known: Mapping[str, _Pool]) -> dict[str, _Pool]:
        with self._around.store.read() as transaction:
            stack = transaction.stack(name)
            if stack is None or stack.left_alone:
                return {}
            sources = [Source.of(record) for record in pool_records(transaction, name)]
        pools = {}
        for source in sources:
            if (settings := source.spec.unknown) is None or not source.is_open:
                continue
            try:
                require_here(source.spec.place)
            except DriverError:
                continue
            pool = known.get(source.record.uid) or _Pool(name, source, settings)
            pool.source, pool.settings = source, settings
            pools[source.record.uid] = pool
        return pools

    def _begin(self, pool: _Pool, work: Callable[..., None], *what: object) -> threading.Thread:
        def guarded() -> None:
            try:
                work(pool, *what)
            except Exception as error:
                job = f"{pool.source.record.name}: looking for unknown machines"
                self._journal.failure(job, error, "the next listing tries again", pool.stack)

        thread = threading.Thread(target=guarded, name="trueup unknown machines", daemon=True)
        thread.start()
        return thread

    def _sweep(self, pool: _Pool) -> None:
        scripts = PoolScripts(self._around.site(pool.stack), pool.source)
        with scripts.turn() as leftovers:
            if leftovers is None:
                return
            # Their deletes end before anything is listed, so that none is run twice at once.
            deletes = [self._begin(pool, self._rejoin, scripts, e) for e in leftovers if e.id]
            listings = [scripts.rejoin(each) for each in leftovers if each.id is None]
            for thread in deletes:
                thread.join()
            self._weed(pool, scripts, next((each for each in listings if each.code == 0), None))

    def _weed(self, pool: _Pool, scripts: PoolScripts, listing: Outcome | None) -> None:
        before, pool.seen = pool.seen, {}
        listing = listing or scripts.run(pool.settings.list)
        if listing.code != 0:
            self._say(pool, "warning", f"listing its machines failed: {listing.cause}")
            return
        listed = dict.fromkeys(listing.output.split())
        if len(listing.raw) >= OUTPUT_LIMIT:
            # The last name may be cut, and so look like another.
            self._say(
                pool, "warning", f"its listing is over {OUTPUT_LIMIT >> 20} MiB; it is ignored"
            )
            return
        # Only now: read any earlier, the store could miss a machine that the listing shows.
        accounts, now = _Accounts.read(self._around), self._around.clock()
        unknown = {name: now for name in listed if name not in accounts.names}
        pool.seen = {name: first for name, first in before.items() if name in unknown}
        making = (r.born for r in accounts.making if not _is_listed(r, listed))
        earliest = min(making, default=now)
        ripe = [name for name, first in pool.seen.items() if first < earliest]
        if new := [name for name in unknown if name not in before]:
            pool.seen |= dict.fromkeys(new, now)
            self._say(pool, "info", f"found {_few(new)}, to be deleted if listed again")
        if ripe and accounts.doubt:
            self._say(pool, "warning", f"not deleting {_few(ripe)}: {accounts.doubt}")
            return
        if len(ripe) > CAP:
            self._say(pool, "warning", f"deleting only {CAP} of {_few(ripe)} for now")
        for name in ripe[:CAP]:
            # To the back, so that deletes which keep failing do not use up the cap.
            pool.seen[name] = pool.seen.pop(name)
        for thread in [self._begin(pool, self._delete, scripts, name) for name in ripe[:CAP]]:
            thread.join()

    def _delete(self, pool: _Pool, scripts: PoolScripts, name: str) -> None:
        accounts = _Accounts.read(self._around)
        current = self._pools.get(pool.stack, {}).get(pool.source.record.uid) is pool
        if name in accounts.names or accounts.doubt or not current or self._stopping.is_set():
            return
        self._tell(pool, name, scripts.run(pool.settings.delete, name))

    def _rejoin(self, pool: _Pool, scripts: PoolScripts, leftover: Leftover) -> None:
        self._tell(pool, leftover.id or "", scripts.rejoin(leftover))

    def _tell(self, pool: _Pool, name: str, outcome: Outcome) -> None:
        what = name[:_LONGEST_NAME]
        if outcome.code == 0:
            self._say(pool, "warning", f"deleted the unknown machine {what}")
        else:
            self._say(pool, "error", f"deleting the unknown machine {what} failed: {outcome.cause}")

    def _say(self, pool: _Pool, level: str, text: str) -> None:
        self._journal.say(level, f"{pool.source.record.name}: {text}", pool.stack)


def _is_listed(record: Record, listed: Mapping[str, None]) -> bool:
    return record.marker in listed or record.care.variables.get("TRUEUP_MACHINE_NAME") in listed


def _few(names: list[str]) -> str:
    shown = ", ".join(name[:_LONGEST_NAME] for name in names[:_NAMED])
    return f"{len(names)} unknown machine(s) ({shown}{', ...' if len(names) > _NAMED else ''})"
