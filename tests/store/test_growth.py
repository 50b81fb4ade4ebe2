"""What is done routinely costs the same however much else the store holds.

The cost is counted in steps of SQLite's virtual machine, which no busy computer can change.
"""

import re
import sqlite3
from collections import Counter
from contextlib import closing, contextmanager

import pytest
import sqlalchemy as sa

import trueup
from tests.daemon.conftest import around  # noqa: F401
from tests.store.crowd import ANNEX, FARM, SMALL, crowd, settle_in, write_small
from trueup.app.local_backend import LocalBackend
from trueup.app.monitoring.board import Board
from trueup.app.monitoring.metrics import Figures
from trueup.app.monitoring.overview import overview
from trueup.app.pools import tickets
from trueup.app.reading import listing, runs, status
from trueup.app.reading.history import History
from trueup.app.settings import Settings, surroundings
from trueup.controllers.pools.annex import annex_worker
from trueup.controllers.pruning import prune, prune_store
from trueup.engine.watch import Watch
from trueup.engine.worker import Worker
from trueup.model.records import Record
from trueup.store.codec import Codec
from trueup.store.ledger import Ledger

RECORDS = 3000
# The shortest of the pasts has 60 rows, and a scan takes at least three steps over each.
SLACK = 150
BOUNDED = re.compile(
    # Only a small store is checked whole as it opens.
    r"quick_check|^--"
    # A stack's events are counted, in an index, as far as their cap.
    r"|^SELECT events.id FROM .* DESC"
    # An hour's machines are read as a pool's worker starts, and when a daemon prunes them.
    r"|machines.seq >|^DELETE FROM (machines|offers)"
)
_VALUES = re.compile(r"'[^']*'|\b\d[\d.]*(e[+-]\d+)?\b")


@contextmanager
def counting():
    """The most steps that one run of each statement took, on connections made meanwhile."""
    most = Counter()

    def watch(connection: sqlite3.Connection, _):
        statement, steps = "", 0

        def begin(text):
            nonlocal statement, steps
            statement, steps = " ".join(_VALUES.sub("?", text).split()), 0

        def step():
            nonlocal steps
            steps += 10
            most[statement] = max(most[statement], steps)

        connection.set_trace_callback(begin)
        connection.set_progress_handler(step, 10)

    sa.event.listen(sa.pool.Pool, "connect", watch)
    try:
        yield most
    finally:
        sa.event.remove(sa.pool.Pool, "connect", watch)


def routine(around, folder, text):  # noqa: F811
    """What commands, a daemon and the API do about the small stack and the pool."""
    backend = LocalBackend(around)
    assert trueup.apply(write_small(folder, text), yes=True).ok
    for name in SMALL, FARM:
        backend.stack(name)
        backend.why(name, None)
        backend.pools_note(name)
        History(around, name).read(last=3)
        runs.list_runs(around, name, None, 1)
        Board(around).stack(name)
    backend.addressed(SMALL, "v0")
    listing.pools(around)
    lent, waiting = (backend.take_ticket([tag], None, 600, text + tag) for tag in "xy")
    assert (lent.state, waiting.state) == ("lent", "waiting")
    assert len(backend.tickets()) == 2
    assert not tickets.list_tickets(around, owner="ci", limit=100)
    for each in lent, waiting:
        backend.renew_ticket(each.id)
        backend.close_ticket(each.id)
    for loop in Worker(around, SMALL, None), annex_worker(around, ANNEX), Watch(around, ANNEX, 60):
        with closing(loop):
            loop.tick()
    for name in SMALL, ANNEX:
        prune(around, name)
    prune_store(around)
    with around.store.write() as transaction:
        ledger = Ledger(transaction)
        ledger.machines_left(ledger.machines()[0].source)


def steps(folder, text):
    with counting() as most, surroundings(Settings()) as opened:
        routine(opened, folder, text)
    return {text: n for text, n in most.items() if not BOUNDED.search(text)}


@pytest.fixture
def settled(around, tmp_path):  # noqa: F811
    settle_in(around, tmp_path, machines=3)
    return around


def test_no_statement_takes_more_steps_in_a_crowded_store(settled, tmp_path):
    before = steps(tmp_path, "second")
    crowd(settled.store, RECORDS, events=5000, stacks=2)
    after = steps(tmp_path, "third")
    assert len(after) > 30
    grown = {text: n for text, n in after.items() if n > before.get(text, 0) + SLACK}
    assert not grown, "\n".join(f"{n} steps: {text}" for text, n in grown.items())


def test_summaries_read_no_record_that_is_simply_ready(settled, monkeypatch):
    crowd(settled.store, 100, events=20, stacks=2)
    whole = [status.stack_status(settled, each.name) for each in status.list_stacks(settled)]
    decode, read = Codec.decode, set()

    def noting(codec, kind, text):
        found = decode(codec, kind, text)
        if kind is Record:
            read.add(found.name)
        return found

    monkeypatch.setattr(Codec, "decode", noting)
    assert [each.phases for each in status.list_stacks(settled)] == [e.phases for e in whole]
    board = Board(settled)
    assert not overview(board).troubles[1:]
    assert list(Figures(board).collect())
    assert read == {"p", "p.0", "p.1", "p.2"}
