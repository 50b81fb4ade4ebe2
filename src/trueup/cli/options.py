"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple, overload

from typer import Argument, Option
from typer.core import TyperCommand

from trueup.cli import completion
from trueup.model.durations import format_duration, parse_duration
from trueup.model.errors import InputError

_OPENING_QUOTES, _CLOSING_QUOTES = ("\u201c", "\u2018", "\u201e"), ("\u201d", "\u2019", "\u201c")

File = Annotated[Path, Argument(metavar="FILE", help="A Heat or CloudFormation template.")]
Stack = Annotated[
    str, Argument(metavar="STACK", help="The stack's name.", autocompletion=completion.stacks)
]
Address = Annotated[
    str,
    Argument(
        metavar="STACK/RES", help="A resource of a stack.", autocompletion=completion.addresses
    ),
]

StackName = Annotated[
    str | None,
    Option(
        "--stack",
        metavar="NAME",
        help="The stack's name. Default: the file's, less its extension.",
        autocompletion=completion.stacks,
    ),
]
Parameters = Annotated[
    list[str] | None,
    Option("--parameter", "-P", metavar="NAME=VALUE", help="Set a parameter. Repeatable."),
]
Environments = Annotated[
    list[Path] | None,
    Option("--environment", "-e", metavar="FILE", help="Read parameters from a file. Repeatable."),
]
ResetParameters = Annotated[
    bool, Option("--reset-parameters", help="Drop the parameters kept from earlier applies.")
]
Only = Annotated[
    list[str] | None,
    Option("--only", metavar="RES", help="Only this resource and what it needs. Repeatable."),
]
AllowMassDelete = Annotated[
    bool, Option("--allow-mass-delete", help="Accept a file that looks cut short.")
]
AllowDataLoss = Annotated[
    bool, Option("--allow-data-loss", help="Allow losing volumes and protected resources.")
]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]
Timeout = Annotated[
    str | None,
    Option("--timeout", metavar="DURATION", help="Exit 3 after this long: 90, 30s, 5m, 1h."),
]
Parallel = Annotated[
    int | None, Option("--parallel", metavar="N", help="The most calls at once. Default: 50.")
]
Verbose = Annotated[
    bool, Option("--verbose", "-v", help="Show the whole plan, however long it is.")
]
Follow = Annotated[bool, Option("--follow", "-f", help="Keep printing until interrupted.")]

# Any command takes it, so that a script need not know which ones ask.
UnusedYes = Annotated[bool, Option("--yes", "-y", hidden=True)]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
State = Annotated[
    str | None,
    Option("--state", metavar="FOLDER|URL", help="Where the store is. Or set TRUEUP_STATE."),
]
KeyFile = Annotated[
    str | None,
    Option("--key-file", metavar="FILE", help="The key for secrets. Or set TRUEUP_KEY_FILE."),
]
Server = Annotated[
    str | None,
    Option("--server", metavar="URL", help="Ask this daemon instead. Or set TRUEUP_SERVER."),
]
ApiKey = Annotated[
    str | None,
    Option("--api-key", metavar="KEY", help="The key for that server. Or set TRUEUP_API_KEY."),
]
Settle = Annotated[
    str | None,
    Option(
        "--settle",
        metavar="DURATION",
        help="How long to look for a create that went unanswered. Or set TRUEUP_SETTLE.",
    ),
]


class PlainUsage(TyperCommand):
    """Typer would put a required argument in braces, which read as a choice."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [
            each.replace("{", "").replace("}", "") for each in super().collect_usage_pieces(ctx)
        ]


class Source(NamedTuple):
    """A stack file, and how to read it."""

    file: File
    stack: StackName = None
    parameters: Parameters = None
    environments: Environments = None
    reset_parameters: ResetParameters = False
    only: Only = None
    allow_mass_delete: AllowMassDelete = False


class Run(NamedTuple):
    """How to carry out a plan."""

    yes: Yes = False
    allow_data_loss: AllowDataLoss = False
    timeout: Timeout = None
    parallel: Parallel = None
    verbose: Verbose = False


# A command's parameter of one of these types stands for all of that type's options.
GROUPS = (Source, Run)


def parse_parameters(assignments: list[str] | None) -> dict[str, str]:
    parameters = {}
    for position, assignment in enumerate(assignments or (), 1):
        name, equals, value = assignment.partition("=")
        if not name or not equals:
            # Not quoted back: it may be a secret that lost its name.
            raise InputError(f"-P takes name=value, which -P number {position} is not")
        if value.endswith("\r"):
            raise InputError(
                f"-P {name} ends in a carriage return;"
                " save the script that gives it with LF line endings"
            )
        if value.startswith(_OPENING_QUOTES) and value.endswith(_CLOSING_QUOTES):
            raise InputError(
                f"-P {name} is in typographic quotes, which the shell keeps; use plain ones"
            )
        parameters[name] = value
    return parameters


@overload
def duration(option: str, text: str, least: float = 0.0) -> float: ...
@overload
def duration(option: str, text: None, least: float = 0.0) -> None: ...
def duration(option: str, text: str | None, least: float = 0.0) -> float | None:
    if text is None:
        return None
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise InputError(f"{option}: {error}") from None
    if seconds < least:
        raise InputError(f"{option} should be at least {format_duration(least)}")
    return seconds
