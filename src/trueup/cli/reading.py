"""The commands that only read the store."""

from typing import Annotated

from typer import Argument, Option

from trueup.cli import completion, documents, options, status_text
from trueup.cli.invocation import Invocation
from trueup.cli.text import as_text
from trueup.model.errors import InputError, did_you_mean
from trueup.model.masking import HIDDEN


def status(
    call: Invocation,
    stack: Annotated[
        str | None,
        Argument(metavar="[STACK]", help="Default: list all.", autocompletion=completion.stacks),
    ] = None,
) -> None:
    """Show the stacks, or one stack's resources, as on record."""
    from trueup.app.status import list_stacks, stack_status

    with call.open() as around:
        found = list_stacks(around) if stack is None else [stack_status(around, stack)]
    if not call.json:
        call.out.lines(status_text.stacks(found) if stack is None else status_text.stack(found[0]))
    elif stack is None:
        call.answer({"stacks": [documents.of_stack(each, whole=False) for each in found]})
    else:
        call.answer(documents.of_stack(found[0]))


def output(
    call: Invocation,
    stack: options.Stack,
    key: Annotated[str | None, Argument(metavar="[KEY]", help="Default: all of them.")] = None,
    reveal: Annotated[bool, Option("--reveal", help="Show hidden values.")] = False,
) -> None:
    """Print a stack's outputs, or the bare value of one."""
    from trueup.app.status import outputs

    with call.open() as around:
        values = outputs(around, stack, reveal=reveal)
    if key is not None and key not in values:
        known = f"; it has {', '.join(values)}" if values else "; it has none at present"
        raise InputError(f"no output '{key}' in '{stack}'{did_you_mean(key, values) or known}")
    if key is not None and not reveal and HIDDEN in as_text(values[key]):
        call.err.line(f"note: {key} holds a hidden value; --reveal shows it")
    if call.json:
        call.answer(values if key is None else values[key])
    elif key is None:
        call.out.lines(status_text.outputs(values))
    elif call.out.is_terminal:
        call.out.lines([line] for line in as_text(values[key]).split("\n"))
    else:
        # A program is reading, and needs the value exact whatever the locale.
        call.out.write(as_text(values[key]) + "\n", "utf-8")
