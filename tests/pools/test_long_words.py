"""Tags, sandboxes and keys that are too long for an index of PostgreSQL's."""

import os
from contextlib import closing

from trueup.model.copying import replace
from trueup.model.pools import Machine, MachineState, Ticket
from trueup.store import Store
from trueup.store.ledger import Ledger


def test_they_are_stored_and_found(postgres, tmp_path):
    tags, word = tuple(os.urandom(50).hex() for _ in range(100)), os.urandom(2000).hex()
    offer = dict.fromkeys(tags, 1)
    texts = dict.fromkeys(("stack", "pool", "source", "name", "made_from", "mended_from"), "x")
    fresh = Machine(id=1, slot=0, head="x", born=0, since=0, tags=offer, **texts)
    fresh = replace(fresh, state=MachineState.FREE)
    ticket = Ticket(id=1, tags=tags, sandbox=word, key=word, taken=0, since=0)
    with closing(Store.open(tmp_path, postgres.new_database())) as store, store.write() as writing:
        ledger = Ledger(writing)
        ledger.lock()
        ledger.save_machines([fresh, replace(fresh, id=2, sandbox=word)])
        ledger.save_tickets([ticket])
        assert ledger.free_machines(None) == [(offer, 1)]
        assert ledger.free_machines(word) == [(offer, 2)]
        assert ledger.wishes() == [(tags, 1)]
        assert ledger.waiting(tags, word, 9) == [ledger.ticket_by_key(word)] == [ticket]
        assert ledger.ahead_of(replace(ticket, id=2)) == 1
