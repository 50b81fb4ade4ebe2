"""The commands that plan, and those that go on to carry the plan out."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from trueup.cli import documents, machines, options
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

    definition = planning.validate(file_request(file, stack, parameters, environments))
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
    file: options.File,
    stack: options.StackName = None,
    parameters: options.Parameters = None,
    environments: options.Environments = None,
    reset_parameters: options.ResetParameters = False,
    only: options.Only = None,
    check: Annotated[bool, Option("--check", help="Exit 4 if there are changes.")] = False,
    allow_mass_delete: options.AllowMassDelete = False,
    allow_data_loss: options.AllowDataLoss = False,
    timeout: options.Timeout = None,
    parallel: options.Parallel = None,
    verbose: options.Verbose = False,
    # So that a script can give plan and apply the same options.
    yes: Annotated[bool, Option("--yes", "-y", hidden=True)] = False,
) -> Exit:
    """Show what apply would do, and why. Changes nothing."""
    call.will_plan(file.stem if stack is None else stack)
    from trueup.cli import plan_text

    request = file_request(
        file, stack, parameters, environments, reset_parameters, only, allow_mass_delete
    )
    with call.backend(parallel) as backend, call.signals.limit(options.parse_timeout(timeout)):
        proposal = backend.plan(request.name, request)
    call.plan = found = proposal.plan
    if not call.json:
        call.out.lines(plan_text.whole(found, verbose=verbose, with_outputs=True))
    if proposal.guarded and not allow_data_loss:
        call.err.line(f"note: apply needs --allow-data-loss for {', '.join(proposal.guarded)}")
    if found.failures:
        call.err.lines([f"also: {one_line(str(each))}"] for each in found.failures[1:])
        call.fail(f"plan failed: {found.failures[0]}")
        return Exit.FAILED
    call.answer(documents.of_plan(found, True, plan_text.summary(found)))
    return Exit.CHANGES if check and found.actions else Exit.OK


def apply(
    call: Invocation,
    file: options.File,
    stack: options.StackName = None,
    parameters: options.Parameters = None,
    environments: options.Environments = None,
    reset_parameters: options.ResetParameters = False,
    only: options.Only = None,
    yes: options.Yes = False,
    rollback_on_failure: Annotated[
        bool, Option("--rollback-on-failure", help="If it fails, apply the last good revision.")
    ] = False,
    allow_mass_delete: options.AllowMassDelete = False,
    allow_data_loss: options.AllowDataLoss = False,
    timeout: options.Timeout = None,
    parallel: options.Parallel = None,
    verbose: options.Verbose = False,
) -> Exit:
    """Install, resume, update or repair a stack."""
    call.will_plan(file.stem if stack is None else stack)
    from trueup.cli.foreground import Foreground

    request = file_request(
        file, stack, parameters, environments, reset_parameters, only, allow_mass_delete
    )
    run = Foreground(call, yes, allow_data_loss, timeout, parallel, verbose, rollback_on_failure)
    return run.carry_out(request.name, request)


def destroy(
    call: Invocation,
    stack: options.Stack,
    if_exists: Annotated[
        bool, Option("--if-exists", help="Succeed if there is no such stack.")
    ] = False,
    yes: options.Yes = False,
    allow_data_loss: options.AllowDataLoss = False,
    timeout: options.Timeout = None,
    parallel: options.Parallel = None,
    verbose: options.Verbose = False,
) -> Exit:
    """Delete everything of a stack, half-made things too."""
    nothing = call.will_plan(stack)
    from trueup.app.addresses import NoSuchStack
    from trueup.app.changes import Destroy
    from trueup.cli.foreground import Foreground

    run = Foreground(call, yes, allow_data_loss, timeout, parallel, verbose)
    try:
        return run.carry_out(stack, Destroy())
    except NoSuchStack:
        if not if_exists:
            raise
    verdict = f"destroy succeeded: there is no stack '{stack}'"
    call.done(**documents.of_plan(nothing, True, verdict))
    return Exit.OK


def rollback(
    call: Invocation,
    stack: options.Stack,
    to: Annotated[
        int | None, Option("--to", metavar="N", min=1, max=2**31 - 1, help="Another revision.")
    ] = None,
    yes: options.Yes = False,
    allow_data_loss: options.AllowDataLoss = False,
    timeout: options.Timeout = None,
    parallel: options.Parallel = None,
    verbose: options.Verbose = False,
) -> Exit:
    """Apply the last revision that succeeded."""
    call.will_plan(stack)
    from trueup.app.changes import Rollback
    from trueup.cli.foreground import Foreground

    run = Foreground(call, yes, allow_data_loss, timeout, parallel, verbose)
    return run.carry_out(stack, Rollback(to))


def retry(
    call: Invocation,
    address: options.Address,
    yes: options.Yes = False,
    allow_data_loss: options.AllowDataLoss = False,
    timeout: options.Timeout = None,
    parallel: options.Parallel = None,
    verbose: options.Verbose = False,
) -> Exit:
    """Try a resource again now, then what waits for it."""
    call.will_plan(address.partition("/")[0])
    from trueup.app.addresses import split_address
    from trueup.app.changes import Retry
    from trueup.cli.foreground import Foreground

    stack, resource = split_address(address)
    run = Foreground(call, yes, allow_data_loss, timeout, parallel, verbose)
    if machines.retry(call, stack, resource):
        return Exit.OK
    return run.carry_out(stack, Retry(resource))


def replace(
    call: Invocation,
    address: options.Address,
    yes: options.Yes = False,
    allow_data_loss: options.AllowDataLoss = False,
    timeout: options.Timeout = None,
    parallel: options.Parallel = None,
    verbose: options.Verbose = False,
) -> Exit:
    """Make a resource anew, and delete the old one."""
    call.will_plan(address.partition("/")[0])
    from trueup.app.addresses import split_address
    from trueup.app.changes import Replace
    from trueup.cli.foreground import Foreground

    stack, resource = split_address(address)
    run = Foreground(call, yes, allow_data_loss, timeout, parallel, verbose)
    if machines.replace(call, stack, resource, yes=yes):
        return Exit.OK
    return run.carry_out(stack, Replace(resource))


def file_request(
    file: Path,
    stack: str | None,
    parameters: list[str] | None,
    environments: list[Path] | None,
    reset_parameters: bool = False,
    only: list[str] | None = None,
    allow_mass_delete: bool = False,
) -> "FileRequest":
    from trueup.app.planning import FileRequest

    return FileRequest(
        file=file,
        stack=stack,
        parameters=options.parse_parameters(parameters),
        environments=environments or (),
        reset_parameters=reset_parameters,
        only=only or (),
        allow_mass_delete=allow_mass_delete,
    )
