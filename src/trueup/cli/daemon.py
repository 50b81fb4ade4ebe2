"""The commands that run the daemon, and that suspend its work on a stack."""

import inspect
import math
import queue
from contextlib import ExitStack, closing, suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from trueup.cli import completion, options
from trueup.cli.invocation import Command, Invocation
from trueup.model.durations import SHORTEST_KEEP
from trueup.model.errors import InputError, StoreError

if TYPE_CHECKING:
    from trueup.app.orphans import SweepPolicy
    from trueup.server.web import Web

_STDERR = 2
_SHORTEST_PERIOD = 0.1
_HEED_SIGNALS = 0.5
# The options of `serve` that `worker` lacks.
_SERVING = (
    *("resalloc", "listen", "no_import", "api_listen"),
    *("tls_cert", "tls_key", "allow_plain_http", "rate_limit", "uploads"),
)


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


class LogLevel(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


def serve(
    call: Invocation,
    resalloc: Annotated[
        Path | None,
        Option(metavar="CONFIG_DIR", help="Run resalloc's pools, and serve its clients."),
    ] = None,
    listen: Annotated[
        str | None,
        Option(
            metavar="HOST:PORT",
            help="Where to serve. Default: 127.0.0.1:7480, or with --resalloc as in server.yaml.",
        ),
    ] = None,
    api_listen: Annotated[
        str | None,
        Option(metavar="HOST:PORT", help="With --resalloc: serve the API too, at this address."),
    ] = None,
    tls_cert: Annotated[
        Path | None, Option(metavar="FILE", help="Serve HTTPS, with this PEM certificate chain.")
    ] = None,
    tls_key: Annotated[
        Path | None, Option(metavar="FILE", help="Its private key, if that is in another file.")
    ] = None,
    allow_plain_http: Annotated[
        bool, Option("--allow-plain-http", help="Serve the API beyond loopback without TLS.")
    ] = False,
    rate_limit: Annotated[
        int | None,
        Option(metavar="N", min=1, max=10**6, help="Requests a second for each key. Default: 100."),
    ] = None,
    uploads: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Where uploaded stacks live. Default: in the state folder."),
    ] = None,
    no_import: Annotated[
        bool, Option("--no-import", help="Start without importing resalloc's database.")
    ] = False,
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
    keep: Annotated[
        str | None,
        Option(
            metavar="DURATION",
            help="Prune history and what is deleted after this long at the latest.",
        ),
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
    find_orphans: Annotated[
        str | None,
        Option(
            metavar="DURATION",
            help="How often to look for orphans, for the dashboard and metrics. Default: never.",
        ),
    ] = None,
    webhook: Annotated[
        str | None,
        Option(
            metavar="URL",
            envvar="TRUEUP_WEBHOOK",
            show_envvar=False,
            help="POST failed runs and overdue records here. Or set TRUEUP_WEBHOOK.",
        ),
    ] = None,
) -> None:
    """Run the daemon, with its HTTP API and dashboard, until stopped."""
    # None asks it to stop. Unlike an Event, this may be used from a signal handler.
    endings: queue.SimpleQueue[StoreError | None] = queue.SimpleQueue()
    call.signals.on_first = lambda: endings.put(None)
    call.signals.patient = True

    from trueup.app.background.daemon import Daemon, DaemonOptions
    from trueup.app.background.journal import Journal
    from trueup.app.background.memory import share_one_heap
    from trueup.app.background.reporting import ReportOptions
    from trueup.cli.daemon_log import Log, relayed

    share_one_heap()
    stand_in = None
    if resalloc is not None:
        from trueup.app.resalloc.settings import STACK
        from trueup.server.stand_in import StandIn

        stand_in = StandIn(resalloc, listen, call.settings(), take_over=not no_import)
        stacks = stacks and [*stacks, STACK]
    elif api_listen is not None or no_import:
        raise InputError("--api-listen and --no-import need --resalloc")
    web = _web(
        call,
        call.command == "serve" and (resalloc is None or api_listen is not None),
        listen=listen if resalloc is None else api_listen,
        tls_cert=tls_cert,
        tls_key=tls_key,
        allow_plain_http=allow_plain_http,
        rate_limit=rate_limit,
        uploads=uploads,
    )
    finding = options.duration("--find-orphans", find_orphans, 1.0)
    chosen = DaemonOptions(
        period=options.duration("--period", period, _SHORTEST_PERIOD),
        stacks=tuple(dict.fromkeys(stacks or ())),
        orphans=_policy(delete_orphans, orphan_grace, orphan_cap, stacks),
        reports=ReportOptions(webhook=webhook or None, find_orphans=finding),
        keep=options.duration("--keep", keep, SHORTEST_KEEP) or math.inf,
        uploads=uploads,
    )
    in_json = log_format is LogFormat.JSON
    with call.open(parallel) as around, closing(Log(_STDERR, log_level, in_json=in_json)) as log:
        journal = Journal(around, log.write)
        daemon = Daemon(around, chosen, journal, endings.put)
        with relayed(journal):
            with ExitStack() as serving:
                chores = []
                if stand_in is not None:
                    chores = serving.enter_context(stand_in.running(around, journal, log.write))
                if web is not None:
                    serving.enter_context(web.running(around, journal))
                daemon.start()
                for chore in chores:
                    daemon.add(chore)
                error = _await(endings)
                journal.say("error" if error else "info", f"stopping: {error or 'asked to'}")
            daemon.stop()
            journal.say("info", "stopped")
    if error is not None:
        raise error
    call.answer({"ok": True, "verdict": f"{call.command} stopped"})


def worker(call: Invocation, **chosen: Any) -> None:
    """Run the daemon without HTTP: finish open runs, mend drift and heal."""
    serve(call, **chosen)


vars(worker)["__signature__"] = inspect.Signature(
    [each for each in inspect.signature(serve).parameters.values() if each.name not in _SERVING]
)


def _web(call: Invocation, wanted: bool, **asked: Any) -> "Web | None":
    given = {name: value for name, value in asked.items() if value not in (None, False)}
    if wanted:
        from trueup.server.web import Web, WebOptions

        return Web(WebOptions(**given), call.settings())
    for name in given:
        raise InputError(f"with --resalloc, --{name.replace('_', '-')} needs --api-listen")
    return None


def _await(endings: "queue.SimpleQueue[StoreError | None]") -> StoreError | None:
    # Any thread may take a signal, and its handler then runs only when this one next wakes.
    while True:
        with suppress(queue.Empty):
            return endings.get(timeout=_HEED_SIGNALS)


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
    return (
        policy
        if grace is None
        else replace(policy, grace=options.duration("--orphan-grace", grace))
    )


def pause(call: Invocation, stack: options.Stack) -> None:
    """Have daemons leave a stack alone. Commands still work on it."""
    _set_paused(call, stack, True, f"paused {stack}", f"{stack} is already paused")


def resume(call: Invocation, stack: options.Stack) -> None:
    """Have daemons look after a paused stack again."""
    _set_paused(call, stack, False, f"resumed {stack}", f"{stack} is not paused")


def _set_paused(call: Invocation, stack: str, paused: bool, done: str, needless: str) -> None:
    with call.backend() as backend:
        changed = backend.set_paused(stack, paused)
    call.done(done if changed else needless, stack=stack, paused=paused, changed=changed)


COMMANDS: dict[str, Command] = {
    "worker": worker,
    "serve": serve,
    "pause": pause,
    "resume": resume,
}
