"""The resources of all a stack's templates, gathered into one flat definition."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from trueup.model.definition import Definition, Expression, Resource
from trueup.template import graph, limits
from trueup.template.expressions import ARGS, CALL, SECRET, is_hidden, references
from trueup.template.keys import Keys
from trueup.template.network_order import implicit_needs
from trueup.template.report import Report
from trueup.template.terms import Term, encode
from trueup.template.values import quote

# Their attributes are their properties over again, at times in a form that masking would miss.
_ECHOING = (
    "OS::Heat::CloudConfig",
    "OS::Heat::MultipartMime",
    "OS::Heat::SoftwareConfig",
    "OS::Heat::Value",
)


@dataclass(slots=True)
class Draft:
    keys: Keys
    report: Report
    line: int
    type: str = ""
    properties: Mapping[str, Term] = field(default_factory=dict)
    # For a nested template or a group, which is no resource itself: what is directly inside it.
    members: list[str] | None = None


class Drafts:
    def __init__(self) -> None:
        self._drafts: dict[str, Draft] = {}
        # Noted ahead of the drafts themselves, since a server may come before its network.
        self.former_names: dict[str, str] = {}

    def add(self, path: tuple[str, ...], draft: Draft) -> None:
        name, report = ".".join(path), draft.report
        if len(self._drafts) >= limits.MAX_RESOURCES:
            report.add(draft.line, limits.TOO_MANY)
            raise report.error()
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

    def definition(self, outputs: Mapping[str, Term], secrets: Collection[str]) -> Definition:
        needs = self._flatten(self._ordered())
        typed = {name: (self._drafts[name].type, self._drafts[name].properties) for name in needs}
        if implicit := implicit_needs(typed):
            needs = graph.extend(needs, implicit)
        resources: dict[str, Resource] = {}
        echoes: set[str] = set()
        for name, depends_on in needs.items():
            draft = self._drafts[name]
            properties = _encoded(draft.properties, echoes)
            resources[name] = _resource(name, draft, properties, depends_on)
            if draft.type in _ECHOING and is_hidden(list(properties.values())):
                echoes.add(name)
        # Longest first, so that masking one never leaves part of another behind.
        ordered = tuple(sorted(secrets, key=lambda text: (-len(text), text)))
        return Definition(resources, _encoded(outputs, echoes), ordered)

    def _ordered(self) -> dict[str, set[str]]:
        """What each draft needs, in dependency order. Empty if there is a cycle."""
        # Branches of unknown conditions may exclude each other, so they prove no cycle.
        for with_doubtful in (True, False):
            needs = {
                name: draft.keys.needs.surely | draft.keys.needs.perhaps
                if with_doubtful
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
        for cycle in cycles:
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
            else:
                # An empty one still passes on what it waits for.
                found = contents[name] = resources_in(draft.members) or resources_in(wanted)
            total += len(found)
            if total > limits.MAX_DEPENDENCIES:
                limit = f"{limits.MAX_DEPENDENCIES:,}"
                draft.report.add(
                    draft.line, f"there are more dependencies than the limit of {limit}"
                )
                raise draft.report.error()
        return flat


def _encoded(terms: Mapping[str, Term], echoes: set[str]) -> dict[str, Expression]:
    """What reads one of `echoes` draws on a hidden parameter, and is marked as doing so."""
    encoded = {name: encode(term) for name, term in terms.items()}
    for name, expression in encoded.items():
        if echoes and references(expression) & echoes:
            encoded[name] = {CALL: SECRET, ARGS: [expression]}
    return encoded


def _resource(
    name: str, draft: Draft, properties: Mapping[str, Expression], depends_on: Collection[str]
) -> Resource:
    keys = draft.keys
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
    )
