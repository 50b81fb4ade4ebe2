"""Turns one resource into drafts: itself, or the members of a nested template or a group."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from trueup.model.care import NO_CARE
from trueup.model.copying import replace
from trueup.model.groups import GROUP_TYPE, MEMBER_TYPE, Member
from trueup.model.pools import POOL_TYPE
from trueup.template import limits
from trueup.template.arguments import bind_arguments
from trueup.template.bindings import Bindings
from trueup.template.compilation import Compilation, Position
from trueup.template.drafts import Draft
from trueup.template.folding import Folder, Needs, Referent
from trueup.template.groups import (
    RESOURCE_GROUP,
    Members,
    read_members,
    with_index,
    with_open_index,
)
from trueup.template.keys import Keys
from trueup.template.kinds import Kind, Kinds
from trueup.template.nodes import Node
from trueup.template.patterns import care_with_index
from trueup.template.policies import GroupSettings, UpdatePolicy
from trueup.template.properties import as_properties, check_properties, translate
from trueup.template.referents import NONE_TYPE, Group, Nested, Plain, Unexpanded
from trueup.template.server_ports import SERVER_TYPE, Part, split_server
from trueup.template.serving import Serving, entry_of
from trueup.template.templates import Template
from trueup.template.terms import ID_OUTPUT, INDEX, UNKNOWN, Term, open_index
from trueup.template.values import BadValue


class Use(NamedTuple):
    """One resource, with its properties folded."""

    kind: Kind
    position: Position
    # None if not even their names are known.
    properties: dict[str, Term] | None
    metadata: Term
    # The properties as written, for their lines.
    node: Node
    line: int
    owner: str
    # Of a Trueup::Group or a pool. Its member is None if that is unknown or mistaken.
    group: GroupSettings | None = None
    member: Use | None = None
    update_policy: UpdatePolicy | None = None


class Expander:
    """Works for one template, whose folder it is given."""

    def __init__(
        self,
        compilation: Compilation,
        folder: Folder,
        kinds: Kinds,
        compile_nested: Callable[[Compilation, Template, Bindings, Position], Nested],
    ) -> None:
        self._compilation = compilation
        self._folder = folder
        self._report = folder.report
        self._compile_nested = compile_nested
        self._kinds = kinds

    def announce(self, position: Position) -> None:
        if position.keys.renamed_from:
            self._compilation.drafts.former_names[position.name] = position.keys.renamed_from

    def expand(self, use: Use) -> Referent:
        if not use.kind.has_members:
            self._single(use)
            return Plain(use.position.name, use.kind.type, use.kind.driver)
        keys = use.position.keys
        draft = Draft(keys, self._report, use.line, members=[])
        self._compilation.drafts.add(use.position.path, draft)
        if keys.external_id is not None:
            self._report.add(use.line, f"{use.owner} has members, so it cannot have an external_id")
        elif len(use.position.path) > limits.MAX_NESTING:
            problem = f"templates and groups are nested more than {limits.MAX_NESTING} levels deep"
            self._report.stop(use.line, f"{use.owner}: {problem}")
        elif keys.enclosed and (use.group or use.update_policy or use.kind.type == POOL_TYPE):
            what = "a group with an update_policy" if use.update_policy else f"a {use.kind.type}"
            where = (
                "a group's or a pool's member"
                if keys.member
                else "a nested template that has `health`"
            )
            self._report.add(use.line, f"{use.owner}: {what} cannot be inside {where}")
        else:
            referent = self._contents(use, draft)
            is_head = keys.member is not None and not keys.enclosed
            if is_head or (use.kind.template and keys.care.scripted):
                outputs = referent.outputs if isinstance(referent, Nested) else {}
                draft.type = MEMBER_TYPE
                draft.properties = {"outputs": {**outputs, ID_OUTPUT: referent.reference()}}
            return referent
        return Unexpanded()

    def _contents(self, use: Use, draft: Draft) -> Referent:
        if use.kind.template is not None:
            return self._nested(use, use.kind.template)
        if use.kind.type == POOL_TYPE:
            return self._pool(use, draft)
        if use.group is not None and use.member is not None:
            return self._serving(use, use.group, use.member, draft)
        if use.kind.type == RESOURCE_GROUP and use.properties is not None:
            members = read_members(self._folder, use.properties, use.node, use.owner)
            return self._group(use, members, draft)
        return Unexpanded()

    def _pattern(self, member: Use) -> Referent:
        terms, driver = member.properties, member.kind.driver
        if terms is not None:
            terms = {key: term for key, term in terms.items() if term is not None}
        referent = self.expand(member._replace(properties=with_open_index(terms)))
        if terms and driver and member.kind.type not in (NONE_TYPE, SERVER_TYPE):
            # With the index open, the properties that hold it could not be checked.
            first = with_index(terms, INDEX, "0")
            first, node = translate(self._folder, member.node, first, driver, member.owner)
            check_properties(self._folder, node, first, driver, member.owner)
        return referent

    def _pool(self, pool: Use, draft: Draft) -> Referent:
        if pool.member is not None:
            self._pattern(pool.member)
        if pool.properties is not None and pool.kind.driver is not None:
            # Its member is put in once all the member's resources are known.
            terms = {**pool.properties, "member": UNKNOWN}
            check_properties(self._folder, pool.node, terms, pool.kind.driver, pool.owner)
        draft.type, draft.properties = POOL_TYPE, pool.properties or {}
        return Plain(pool.position.name, POOL_TYPE, pool.kind.driver)

    def _serving(self, group: Use, given: GroupSettings, member: Use, draft: Draft) -> Referent:
        # The pattern counts as one of them.
        self._compilation.budget.resources += max(given.size - 1, 0)
        referent, head = self._pattern(member), member.position.name
        entry = entry_of(head, open_index(head), open_index(INDEX))
        draft.type, draft.pattern_entry = GROUP_TYPE, entry
        draft.policy = replace(given.policy, roster=tuple(range(given.size)))
        identity = self._compilation.outside.stack_id(group.position.path)
        outputs = self._compilation.drafts.outputs_of(head)
        return Serving(group.position.name, identity, referent, entry["attributes"], outputs)

    def _single(self, use: Use) -> None:
        keys, driver, terms = use.position.keys, use.kind.driver, use.properties
        parts: list[Part] = []
        if keys.external_id is not None:
            keys, terms = replace(keys, needs=Needs(), contained_in=None), {}
        elif driver is None or terms is None or use.kind.type == NONE_TYPE:
            terms = {}
        else:
            terms, node = translate(self._folder, use.node, terms, driver, use.owner)
            if keys.snapshot:
                terms = terms | {"backup_on_delete": True}
            if use.kind.type == SERVER_TYPE:
                split = split_server(use.position.name, terms, self._compilation.drafts.former_name)
                terms, parts = split.properties, split.parts
            check_properties(self._folder, node, terms, driver, use.owner)
        made: set[str] = set()
        for part in parts:
            made.add(self._server_part(use, part, made))
        keys = replace(keys, needs=keys.needs | Needs(made)) if parts else keys
        draft = Draft(keys, self._report, use.line, use.kind.type, terms)
        self._compilation.drafts.add(use.position.path, draft)

    def _server_part(self, server: Use, part: Part, made: set[str]) -> str:
        """Like the server, it waits for all that the template says the server waits for."""
        outer = server.position
        former = f"{outer.keys.renamed_from or outer.name}.{part.former}"
        name = f"{outer.name}.{part.name}"
        keys = replace(
            outer.keys,
            needs=outer.keys.needs | Needs(made & part.references),
            renamed_from=None if former == name else former,
            care=NO_CARE,
        )
        line = server.node.at(["networks", part.index]).line
        owner = f"{server.owner}, networks[{part.index}]"
        try:
            kind = self._kinds.built_in(part.type)
        except BadValue as error:
            self._report.add(line, f"{owner}: {error.explain(hidden=False)}")
            kind = Kind()
        position = Position((*outer.path, part.name), outer.files, keys)
        self._single(Use(kind, position, part.properties, None, Node(None, line), line, owner))
        return name

    def _nested(self, use: Use, template: Template) -> Nested:
        keys, budget = use.position.keys, self._compilation.budget
        fewest = self._compilation.fewest(template, use.position.path, use.position.files)
        if budget.resources + fewest > limits.MAX_RESOURCES:
            self._report.stop(use.line, f"{use.owner}: {limits.TOO_MANY}")
        self._folder.charge(template.size, use.line)
        bindings = bind_arguments(
            self._folder,
            template,
            self._compilation.environments.values(template, nested=True),
            use.properties,
            use.node,
            use.owner,
            waits=bool(keys.needs),
        )
        position = replace(
            use.position,
            files=(*use.position.files, template.path.resolve()),
            facade={
                "metadata": use.metadata or {},
                "deletion_policy": "Retain" if keys.retain_on_delete else "Delete",
                "update_policy": {},
            },
        )
        return self._compile_nested(self._compilation, template, bindings, position)

    def _foresee(self, group: Use, before: limits.Budget, count: int) -> None:
        """Judge a ResourceGroup by its first member, since counts multiply through nesting."""
        member = self._compilation.budget.plus(before, -1)
        everywhere = limits.Budget().plus(member, count * group.position.copies)
        if excess := before.plus(member, count).excess() or everywhere.excess():
            self._report.stop(group.line, f"{group.owner}: {excess}")

    def _group(self, use: Use, members: Members, draft: Draft) -> Referent:
        if members.type is None:
            return Unexpanded()
        definition = use.node.at(["resource_def"])
        node, line = definition.at(["properties"]), definition.at(["type"]).line
        owner = f"a member of {use.owner}"
        shared = as_properties(self._folder, members.properties, node.line, owner)
        made = {}
        rolling, group = use.update_policy, use.position.name
        # A group's `health` is that of each member.
        care = replace(use.position.keys.care, min_ready=rolling.pause if rolling else 0.0)
        # One member stands for an unknown number, so that the definition is still checked.
        names = ["0"] if members.names is None else members.names
        inherited, copies = replace(use.position.keys, care=NO_CARE), use.position.copies
        outer = replace(use.position, keys=inherited, copies=copies * len(names))
        before = replace(self._compilation.budget)
        for name in names:
            keys = Keys(
                doubtful=members.names is None,
                care=care_with_index(care, members.index_var, name),
                member=Member(group, int(name)) if rolling else None,
            )
            position = outer.child(name, keys)
            kind = self._kinds.of(members.type, position.path, position.files, line, owner)
            if kind.type in (GROUP_TYPE, POOL_TYPE):
                self._report.add(line, f"{owner} cannot be a {kind.type}")
                return Unexpanded()
            terms = None
            if shared is not None:
                given = {key: term for key, term in shared.items() if term is not None}
                self._folder.copy(given, node.line)
                terms = with_index(given, members.index_var, name)
            made[name] = self.expand(
                Use(kind, position, terms, members.metadata, node, line, owner)
            )
            if len(made) == 1:
                self._foresee(use, before, len(names))
        if rolling is not None:
            draft.type, draft.policy = GROUP_TYPE, rolling.policy(tuple(map(int, made)))
            draft.entries = [entry_of(f"{group}.{n}", f"{group}.{n}", n) for n in made]
        if members.names is None:
            return Unexpanded()
        identity = self._compilation.outside.stack_id(use.position.path)
        return Group(group, identity, made, members.removed)
