"""Borrowing from pools: what the command, the Python client and the resalloc protocol share."""

from __future__ import annotations

from collections.abc import Collection

from trueup.controllers.pools import demand, lending
from trueup.controllers.pools.stock import Source
from trueup.engine.surroundings import Surroundings
from trueup.model.copying import replace
from trueup.model.errors import InputError
from trueup.model.pools import Ticket, TicketState, annex_of, owner_of, score
from trueup.store import Transaction, daemons
from trueup.store.ledger import Ledger, pool_records

MOST_TAGS = 100
LONGEST_WORD = 1000
DAEMON = "`trueup serve` or `trueup worker`"


class NoSuchTicket(InputError):
    def __init__(self, id: int) -> None:
        super().__init__(f"no such ticket {id}")


def take(
    around: Surroundings,
    tags: Collection[str],
    sandbox: str | None = None,
    *,
    ttl: float | None = None,
    key: str | None = None,
    owner: str | None = None,
) -> Ticket:
    """A second take with the same `key` gives the first one's ticket, whatever became of it."""
    if len(tags) > MOST_TAGS:
        raise InputError(f"a ticket may ask for at most {MOST_TAGS} tags")
    for what, text in (*(("a tag", tag) for tag in tags), ("a sandbox", sandbox), ("a key", key)):
        if text is not None and (len(text) > LONGEST_WORD or not text.isprintable()):
            raise InputError(f"{what} should be at most {LONGEST_WORD} printable characters")
    _check_ttl(ttl)
    with around.store.write() as transaction:
        ledger = Ledger(transaction)
        ledger.lock()
        if not key or (known := ledger.ticket_by_key(key)) is None:
            return lending.take(ledger, tags, sandbox, ttl, key or None, around.clock(), owner)
    if (set(known.tags), known.sandbox) != (set(tags), sandbox or None):
        raise InputError(f"the key was used for ticket {known.id}, with other tags or sandbox")
    return _as_of(known, around.clock())


def check(around: Surroundings, id: int) -> Ticket:
    with around.store.read() as transaction:
        return _as_of(_stored(Ledger(transaction), id), around.clock())


def list_tickets(
    around: Surroundings,
    *,
    closed: bool = False,
    owner: str | None = None,
    after: int = 0,
    limit: int | None = None,
) -> list[Ticket]:
    """By id, from the first above `after`."""
    now = around.clock()
    with around.store.read() as transaction:
        ledger = Ledger(transaction)
        found = ledger.tickets(closed=closed, now=now, owner=owner, after=after, limit=limit)
    return [_as_of(each, now) for each in found]


def renew(around: Surroundings, id: int, ttl: float | None = None) -> Ticket:
    """Its time to live starts again: `ttl`, or else the one that it has."""
    _check_ttl(ttl)
    with around.store.write() as transaction:
        ledger = Ledger(transaction)
        ledger.lock()
        now = around.clock()
        ticket = _as_of(_stored(ledger, id), now)
        if ticket.state is not TicketState.CLOSED and (ttl := ttl or ticket.ttl):
            ticket = replace(ticket, ttl=ttl, expires=now + ttl)
            ledger.save_tickets([ticket])
        return ticket


def close(around: Surroundings, id: int) -> Ticket:
    """Safe to repeat."""
    with around.store.write() as transaction:
        ledger = Ledger(transaction)
        ledger.lock()
        lending.close(ledger, _stored(ledger, id), around.clock())
        return _stored(ledger, id)


def why_waiting(around: Surroundings, ticket: Ticket) -> list[str]:
    """A line for each thing that stands between a waiting ticket and a machine."""
    now = around.clock()
    with around.store.read() as transaction:
        ledger = Ledger(transaction)
        pools, ahead = ledger.pools(), ledger.ahead_of(ticket)
        present = daemons.running(transaction, around.has_died, now)
        matching = demand.ranked(pools, ticket.tags)
        unsettled = [] if matching else _yet_to_open(transaction, ticket.tags)
        owners = dict.fromkeys([*(owner_of(p.stack) for p in matching), *(n for n, _ in unsettled)])
        paused = [name for name in owners if (stack := transaction.stack(name)) and stack.paused]
    lines = []
    if not present or (owners and not any(d.covers(name) for d in present for name in owners)):
        lines.append(f"no daemon is running, so no machine is started; run {DAEMON}")
    lines += [f"stack {name} is paused" for name in paused]
    if ahead:
        lines.append(f"{ahead} older ticket(s) wait for the same tags")
    if not unsettled:
        return [*lines, *demand.explain(ticket.tags, pools, now)]
    return [*lines, *(line for _, line in unsettled)]


def _yet_to_open(transaction: Transaction, tags: tuple[str, ...]) -> list[tuple[str, str]]:
    """Stack and line. The ledger hears of a pool, or of its new tags, only from a daemon."""
    lines, names = [], transaction.stack_names()
    for name in (each for each in names if annex_of(each) in names):
        sources = map(Source.of, pool_records(transaction, name))
        fitting = [s for s in sources if s.is_open and score(s.spec.offer, tags) is not None]
        lines += [(name, f"no daemon has taken up {name}/{s.record.name} yet") for s in fitting]
        run = stack.open_run if (stack := transaction.stack(name)) else None
        if not fitting and run is not None and run.kind != "destroy":
            lines.append((name, f"no pool suits it yet, but {name} is still being applied"))
    return lines


def _stored(ledger: Ledger, id: int) -> Ticket:
    if (ticket := ledger.ticket(id)) is None:
        raise NoSuchTicket(id)
    return ticket


def _as_of(ticket: Ticket, now: float) -> Ticket:
    """A daemon closes one that has expired; with none running, it still reads as closed."""
    if ticket.state is TicketState.CLOSED or ticket.expires is None or now < ticket.expires:
        return ticket
    return replace(ticket, state=TicketState.CLOSED, since=ticket.expires, cause=lending.EXPIRED)


def _check_ttl(ttl: float | None) -> None:
    if ttl is not None and not 0 < ttl < float("inf"):
        raise InputError("a time to live should be more than 0")
