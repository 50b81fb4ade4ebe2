"""Plans a new size for a group, from the last revision and without its file."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from trueup.app.addresses import known_stack
from trueup.app.planning import propose_around
from trueup.controllers import rosters
from trueup.controllers.proposals import Proposal, propose
from trueup.engine.surroundings import Surroundings
from trueup.model.definition import Definition
from trueup.model.errors import InputError, did_you_mean
from trueup.model.groups import GROUP_TYPE, Member
from trueup.model.pools import POOL_TYPE
from trueup.template import MAX_RESOURCES, resize


def plan_scale(
    around: Surroundings, stack: str, name: str, size: int, remove: Collection[str] = ()
) -> Proposal:
    """`remove` names members that are to go whatever their state."""
    if not 0 <= size <= MAX_RESOURCES:
        raise InputError(f"the size must be between 0 and {MAX_RESOURCES:,}")
    snapshot = known_stack(around, stack)
    definition = snapshot.revision.definition
    group = _group(definition, stack, name)
    leaving = {_index(stack, group, size, each) for each in remove}
    roster = rosters.fitted(around, snapshot, group, size, leaving)
    revision = replace(snapshot.revision, definition=resize(definition, name, roster))
    run = snapshot.stack.open_run
    if run is not None and run.only is None:
        # That run is superseded, so this one has to finish its work.
        return propose(around, snapshot, "scale", revision)
    members = [
        *rosters.contents(revision.definition, name),
        *rosters.belonging_to(snapshot, [name]),
    ]
    return propose_around(around, snapshot, "scale", revision, [name, *members])


def _group(definition: Definition, stack: str, name: str) -> rosters.Standing:
    if (group := rosters.standing(definition, name)) is not None and name in definition.patterns:
        return group
    problem = f"{stack}/{name} is not a {GROUP_TYPE}"
    if group is not None:
        raise InputError(f"{problem}; to resize a ResourceGroup, change its `count` and apply")
    if name not in definition.resources:
        problem = f"no {GROUP_TYPE} '{name}' in '{stack}'"
    elif definition.resources[name].type == POOL_TYPE:
        raise InputError(f"{problem}; to resize a pool, change its `max` and apply")
    known = f"; the stack has {', '.join(definition.patterns) or 'none'}"
    raise InputError(problem + (did_you_mean(name, definition.patterns) or known))


def _index(stack: str, group: rosters.Standing, size: int, given: str) -> int:
    """From `STACK/GROUP.N`, `GROUP.N` or `N`."""
    text = given.removeprefix(f"{stack}/").removeprefix(f"{group.name}.")
    roster = group.roster
    is_index = text.isascii() and text.isdigit() and len(text) < 10
    # The rerun of a scale finds its size reached and its victims already off the roster.
    if is_index and (int(text) in roster or size == len(roster)):
        return int(text)
    names = [Member(group.name, index).head for index in roster]
    some = ", ".join(names if len(names) < 9 else [*names[:4], "...", names[-1]])
    raise InputError(
        f"--remove: {stack}/{group.name} has no member '{given}'; it has {some or 'none'}"
    )
