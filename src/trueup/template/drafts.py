"""The resources of all a stack's templates, gathered into one flat definition."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from trueup.model.care import NO_CARE
from trueup.model.definition import Definition, Expression, Pattern, Resource
from trueup.model.groups import MEMBER_TYPE, Policy
from trueup.model.pools import POOL_TYPE
from trueup.template import graph, limits
from trueup.template.echoes import Echoes
from trueup.template.expressions import references
from trueup.template.keys import Keys
from trueup.template.network_order import implicit_needs
from trueup.template.patterns import CannotResize, group_of, resize_all
from trueup.template.pools import member_expression
from trueup.template.report import Report
from trueup.template.terms import Term, encode
from trueup.template.values import quote


@dataclass(slots=True)
class Draft:
    keys: Keys
    report: Report
    line: int
    type: str = ""
    properties: Mapping[str, Term] = field(default_factory=dict)
    # For a nested template or a group: what is directly inside it. Without a `type`, it is no
    # resource itself.
    members: list[str] | None = None
    # For a group's own resource: an entry for each member, or one with the index left open.
    policy: Policy | None = None
    entries: Sequence[Mapping[str, Term]] = ()
    pattern_entry: Mapping[str, Term] | None = None

    @property
    def has_pattern(self) -> bool:
        return self.pattern_entry is not None or self.type == POOL_TYPE


class Drafts:
    def __init__(self, budget: limits.Budget) -> None:
        self._budget = budget
        self._drafts: dict[str, Draft] = {}
        # Noted ahead of the drafts themselves, since a server may come before its network.
        self.former_names: dict[str, str] = {}

    def add(self, path: tuple[str, ...], draft: Draft) -> None:
        name, report = ".".join(path), draft.report
        self._budget.resources += 1
        self._budget.dependencies += len(draft.keys.needs)
        if excess := self._budget.excess():
            report.stop(draft.line, excess)
        if name in self._drafts:
            other = self._drafts[name]
            where = f"{other.report.file}:{other.line}"
            report.add(draft.line, f"the full name {quote(name)} is also that of one at {where}")
            return
        if len(name) > limits.MAX_NAME_LENGTH and len(path) > 1:
            limit = f"{limits.MAX_NAME_LENGTH} characters"
            report.add(draft.line, f"the full name {quote(name)} is longer than {limit}")
        self._drafts[name] = draft
        if draft.keys.renamed_from:
            self.former_names[name] = draft.keys.renamed_from
        outer = self._drafts.get(".".join(path[:-1]))
        if outer is not None and outer.members is not None:
            outer.members.append(name)

    def former_name(self, name: str) -> str:
        return self.former_names.get(name, name)

    def outputs_of(self, name: str) -> dict[str, Term] | None:
        """Of a head that stands for other resources. They may still be added to."""
        draft = self._drafts.get(name)
        return draft.properties["outputs"] if draft and draft.type == MEMBER_TYPE else None

    def definition(self, outputs: Mapping[str, Term], secrets: Collection[str]) -> Definition:
        needs = self._flatten(self._ordered())
        if implicit := self._implicit(needs):
            needs = graph.extend(needs, {n: _from_outside(n, each) for n, each in implicit.items()})
        resources: dict[str, Resource] = {}
        parts: dict[str, list[Resource]] = defaultdict(list)
        patterns: dict[str, Pattern] = {}
        echoes = Echoes()
        for name, depends_on in needs.items():
            draft = self._drafts[name]
            properties = echoes.properties(name, draft.type, draft.properties)
            if draft.policy is not None:
                entries = [echoes.entry(name, entry) for entry in draft.entries]
                properties = {"size": draft.policy.size, "members": entries}
            if draft.policy is not None and draft.pattern_entry is not None:
                entry = echoes.entry(name, draft.pattern_entry)
                patterns[name] = Pattern(draft.policy.size, tuple(parts[name]), entry)
            if draft.type == POOL_TYPE and parts[name]:
                properties = {"member": member_expression(parts[name]), **properties}
            if draft.has_pattern:
                # Even while it is empty, it comes after all that a member would need.
                wanted = {*depends_on, *(n for part in parts[name] for n in part.depends_on)}
                depends_on = [other for other in wanted if group_of(other) is None]
            resource = _resource(name, draft, properties, depends_on)
            if (group := group_of(name)) is None:
                resources[name] = resource
            else:
                parts[group].append(resource)
        # Longest first, so that masking one never leaves part of another behind.
        ordered = tuple(sorted(secrets, key=lambda text: (-len(text), text)))
        return self._with_members(Definition(resources, echoes.encoded(outputs), ordered, patterns))

    def _implicit(self, needs: Mapping[str, Collection[str]]) -> dict[str, set[str]]:
        typed = {name: (self._drafts[name].type, self._drafts[name].properties) for name in needs}
        found, total = {}, sum(map(len, needs.values()))
        for name, wanted in implicit_needs(typed):
            found[name] = wanted
            total += len(wanted)
            if total > limits.MAX_DEPENDENCIES:
                self._drafts[name].report.stop(self._drafts[name].line, limits.TOO_TANGLED)
        return found

    def _with_members(self, definition: Definition) -> Definition:
        rosters = {name: range(pattern.size) for name, pattern in definition.patterns.items()}
        try:
            return resize_all(definition, rosters)
        except CannotResize as error:
            draft = self._drafts[error.group]
            draft.report.stop(draft.line, str(error))

    def _ordered(self) -> dict[str, set[str]]:
        """What each draft needs, in dependency order. Empty if there is a cycle."""
        # Branches of unknown conditions may exclude each other, so they prove no cycle.
        for with_doubtful in (True, False):
            needs = {
                name: draft.keys.needs.surely | draft.keys.needs.perhaps
                if with_doubtful and draft.keys.needs.perhaps
                else draft.keys.needs.surely
                for name, draft in self._drafts.items()
            }
            names, cycles = graph.order(
                {
                    name: [*sorted(needs[name]), *(self._drafts[name].members or ())]
                    for name in needs
                }
            )
            if not cycles:
                return {name: needs[name] for name in names}
        # A group needs all that its member does, so a cycle through both has been found twice.
        plain = [each for each in cycles if len({group_of(name) for name in each}) == 1]
        for cycle in plain or cycles:
            first = self._drafts[cycle[0]]
            message = f"resources depend on each other in a cycle: {graph.describe(cycle)}"
            first.report.add(first.line, message)
        return {}

    def _flatten(self, needs: Mapping[str, set[str]]) -> dict[str, Collection[str]]:
        """As in Heat, to need a nested template or a group is to need everything in it."""
        contents: dict[str, set[str]] = {}

        def resources_in(names: Iterable[str]) -> set[str]:
            return {each for name in names for each in contents.get(name, (name,))}

        flat: dict[str, Collection[str]] = {}
        total = 0
        for name, wanted in needs.items():
            draft = self._drafts[name]
            if draft.members is None:
                found = flat[name] = resources_in(wanted)
            elif draft.type == MEMBER_TYPE:
                inside = resources_in(draft.members)
                # An output may pass on what the template was given from outside.
                read = references(encode(draft.properties))
                found = flat[name] = (inside or resources_in(wanted)) | read
                contents[name] = inside | {name}
            else:
                # An empty one still passes on what it waits for.
                found = contents[name] = resources_in(draft.members) or resources_in(wanted)
                if draft.type:
                    found = flat[name] = found | resources_in(wanted)
                # A ResourceGroup's readers, as in Heat, see its members only once all have changed.
                if draft.has_pattern:
                    contents[name] = {name}
            total += len(found)
            if total > limits.MAX_DEPENDENCIES:
                draft.report.stop(draft.line, limits.TOO_TANGLED)
        return flat


def _from_outside(name: str, wanted: Iterable[str]) -> set[str]:
    """Members come and go, so only the group can be waited for by what is not in the member."""
    own = group_of(name)
    return {other if (group := group_of(other)) in (None, own) else str(group) for other in wanted}


def _resource(
    name: str, draft: Draft, properties: Mapping[str, Expression], depends_on: Collection[str]
) -> Resource:
    keys = draft.keys
    if draft.members is not None and draft.type != POOL_TYPE:
        # It has no object to protect, keep or contain, and is made anew with what it stands for.
        keys = Keys(
            renamed_from=keys.renamed_from,
            timeout=keys.timeout,
            retries=keys.retries,
            care=keys.care if draft.type == MEMBER_TYPE else NO_CARE,
            member=keys.member,
        )
    return Resource(
        name=name,
        type=draft.type,
        properties=properties,
        depends_on=tuple(sorted(depends_on)),
        contained_in=keys.contained_in,
        renamed_from=keys.renamed_from,
        protect=keys.protect,
        timeout=keys.timeout,
        retries=keys.retries or 0,
        retain_on_delete=keys.retain_on_delete,
        retain_on_replace=keys.retain_on_replace,
        external_id=keys.external_id,
        care=keys.care,
        member=keys.member,
        policy=draft.policy,
    )
