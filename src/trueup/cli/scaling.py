"""The command that resizes a group."""

from typing import Annotated

from typer import Argument, Option

from trueup.cli import completion, options
from trueup.cli.invocation import Command, Exit, Invocation


def scale(
    call: Invocation,
    address: Annotated[
        str,
        Argument(
            metavar="STACK/GROUP", help="A Trueup::Group.", autocompletion=completion.addresses
        ),
    ],
    size: Annotated[int, Argument(metavar="N", help="How many members it is to have.")],
    remove: Annotated[
        list[str] | None,
        Option("--remove", metavar="MEMBER", help="A member that is to go. Repeatable."),
    ] = None,
    yes: options.Yes = False,
    allow_data_loss: options.AllowDataLoss = False,
    timeout: options.Timeout = None,
    parallel: options.Parallel = None,
    verbose: options.Verbose = False,
) -> Exit:
    """Resize a group, until the size in its file changes."""
    call.will_plan(address.partition("/")[0])
    from trueup.app.addresses import split_address
    from trueup.app.changes import Scale
    from trueup.cli.foreground import Foreground

    stack, group = split_address(address)
    run = Foreground(call, yes, allow_data_loss, timeout, parallel, verbose)
    return run.carry_out(stack, Scale(group, size, tuple(remove or ())))


COMMANDS: dict[str, Command] = {"scale": scale}
