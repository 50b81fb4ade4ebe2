"""A small stack and a pool, and the quick way to give them a long past and many neighbours."""

import json
import time
import uuid
from contextlib import closing

import sqlalchemy as sa

import trueup
from trueup.controllers.pools.annex import annex_worker
from trueup.model.copying import replace
from trueup.model.phases import Phase
from trueup.model.pools import MachineState, Ticket, TicketState, annex_of
from trueup.model.runs import Event
from trueup.store import pruning, schema
from trueup.store.ledger import Ledger

SMALL, FARM = "small", "farm"
ANNEX = annex_of(FARM)


def write_small(folder, text):
    """Each new `text` updates a file and replaces what depends on it."""
    content = {"path": "small.conf", "content": text}
    resources = {"conf": {"type": "Trueup::File", "properties": content}}
    for n in range(4):
        resources[f"v{n}"] = _value(f"{text} {n}") | {"depends_on": "conf"}
    return _write(folder, SMALL, resources)


def settle_in(around, folder, machines):
    """Apply the small stack, and fill the pool with so many machines, as a daemon would."""
    state = around.store.folder if around.store.is_local else None
    sizes = dict.fromkeys(("max", "max_starting", "max_prealloc"), machines)
    pool = {"type": "Trueup::Pool", "properties": {"member": _value("x"), "tags": ["x"], **sizes}}
    for file in write_small(folder, "first"), _write(folder, FARM, {"p": pool}):
        assert trueup.apply(file, state=state).ok
    with closing(annex_worker(around, ANNEX)) as worker:
        while trueup.status(FARM, state=state).pools[0].machines != {"free": machines}:
            worker.tick()
            worker.wait(0.01)


def crowd(store, records, events, stacks):
    """Add so many of each, and as many closed tickets as records.

    A fifth of the records are gone, half of those from the small stack and the pool. Of the rest,
    a stack named `large` has three in eight. All is too recent, and too little, to be pruned.
    """
    with store.write() as transaction:
        names = [f"s{n:03}" for n in range(stacks)]
        for name in names:
            _add_stack(transaction, name, records // 2 // stacks)
        _add_stack(transaction, "large", records * 3 // 10)
        _add_gone(transaction, "large", records // 10)
        _add_gone(transaction, SMALL, records // 50)
        _add_gone(transaction, ANNEX, records * 4 // 50)
        _add_runs(transaction, SMALL)
        _add_loans(transaction, records * 4 // 50, records)
        _add_events(transaction, [SMALL, ANNEX, "large"], names, events)


def _value(text):
    return {"type": "OS::Heat::Value", "properties": {"value": text}}


def _write(folder, stack, resources):
    (file := folder / f"{stack}.yaml").write_text(json.dumps({"resources": resources}))
    return file


def _copy(record, **changes):
    uid = uuid.uuid4().hex
    return replace(record, uid=uid, marker=uid, id=uid, uses=(), **changes)


def _add_stack(transaction, name, size):
    model = transaction.stack(SMALL)
    revision = transaction.revision(SMALL, model.revision)
    resource = replace(revision.definition.resources["v0"], depends_on=())
    record = transaction.records_of(SMALL, "v0")[-1]
    wanted = {each: replace(resource, name=each) for each in (f"r{n:06}" for n in range(size))}
    definition = replace(revision.definition, resources=wanted)
    transaction.lock(name, create=True)
    transaction.save_stack(replace(model, name=name))
    transaction.save_revision(name, model.revision, replace(revision, definition=definition))
    transaction.save_wanted(name, wanted, secret=False)
    transaction.save_records(name, [_copy(record, name=each) for each in wanted])


def _add_gone(transaction, stack, count):
    transaction.lock(stack)
    live = transaction.records(stack)
    ended = {"phase": Phase.GONE, "retired": True, "dying": True, "holds": (), "since": time.time()}
    transaction.save_records(stack, [_copy(live[n % len(live)], **ended) for n in range(count)])


def _add_runs(transaction, name):
    stack = transaction.stack(name)
    revision = transaction.revision(name, stack.revision)
    for number in range(stack.revision, pruning.MOST_REVISIONS + 1):
        transaction.save_revision(name, number, revision)
    for number in range(stack.run.number, pruning.MOST_RUNS + 1):
        transaction.save_run(name, run := replace(stack.run, number=number))
    last = pruning.MOST_REVISIONS
    transaction.save_stack(replace(stack, run=run, revision=last, good_revision=last))


def _add_loans(transaction, machines, tickets):
    ledger, now = Ledger(transaction), time.time()
    ledger.lock()
    model = replace(ledger.machines(ANNEX)[0], state=MachineState.GONE, since=now)
    ledger.save_machines([replace(model, id=ledger.next_id("machine")) for _ in range(machines)])
    closed = Ticket(id=0, tags=("x",), state=TicketState.CLOSED, taken=now, since=now, owner="ci")
    closed = replace(closed, machine=model.id, machine_name=model.name, data=model.data)
    ledger.save_tickets([replace(closed, id=ledger.next_id("ticket")) for _ in range(tickets)])


def _add_events(transaction, busy, others, count):
    """They are interleaved, and a busy stack has twice the share."""
    turns = [*busy, *busy, *others]
    table, last = schema.events.c, sa.select(sa.func.max(schema.events.c.id))
    first = transaction.connection.scalar(last)
    for name in turns:
        transaction.lock(name)
        transaction.add_events(name, [Event(time.time(), 1, "r000000", "info", "ready in 1.2s")])
    columns = [each for each in table if each is not table.id]
    made = len(turns)
    while made < count:
        more = min(made, count - made)
        again = sa.select(*columns).where(table.id > first).order_by(table.id).limit(more)
        transaction.connection.execute(sa.insert(schema.events).from_select(columns, again))
        made += more
