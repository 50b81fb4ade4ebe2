"""The commands that plan, and those that go on to carry the plan out."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from trueup.cli import completion, documents, machines, options
from trueup.cli.invocation import Exit, Invocation
from trueup.cli.text import count, one_line
from trueup.model.errors import InputError

if TYPE_CHECKING:
    from trueup.app.planning import FileRequest


def validate(
    call: Invocation,
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="A Heat or CloudFormation template.")
    ] = None,
    stack: options.StackName = None,
    parameters: options.Parameters = None,
    environments: options.Environments = None,
    resalloc: Annotated[
        Path | None,
        Option(metavar="CONFIG_DIR", help="Check resalloc's server.yaml and pools.yaml instead."),
    ] = None,
) -> None:
    """Check a stack file, without credentials or a store."""
    if resalloc is not None:
        if file or stack or parameters or environments:
            raise InputError("--resalloc goes with no FILE, --stack, -P or -e")
        _validate_resalloc(call, resalloc)
        return
    if file is None:
        raise InputError("missing argument FILE; or pass --resalloc CONFIG_DIR")
    from trueup.app import planning

    definition = planning.validate(
        file_request(options.Source(file, stack, parameters, environments))
    )
    resources, outputs = list(definition.resources), list(definition.outputs)
    contents = f"{count(len(resources), 'resource')}, {count(len(outputs), 'output')}"
    call.done(f"{file} is valid: {contents}", resources=resources, outputs=outputs)


def _validate_resalloc(call: Invocation, folder: Path) -> None:
    from trueup.app.resalloc.config import read_config

    config = read_config(folder)
    warnings = [str(each) for each in config.warnings]
    for warning in warnings:
        call.err.line(one_line(f"warning: {warning}"))
    verdict = f"{folder} is valid: {count(len(config.pools), 'pool')}"
    call.done(verdict, pools=list(config.pools), warnings=warnings)


def plan(
    call: Invocation,
    source: options.Source,
    run: options.Run,
    check: Annotated[bool, Option("--check", help="Exit 4 if there are changes.")] = False,
) -> Exit:
    """Show what apply would do, and why. Changes nothing."""
    call.will_plan(source.file.stem if source.stack is None else source.stack)
    from trueup.cli import plan_text

    request, limit = file_request(source), options.duration("--timeout", run.timeout)
    with call.backend(run.parallel) as backend, call.signals.limit(limit):
        proposal = backend.plan(request.name, request)
    call.plan = found = proposal.plan
    if not call.json:
        call.out.lines(plan_text.whole(found, verbose=run.verbose, with_outputs=True))
    call.err.lines([f"note: {each}"] for each in proposal.notes)
    if proposal.guarded and not run.allow_data_loss:
        call.err.line(f"note: apply needs --allow-data-loss for {', '.join(proposal.guarded)}")
    if found.failures:
        call.err.lines([f"also: {one_line(str(each))}"] for each in found.failures[1:])
        call.fail(f"plan failed: {found.failures[0]}")
        return Exit.FAILED
    call.answer(documents.of_plan(found, True, plan_text.summary(found)))
    return Exit.CHANGES if check and found.actions else Exit.OK


def apply(
    call: Invocation,
    source: options.Source,
    run: options.Run,
    rollback_on_failure: Annotated[
        bool, Option("--rollback-on-failure", help="If it fails, apply the last good revision.")
    ] = False,
) -> Exit:
    """Install, resume, update or repair a stack."""
    call.will_plan(source.file.stem if source.stack is None else source.stack)
    from trueup.cli.foreground import Foreground

    request = file_request(source)
    return Foreground(call, run, rollback_on_failure).carry_out(request.name, request)


def destroy(
    call: Invocation,
    stack: options.Stack,
    run: options.Run,
    if_exists: Annotated[
        bool, Option("--if-exists", help="Succeed if there is no such stack.")
    ] = False,
) -> Exit:
    """Delete everything of a stack, half-made things too."""
    nothing = call.will_plan(stack)
    from trueup.app.addresses import NoSuchStack
    from trueup.app.changes import Destroy
    from trueup.cli.foreground import Foreground

    try:
        return Foreground(call, run).carry_out(stack, Destroy())
    except NoSuchStack:
        if not if_exists:
            raise
    verdict = f"destroy succeeded: there is no stack '{stack}'"
    call.done(**documents.of_plan(nothing, True, verdict))
    return Exit.OK


def rollback(
    call: Invocation,
    stack: options.Stack,
    run: options.Run,
    to: Annotated[
        int | None, Option("--to", metavar="N", min=1, max=2**31 - 1, help="Another revision.")
    ] = None,
) -> Exit:
    """Apply the last revision that succeeded."""
    call.will_plan(stack)
    from trueup.app.changes import Rollback
    from trueup.cli.foreground import Foreground

    return Foreground(call, run).carry_out(stack, Rollback(to))


def retry(
    call: Invocation,
    address: options.Address,
    run: options.Run,
) -> Exit:
    """Try a resource again now, then what waits for it."""
    call.will_plan(address.partition("/")[0])
    from trueup.app.addresses import split_address
    from trueup.app.changes import Retry
    from trueup.cli.foreground import Foreground

    stack, resource = split_address(address)
    foreground = Foreground(call, run)
    if machines.retry(call, stack, resource):
        return Exit.OK
    return foreground.carry_out(stack, Retry(resource))


def replace(
    call: Invocation,
    address: options.Address,
    run: options.Run,
) -> Exit:
    """Make a resource anew, and delete the old one."""
    call.will_plan(address.partition("/")[0])
    from trueup.app.addresses import split_address
    from trueup.app.changes import Replace
    from trueup.cli.foreground import Foreground

    stack, resource = split_address(address)
    foreground = Foreground(call, run)
    if machines.replace(call, stack, resource, yes=run.yes):
        return Exit.OK
    return foreground.carry_out(stack, Replace(resource))


def scale(
    call: Invocation,
    address: Annotated[
        str,
        Argument(
            metavar="STACK/GROUP", help="A Trueup::Group.", autocompletion=completion.addresses
        ),
    ],
    size: Annotated[int, Argument(metavar="N", help="How many members it is to have.")],
    run: options.Run,
    remove: Annotated[
        list[str] | None,
        Option("--remove", metavar="MEMBER", help="A member that is to go. Repeatable."),
    ] = None,
) -> Exit:
    """Resize a group, until the size in its file changes."""
    call.will_plan(address.partition("/")[0])
    from trueup.app.addresses import split_address
    from trueup.app.changes import Scale
    from trueup.cli.foreground import Foreground

    stack, group = split_address(address)
    return Foreground(call, run).carry_out(stack, Scale(group, size, tuple(remove or ())))


def file_request(source: options.Source) -> "FileRequest":
    from trueup.app.planning import FileRequest

    return FileRequest(
        file=source.file,
        stack=source.stack,
        parameters=options.parse_parameters(source.parameters),
        environments=source.environments or (),
        reset_parameters=source.reset_parameters,
        only=source.only or (),
        allow_mass_delete=source.allow_mass_delete,
    )
