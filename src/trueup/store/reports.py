"""What the dashboard and the metrics read, and the counts and samples that are kept for them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields

import sqlalchemy as sa

from trueup.model.phases import Phase
from trueup.model.pools import TicketState
from trueup.model.records import Record
from trueup.model.runs import Event, Run
from trueup.store import schema as t
from trueup.store.inserts import insert_new
from trueup.store.prepared import among
from trueup.store.transaction import Transaction

SAMPLES_KEPT = 7 * 86400
# Samples older than this are thinned to one in each stretch.
_DENSE_FOR, _STRETCH = 6 * 3600, 300


@dataclass(frozen=True, slots=True)
class Sample:
    """How a pool stood, until its next sample."""

    max: int = 0
    machines: Mapping[str, int] = field(default_factory=dict)
    waiting: int = 0


def unfinished_records(transaction: Transaction, stack: str) -> list[Record]:
    table = t.incarnations.c
    unfinished = among(table.phase, (p for p in Phase if p not in (Phase.READY, Phase.GONE)))
    query = sa.select(table.body).where(table.stack == stack, unfinished)
    found = (transaction.codec.decode(Record, b) for b in transaction.connection.scalars(query))
    return sorted(found, key=lambda record: (record.name, record.uid))


def runs(transaction: Transaction, stack: str, after: int = 0) -> list[Run]:
    """Oldest first."""
    table = t.runs.c
    query = sa.select(table.body).where(table.stack == stack, table.number > after)
    bodies = transaction.connection.scalars(query.order_by(table.number))
    return [transaction.codec.decode(Run, body) for body in bodies]


def events_of_run(transaction: Transaction, stack: str, run: Run) -> list[Event]:
    """Oldest first. What a daemon does afterwards bears the run's number, but is not part of it."""
    table = t.events.c
    during = sa.true() if run.ended is None else table.at <= run.ended
    return _events(transaction, sa.and_(table.stack == stack, table.run == run.number, during))


def events_of_resource(
    transaction: Transaction, stack: str, resource: str, last: int
) -> list[Event]:
    table = t.events.c
    return _events(transaction, sa.and_(table.stack == stack, table.resource == resource), last)


def paused_at(transaction: Transaction, stack: str) -> float | None:
    """None if its event has been pruned."""
    table = t.events.c
    told = sa.and_(table.stack == stack, table.resource.is_(None), table.text.startswith("paused"))
    return next((each.at for each in _events(transaction, told, last=1)), None)


def _events(
    transaction: Transaction, which: sa.ColumnElement[bool], last: int | None = None
) -> list[Event]:
    table = t.events.c
    query = sa.select(*(table[each.name] for each in fields(Event)))
    rows = transaction.connection.execute(query.where(which).order_by(table.id.desc()).limit(last))
    return [Event(*row) for row in rows][::-1]


def orphans(transaction: Transaction) -> list[tuple[str, int, float, float]]:
    """For each place: how many the last search found, the first sighting, and the latest."""
    table = t.sightings.c
    query = (
        sa.select(table.place, sa.func.count(), sa.func.min(table.first), sa.func.max(table.last))
        # The row of one that a sweep has deleted stays until the next search.
        .where(table.last > table.doomed)
        .group_by(table.place)
        .order_by(table.place)
    )
    return [(row[0], row[1], row[2], row[3]) for row in transaction.connection.execute(query)]


def open_tickets(transaction: Transaction) -> dict[str, tuple[int, float]]:
    """For each state: how many are in it, and since when the oldest has been."""
    table = t.tickets.c
    states = [each.value for each in TicketState if each is not TicketState.CLOSED]
    query = sa.select(table.state, sa.func.count(), sa.func.min(table.since))
    rows = transaction.connection.execute(
        query.where(table.state.in_(states)).group_by(table.state)
    )
    return {state: (count, since) for state, count, since in rows}


def add_tallies(transaction: Transaction, counts: Mapping[tuple[str, ...], float]) -> None:
    # In one order, so that two daemons cannot each hold a row that the other waits for.
    rows = [{"which": json.dumps(series), "more": counts[series]} for series in sorted(counts)]
    if rows:
        table = t.tallies
        insert_new(
            transaction.connection, table, [{"series": r["which"], "value": 0} for r in rows]
        )
        add = sa.update(table).where(table.c.series == sa.bindparam("which"))
        transaction.connection.execute(add.values(value=table.c.value + sa.bindparam("more")), rows)


def tallies(transaction: Transaction) -> dict[tuple[str, ...], float]:
    rows = transaction.connection.execute(sa.select(t.tallies.c.series, t.tallies.c.value))
    return {tuple(json.loads(series)): value for series, value in rows}


def save_samples(
    transaction: Transaction, at: int, taken: Mapping[tuple[str, str], Sample]
) -> None:
    encode = transaction.codec.encode
    rows = [
        {"stack": stack, "name": name, "at": at, "body": encode(taken[stack, name], secret=False)}
        for stack, name in sorted(taken)
    ]
    transaction.upsert(t.samples, rows)


def samples(
    transaction: Transaction, stack: str, name: str, since: float
) -> list[tuple[int, Sample]]:
    """Oldest first, from the one that held at `since`."""
    table = t.samples.c
    own = sa.and_(table.stack == stack, table.name == name)
    held = sa.select(sa.func.max(table.at)).where(own, table.at <= int(since))
    first = transaction.connection.scalar(held) or 0
    query = sa.select(table.at, table.body).where(own, table.at >= first).order_by(table.at)
    rows = transaction.connection.execute(query)
    return [(at, transaction.codec.decode(Sample, body)) for at, body in rows]


def has_old_samples(transaction: Transaction, now: float) -> bool:
    query = sa.select(sa.exists().select_from(t.samples).where(_old_samples(int(now))))
    return bool(transaction.connection.scalar(query))


def drop_old_samples(transaction: Transaction, now: float) -> None:
    transaction.connection.execute(sa.delete(t.samples).where(_old_samples(int(now))))


def _old_samples(now: int) -> sa.ColumnElement[bool]:
    """One goes only in favour of a later one, since a quiet pool's last sample holds for ever."""
    this, later = t.samples.c, t.samples.alias("later").c

    def followed_before(end: sa.ColumnElement[int] | int) -> sa.ColumnElement[bool]:
        same = sa.and_(later.stack == this.stack, later.name == this.name)
        return sa.exists().where(same, later.at > this.at, later.at < end).correlate(t.samples)

    crowded = followed_before(this.at - this.at % _STRETCH + _STRETCH)
    return sa.and_(this.at < now - _DENSE_FOR, sa.or_(crowded, followed_before(now - SAMPLES_KEPT)))
