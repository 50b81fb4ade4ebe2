"""Puts the commands together, and turns every ending into an exit code."""

import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer

from trueup.cli import (
    changing,
    daemon,
    keys,
    operating,
    options,
    orphans,
    reading,
    records,
    resalloc,
    resalloc_maint,
    services,
    tickets,
)
from trueup.cli.invocation import Command, Exit, Invocation
from trueup.cli.options import PlainUsage
from trueup.cli.signals import Interrupted, OutOfTime
from trueup.cli.text import Styled, one_line
from trueup.model.errors import InputError, TrueupError

_STORE_OPTIONS = {
    "state": options.State,
    "key_file": options.KeyFile,
    "settle": options.Settle,
    "server": options.Server,
    "api_key": options.ApiKey,
}
_COMMANDS: dict[str, Command] = {
    "validate": changing.validate,
    "plan": changing.plan,
    "apply": changing.apply,
    "destroy": changing.destroy,
    "rollback": changing.rollback,
    "status": reading.status,
    "why": reading.why,
    "output": reading.output,
    "events": reading.events,
    "logs": reading.logs,
    "graph": reading.graph,
    "retry": changing.retry,
    "replace": changing.replace,
    "scale": changing.scale,
    "forget": operating.forget,
    "cancel": operating.cancel,
    "import": operating.import_object,
    **orphans.COMMANDS,
    **daemon.COMMANDS,
}
_STATE_COMMANDS: dict[str, Command] = {
    "backup": records.backup,
    "restore": records.restore,
    "migrate": records.migrate,
}
_FAMILIES = {
    "ticket": ("Borrow machines from pools.", tickets.COMMANDS),
    "service": ("Orchestrate a service.", services.COMMANDS),
    "key": ("Make and revoke keys for the HTTP API.", keys.COMMANDS),
    "state": ("Back up, restore and move the store.", _STATE_COMMANDS),
    "resalloc-maint": ("Manage machines, as resalloc-maint does.", resalloc_maint.COMMANDS),
}
_EXIT_CODES = (
    "Exit codes: 0 as asked, 1 failed, 2 bad input, 3 timed out, 4 changes found by"
    " `plan --check`, 130 interrupted."
)


def run(arguments: Sequence[str]) -> int:
    call = Invocation()
    with call.signals.handled():
        try:
            code = _dispatch(call, arguments)
        except Interrupted:
            if call.err.is_terminal:
                call.err.line()
            if call.command not in ("events", "logs"):
                then = "; rerun it to continue" if call.plan else ""
                call.fail(f"{call.command} interrupted{then}")
            return Exit.STOPPED
        if code in (Exit.OK, Exit.CHANGES) and call.out.failure:
            call.err.line(f"{call.command} failed: cannot write its output: {call.out.failure}")
            return Exit.FAILED
        return code


def _dispatch(call: Invocation, arguments: Sequence[str]) -> int:
    try:
        app = build_app(arguments[0] if arguments else None)
        typer.main.get_command(app).main(list(arguments), prog_name="trueup", obj=call)
    except SystemExit as ending:
        if ending.code == Exit.BAD_INPUT and "--json" in arguments:
            call.json = True
            call.answer_failure("bad usage; see standard error")
        return int(ending.code or 0)
    except OutOfTime:
        call.fail(f"{call.command} timed out while planning; nothing was changed")
        return Exit.TIMED_OUT
    except InputError as error:
        messages = [one_line(str(mistake)) for mistake in error.mistakes]
        call.answer_failure(f"{call.command} refused: {'; '.join(messages)}", errors=messages)
        call.err.lines([Styled("error: ", "bold red"), message] for message in messages)
        return Exit.BAD_INPUT
    except (TrueupError, OSError) as error:
        prefix = f"{call.command} failed: "
        call.fail(prefix + str(error).removeprefix(prefix))
        return Exit.FAILED
    except Exception as error:
        if call.signals.leaving:
            # Some libraries turn whatever interrupts their import into an error of their own.
            raise Interrupted from None
        import traceback

        # A bug, so the traceback is wanted; but even then a run ends with its verdict.
        call.err.lines([line] for line in traceback.format_exc().splitlines())
        call.fail(f"{call.command} failed: internal error: {type(error).__name__}: {error}")
        return Exit.FAILED
    return Exit.OK


def build_app(first_word: str | None = None) -> typer.Typer:
    """If the word names a command, the others are left out: Typer builds all that it is given."""
    names = {*_COMMANDS, *_FAMILIES, "resalloc"}
    wanted = names & {first_word} or names
    plain: dict[str, Any] = {
        "rich_markup_mode": None,
        "no_args_is_help": True,
        "context_settings": {"help_option_names": ["-h", "--help"], "max_content_width": 100},
    }
    app = typer.Typer(epilog=_EXIT_CODES, **plain)
    app.callback()(_before_command)
    for name, command in _COMMANDS.items():
        if name in wanted:
            app.command(name, cls=PlainUsage)(_for_typer(name, command))
    for family, (purpose, commands) in _FAMILIES.items():
        if family in wanted:
            verbs = typer.Typer(help=purpose, **plain)
            for name, command in commands.items():
                verbs.command(name, cls=PlainUsage)(_for_typer(f"{family} {name}", command))
            app.add_typer(verbs, name=family)
    if "resalloc" in wanted:
        app.add_typer(resalloc.build(_show_version, **plain), name="resalloc")
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"trueup {version('trueup')}")
        raise typer.Exit


def _before_command(
    ctx: typer.Context,
    state: options.State = None,
    key_file: options.KeyFile = None,
    settle: options.Settle = None,
    server: options.Server = None,
    api_key: options.ApiKey = None,
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Make real infrastructure match a description. Kill it at any instant, and rerun."""
    ctx.obj.store_options.update(
        state=state, key_file=key_file, settle=settle, server=server, api_key=api_key
    )


def _for_typer(name: str, command: Command) -> Callable[..., None]:
    """Spells out groups of options, and adds those that `command` gets as its Invocation."""
    declared = _parameters(command)[1:]
    groups = {each.name: each.annotation for each in declared if each.annotation in options.GROUPS}
    own = [
        spelled
        for each in declared
        for spelled in (_parameters(groups[each.name]) if each.name in groups else [each])
    ]

    def invoke(
        ctx: typer.Context, json: bool = False, unused_yes: bool = False, **arguments: Any
    ) -> None:
        call: Invocation = ctx.obj
        call.command, call.json = name, json
        for key in _STORE_OPTIONS:
            if (value := arguments.pop(key)) is not None:
                call.store_options[key] = value
        for key, group in groups.items():
            arguments[key] = group(*map(arguments.pop, group._fields))
        raise typer.Exit(command(call, **arguments) or Exit.OK)

    def parameter(key: str, annotation: Any, **more: Any) -> inspect.Parameter:
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        return inspect.Parameter(key, kind, annotation=annotation, **more)

    if "yes" not in (each.name for each in own):
        own.append(parameter("unused_yes", options.UnusedYes, default=False))
    parameters = [
        parameter("ctx", typer.Context),
        *own,
        parameter("json", options.Json, default=False),
        *(parameter(key, option, default=None) for key, option in _STORE_OPTIONS.items()),
    ]
    vars(invoke)["__signature__"] = inspect.Signature(parameters)
    invoke.__annotations__ = {each.name: each.annotation for each in parameters}
    invoke.__doc__ = command.__doc__
    return invoke


def _parameters(function: Callable[..., object]) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())
