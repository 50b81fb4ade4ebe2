"""The commands that only read the store."""

import time
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from trueup.cli import completion, documents, options, status_text
from trueup.cli.invocation import Invocation
from trueup.cli.text import as_text
from trueup.model.errors import InputError, did_you_mean
from trueup.model.masking import HIDDEN

_POLL = 0.2
_LARGEST = 2**63 - 1


def status(
    call: Invocation,
    stack: Annotated[
        str | None,
        Argument(metavar="STACK", help="Default: list all.", autocompletion=completion.stacks),
    ] = None,
    whole: Annotated[
        bool, Option("--all", help="List every member of large groups and pools.")
    ] = False,
) -> None:
    """Show the stacks, or one stack's resources, as on record."""
    with call.backend() as backend:
        found = backend.stacks() if stack is None else [backend.stack(stack)]
    if call.json and stack is None:
        call.answer({"stacks": [documents.of_stack(each, whole=False) for each in found]})
    elif call.json:
        call.answer(documents.of_stack(found[0]))
    elif stack is None:
        call.out.lines(status_text.stacks(found))
    else:
        call.out.lines(status_text.stack(found[0], whole=whole))


def output(
    call: Invocation,
    stack: options.Stack,
    key: Annotated[str | None, Argument(metavar="KEY", help="Default: all of them.")] = None,
    reveal: Annotated[bool, Option("--reveal", help="Show hidden values.")] = False,
) -> None:
    """Print a stack's outputs, or the bare value of one."""
    with call.backend() as backend:
        values = backend.outputs(stack, reveal=reveal)
    if key is not None and key not in values:
        known = f"; it has {', '.join(values)}" if values else "; it has none at present"
        raise InputError(f"no output '{key}' in '{stack}'{did_you_mean(key, values) or known}")
    if key is not None and not reveal and HIDDEN in as_text(values[key]):
        call.err.line(f"note: {key} holds a hidden value; --reveal shows it")
    if call.json:
        call.answer(values if key is None else values[key])
    elif key is None:
        call.out.lines(status_text.outputs(values))
    else:
        call.out.value(as_text(values[key]))


def why(
    call: Invocation,
    address: Annotated[
        str,
        Argument(
            metavar="STACK[/RES]",
            help="A stack, or one of its resources.",
            autocompletion=completion.stacks_or_addresses,
        ),
    ],
) -> None:
    """Explain what is unfinished, and what you can do about it."""
    from trueup.cli import why_text

    stack, _, resource = address.partition("/")
    with call.backend() as backend:
        explanation = backend.why(stack, resource or None)
    if call.json:
        call.answer(documents.of_explanation(explanation))
    else:
        call.out.lines(why_text.whole(explanation))


def events(
    call: Invocation,
    stack: options.Stack,
    follow: options.Follow = False,
    last: Annotated[
        int | None,
        Option("--last", "-n", metavar="N", min=1, max=_LARGEST, help="Only the latest N."),
    ] = None,
    after: Annotated[
        int, Option(metavar="ID", min=0, max=_LARGEST, help="Only those after this event.")
    ] = 0,
) -> None:
    """Print a stack's history, oldest first."""
    _refuse_endless_document(call, follow)
    with call.backend() as backend:
        history = backend.events(stack, after)
        while True:
            found, last = history.read(last), None
            if call.json:
                call.answer({"stack": stack, "events": found})
                return
            call.out.lines(status_text.event(each, with_date=True) for each in found)
            if not (follow and _wait_for_more(call)):
                return


def logs(call: Invocation, address: options.Address, follow: options.Follow = False) -> None:
    """Print what a resource's scripts or process wrote."""
    from trueup.app.addresses import split_address

    _refuse_endless_document(call, follow)
    stack, resource = split_address(address)
    if not resource.isprintable():
        raise InputError(f"{resource!r} cannot name a resource")
    with call.backend() as backend, backend.logs(stack, resource, follow=follow) as read:
        lines = read()
        if call.json:
            call.answer({"stack": stack, "resource": resource, "lines": lines})
            return
        call.out.lines([line] for line in lines)
        if not lines and not follow:
            call.err.line(f"note: {address} has logged nothing")
        while follow and _wait_for_more(call):
            call.out.lines([line] for line in read())


class GraphFormat(StrEnum):
    MERMAID = "mermaid"
    DOT = "dot"


def graph(
    call: Invocation,
    stack: options.Stack,
    format: Annotated[
        GraphFormat, Option(case_sensitive=False, help="The language to print it in.")
    ] = GraphFormat.MERMAID,
) -> None:
    """Print a stack's dependencies as Mermaid or DOT."""
    from trueup.cli import graphs

    with call.backend() as backend:
        resources = {each.name: each for each in backend.graph(stack)}
    if call.json:
        call.answer(documents.of_graph(stack, resources))
        return
    lines = graphs.dot(stack, resources) if format is GraphFormat.DOT else graphs.mermaid(resources)
    call.out.lines([line] for line in lines)


def _refuse_endless_document(call: Invocation, follow: bool) -> None:
    if follow and call.json:
        raise InputError("--json prints one whole document, so it cannot be used with --follow")


def _wait_for_more(call: Invocation) -> bool:
    time.sleep(_POLL)
    return call.out.has_reader()
