"""`--only`: a definition that is the stored one, but for some resources from the file."""

from __future__ import annotations

import graphlib
from collections import defaultdict
from collections.abc import Collection

from trueup.controllers import rosters
from trueup.controllers.proposals import Snapshot, dependencies
from trueup.model.copying import replace
from trueup.model.definition import Definition, Resource
from trueup.model.errors import InputError, did_you_mean
from trueup.model.groups import Member


def narrowed(
    snapshot: Snapshot, new: Definition, only: Collection[str]
) -> tuple[Definition, set[str]]:
    """The definition to apply, and the names to work on."""
    merged = _merge(snapshot, new, only)
    # Members that leave are no longer among what their group needs.
    return merged, {*only, *_leaving(snapshot, merged, dependencies(merged, only))}


def _merge(snapshot: Snapshot, new: Definition, only: Collection[str]) -> Definition:
    """What is stored, with only the named resources, and what they need, taken from the file."""
    old = snapshot.revision.definition
    known = {*new.resources, *old.resources, *(r.name for r in snapshot.records if r.live)}
    if unknown := [name for name in only if name not in known]:
        raise InputError(
            *(f"no resource '{n}' for --only{did_you_mean(n, known)}" for n in unknown)
        )
    taken = dependencies(new, only)
    dropped = _with_former_names(new, taken)
    dropped |= rosters.belonging_to(snapshot, dropped)
    merged = {name: each for name, each in old.resources.items() if name not in dropped}
    merged |= {name: each for name, each in new.resources.items() if name in taken}
    _relink_groups(merged)
    for resource in merged.values():
        for missing in set(resource.depends_on) - merged.keys():
            raise InputError(f"{resource.name} still uses {missing}; name it with --only too")
    patterns = {name: each for name, each in old.patterns.items() if name not in dropped}
    patterns |= {name: each for name, each in new.patterns.items() if name in taken}
    order = graphlib.TopologicalSorter({n: r.depends_on for n, r in merged.items()}).static_order()
    secrets = tuple(dict.fromkeys((*new.secrets, *old.secrets)))
    return Definition({name: merged[name] for name in order}, new.outputs, secrets, patterns)


def _with_former_names(definition: Definition, names: Collection[str]) -> set[str]:
    declared = (definition.resources[name] for name in names if name in definition.resources)
    return {*names, *(each.renamed_from for each in declared if each.renamed_from)}


def _leaving(snapshot: Snapshot, definition: Definition, names: Collection[str]) -> set[str]:
    """What these groups and members have had, and no longer have."""
    had = rosters.belonging_to(snapshot, _with_former_names(definition, names))
    return had - definition.resources.keys()


def _relink_groups(resources: dict[str, Resource]) -> None:
    """A member that is taken from the file without its group may have other parts than before."""
    parts: defaultdict[str, dict[str, Member]] = defaultdict(dict)
    for each in resources.values():
        if each.member is not None:
            parts[each.member.group][each.name] = each.member
    for name, members in parts.items():
        roster = set(rosters.roster_of(resources[name])) if name in resources else set()
        for member in members.values():
            if member.index not in roster:
                raise InputError(f"{member.head} is a new member; name {name} with --only")
        heads = {Member(name, index).head for index in roster}
        others = (
            n for n in resources[name].depends_on if n in resources or not n.startswith(f"{name}.")
        )
        needs = tuple(sorted({*others, *heads, *members}))
        resources[name] = replace(resources[name], depends_on=needs)
