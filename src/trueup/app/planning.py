"""Turns each kind of request into a proposal. Nothing here changes anything."""

from __future__ import annotations

import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trueup.app.addresses import check_stack_name, known_resource, known_stack
from trueup.app.partial import narrowed
from trueup.controllers import rosters
from trueup.controllers.proposals import Proposal, Snapshot, propose, read_snapshot
from trueup.drivers.catalog import DriverCatalog
from trueup.engine.surroundings import Surroundings
from trueup.model.copying import replace
from trueup.model.definition import Definition, Resource
from trueup.model.driver import Catalog, Scope
from trueup.model.errors import InputError, Mistake
from trueup.model.pools import POOL_TYPE
from trueup.model.runs import Ending, Revision, Stack
from trueup.template import placed_pool

# Fewer removals than this, from the end of a file, are an ordinary edit.
_MASS_DELETE = 3


@dataclass(frozen=True, slots=True)
class FileRequest:
    file: Path
    stack: str | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    environments: Sequence[Path] = ()
    reset_parameters: bool = False
    only: Collection[str] = ()
    allow_mass_delete: bool = False
    # For an upload: where the file came from, and where its scripts are to run.
    origin: str | None = None
    folder: Path | None = None

    @property
    def name(self) -> str:
        return check_stack_name(self.file.stem if self.stack is None else self.stack)


def validate(request: FileRequest) -> Definition:
    """Offline: no store and no credentials."""
    from trueup.template.stack import compile_stack

    return compile_stack(
        request.file,
        stack=request.name,
        catalog=DriverCatalog(),
        parameters=request.parameters,
        environments=request.environments,
        offline=True,
    ).definition


def plan_file(around: Surroundings, request: FileRequest) -> Proposal:
    snapshot = read_snapshot(around, request.name) or Snapshot(Stack(name=request.name))
    revision = read_revision(around, request, snapshot)
    if request.only:
        merged, only = narrowed(snapshot, revision.definition, request.only)
        return propose(around, snapshot, "apply", replace(revision, definition=merged), only=only)
    if not request.allow_mass_delete:
        _refuse_truncated(request.file, snapshot.revision, revision)
    return propose(around, snapshot, "apply", revision)


def plan_destroy(around: Surroundings, stack: str) -> Proposal:
    snapshot = known_stack(around, stack)
    # File and parameters stay, for the apply that mends a delete script which turns out broken.
    nothing = Definition(secrets=snapshot.revision.secrets)
    revision = replace(snapshot.revision, definition=nothing, source="")
    proposal = propose(around, snapshot, "destroy", revision)
    actions = tuple(
        replace(action, reason=action.reason.replace("it is no longer in the stack", "destroy"))
        for action in proposal.plan.actions
    )
    return replace(proposal, plan=replace(proposal.plan, actions=actions))


def plan_rollback(around: Surroundings, stack: str, to: int | None = None) -> Proposal:
    snapshot = known_stack(around, stack)
    if to is None and not snapshot.stack.good_revision:
        raise InputError(f"no revision of '{stack}' has succeeded, so there is none to go back to")
    with around.store.read() as transaction:
        revision = transaction.revision(stack, snapshot.stack.good_revision if to is None else to)
    if revision is None:
        raise InputError(f"'{stack}' has no revision {to}; its latest is {snapshot.stack.revision}")
    present = snapshot.revision.definition
    target = _undo_renames(revision.definition, present)
    if not _undoes_scale(snapshot.stack, explicit=to is not None):
        # Again, for the members that the earlier revision did not have.
        target = _undo_renames(rosters.still_scaled(present, target), present)
    return propose(around, snapshot, "rollback", replace(revision, definition=target))


def plan_retry(around: Surroundings, stack: str, resource: str) -> Proposal:
    """Joins the run if it is still open; otherwise works the resource and what waited for it."""
    snapshot = known_resource(around, stack, resource)
    run, revision = snapshot.stack.run, snapshot.revision
    if run is None:
        raise InputError(f"'{stack}' has never been applied")
    if run.verdict is None and (run.only is None or resource in run.only):
        return replace(propose(around, snapshot, run.kind, revision), only=run.only)
    if run.kind == "destroy":
        return plan_destroy(around, stack)
    names = {resource, *rosters.belonging_to(snapshot, [resource])}
    return propose_around(around, snapshot, "retry", revision, names)


def propose_around(
    around: Surroundings, snapshot: Snapshot, kind: str, revision: Revision, names: Collection[str]
) -> Proposal:
    """Work on these resources and on what waits for them."""
    waiting = set(names)
    for each in revision.definition.resources.values():
        if waiting.intersection(each.depends_on):
            waiting.add(each.name)
    # If nothing else is amiss, work the whole stack, so that the revision can count as good.
    whole = propose(around, snapshot, kind, revision)
    amiss = {each.resource for each in whole.plan.actions}
    amiss |= {each.resource for each in whole.plan.failures}
    return whole if amiss <= waiting else propose(around, snapshot, kind, revision, only=waiting)


def plan_replace(around: Surroundings, stack: str, resource: str) -> Proposal:
    snapshot = known_resource(around, stack, resource)
    definition = snapshot.revision.definition
    if resource not in definition.resources:
        raise InputError(f"{stack}/{resource} is being deleted, so it cannot be replaced")
    remake = rosters.contents(definition, resource)
    if definition.resources[resource].policy is None:
        remake.append(resource)
    elif not remake:
        raise InputError(f"{stack}/{resource} has no members to replace")
    return propose(around, snapshot, "replace", snapshot.revision, only=remake, remake=remake)


def read_revision(around: Surroundings, request: FileRequest, snapshot: Snapshot) -> Revision:
    """Compile the file, and pin each resource to the place where it would be made now."""
    from trueup.drivers.ec2.facts import Facts as AwsFacts
    from trueup.drivers.openstack.facts import Facts as OpenStackFacts
    from trueup.template.stack import compile_stack

    path = request.file.absolute()
    previous = Revision() if snapshot.destroyed else snapshot.revision
    place = request.origin or str(path.parent.resolve() / path.name)
    if request.stack is None and previous.file not in (None, place):
        raise InputError(
            f"stack '{request.name}' was last applied from {previous.file}; pass"
            f" `--stack {request.name}` to update it from this file, or another name for a new one"
        )
    catalog = around.catalog
    compiled = compile_stack(
        request.file,
        stack=request.name,
        catalog=catalog,
        parameters=request.parameters,
        kept={} if request.reset_parameters else previous.parameters,
        environments=request.environments,
        aws=AwsFacts(catalog.shared),
        openstack=OpenStackFacts(catalog.shared),
        stack_id=f"{around.store.id}/{request.name}",
    )
    definition = _placed(compiled.definition, catalog, request.folder or Path(place).parent)
    return Revision(
        definition=rosters.carried_over(around, snapshot, definition),
        file=place,
        source=compiled.source,
        parameters=compiled.parameters,
    )


def _placed(definition: Definition, catalog: Catalog, folder: Path) -> Definition:
    @functools.cache
    def scope(type_name: str) -> Scope:
        given = dict(catalog.driver(type_name).scope(folder))
        if not all(isinstance(each, str) for each in (*given, *given.values())):
            raise InputError(f"the `scope` of the driver of {type_name} should map text to text")
        return given

    def placed(resource: Resource) -> Resource:
        if resource.type == POOL_TYPE:
            resource = placed_pool(resource, scope, scope("Trueup::Command"))
        care = resource.care
        if care.scripted:
            care = replace(care, place=scope("Trueup::Command"))
        return replace(resource, scope=scope(resource.type), care=care)

    return replace(
        definition,
        resources={name: placed(each) for name, each in definition.resources.items()},
        patterns={
            name: replace(pattern, resources=tuple(map(placed, pattern.resources)))
            for name, pattern in definition.patterns.items()
        },
    )


def _refuse_truncated(file: Path, old: Revision, new: Revision) -> None:
    """A file cut short between two resources is still valid, so `--yes` alone is not enough."""
    before = old.definition.resources
    lost = sum(name not in new.definition.resources for name in before)
    cut = len(new.source) < len(old.source) and old.source.startswith(new.source.rstrip())
    if cut and lost >= _MASS_DELETE and lost > len(before) / 2:
        raise InputError(
            Mistake(
                f"the file looks cut short: it is only the start of the one last applied, and"
                f" would delete {lost} of {len(before)} resources; if that is meant, pass"
                " --allow-mass-delete",
                str(file),
                new.source.rstrip().count("\n") + 1,
            )
        )


def _undoes_scale(stack: Stack, *, explicit: bool) -> bool:
    """A scale outlasts a rollback, unless it is the very thing that is rolled back."""
    run = stack.run
    if run is None or run.kind != "scale":
        return False
    return explicit or run.verdict is None or run.verdict.ending is not Ending.SUCCEEDED


def _undo_renames(target: Definition, present: Definition) -> Definition:
    """Going back past a rename is a rename, not a delete and a create."""
    resources = dict(target.resources)
    for each in present.resources.values():
        if each.renamed_from in resources and each.name not in resources:
            resources[each.renamed_from] = replace(
                resources[each.renamed_from], renamed_from=each.name
            )
    return replace(target, resources=resources)
