"""The commands that run the daemon, and that suspend its work on a stack."""

import queue
from contextlib import closing, suppress
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Option

from trueup.cli import completion, options
from trueup.cli.invocation import Command, Invocation
from trueup.model.durations import format_duration, parse_duration
from trueup.model.errors import InputError, StoreError

if TYPE_CHECKING:
    from trueup.app.orphans import SweepPolicy

_STDERR = 2
_SHORTEST_PERIOD = 0.1
_HEED_SIGNALS = 0.5


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


class LogLevel(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


def worker(
    call: Invocation,
    period: Annotated[
        str, Option(metavar="DURATION", help="How often to look at every resource.")
    ] = "60s",
    stacks: Annotated[
        list[str] | None,
        Option(
            "--stack",
            metavar="NAME",
            help="Only this stack. Repeatable. Default: all, new ones too.",
            autocompletion=completion.stacks,
        ),
    ] = None,
    parallel: Annotated[
        int | None, Option(metavar="N", help="The most calls at once for each stack. Default: 50.")
    ] = None,
    log_format: Annotated[
        LogFormat, Option(case_sensitive=False, help="Lines of key=value, or of JSON.")
    ] = LogFormat.TEXT,
    log_level: Annotated[
        LogLevel, Option(case_sensitive=False, help="The least that is logged.")
    ] = LogLevel.INFO,
    delete_orphans: Annotated[
        bool, Option("--delete-orphans", help="Delete what `trueup orphans` lists, unasked.")
    ] = False,
    orphan_grace: Annotated[
        str | None,
        Option(metavar="DURATION", help="How long an orphan must have been seen. Default: 1h."),
    ] = None,
    orphan_cap: Annotated[
        int | None,
        Option(metavar="N", min=1, help="With more orphans than this, delete none. Default: 10."),
    ] = None,
) -> None:
    """Run the daemon: finish open runs, mend drift and heal, until stopped."""
    # None asks it to stop. Unlike an Event, this may be used from a signal handler.
    endings: queue.SimpleQueue[StoreError | None] = queue.SimpleQueue()
    call.signals.on_first = lambda: endings.put(None)
    call.signals.patient = True

    from trueup.app.daemon import Daemon, DaemonOptions
    from trueup.app.journal import Journal
    from trueup.cli.daemon_log import Log, relayed

    chosen = DaemonOptions(
        period=_duration("--period", period, _SHORTEST_PERIOD),
        stacks=tuple(dict.fromkeys(stacks or ())),
        orphans=_policy(delete_orphans, orphan_grace, orphan_cap, stacks),
    )
    in_json = log_format is LogFormat.JSON
    with call.open(parallel) as around, closing(Log(_STDERR, log_level, in_json=in_json)) as log:
        journal = Journal(around, log.write)
        daemon = Daemon(around, chosen, journal, endings.put)
        with relayed(journal):
            daemon.start()
            error = _await(endings)
            journal.say("error" if error else "info", f"stopping: {error or 'asked to'}")
            daemon.stop()
            journal.say("info", "stopped")
    if error is not None:
        raise error
    call.answer({"ok": True, "verdict": f"{call.command} stopped"})


def _await(endings: "queue.SimpleQueue[StoreError | None]") -> StoreError | None:
    # Any thread may take a signal, and its handler then runs only when this one next wakes.
    while True:
        with suppress(queue.Empty):
            return endings.get(timeout=_HEED_SIGNALS)


def _duration(option: str, text: str, least: float = 0.0) -> float:
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise InputError(f"{option}: {error}") from None
    if seconds < least:
        raise InputError(f"{option} should be at least {format_duration(least)}")
    return seconds


def _policy(
    delete: bool, grace: str | None, cap: int | None, stacks: list[str] | None
) -> "SweepPolicy | None":
    from dataclasses import replace

    from trueup.app.orphans import SweepPolicy

    if not delete:
        if grace is not None or cap is not None:
            raise InputError("--orphan-grace and --orphan-cap need --delete-orphans")
        return None
    if stacks:
        raise InputError("--delete-orphans sweeps the whole store, so it cannot go with --stack")
    policy = SweepPolicy() if cap is None else SweepPolicy(cap=cap)
    return policy if grace is None else replace(policy, grace=_duration("--orphan-grace", grace))


def pause(call: Invocation, stack: options.Stack, yes: options.Yes = False) -> None:
    """Have daemons leave a stack alone. Commands still work on it."""
    _set_paused(call, stack, True, f"paused {stack}", f"{stack} is already paused")


def resume(call: Invocation, stack: options.Stack, yes: options.Yes = False) -> None:
    """Have daemons look after a paused stack again."""
    _set_paused(call, stack, False, f"resumed {stack}", f"{stack} is not paused")


def _set_paused(call: Invocation, stack: str, paused: bool, done: str, needless: str) -> None:
    from trueup.app.pausing import set_paused

    with call.open() as around:
        changed = set_paused(around, stack, paused)
    call.done(done if changed else needless, stack=stack, paused=paused, changed=changed)


COMMANDS: dict[str, Command] = {
    "worker": worker,
    "serve": worker,
    "pause": pause,
    "resume": resume,
}
