"""A group's own resource: a snapshot of the members that serve.

Each change makes a new snapshot. An old member is used by the old snapshot, and that by the
group's dependents, so the ordinary order moves them off a member before it is deleted.
"""

from __future__ import annotations

from collections.abc import Callable, Collection

from trueup.engine.goals import Goal, Known, resolve
from trueup.engine.moves import Moves, Waiting
from trueup.engine.view import View
from trueup.model.copying import replace
from trueup.model.definition import Resource
from trueup.model.groups import GROUP_TYPE, Member
from trueup.model.records import Record, merged
from trueup.model.waits import on_dependency
from trueup.template import references

# A reader that fails must not keep its group from healing for longer than this.
_LETTING_GO = 60.0


def narrowed(group: Resource, serves: Callable[[str], bool]) -> Resource:
    """The group with only the members whose heads serve, and with nothing else to depend on."""
    assert group.policy is not None
    heads = (Member(group.name, index).head for index in group.policy.roster)
    entries = {h: e for h, e in zip(heads, group.properties["members"], strict=True) if serves(h)}
    properties = {**group.properties, "members": list(entries.values())}
    return replace(group, properties=properties, depends_on=tuple(entries))


def awaited(view: View, group: Resource) -> str | None:
    """The dependency that a group waits for. Its members count only until it is first ready."""
    tally = view.census.circle(group.name)
    made = any(record.live and record.was_ready for record in view.of(group.name))
    # A run must not begin by handing out a member that has vanished since the last one.
    patient = not made or (tally.checking and group.name not in view.snapshots)
    for name in group.depends_on:
        if name not in view.settled and (patient or view.wanted[name].member is None):
            return name
    return None


def snapshot(moves: Moves, group: Resource) -> Goal | None:
    """What its snapshot is to be; None if the present one is to stand for now."""
    view, name = moves.view, group.name
    current = view.current(name)
    if current is not None and not (current.failure or current.unwanted):
        # Neither it nor a script of its dependents is cut short by the next change.
        users = view.users(current.uid)
        if not current.was_ready or any(u.intent and not u.intent.verb.reads for u in users):
            view.deferred[name] = None
            return None
    version, heads = view.census.serving(name)
    if name not in view.snapshots or view.snapshots[name][0] != version:
        driver, known = moves.catalog.driver(group.type), Known(moves.catalog, heads)
        goal = resolve(narrowed(group, heads.__contains__), driver, known, lambda n: heads[n].uid)
        view.snapshots[name] = version, goal
    return view.snapshots[name][1]


def carry_along(view: View, current: Record) -> None:
    """Dependents that read nothing of the group go over to its new snapshot as they are."""
    for old in view.of(current.name):
        for user in view.users(old.uid) if old.retired else ():
            if user.name in view.wanted and user.name not in _audience(view, current.name)[0]:
                uses = merged((current.uid if uid == old.uid else uid for uid in user.uses), ())
                used = tuple(uid for uid in user.used if uid != old.uid)
                view.put(replace(user, uses=uses, used=used))


def await_rollout(moves: Moves, name: str, group: str) -> None:
    """In a run, what only comes after a group waits until all its members are as wanted."""
    view = moves.view
    if moves.upkeep or not view.census.circle(group).unsettled:
        return
    if name not in _audience(view, group)[1]:
        raise Waiting(on_dependency(group), group, "complete")


def await_readers(moves: Moves, head: Record) -> str | None:
    """A member that is given up on may still take traffic, so it stays until none is sent."""
    until = head.since + _LETTING_GO
    if head.member is None or head.dying or head.vanished or moves.now >= until:
        return None
    if not any(user.type == GROUP_TYPE for user in moves.view.users(head.uid)):
        return None
    moves.view.agenda.set_alarm(until, head.name)
    return f"what depends on {head.member.group} to let go of it"


def _audience(view: View, group: str) -> tuple[Collection[str], Collection[str]]:
    """The dependents that read a group, and all that they need. The rollout waits for those."""
    if group not in view.audiences:
        dependents = (view.wanted[name] for name in view.dependents(group))
        readers = {
            each.name
            for each in dependents
            if each.contained_in == group or group in references(dict(each.properties))
        }
        needed, queue = set(readers), list(readers)
        while queue:
            found = set(view.wanted[queue.pop()].depends_on) - needed
            needed |= found
            queue += found
        view.audiences[group] = readers, needed
    return view.audiences[group]
