"""Turns one resource into drafts: itself, or the members of a nested template or a group."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from trueup.model.care import Care
from trueup.model.copying import replace
from trueup.model.driver import Driver
from trueup.model.groups import GROUP_TYPE, MEMBER_TYPE, Member, Policy
from trueup.model.pools import POOL_TYPE
from trueup.model.services import INSTANCE_TYPE
from trueup.template import limits
from trueup.template.arguments import bind_arguments
from trueup.template.bindings import Bindings
from trueup.template.care import care_with_index
from trueup.template.compilation import Compilation, Position
from trueup.template.drafts import Draft
from trueup.template.folding import Folder, Needs, Place, Referent
from trueup.template.groups import (
    RESOURCE_GROUP,
    Members,
    read_members,
    with_index,
    with_open_index,
)
from trueup.template.keys import Keys
from trueup.template.nodes import Node
from trueup.template.policies import UpdatePolicy
from trueup.template.properties import as_properties, check_properties, fold_properties, translate
from trueup.template.referents import NONE_TYPE, Group, Nested, Plain, Unexpanded
from trueup.template.server_ports import SERVER_TYPE, Part, split_server
from trueup.template.serving import Serving, entry_of
from trueup.template.templates import Template
from trueup.template.terms import ID_OUTPUT, INDEX, UNKNOWN, Term, open_index
from trueup.template.values import BadValue

WITH_MEMBERS = (RESOURCE_GROUP, GROUP_TYPE, POOL_TYPE)


@dataclass(frozen=True, slots=True)
class Kind:
    """What a resource's type comes to. With neither driver nor members, it is a mistake."""

    type: str = ""
    driver: Driver[Any] | None = None
    template: Template | None = None

    @property
    def has_members(self) -> bool:
        return self.template is not None or self.type in WITH_MEMBERS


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
    policy: Policy | None = None
    member: Use | None = None
    update_policy: UpdatePolicy | None = None


class Expander:
    """Works for one template, whose folder it is given."""

    def __init__(
        self,
        compilation: Compilation,
        folder: Folder,
        compile_nested: Callable[[Compilation, Template, Bindings, Position], Nested],
    ) -> None:
        self._compilation = compilation
        self._folder = folder
        self._report = folder.report
        self._compile_nested = compile_nested
        self._kinds: dict[str, Kind] = {}

    def kind(
        self, type_name: str, path: tuple[str, ...], files: tuple[Path, ...], line: int, owner: str
    ) -> Kind:
        try:
            return self._kind(type_name, path, files)
        except BadValue as error:
            self._report.add(line, f"{owner}: {error.explain(hidden=False)}")
            return Kind()

    def _kind(self, type_name: str, path: tuple[str, ...], files: tuple[Path, ...]) -> Kind:
        registry = self._compilation.environments.registry
        shared = not registry.overrides(path)
        if shared and type_name in self._kinds:
            return self._kinds[type_name]
        meaning = registry.resolve(type_name, self._folder.inputs.folder, path, files)
        if isinstance(meaning, str):
            kind = self._built_in(meaning)
        else:
            kind = Kind(template=self._compilation.template(meaning))
            if meaning.resolve() in files:
                loop = [*files[files.index(meaning.resolve()) :], meaning]
                raise BadValue(f"a template includes itself: {' -> '.join(f.name for f in loop)}")
        if shared:
            self._kinds[type_name] = kind
        return kind

    def _built_in(self, type_name: str) -> Kind:
        if type_name == MEMBER_TYPE:
            raise BadValue(f"{MEMBER_TYPE} is not for stack files; name a template as the type")
        if type_name == INSTANCE_TYPE:
            raise BadValue(f"{INSTANCE_TYPE} is not for stack files")
        if type_name in (RESOURCE_GROUP, GROUP_TYPE):
            return Kind(type_name)
        return Kind(type_name, self._compilation.driver(type_name))

    def fold(
        self,
        kind: Kind,
        node: Node,
        place: Place,
        path: tuple[str, ...],
        files: tuple[Path, ...],
        owner: str,
    ) -> dict[str, Term] | None:
        """A resource's properties, read in the way that its type wants them."""
        aws = self._folder.dialect.aws and not kind.type.startswith("OS::")
        if (encodes := aws or kind.type.startswith("AWS::")) != place.encodes:
            place = place._replace(encodes=encodes)
        terms = fold_properties(self._folder, node, place, kind.driver, owner)
        definition = node.child("resource_def") if kind.type == RESOURCE_GROUP else None
        written = definition and definition.child("properties")
        folded = (terms or {}).get("resource_def")
        if written and isinstance(folded, dict) and isinstance(folded.get("properties"), dict):
            # Only now is the members' type known, which says what is to keep its source text.
            member = (*path, "0")
            try:
                inner = self._kind(str(folded.get("type")), member, files)
            except BadValue:
                return terms
            folded["properties"] = self.fold(inner, written, place, member, files, owner)
        return terms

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
            self._folder.stop(use.line, f"{use.owner}: {problem}")
        elif keys.enclosed and (use.policy or use.update_policy or use.kind.type == POOL_TYPE):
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
        if use.member is not None:
            return self._serving(use, use.member, draft)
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

    def _serving(self, group: Use, member: Use, draft: Draft) -> Referent:
        referent, head = self._pattern(member), member.position.name
        entry = entry_of(head, open_index(head), open_index(INDEX))
        draft.type, draft.policy, draft.pattern_entry = GROUP_TYPE, group.policy, entry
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
            care=Care(),
        )
        line = server.node.at(["networks", part.index]).line
        owner = f"{server.owner}, networks[{part.index}]"
        try:
            kind = self._built_in(part.type)
        except BadValue as error:
            self._report.add(line, f"{owner}: {error.explain(hidden=False)}")
            kind = Kind()
        position = Position((*outer.path, part.name), outer.files, keys)
        self._single(Use(kind, position, part.properties, None, Node(None, line), line, owner))
        return name

    def _nested(self, use: Use, template: Template) -> Nested:
        keys = use.position.keys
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
        outer = replace(use.position, keys=replace(use.position.keys, care=Care()))
        # One member stands for an unknown number, so that the definition is still checked.
        for name in ["0"] if members.names is None else members.names:
            keys = Keys(
                doubtful=members.names is None,
                care=care_with_index(care, members.index_var, name),
                member=Member(group, int(name)) if rolling else None,
            )
            position = outer.child(name, keys)
            kind = self.kind(members.type, position.path, position.files, line, owner)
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
        if rolling is not None:
            draft.type, draft.policy = GROUP_TYPE, rolling.policy(tuple(map(int, made)))
            draft.entries = [entry_of(f"{group}.{n}", f"{group}.{n}", n) for n in made]
        if members.names is None:
            return Unexpanded()
        identity = self._compilation.outside.stack_id(use.position.path)
        return Group(group, identity, made, members.removed)
