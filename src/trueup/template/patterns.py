"""Makes the members of a Trueup::Group from its pattern.

A pattern is one member, compiled with its index left open: `%index%` stands for it in the names
of resources, and a call in expressions. Compiling makes the first members in this way too.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping

from trueup.model.care import Care
from trueup.model.copying import replace
from trueup.model.definition import Definition, Expression, Pattern, Resource
from trueup.model.errors import InputError
from trueup.model.groups import Member
from trueup.template import limits
from trueup.template.expressions import (
    ARGS,
    CALL,
    OPEN_INDEX,
    READS,
    EvaluationError,
    calls_of,
    evaluate_alone,
    stands_alone,
)
from trueup.template.terms import INDEX, encode
from trueup.template.values import quote

# Gives an expression for one index.
_Stamp = Callable[[str], Expression]


class CannotResize(InputError):
    def __init__(self, group: str, problem: str) -> None:
        super().__init__(f"group {quote(group)}: {problem}")
        self.group = group


def group_of(name: str) -> str | None:
    """The group in whose pattern this resource is."""
    group, found, _ = name.partition(f".{INDEX}")
    return group if found else None


def resize(definition: Definition, group: str, roster: Iterable[int]) -> Definition:
    """The definition with these members in a group that has a pattern. Raises InputError.

    Those that stay are left as they are: after `--only`, one may differ from the pattern.
    """
    return resize_all(definition, {group: roster})


def resize_all(definition: Definition, rosters: Mapping[str, Iterable[int]]) -> Definition:
    if not rosters:
        return definition
    indexes = {group: tuple(sorted(set(roster))) for group, roster in rosters.items()}
    kept: dict[str, Resource] = {}
    present: defaultdict[Member, dict[str, Resource]] = defaultdict(dict)
    for name, each in definition.resources.items():
        (present[each.member] if each.member and each.member.group in indexes else kept)[name] = (
            each
        )
    _check_limits(kept.values(), definition.patterns, indexes)
    resources: dict[str, Resource] = {}
    for name, resource in kept.items():
        if name in indexes:
            pattern = definition.patterns[name]
            members, resource = _filled(resource, pattern, indexes[name], present, kept)
            resources |= members
        resources[name] = resource
    return replace(definition, resources=resources)


def _check_limits(
    kept: Collection[Resource],
    patterns: Mapping[str, Pattern],
    rosters: Mapping[str, tuple[int, ...]],
) -> None:
    total = limits.Budget(len(kept))
    for group, roster in rosters.items():
        parts = patterns[group].resources
        try:
            # One is made, since what a function gives for an index may be far larger than the call.
            first = _made(member_maker(parts), Member(group, roster[-1])) if roster else []
            size = sum(limits.size_of(each.properties, stored=True) for each in first)
        except limits.TooLarge as error:
            raise CannotResize(group, str(error)) from None
        edges = sum(len(each.depends_on) + 1 for each in parts)
        total = total.plus(limits.Budget(len(parts), edges, size), len(roster))
        if excess := total.excess():
            raise CannotResize(group, excess)


def _made(make: Callable[[Member], list[Resource]], member: Member) -> list[Resource]:
    try:
        return make(member)
    except EvaluationError as error:
        raise CannotResize(member.group, f"member {member.index}: {error}") from None


def _filled(
    group: Resource,
    pattern: Pattern,
    roster: tuple[int, ...],
    present: Mapping[Member, Mapping[str, Resource]],
    others: Collection[str],
) -> tuple[dict[str, Resource], Resource]:
    """The members' resources, and the group's own."""
    assert group.policy is not None
    make = member_maker(pattern.resources)
    members: dict[str, Resource] = {}
    for index in roster:
        if (member := Member(group.name, index)) in present:
            members |= present[member]
            continue
        for made in _made(make, member):
            if made.name in others:
                problem = f"the full name {quote(made.name)} is also that of another resource"
                raise CannotResize(group.name, problem)
            members[made.name] = made
    entry = _stamp(pattern.entry)
    return members, replace(
        group,
        properties={"size": len(roster), "members": [entry(str(index)) for index in roster]},
        depends_on=tuple(
            sorted([*(name for name in group.depends_on if name in others), *members])
        ),
        policy=replace(group.policy, roster=roster),
    )


def member_maker(parts: Iterable[Resource]) -> Callable[[Member], list[Resource]]:
    """What it returns gives a member's resources, or raises EvaluationError."""
    stamps = [(each, _stamp(dict(each.properties))) for each in parts]
    return lambda member: [
        _resource(each, member, fill(str(member.index))) for each, fill in stamps
    ]


def _resource(part: Resource, member: Member, properties: Mapping[str, Expression]) -> Resource:
    index = str(member.index)
    name = part.name.replace(INDEX, index)
    return replace(
        part,
        name=name,
        properties=properties,
        depends_on=tuple(sorted(each.replace(INDEX, index) for each in part.depends_on)),
        contained_in=part.contained_in and part.contained_in.replace(INDEX, index),
        renamed_from=part.renamed_from and part.renamed_from.replace(INDEX, index),
        care=care_with_index(part.care, INDEX, index) if name == member.head else part.care,
        member=member,
    )


def care_with_index(care: Care, variable: str, index: str) -> Care:
    health, drain = care.health, care.drain
    if health is not None:
        repair = health.repair and health.repair.replace(variable, index)
        health = replace(health, run=health.run.replace(variable, index), repair=repair)
    if drain is not None:
        drain = replace(drain, run=drain.run.replace(variable, index))
    return replace(care, health=health, drain=drain)


def _stamp(expression: Expression, *, in_call: bool = False, fold: bool = True) -> _Stamp:
    """If `fold`, calls that lacked only the index are worked out, so that their mistakes show."""
    if not any(map(is_open, calls_of(expression))):
        return lambda index: expression
    if isinstance(expression, list):
        items = [_stamp(item, in_call=in_call, fold=fold) for item in expression]
        return lambda index: [item(index) for item in items]
    if CALL not in expression:
        entries = {k: _stamp(item, in_call=in_call, fold=fold) for k, item in expression.items()}
        return lambda index: {key: item(index) for key, item in entries.items()}
    name, arguments = expression[CALL], expression[ARGS]
    if name == OPEN_INDEX:
        return lambda index: index
    if name in READS:
        path = _stamp(arguments[1:], in_call=True, fold=fold)
        return lambda index: {CALL: name, ARGS: [arguments[0].replace(INDEX, index), *path(index)]}
    if fold and stands_alone(expression):
        whole = _stamp(expression, fold=False)
        return lambda index: encode(evaluate_alone(whole(index)), ordered=in_call)
    given = _stamp(arguments, in_call=True, fold=fold)
    return lambda index: {CALL: name, ARGS: given(index)}


def is_open(call: Mapping[str, Expression]) -> bool:
    """Whether the call itself differs from member to member, whatever its arguments."""
    return bool(call[CALL] == OPEN_INDEX or (call[CALL] in READS and INDEX in call[ARGS][0]))
