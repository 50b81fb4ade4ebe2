"""resalloc's XML-RPC methods.

Its client prints a fault and calls again three seconds later, for ever. So a fault is the answer
to trouble that may pass, and to a call where any result would be taken for a machine or a ticket.
"""

from __future__ import annotations

import asyncio
import base64
import functools
import inspect
import os
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from trueup.app.background.journal import Journal
from trueup.app.pools import tickets
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import InputError, StoreError
from trueup.model.pools import Ticket, TicketState
from trueup.server import xml_rpc
from trueup.server.waiting import Waiters
from trueup.server.writing import Writer
from trueup.store.ledger import Ledger

_REFUSAL = "resallocserver.api.ServerAPIException"
_UNKNOWN = dict.fromkeys(("ready", "output", "closed", "failed"))
_SAY_AGAIN_AFTER = 60.0


class Resalloc:
    def __init__(self, around: Surroundings, journal: Journal) -> None:
        self._around = around
        self._journal = journal
        self._waiters = Waiters(around, journal)
        self._writer = Writer(around)
        self._said = ("", 0.0)
        # A wait usually follows its take at once, and a lent ticket's data never changes.
        self._just_lent: deque[Ticket] = deque(maxlen=64)
        self._methods: dict[str, Callable[..., Awaitable[Any]]] = {
            "takeTicket": self._take,
            "collectTicket": self._collect,
            "waitTicket": self._wait,
            "closeTicket": self._close,
            "my_id": self._my_id,
            "system.listMethods": self._list_methods,
            "system.methodHelp": self._method_help,
            "system.methodSignature": self._method_signature,
        }

    async def answer(self, request: bytes) -> bytes:
        try:
            name, arguments = xml_rpc.read_call(request)
            if name not in self._methods:
                return _fault("Exception", f'method "{name}" is not supported')
            if (misfit := _misfit(self._methods[name], len(arguments))) is not None:
                return _fault("TypeError", f"{name}(): {misfit}")
            return xml_rpc.write_result(await self._methods[name](*arguments))
        except InputError as error:
            return _fault(_REFUSAL, str(error))
        except Exception as error:
            self._tell_operator(error)
            # The cause may name paths and hosts, and the client has not authenticated.
            if isinstance(error, StoreError):
                return _fault("trueup.StoreError", "the server cannot use its store; see its log")
            return _fault(type(error).__name__, "internal error; see the server's log")

    async def close(self) -> None:
        """After the writes that were asked for, so that their answers go out."""
        with suppress(StoreError):
            await asyncio.wrap_future(self._writer.submit(lambda _: None))
        self._waiters.close()

    async def _take(self, tags: Any = None, sandbox: Any = None) -> int:
        """takeTicket([tags[, sandbox]]): the id of a new ticket."""
        if not isinstance(tags, list | None):
            raise InputError("tags should be an array of strings")
        words = [_word(each, "a tag") for each in tags or ()]
        sandbox = None if sandbox is None else _word(sandbox, "a sandbox")
        taking = self._writer.submit(lambda around: tickets.take(around, words, sandbox))
        try:
            ticket = await asyncio.wrap_future(taking)
        except asyncio.CancelledError:
            taking.add_done_callback(self._give_back)
            raise
        if _was_lent(ticket):
            self._just_lent.append(ticket)
        return ticket.id

    def _give_back(self, taking: Future[Ticket]) -> None:
        """Its client hung up without learning the id, so nobody would ever close it."""
        if taking.cancelled() or taking.exception() is not None:
            return
        id = taking.result().id

        def tell(closing: Future[Ticket]) -> None:
            if isinstance(error := closing.exception(), Exception):
                self._journal.failure(f"closing ticket {id}", error, "its client has hung up")

        self._close_soon(id).add_done_callback(tell)

    def _close_soon(self, id: int) -> Future[Ticket]:
        return self._writer.submit(lambda around: tickets.close(around, id))

    async def _collect(self, ticket_id: Any) -> dict[str, Any]:
        """collectTicket(id): ready, output, closed and failed; all nil for an unknown id."""
        try:
            ticket = await self._read(_number(ticket_id))
        except InputError:
            return _UNKNOWN
        return {
            "ready": _was_lent(ticket),
            "output": _data(ticket) if _was_lent(ticket) else None,
            "closed": ticket.state is TicketState.CLOSED,
            "failed": ticket.state is TicketState.FAILED,
        }

    async def _wait(self, ticket_id: Any) -> bytes:
        """waitTicket(id): the machine's data, once the ticket has one."""
        id = _number(ticket_id)
        ticket = next((t for t in self._just_lent if t.id == id), None) or await self._read(id)
        if ticket.state is TicketState.WAITING:
            ticket = await self._waiters.settled(ticket.id)
        if not _was_lent(ticket):
            raise InputError(f"ticket {ticket.id} is {ticket.state} and has no resource")
        return _data(ticket)

    async def _close(self, ticket_id: Any) -> None:
        """closeTicket(id): gives the machine back. Safe to repeat."""
        id = _number(ticket_id)
        closing = asyncio.wrap_future(self._close_soon(id))
        try:
            # It is closed even if the client does not stay for the answer.
            await asyncio.shield(closing)
        except tickets.NoSuchTicket:
            await self._read(id)

    async def _my_id(self) -> str:
        """my_id(): names the process that answers."""
        return f"<Trueup(pid {os.getpid()})>"

    async def _list_methods(self) -> list[str]:
        """system.listMethods(): the names of the methods."""
        return sorted(self._methods)

    async def _method_help(self, method_name: Any) -> str:
        """system.methodHelp(name): what a method does."""
        method = self._methods.get(str(method_name))
        return (method and method.__doc__) or ""

    async def _method_signature(self, method_name: Any) -> str:
        """system.methodSignature(name): not supported."""
        return "signatures not supported"

    async def _read(self, id: int) -> Ticket:
        # A read of SQLite waits for nobody, and takes less time than a trip to another thread.
        if self._around.store.is_local:
            return self._look_up(id)
        return await asyncio.to_thread(self._look_up, id)

    def _look_up(self, id: int) -> Ticket:
        with suppress(tickets.NoSuchTicket):
            return tickets.check(self._around, id)
        with self._around.store.read() as transaction:
            ledger = Ledger(transaction)
            if not 0 < id <= ledger.last_id("ticket"):
                raise tickets.NoSuchTicket(id)
            # resalloc keeps closed tickets for ever. Here they are pruned, and not imported.
            closed = Ticket(id=id, tags=(), state=TicketState.CLOSED, taken=0, since=0)
            return ledger.ticket(id) or closed

    def _tell_operator(self, error: Exception) -> None:
        """Once, though every client meets the same trouble every few seconds."""
        trouble, now = repr(error), self._around.clock()
        if trouble != self._said[0] or now > self._said[1] + _SAY_AGAIN_AFTER:
            self._said = (trouble, now)
            self._journal.failure("a client's call", error, "it was answered with a fault")


@functools.lru_cache(maxsize=64)
def _misfit(method: Callable[..., object], arguments: int) -> str | None:
    try:
        inspect.signature(method).bind(*range(arguments))
    except TypeError as error:
        return str(error)
    return None


def _fault(kind: str, text: str) -> bytes:
    return xml_rpc.write_fault(f"<class '{kind}'>:{text}")


def _word(given: Any, what: str) -> str:
    # A tag such as 64 is a number once a client has read it from YAML.
    if type(given) not in (str, int):
        raise InputError(f"{what} should be a string")
    return str(given)


def _number(ticket_id: Any) -> int:
    text = str(ticket_id).strip()
    if type(ticket_id) in (str, int) and text.isascii() and text.isdigit() and len(text) < 19:
        return int(text)
    raise InputError(f"no such ticket {text[:100]}")


def _was_lent(ticket: Ticket) -> bool:
    return ticket.machine is not None


def _data(ticket: Ticket) -> bytes:
    return base64.b64decode(ticket.data or "")
