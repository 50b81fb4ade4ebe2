"""The commands that orchestrate a service."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from trueup.cli import completion, options
from trueup.cli.invocation import Command, Exit, Invocation
from trueup.cli.text import Styled, one_line
from trueup.model.errors import InputError

if TYPE_CHECKING:
    from trueup.app.backend import Backend, Service
    from trueup.app.reading.service_status import OrchestrationStatus

Address = Annotated[
    str,
    Argument(metavar="STACK/RES", help="A Trueup::Service.", autocompletion=completion.addresses),
]
Wait = Annotated[bool, Option("--wait", help="Carry it out, and return with its verdict.")]
To = Annotated[
    str | None, Option("--to", metavar="NODE", help="Where to. Default: the best other node.")
]


def _plain(kind: str, purpose: str) -> Command:
    def command(
        call: Invocation, address: Address, wait: Wait = False, timeout: options.Timeout = None
    ) -> Exit:
        return _orchestrate(call, address, kind, wait, timeout)

    command.__doc__ = purpose
    return command


def unprovision(
    call: Invocation,
    address: Address,
    wait: Wait = False,
    timeout: options.Timeout = None,
    allow_data_loss: options.AllowDataLoss = False,
) -> Exit:
    """Stop it and undo its provisioning, on the followers first."""
    return _orchestrate(call, address, "unprovision", wait, timeout, None, allow_data_loss)


def switch(
    call: Invocation,
    address: Address,
    to: To = None,
    wait: Wait = False,
    timeout: options.Timeout = None,
) -> Exit:
    """Stop it where it runs, and start it on another node."""
    return _orchestrate(call, address, "switch", wait, timeout, to)


def freeze(call: Invocation, address: Address, wait: Wait = False) -> None:
    """Keep daemons from starting, restarting or moving it."""
    _set_frozen(call, address, True)


def unfreeze(call: Invocation, address: Address, wait: Wait = False) -> None:
    """Have daemons look after it again."""
    _set_frozen(call, address, False)


def abort(call: Invocation, address: Address, wait: Wait = False) -> None:
    """End the open orchestration and its scripts. What has been done stays done."""
    with _service(call, address) as (_, service):
        call.done(service.abort())


def status(call: Invocation, address: Address) -> None:
    """Show each resource on each node."""
    from trueup.cli import service_text

    with _service(call, address) as (_, service):
        found = service.status()
    call.answer(found)
    if not call.json:
        call.out.lines(service_text.whole(found))


def _set_frozen(call: Invocation, address: str, frozen: bool) -> None:
    with _service(call, address) as (_, service):
        call.done(service.set_frozen(frozen))


@contextmanager
def _service(call: Invocation, address: str) -> Iterator[tuple["Backend", "Service"]]:
    from trueup.app.addresses import split_address

    stack, name = split_address(address)
    with call.backend() as backend, backend.service(stack, name) as service:
        yield backend, service


def _orchestrate(
    call: Invocation,
    address: str,
    kind: str,
    wait: bool,
    timeout: str | None,
    to: str | None = None,
    allow_data_loss: bool = False,
) -> Exit:
    from trueup.app.addresses import split_address
    from trueup.cli import status_text

    (stack, name), seconds = split_address(address), options.duration("--timeout", timeout)
    if seconds is not None and not wait:
        raise InputError("--timeout needs --wait")
    with _service(call, address) as (backend, service):
        history = backend.events(stack, 0)
        history.read(last=1)
        deadline = backend.clock() + (math.inf if seconds is None else seconds)
        asked = service.ask(kind, to, attended=wait, allow_data_loss=allow_data_loss)
        if not wait:
            then = f"`trueup service status {address}` shows how it goes"
            call.done(f"{kind} accepted; {then}", **_details(address, asked))
            return Exit.OK
        call.signals.patient = True
        told: set[str] = set()
        while asked.verdict is None and not call.signals.received and backend.clock() < deadline:
            asked = service.advance(asked.number)
            events = [e for e in history.read() if e.resource == name and e.text != asked.verdict]
            call.err.lines(map(status_text.event, events))
            told |= {each.text for each in events}
    return _conclude(call, address, asked, told, timeout)


def _conclude(
    call: Invocation,
    address: str,
    asked: "OrchestrationStatus",
    told: set[str],
    timeout: str | None,
) -> Exit:
    details = _details(address, asked)
    for warning in asked.warnings:
        if warning not in told:
            call.err.line(Styled(f"warning: {one_line(warning)}", "yellow"))
    if asked.ending == "succeeded":
        call.done(f"{asked.kind} succeeded", **details)
        return Exit.OK
    how = "interrupted" if call.signals.received else f"timed out after {timeout}"
    verdict = asked.verdict or f"{asked.kind} {how}; rerun it to continue"
    call.err.lines([Styled(f"also: {one_line(str(f))}", "red")] for f in asked.failures[1:])
    call.fail(verdict, **details)
    if asked.verdict is not None:
        return Exit.FAILED
    return Exit.STOPPED if call.signals.received else Exit.TIMED_OUT


def _details(address: str, asked: "OrchestrationStatus") -> dict[str, object]:
    return {
        "service": address,
        "orchestration": asked.number,
        "failures": asked.failures,
        "warnings": list(asked.warnings),
    }


COMMANDS: dict[str, Command] = {
    "status": status,
    "provision": _plain("provision", "Set it up on every node, the leader first, and start it."),
    "unprovision": unprovision,
    "start": _plain("start", "Start it, on the next node if one fails."),
    "stop": _plain("stop", "Stop it, and keep it stopped."),
    "restart": _plain("restart", "Stop it and start it, one node at a time."),
    "switch": switch,
    "giveback": _plain("giveback", "Move it to the nodes that its placement puts first."),
    "freeze": freeze,
    "unfreeze": unfreeze,
    "abort": abort,
}
