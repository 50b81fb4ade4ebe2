"""What the ledger keeps about tickets, and how it is read."""

import pytest
import sqlalchemy as sa

from trueup.app.pools import tickets
from trueup.controllers.pools import lending
from trueup.model.copying import replace
from trueup.model.errors import StoreError
from trueup.model.pools import Machine, MachineState
from trueup.store import schema
from trueup.store.ledger import Ledger
from trueup.store.prepared import Prepared


def test_tickets_are_listed_by_owner_and_in_pages(around):
    def listed(**options):
        return [each.id for each in tickets.list_tickets(later, **options)]

    for owner, ttl in ("ann", 5), ("ann", None), ("bob", None), (None, None), ("ann", None):
        assert tickets.take(around, ["x"], ttl=ttl, owner=owner).owner == owner
    tickets.close(around, 3)
    later = replace(around, clock=lambda: around.clock() + 10)
    assert listed() == [2, 4, 5]
    assert listed(owner="ann", limit=1) == [2]
    assert listed(owner="ann", after=2) == [5]
    assert listed(owner="ann", closed=True) == [1, 2, 5]
    assert listed(owner="bob") == []


def test_waits_are_counted_when_they_end(around):
    taken = [tickets.take(replace(around, clock=lambda at=at: at), ["x"]) for at in (1.0, 9000.0)]
    names = dict.fromkeys(("stack", "pool", "source", "head", "name", "made_from"), "p")
    first = Machine(id=1, slot=0, mended_from="p", born=0, since=0, tags={"x": 0}, **names)
    free = [replace(first, id=id, state=MachineState.FREE) for id in (1, 2)]
    with around.store.write() as transaction:
        ledger = Ledger(transaction)
        ledger.lock()
        assert ledger.waits() == ([0] * 11, 0)
        ledger.save_machines(free)
        assert len(lending.serve_waiting(ledger, free, (), 9000.5)) == len(taken)
    with around.store.read() as transaction:
        assert Ledger(transaction).waits() == ([0, 1, *[0] * 8, 1], 9000.0)


def test_a_prepared_statement_that_lacks_a_value_fails(around):
    query = Prepared(sa.select(schema.meta.c.value).where(schema.meta.c.key == sa.bindparam("k")))
    with around.store.read() as transaction:
        assert query.scalar(transaction.connection, k="id") == around.store.id
    with pytest.raises(StoreError), around.store.read() as transaction:
        query.scalar(transaction.connection)
