"""Which members a group has after an apply, a rollback or a `scale`."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from trueup.controllers.proposals import Snapshot
from trueup.engine.decide import damage
from trueup.engine.orders import Failed, Seen
from trueup.engine.surroundings import Surroundings
from trueup.engine.survey import survey
from trueup.model.definition import Definition, Resource
from trueup.model.groups import MEMBER_TYPE, Member
from trueup.model.phases import Phase
from trueup.model.records import Record
from trueup.template import resize


class Standing(NamedTuple):
    """A group in one revision."""

    name: str
    roster: tuple[int, ...]
    written_size: int


def standing(definition: Definition, name: str) -> Standing | None:
    """None if there is no such group, of either type."""
    if name in definition.patterns:
        roster = roster_of(definition.resources[name])
        return Standing(name, roster, definition.patterns[name].size)
    # A ResourceGroup may be no resource itself, but its members' names tell.
    member = re.compile(re.escape(name) + r"\.(0|[1-9][0-9]*)(\.|$)")
    indexes = {int(found[1]) for found in map(member.match, definition.resources) if found}
    return Standing(name, tuple(sorted(indexes)), len(indexes)) if indexes else None


def carried_over(around: Surroundings, snapshot: Snapshot, new: Definition) -> Definition:
    """A file's groups with the members they have now, but for what a changed `size` asks."""
    for name, former in _continued(snapshot.revision.definition, new).items():
        roster = former.roster
        if former.written_size != new.patterns[name].size:
            roster = fitted(around, snapshot, former, new.patterns[name].size)
        new = _with_roster(new, name, roster)
    return new


def still_scaled(present: Definition, target: Definition) -> Definition:
    """An earlier revision, whose groups keep their present members unless `size` differs."""
    for name, former in _continued(present, target).items():
        if former.written_size == target.patterns[name].size:
            target = _with_roster(target, name, former.roster)
    return target


def fitted(
    around: Surroundings,
    snapshot: Snapshot,
    group: Standing,
    size: int,
    leaving: Collection[int] = (),
) -> tuple[int, ...]:
    """The group's roster at that size. No member is renumbered, and new ones fill the gaps."""
    staying = [index for index in group.roster if index not in leaving]
    if 0 < size < len(staying):
        faults = _faults(around, snapshot, group.name, staying)
        staying.sort(key=lambda index: (faults[index], index))
    taken = {*staying, *leaving}
    free = itertools.filterfalse(taken.__contains__, itertools.count())
    return tuple(sorted(itertools.islice(itertools.chain(staying, free), size)))


def roster_of(group: Resource) -> tuple[int, ...]:
    return group.policy.roster if group.policy else ()


def contents(definition: Definition, name: str) -> list[str]:
    """The resources that a group, or the head of a nested template, stands for."""
    resource = definition.resources[name]
    if resource.policy is None and resource.type != MEMBER_TYPE:
        return []
    return [other for other in resource.depends_on if other.startswith(f"{name}.")]


def belonging_to(snapshot: Snapshot, names: Collection[str]) -> set[str]:
    """What is stored or on record as part of any of these groups or members."""
    stored: list[Resource | Record] = [*snapshot.revision.definition.resources.values()]
    stored += (record for record in snapshot.records if record.live)
    return {
        each.name
        for each in stored
        if each.member and (each.member.group in names or each.member.head in names)
    }


def _continued(old: Definition, new: Definition) -> dict[str, Standing]:
    """For each group that can be resized: the group that it was."""
    found = {}
    for name in new.patterns:
        former_name = new.resources[name].renamed_from or name
        if (former := standing(old, name) or standing(old, former_name)) is not None:
            found[name] = former
    return found


def _with_roster(definition: Definition, name: str, roster: tuple[int, ...]) -> Definition:
    same = roster == roster_of(definition.resources[name])
    return definition if same else resize(definition, name, roster)


def _faults(
    around: Surroundings, snapshot: Snapshot, group: str, indexes: Sequence[int]
) -> dict[int, tuple[bool, bool, bool]]:
    """By index: it does not serve, something of it is unhealthy, something of it is unfinished."""
    records: defaultdict[Member, list[Record]] = defaultdict(list)
    wanted = snapshot.revision.definition.resources
    for record in snapshot.records:
        owner = wanted[record.name].member if record.name in wanted else None
        if owner and owner.group == group and record.live and not record.stray:
            records[owner].append(record)
    # With no daemon running, only a look can tell which have died or fallen ill.
    looks = survey(around, snapshot.stack.name, itertools.chain(*records.values()))
    faults = {}
    for member in (Member(group, index) for index in indexes):
        own = records[member]
        sick = {each.uid for each in own if _is_sick(around, each, looks)}
        # In mid-rollout, it may be an incarnation on its way out that serves.
        sound = {each.name for each in own if _is_up(each) and each.uid not in sick}
        current = [each for each in own if not each.retired]
        faults[member.index] = (
            not sound >= {member.head, *(each.name for each in current)},
            any(each.uid in sick for each in current),
            any(each.phase is not Phase.READY for each in current),
        )
    return faults


def _is_up(record: Record) -> bool:
    return record.usable and not record.cordoned


def _is_sick(around: Surroundings, record: Record, looks: Mapping[str, Seen | Failed]) -> bool:
    seen = looks.get(record.uid)
    if isinstance(seen, Seen) and (seen.ailment or damage(record, around.rules(record.type), seen)):
        return True
    return bool(record.illness or record.broken or record.failure)
