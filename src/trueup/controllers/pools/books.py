"""A worker's copy of the ledger and of the pools' records, as far as its annex needs them."""

from __future__ import annotations

from trueup.controllers.pools.stock import Source, Stock
from trueup.model.copying import replace
from trueup.model.pools import POOL_TYPE, Machine, MachineState, Pool, owner_of
from trueup.model.runs import Stack
from trueup.store import Transaction
from trueup.store.ledger import Ledger


class Books:
    def __init__(self, annex: str) -> None:
        self.annex = annex
        self.owner = Stack(name=owner_of(annex))
        # By the uid of the pool's record, and by the pool's name.
        self.sources: dict[str, Source] = {}
        self.stocks: dict[str, Stock] = {}
        # The pools of other stacks.
        self.others: dict[tuple[str, str], Pool] = {}
        self.machines: dict[int, Machine] = {}
        self.by_head: dict[str, int] = {}
        # Machines that are to be reviewed.
        self.pending: dict[int, None] = {}
        self._unsaved: dict[int, Machine] = {}
        self._seq = self._owner_seq = 0

    def is_behind(self, transaction: Transaction) -> bool:
        seqs = Ledger(transaction).seq(), transaction.seq(self.owner.name)
        return seqs != (self._seq, self._owner_seq)

    def catch_up(self, ledger: Ledger) -> None:
        # The lock comes first: a pool's record goes only under it, so none is filled after that.
        if (seq := ledger.lock()) != self._seq:
            for pool in ledger.pools(self._seq):
                if pool.stack != self.annex:
                    self.others[pool.stack, pool.name] = pool
                else:
                    stock = self.stock(pool.name)
                    stock.stored = stock.pool = pool
            for machine in ledger.changed_machines(self.annex, self._seq):
                self.load(machine)
                self.pending[machine.id] = None
            self._seq = seq
        self._read_owner(ledger.transaction)

    def stock(self, name: str) -> Stock:
        if name not in self.stocks:
            self.stocks[name] = Stock(Pool(stack=self.annex, name=name))
        return self.stocks[name]

    def put(self, machine: Machine) -> Machine:
        if machine != self.machines.get(machine.id):
            self._unsaved[machine.id] = machine
            self.load(machine)
        return machine

    def load(self, machine: Machine) -> None:
        if (old := self.machines.pop(machine.id, None)) is not None:
            self.stock(old.pool).count(old, -1)
            if self.by_head.get(old.head) == old.id:
                del self.by_head[old.head]
        if machine.state is MachineState.GONE:
            self.stock(machine.pool).vacate(machine.slot)
        else:
            self.machines[machine.id], self.by_head[machine.head] = machine, machine.id
            self.stock(machine.pool).count(machine, 1)

    def save_machines(self, ledger: Ledger) -> None:
        ledger.save_machines(list(self._unsaved.values()))
        self._unsaved.clear()

    def save(self, ledger: Ledger) -> None:
        self.save_machines(ledger)
        for stock in self.stocks.values():
            if (standing := stock.standing()) != stock.stored:
                stock.stored = standing
                ledger.save_pools([standing])
        self._seq = ledger.seq()

    def _read_owner(self, transaction: Transaction) -> None:
        name, before = self.owner.name, self.owner
        if (seq := transaction.seq(name)) == self._owner_seq:
            return
        self.owner = transaction.stack(name) or before
        changed = [r for r in transaction.records(name, self._owner_seq) if r.type == POOL_TYPE]
        new_round = bool(self._owner_seq) and self.owner.round != before.round
        self._owner_seq = seq
        if not (changed or new_round):
            return
        for record in changed:
            self.sources.pop(record.uid, None)
            if record.live:
                self.sources[record.uid] = Source.of(record)
        open = {each.record.name: each for each in self.sources.values() if each.is_open}
        for pool in {**self.stocks, **open}:
            stock = self.stock(pool)
            old, stock.source = stock.source, open.get(pool)
            if new_round or (old and stock.source and old.spec != stock.source.spec):
                stock.forgive()
        for machine in list(self.machines.values()):
            self.pending[machine.id] = None
            source = self.sources.get(machine.source)
            if source is not None and source.record.name != machine.pool:
                self.put(replace(machine, pool=source.record.name))
