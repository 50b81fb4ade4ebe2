"""Keeps a worker and a watch going for every stack, and tells them when the store has changed."""

from __future__ import annotations

import math
import os
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from trueup.app.addresses import check_stack_name
from trueup.app.background.housekeeping import Housekeeper
from trueup.app.background.journal import Journal
from trueup.app.background.keepers import DRAIN, Chore, Keeper, Loop, LoopKeeper
from trueup.app.background.reporting import Reporter, ReportOptions
from trueup.app.background.team import Team
from trueup.app.deputies import worker_of
from trueup.app.orphans import SweepPolicy, sweep_unattended
from trueup.app.pools.unknown import UnknownMachines
from trueup.controllers.annexes import is_annex, unhurried
from trueup.engine.leases import LEASE_TIME
from trueup.engine.surroundings import Surroundings
from trueup.engine.watch import Watch
from trueup.engine.worker import Worker
from trueup.model.durations import format_duration
from trueup.model.errors import StoreError
from trueup.model.pools import annex_of, owner_of
from trueup.model.runs import Stack
from trueup.model.services import holds_services
from trueup.store import Transaction, daemons, services
from trueup.store.bells import Bell
from trueup.store.errors import ReplacedStore, Unreachable
from trueup.store.ledger import Ledger

# For the commits whose ring is lost, and for the deaths of other daemons, which ring nothing.
_POLL = 5.0
_POLL_UNRUNG = 1.0
# A burst of commits is taken in together.
_GATHER = 0.02
# On SQLite all daemons are on one machine, where a death shows without a sign running out.
_SIGN_LASTS_LOCALLY = 180.0
_UNKNOWN_EVERY = 0.5
_LONGEST_BETWEEN_SWEEPS = 600.0
_LAST_WORDS = 1.0
_SWEEP = "the orphan sweep"


@dataclass(frozen=True, slots=True)
class DaemonOptions:
    period: float = 60.0
    # The stacks to look after; none for all.
    stacks: tuple[str, ...] = ()
    # None: orphans are left alone.
    orphans: SweepPolicy | None = None
    reports: ReportOptions = field(default_factory=ReportOptions)
    # The longest that history, and what is deleted, is kept.
    keep: float = math.inf
    uploads: Path | None = None


@dataclass(slots=True)
class _Known:
    # The stack's last transaction, and last event, that have been dealt with.
    seq: int = 0
    told: int = 0
    keepers: list[LoopKeeper] = field(default_factory=list)
    trouble: str | None = None
    # Whether an annex needs its loops may change with its stack, and then with the ledger.
    stale: bool = False

    @property
    def is_failing(self) -> bool:
        return self.trouble is not None or any(each.failing for each in self.keepers)


class Daemon:
    """`give_up` is called, on any thread, if it cannot go on with this store."""

    def __init__(
        self,
        around: Surroundings,
        options: DaemonOptions,
        journal: Journal,
        give_up: Callable[[StoreError], None],
    ) -> None:
        self._id = around.new_uid()
        self._started = around.clock()
        self._team = Team(self._id, self._started, around.catalog, self._wake, options.keep)
        self._around = around = replace(around, reach=self._team)
        self._options = options
        self._journal = journal
        self._give_up = give_up
        self._sign_lasts = _SIGN_LASTS_LOCALLY if around.store.is_local else LEASE_TIME
        # What it last told the other daemons, and the team's version that its loops have heard of.
        self._announced: daemons.Presence | None = None
        self._heard = 0
        self._met = 0.0
        self._bell: Bell | None = None
        self._rung: set[str] = set()
        self._stacks: dict[str, _Known] = {}
        self._keepers: list[Keeper] = []
        self._stopping = threading.Event()
        self._unknown = UnknownMachines(around, journal, self._stopping)
        self._reporter = Reporter(around, journal, options.reports)
        self._housekeeper = Housekeeper(around, journal, options.keep, options.uploads)
        # Held while keepers are added, so that none starts after the others were stopped.
        self._lock = threading.Lock()
        self._announcing = threading.Lock()

    def start(self) -> None:
        store, options, journal = self._around.store, self._options, self._journal
        for name in options.stacks:
            check_stack_name(name)
        store.check_writable()
        store.pin()
        store.check_key()
        with store.read() as transaction:
            self._team.meet(daemons.running(transaction, self._around.has_died, store.clock()))
            for name in self._seqs(transaction):
                told = transaction.events(name, last=1)
                self._stacks[name] = _Known(told=told[0].id if told else 0)
        try:
            self._bell = store.bell()
        except OSError as error:
            cause = f"cannot make a FIFO in {store.folder}: {error.strerror}"
            journal.say("warning", f"{cause}; polling the store every second instead")
        self._announce()
        period = format_duration(options.period)
        journal.say("info", f"started: pid {os.getpid()}, period {period}, store {store.place}")
        for name in sorted(set(options.stacks).difference(self._stacks)):
            journal.say("warning", "there is no such stack yet", name)
        self.add(Chore(journal, "reading the store", self._follow, 0.0))
        self.add(Chore(journal, "the sign of life", self._announce, self._sign_lasts / 3))
        self.add(Chore(journal, "pruning", self._prune, self._housekeeper.every))
        self.add(Chore(journal, "looking for unknown machines", self._list, _UNKNOWN_EVERY))
        for chore in self._reporter.chores():
            self.add(chore)
        if options.orphans is not None:
            # Several sightings fit into the grace period.
            pause = min(max(options.orphans.grace / 4, 1.0), _LONGEST_BETWEEN_SWEEPS)
            self.add(Chore(journal, _SWEEP, self._sweep, pause))

    def stop(self) -> None:
        """Returns within seconds, whatever hangs. What is left undone is as safe as a kill."""
        with self._lock:
            self._stopping.set()
        for keeper in self._keepers:
            keeper.stop()
        self._wake()
        leave_by = time.monotonic() + DRAIN + _LAST_WORDS
        for keeper in self._keepers:
            keeper.thread.join(max(leave_by - time.monotonic(), 0))
        leaving = threading.Thread(target=self._leave, daemon=True)
        leaving.start()
        leaving.join(_LAST_WORDS)

    def _wake(self) -> None:
        with self._lock:
            if self._bell is not None:
                self._bell.wake()

    def _leave(self) -> None:
        with self._lock:
            bell, self._bell = self._bell, None
        if bell is not None:
            bell.close()
        with suppress(StoreError):
            self._around.store.check_same()
            self._take_in(set())
            with self._around.store.write() as transaction:
                daemons.withdraw(transaction, self._id)
                self._reporter.save_counts(transaction)

    def add(self, keeper: Keeper) -> None:
        """Start it, and stop it with the daemon."""
        with self._lock:
            if not self._stopping.is_set():
                keeper.thread.start()
                self._keepers = [*(k for k in self._keepers if k.thread.is_alive()), keeper]

    def _follow(self) -> None:
        try:
            self._around.store.check_same()
        except ReplacedStore as error:
            self._give_up(error)
            self._stopping.wait()
            return
        self._take_in(self._rung)
        self._rung = set()
        if self._announced and self._announced.abilities != self._presence().abilities:
            self._announce()
        if (bell := self._bell) is None:
            self._stopping.wait(_POLL_UNRUNG)
        elif not self._stopping.wait(_GATHER):
            self._rung = bell.wait(_POLL if self._around.store.is_local else _POLL_UNRUNG)

    def _seqs(self, transaction: Transaction) -> Mapping[str, int]:
        chosen = self._options.stacks
        return {
            n: seq
            for n, seq in daemons.seqs(transaction).items()
            if not chosen or owner_of(n) in chosen
        }

    def _take_in(self, rung: set[str]) -> None:
        around = self._around
        with around.store.read() as transaction:
            seqs = self._seqs(transaction)
            if not rung or daemons.ROSTER in rung or time.monotonic() > self._met + _POLL_UNRUNG:
                self._met = time.monotonic()
                self._team.meet(daemons.running(transaction, around.has_died, around.clock()))
        heard, self._heard = self._heard, self._team.version
        moved = {n for n, seq in seqs.items() if seq != self._stacks.setdefault(n, _Known()).seq}
        for name in [n for n in seqs if is_annex(n) and owner_of(n) in moved]:
            self._stacks[name].stale = True
        for name, seq in seqs.items():
            known = self._stacks[name]
            # A lease that is given up rings, but leaves `seq` as it was. Pools also follow their
            # own stack and the tickets, so they are asked every time.
            if name in rung or name in moved or is_annex(name) or heard != self._heard:
                for keeper in known.keepers:
                    keeper.nudge()
            if seq == known.seq and not known.stale:
                continue
            try:
                self._catch_up(name, known)
                known.seq, known.trouble = seq, None
            except Unreachable:
                raise
            except Exception as error:
                # One stack may be unreadable, as when its key is missing. It is said once.
                if known.trouble != (trouble := repr(error)):
                    self._journal.failure("reading it", error, "trying on", name)
                known.trouble = trouble

    def _catch_up(self, name: str, known: _Known) -> None:
        with self._around.store.read() as transaction:
            stack = transaction.stack(name)
            assert stack is not None
            events = transaction.events(name, after=known.told)
            if is_annex(name):
                owned = _is_in_use(transaction, transaction.stack(owner_of(name)))
                known.stale = not (owned or _is_wound_up(transaction, name))
                needs_loops = owned or known.stale
            else:
                needs_loops = _is_in_use(transaction, stack)
        self._journal.learn(stack)
        self._journal.events(name, events)
        known.told = events[-1].id if events else known.told
        if needs_loops and not known.keepers and not self._stopping.is_set():
            self._journal.say("info", "watching" + _reservation(stack), name)
            loops = self._loops(name).items()
            known.keepers = [LoopKeeper(self._journal, what, name, make) for what, make in loops]
            for keeper in known.keepers:
                self.add(keeper)
        elif known.keepers and not needs_loops:
            self._journal.say("info", "no longer watching: it is destroyed", name)
            for keeper in known.keepers:
                keeper.stop()
            known.keepers = []

    def _loops(self, name: str) -> Mapping[str, Callable[[], Loop]]:
        around, period = self._around, self._options.period
        if is_annex(name):
            return {
                "the worker": lambda: worker_of(around, name),
                "the watch": lambda: Watch(unhurried(around), name, period),
            }
        return {
            "the worker": lambda: Worker(around, name, run=None),
            "the watch": lambda: Watch(around, name, period),
        }

    def _presence(self) -> daemons.Presence:
        reaches, doubts, refuses = self._team.findings()
        return daemons.Presence(
            id=self._id,
            process=self._around.process,
            host=socket.gethostname(),
            pid=os.getpid(),
            started=self._started,
            expires=self._around.clock() + self._sign_lasts,
            stacks=list(self._options.stacks),
            reaches=reaches,
            doubts=doubts,
            refuses=refuses,
            failing=sorted(name for name, known in self._stacks.copy().items() if known.is_failing),
            chores=self._team.chores,
        )

    def _announce(self) -> None:
        around = self._around
        with self._announcing:
            with around.store.write() as transaction:
                presence = self._presence()
                daemons.announce(transaction, presence, around.has_died, around.clock())
                # An idle daemon's looks are counted here, so that they cost no write of their own.
                self._reporter.save_counts(transaction)
            self._announced = presence

    def _prune(self) -> None:
        with self._around.store.read() as transaction:
            seqs = self._seqs(transaction)
        self._housekeeper.tick(seqs, self._stopping)

    def _list(self) -> None:
        stacks = self._stacks.copy()
        readable = {n: each.seq for n, each in stacks.items() if each.seq and not each.trouble}
        self._unknown.tick({n: seq for n, seq in readable.items() if annex_of(n) in stacks})

    def _sweep(self) -> None:
        assert self._options.orphans is not None
        self._around.store.check_same()
        if not self._team.leads(_SWEEP):
            return
        for level, text in sweep_unattended(self._around, self._options.orphans):
            self._journal.say(level, text)


def _reservation(stack: Stack) -> str:
    if stack.paused:
        return ", but it is paused"
    return ", but its run was cancelled" if stack.left_alone else ""


def _is_in_use(transaction: Transaction, stack: Stack | None) -> bool:
    """Not before its first apply, nor once it is destroyed and no latecomer is looked out for."""
    if stack is None or stack.run is None:
        return False
    ended = stack.run.kind == "destroy" and stack.run.verdict is not None
    return not ended or bool(transaction.records(stack.name))


def _is_wound_up(transaction: Transaction, annex: str) -> bool:
    if transaction.records(annex):
        return False
    if holds_services(annex):
        return not services.disowned(transaction, annex)
    pools = (each for each in Ledger(transaction).pools() if each.stack == annex)
    return all(each.closing and not any(each.counts.values()) for each in pools)
