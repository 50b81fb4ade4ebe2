"""Takes over the machines and tickets in resalloc's database: once, and in one transaction."""

from __future__ import annotations

import uuid
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from trueup.app.background.journal import Journal
from trueup.app.resalloc import conversion
from trueup.app.resalloc.config import POOLS_FILE, Server
from trueup.app.resalloc.database import Contents, Unusable, read_database, shown
from trueup.app.resalloc.rivals import sign_of_resalloc
from trueup.app.resalloc.settings import STACK, PoolSettings, hooks_place, pool_resource
from trueup.controllers.annexes import open_annex
from trueup.controllers.pools.members import resources_of
from trueup.controllers.pools.stock import Source
from trueup.engine.fitting import incarnate
from trueup.engine.goals import Known, resolve
from trueup.engine.surroundings import Surroundings
from trueup.model.copying import replace
from trueup.model.definition import Definition, Resource
from trueup.model.errors import InputError
from trueup.model.phases import Phase
from trueup.model.pools import Machine, MachineState, annex_of
from trueup.model.records import Record
from trueup.model.runs import Event
from trueup.store import Transaction
from trueup.store.ledger import Ledger

_DECIDED = "resalloc's database"
_ANNEX = annex_of(STACK)
_NO_HOOK = f"echo 'its pool is not in {POOLS_FILE}; put it back, or forget the machine' >&2; exit 1"


def decline(around: Surroundings) -> None:
    """For good, since a later import would bring ids that have been given again."""
    with around.store.write() as transaction:
        transaction.set_meta(_DECIDED, transaction.meta(_DECIDED) or "declined")


def take_over(around: Surroundings, server: Server, wanted: Definition, journal: Journal) -> None:
    """Raises InputError, with nothing touched."""
    with around.store.read() as transaction:
        if _is_past(transaction):
            return
    where = shown(server.db_url)
    try:
        # Asked first: one that ends while it is read may have written after that.
        sign = sign_of_resalloc(server)
        if (contents := read_database(server.db_url)) is None:
            journal.say("info", f"there is no resalloc database at {where} to import", STACK)
            return
        if sign is not None:
            raise Unusable(f"resalloc seems to be running ({sign}); stop it first")
        with around.store.write() as transaction:
            notes = _import(around, transaction, contents, wanted, where)
    except Unusable as error:
        raise InputError(
            f"cannot import resalloc's database {where}: {error}."
            " To start without its machines and tickets, pass --no-import"
        ) from None
    for level, text in notes:
        journal.say(level, text, STACK)


def reunite(around: Surroundings) -> bool:
    """Give machines that have no pool to the one of their pool's name, should there be one.

    False while that cannot be told, because a wanted pool is not open yet.
    """
    with around.store.write() as transaction:
        transaction.lock(STACK)
        records = [each for each in transaction.records(STACK) if each.live]
        open = {each.name: each.uid for each in records if each.was_ready and not each.retired}
        if any(each and name not in open for name, each in transaction.wanted(STACK).items()):
            return False
        ledger, known = Ledger(transaction), {each.uid for each in records}
        ledger.lock()
        lost = (m for m in ledger.machines(_ANNEX) if m.source not in known and m.pool in open)
        ledger.save_machines([replace(each, source=open[each.pool]) for each in lost])
    return True


def _is_past(transaction: Transaction) -> bool:
    stack = transaction.stack(STACK)
    served = stack is not None and stack.run is not None and Ledger(transaction).has_history()
    return served or transaction.meta(_DECIDED) is not None


def _import(
    around: Surroundings,
    transaction: Transaction,
    contents: Contents,
    wanted: Definition,
    where: str,
) -> list[tuple[str, str]]:
    # Crash window: none. Pools open in the commit that gives them their machines.
    transaction.lock(STACK, create=True)
    stack, ledger, now = transaction.stack(STACK), Ledger(transaction), around.clock()
    assert stack is not None
    open_annex(transaction, stack, _ANNEX, now)
    transaction.lock(_ANNEX)
    ledger.lock()
    if _is_past(transaction):
        return []
    if ledger.has_history():
        raise Unusable("this store has given out ids of its own; use a new state folder")
    sizes = Counter(row.pool for row in contents.resources)
    sources = _sources(around, transaction, sizes, wanted)
    machines = conversion.machines_of(contents, sources, now)
    doubtful = {row.id for row in contents.resources if row.failed_checks}
    machines = _record(around, transaction, machines, sources, doubtful)
    tickets = conversion.tickets_of(contents, machines, now)
    for kind, last in (("machine", contents.last_resource), ("ticket", contents.last_ticket)):
        ledger.skip_ids(kind, last)
    ledger.save_machines(machines)
    ledger.save_tickets(tickets)
    for machine in machines:
        for name, value in machine.counters.items():
            ledger.take_counter(name, machine.id, value)
    transaction.set_meta(_DECIDED, "imported")

    going = sum(each.state is MachineState.LEAVING for each in machines)
    unclosed = sum(row.state != "CLOSED" for row in contents.tickets)
    text = f"imported {len(machines)} machine(s) and {unclosed} ticket(s) from {where}"
    text += f"; {going} that resalloc left unfinished will be deleted" if going else ""
    notes = [("info", text)] + [
        (
            "warning",
            f"pool {pool} has {size} machine(s) but is not in {POOLS_FILE}; until it is put back,"
            " they are neither lent nor deleted",
        )
        for pool, size in sizes.items()
        if pool not in wanted.resources
    ]
    transaction.add_events(STACK, [Event(now, 0, None, *note) for note in notes])
    return notes


def _sources(
    around: Surroundings, transaction: Transaction, names: Collection[str], wanted: Definition
) -> dict[str, Source]:
    records = {r.name: r for r in transaction.records(STACK) if r.live and not r.retired}
    stack, stand_in = transaction.stack(STACK), PoolSettings(cmd_new=_NO_HOOK, cmd_delete=_NO_HOOK)
    assert stack is not None
    for name in sorted(set(names) - records.keys()):
        resource = wanted.resources.get(name)
        pool = resource or pool_resource(name, stand_in, hooks_place(around.catalog, Path("/")))
        records[name] = _ready(around, pool, around.new_uid())
        # A stack that has had a run may have a worker, which would delete a pool not yet wanted.
        if resource is not None and stack.run is None:
            transaction.save_records(STACK, [records[name]])
    return {name: Source.of(records[name]) for name in names}


def _record(
    around: Surroundings,
    transaction: Transaction,
    machines: Collection[Machine],
    sources: dict[str, Source],
    doubtful: Collection[int],
) -> list[Machine]:
    """Gives each its record, as if it had just been seen in order, so that no hook is due."""
    annex = transaction.stack(_ANNEX)
    assert annex is not None
    resources, records = {}, []
    for machine in machines:
        (resource,) = resources_of(sources[machine.pool].spec, machine)
        if machine.state is not MachineState.LEAVING:
            resources[resource.name] = resource
        records.append(
            replace(
                _ready(around, resource, around.new_uid()),
                id=machine.name,
                attributes=machine.attributes,
                round=annex.round,
                verified=0 if machine.id in doubtful else annex.round,
            )
        )
    transaction.save_wanted(_ANNEX, resources, secret=False)
    transaction.save_records(_ANNEX, records)
    return [replace(each, uid=record.uid) for each, record in zip(machines, records, strict=True)]


def _ready(around: Surroundings, resource: Resource, uid: str) -> Record:
    driver, now = around.catalog.driver(resource.type), around.clock()
    goal = resolve(resource, driver, Known(around.catalog, {}), str)
    return replace(
        incarnate(goal, uid, 0, (), now),
        phase=Phase.READY,
        id=str(uuid.UUID(uid)),
        sent_at=now,
        seen=True,
        was_ready=True,
    )
