"""resalloc's client command. It speaks XML-RPC, so it works with either server, from any host."""

import functools
import re
import time
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer import Argument, Option

from trueup.cli.invocation import Command, Exit, Invocation
from trueup.cli.options import PlainUsage
from trueup.cli.signals import Interrupted
from trueup.cli.text import one_line
from trueup.model.errors import InputError, TrueupError

_RETRY_AFTER = 3.0
# The faults of a server whose database is in trouble: Trueup's, and resalloc's.
_PASSING_FAULT = re.compile(r"<class '(trueup\.StoreError|[\w.]+\.(Operational|Timeout)Error)'>")
_PASSING_STATUS = (502, 503, 504)

Id = Annotated[str, Argument(metavar="ID", help="The ticket.")]


def interruptible(verb: Command) -> Command:
    """resalloc's commands exit 1 when they are interrupted."""

    @functools.wraps(verb)
    def guarded(call: Invocation, *arguments: Any, **options: Any) -> Exit | None:
        try:
            return verb(call, *arguments, **options)
        except Interrupted:
            call.err.lines([[], ["Interrupted by user."]])
            return Exit.FAILED

    return guarded


def build(show_version: Callable[[bool], None], **style: Any) -> typer.Typer:
    """Its verbs open no store and print no JSON, so they lack the options that others share."""
    app = typer.Typer(**style)

    @app.callback()
    def before(
        connection: Annotated[
            str, Option(metavar="URL", help="The server.")
        ] = "http://localhost:49100",
        version: Annotated[
            bool, Option("--version", help="Show the version.", callback=show_version)
        ] = False,
    ) -> None:
        """Take and close tickets, as the resalloc command does."""

    @app.command(cls=PlainUsage)
    def ticket(
        ctx: typer.Context,
        tags: Annotated[
            list[str],
            Option("--tag", metavar="TAG", help="What the machine must have. Repeatable."),
        ],
        sandbox: Annotated[
            str | None, Option(metavar="NAME", help="Tickets of one sandbox may reuse a machine.")
        ] = None,
    ) -> None:
        """Take a ticket, and print its id."""
        _run(ctx, _take, tags, *filter(None, [sandbox]))

    @app.command(cls=PlainUsage)
    def ticket_check(ctx: typer.Context, id: Id) -> None:
        """Print a ticket's data. Exit 0 only if it is open and has a machine."""
        _run(ctx, _check, id)

    @app.command(cls=PlainUsage)
    def ticket_wait(ctx: typer.Context, id: Id) -> None:
        """Wait until a ticket has a machine, and print its data."""
        _run(ctx, _wait, id)

    @app.command(cls=PlainUsage)
    def ticket_close(ctx: typer.Context, id: Id) -> None:
        """Close a ticket, and so give its machine back."""
        _run(ctx, _close, id)

    return app


def _run(ctx: typer.Context, verb: Command, *arguments: Any) -> None:
    call: Invocation = ctx.obj
    assert ctx.parent is not None
    call.command = f"resalloc {ctx.info_name}"
    url = ctx.parent.params["connection"]
    raise typer.Exit(interruptible(verb)(call, url, *arguments) or Exit.OK)


def _take(call: Invocation, url: str, *arguments: Any) -> None:
    call.out.line(str(_ask(call, url, "takeTicket", int, *arguments)))


def _check(call: Invocation, url: str, id: str) -> Exit:
    ticket, warning = _ask(call, url, "collectTicket", dict, id), None
    if ticket.get("ready") is None:
        warning = "non-existing ticket"
    elif ticket.get("closed"):
        warning = "already closed ticket"
    elif ticket.get("failed"):
        warning = "assigned resource failed"
    if warning:
        call.err.line(f"WARNING: {warning}")
    if not ticket.get("ready"):
        call.err.line("ticket is still not processed")
        return Exit.FAILED
    _print_data(call, ticket.get("output") or b"")
    return Exit.FAILED if warning else Exit.OK


def _wait(call: Invocation, url: str, id: str) -> None:
    _print_data(call, _ask(call, url, "waitTicket", bytes, id))


def _close(call: Invocation, url: str, id: str) -> None:
    _ask(call, url, "closeTicket", object, id)


def _print_data(call: Invocation, data: bytes) -> None:
    call.out.write(data.decode("latin-1"), "latin-1")


def _ask(call: Invocation, url: str, method: str, kind: type, *arguments: Any) -> Any:
    """Trouble that may pass is waited out. A refusal ends the command."""
    import http.client
    import xmlrpc.client
    from xml.parsers.expat import ExpatError

    try:
        server = xmlrpc.client.ServerProxy(url, use_builtin_types=True)
    except (OSError, ValueError):
        raise InputError("--connection takes a URL, such as http://localhost:49100") from None
    # Without any password that the URL holds.
    place = re.sub(r"//[^/]*@", "//", url)
    while True:
        try:
            answer = getattr(server, method)(*arguments)
        except xmlrpc.client.Fault as fault:
            passing = bool(_PASSING_FAULT.match(str(fault.faultString)))
            cause = re.sub(r"^<class '[^']*'>:", "", str(fault.faultString))
        except xmlrpc.client.ProtocolError as error:
            passing = error.errcode in _PASSING_STATUS
            cause = f"{place} answered {error.errcode} {error.errmsg}"
        except (http.client.InvalidURL, UnicodeError) as error:
            raise InputError(f"cannot call {place}: {error}") from None
        except OSError as error:
            raise TrueupError(f"no answer from {place}: {error.strerror or error}") from None
        except (xmlrpc.client.Error, http.client.HTTPException, ExpatError):
            raise TrueupError(f"{place} does not speak XML-RPC") from None
        else:
            if isinstance(answer, kind):
                return answer
            raise TrueupError(f"{place} does not answer {method} as resalloc does")
        if not passing:
            raise TrueupError(cause)
        call.err.line(one_line(f"{cause}; trying again"))
        time.sleep(_RETRY_AFTER)
