"""The commands that borrow machines from pools."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from trueup.cli import completion, options
from trueup.cli.documents import fields
from trueup.cli.invocation import Command, Exit, Invocation
from trueup.model.durations import format_duration
from trueup.model.errors import InputError

if TYPE_CHECKING:
    from trueup.app.backend import Backend
    from trueup.app.pools.ticket_status import TicketStatus

Id = Annotated[
    int,
    Argument(metavar="ID", help="From `ticket take`.", autocompletion=completion.tickets),
]
Ttl = Annotated[
    str | None,
    Option("--ttl", metavar="DURATION", help="Close it after this long, unless it is renewed."),
]


def take(
    call: Invocation,
    tags: Annotated[
        list[str],
        Option(
            "--tag",
            metavar="TAG",
            help="What the machine must offer. Repeatable.",
            autocompletion=completion.tags,
        ),
    ],
    sandbox: Annotated[
        str | None, Option(metavar="NAME", help="Tickets of one sandbox may reuse a machine.")
    ] = None,
    ttl: Ttl = None,
    key: Annotated[
        str | None, Option(metavar="TEXT", help="A take with the same key gives the same ticket.")
    ] = None,
    wait: Annotated[bool, Option("--wait", help="Return only once it has a machine.")] = False,
    timeout: options.Timeout = None,
) -> Exit:
    """Ask for a machine, and print the ticket's id."""
    # A signal between the take and the wait must not leave a ticket that nobody knows of.
    call.signals.patient = True
    from trueup.cli import ticket_text

    seconds, lifetime = options.duration("--timeout", timeout), options.duration("--ttl", ttl)
    if seconds is not None and not wait:
        raise InputError("--timeout needs --wait")
    if "" in (*tags, key):
        raise InputError("--tag and --key cannot be empty")
    with call.backend() as backend:
        ticket = backend.take_ticket(tags, sandbox, lifetime, key)
        if not call.json:
            call.out.line(str(ticket.id))
        if wait:
            ticket = _await(call, backend, ticket.id, seconds)
        if call.signals.received or call.out.failure or (wait and ticket.state != "lent"):
            # With a key a rerun finds it. Without, it would get a machine that nobody returns.
            left = ticket if key else backend.close_ticket(ticket.id)
            return _fall_short(call, ticket, left, seconds)
        if wait and ticket.ttl:
            ticket = backend.renew_ticket(ticket.id)
    if ticket.state in ("failed", "closed"):
        return _fall_short(call, ticket, ticket, None)
    verdict = ticket_text.standing(ticket)
    call.answer({"ok": True, "verdict": verdict, **fields(ticket)})
    call.err.line(verdict)
    return Exit.OK


def wait(call: Invocation, id: Id, timeout: options.Timeout = None) -> Exit:
    """Wait until a ticket has its machine, and print the machine's data."""
    return _report(call, id, options.duration("--timeout", timeout))


def check(call: Invocation, id: Id) -> Exit:
    """Print the machine's data. Exit 3 if the ticket still waits, and 1 if it is over."""
    return _report(call, id, 0.0)


def renew(
    call: Invocation,
    id: Id,
    ttl: Annotated[
        str | None, Option("--ttl", metavar="DURATION", help="Default: the one that it has.")
    ] = None,
) -> Exit:
    """Start a ticket's time to live again."""
    lifetime = options.duration("--ttl", ttl)
    with call.backend() as backend:
        ticket = backend.renew_ticket(id, lifetime)
    if ticket.state in ("failed", "closed"):
        return _fall_short(call, ticket, ticket, None)
    verdict = f"ticket {id} has no time to live, and stays open until it is closed"
    if ticket.ttl:
        verdict = f"renewed ticket {id} for {format_duration(ticket.ttl)}"
    call.done(verdict, **fields(ticket))
    return Exit.OK


def close(call: Invocation, id: Id) -> None:
    """Give a ticket's machine back, or stop waiting for one. Safe to repeat."""
    from trueup.cli import ticket_text

    with call.backend() as backend:
        ticket = backend.close_ticket(id)
    call.done(ticket_text.standing(ticket), **fields(ticket))


def list_tickets(
    call: Invocation,
    closed: Annotated[bool, Option("--all", help="Those closed in the last week too.")] = False,
) -> None:
    """List the open tickets, and what each has or waits for."""
    from trueup.cli import ticket_text

    with call.backend() as backend:
        found = backend.tickets(closed=closed)
    if call.json:
        call.answer({"tickets": found})
    else:
        call.out.lines(ticket_text.listing(found))


def _report(call: Invocation, id: int, timeout: float | None) -> Exit:
    from trueup.cli import ticket_text

    with call.backend() as backend:
        ticket = _await(call, backend, id, timeout)
    if ticket.state != "lent":
        return _fall_short(call, ticket, ticket, timeout)
    verdict = ticket_text.standing(ticket)
    call.answer({"ok": True, "verdict": verdict, **fields(ticket)})
    if not call.json:
        call.out.value(ticket.data or "")
    return Exit.OK


def _await(call: Invocation, backend: "Backend", id: int, timeout: float | None) -> "TicketStatus":
    from trueup.app.pools.waiting import await_machine
    from trueup.cli.ticket_text import waits

    call.signals.patient = True
    return await_machine(
        backend,
        id,
        timeout,
        tell=lambda reasons: call.err.line(waits(id, reasons)),
        stopped=lambda: call.signals.received,
    )


def _fall_short(
    call: Invocation, found: "TicketStatus", left: "TicketStatus", timeout: float | None
) -> Exit:
    """`found` is the ticket when the command gave up on it, and `left` what it is now."""
    from trueup.cli import ticket_text

    code, verdict = Exit.FAILED, ticket_text.standing(found)
    fate = "it is now closed" if left.state == "closed" else "it stays open"
    if found.state in ("failed", "closed"):
        verdict = f"{call.command} failed: {verdict}"
    elif call.signals.received:
        code, verdict = Exit.STOPPED, f"{call.command} interrupted: {verdict}; {fate}"
    elif call.out.failure:
        verdict = f"{call.command} failed: cannot write its output: {call.out.failure}; {fate}"
    elif call.command == "ticket check":
        code = Exit.TIMED_OUT
    else:
        after = format_duration(timeout or 0.0)
        code, verdict = Exit.TIMED_OUT, f"{call.command} timed out after {after}: {verdict}; {fate}"
    call.fail(verdict, **fields(left) | {"waiting_for": found.waiting_for})
    return code


COMMANDS: dict[str, Command] = {
    "take": take,
    "wait": wait,
    "check": check,
    "renew": renew,
    "close": close,
    "list": list_tickets,
}
