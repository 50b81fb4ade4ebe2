"""The resources section of one template."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from trueup.model.care import NO_CARE, Care
from trueup.model.copying import replace
from trueup.model.groups import GROUP_TYPE, Member
from trueup.model.pools import POOL_TYPE, PoolSpec
from trueup.template import conditions, graph, limits
from trueup.template.compilation import Position
from trueup.template.dialects import NEWTON, UNSUPPORTED, camel_case
from trueup.template.expansion import Expander, Use
from trueup.template.folding import Folder, Needs, Place
from trueup.template.groups import RESOURCE_GROUP
from trueup.template.keys import NAME_RULE, KeyReader, Keys, is_valid_name
from trueup.template.kinds import WITH_MEMBERS, Kind, Kinds
from trueup.template.nodes import Node
from trueup.template.policies import read_group, read_update_policy
from trueup.template.referents import Plain, Unexpanded
from trueup.template.settings import Settings
from trueup.template.terms import INDEX, present
from trueup.template.values import quote

_OWN = ("contained_in", "renamed_from", "protect", "timeout", "retries", "health")
_COMMON = ("type", "properties", "metadata", "depends_on", "condition", "deletion_policy", *_OWN)
# From each spelling to the name used here.
_HOT_KEYS = {key: key for key in (*_COMMON, "external_id", "update_policy")}
_CFN_KEYS = {
    **{camel_case(key): key for key in (*_COMMON, "update_replace_policy", "description")},
    **{key: key for key in _OWN},
}
_CFN_REFUSED = ("UpdatePolicy", "CreationPolicy")
_MEMBER_KEYS = tuple(key for key in _COMMON if key not in ("condition", "renamed_from"))
_MEMBER_RETRIES = 2
_MACHINE_KEYS = tuple(key for key in _MEMBER_KEYS if key not in ("contained_in", "protect"))
_POOL_PROPERTIES = tuple(name for name in PoolSpec.model_fields if name != "place")


class _Declared(NamedTuple):
    fields: Mapping[str, Node]
    kind: Kind
    doubtful: bool
    owner: str


class ResourceCompiler:
    def __init__(
        self,
        folder: Folder,
        kinds: Kinds,
        expander: Expander,
        entries: Mapping[str, Node],
        outer: Position,
    ) -> None:
        self._folder = folder
        self._report = folder.report
        self._dialect = folder.dialect
        self._kinds = kinds
        self._expander = expander
        self._entries = entries
        self._outer = outer
        self._keys = _HOT_KEYS if self._dialect.hot else _CFN_KEYS
        self._refused = {
            **dict.fromkeys(() if self._dialect.hot else _CFN_REFUSED, UNSUPPORTED),
            **self._dialect.refusing({"condition": NEWTON, "external_id": NEWTON}),
        }
        self._reader = KeyReader(folder)
        folder.resources.update({name: Plain(folder.prefix + name) for name in entries})

    def compile(self) -> None:
        if len(self._entries) > limits.MAX_RESOURCES:
            self._report.stop(next(iter(self._entries.values())).line, limits.TOO_MANY)
        # Any resource may refer to any other, so all are declared before one is compiled.
        found = {name: self._declare(name, node) for name, node in self._entries.items()}
        declared = {name: each for name, each in found.items() if each is not None}
        keys = {
            name: self._reader.read(
                name, each.kind.type, each.fields, each.owner, doubtful=each.doubtful
            )
            for name, each in declared.items()
        }
        for name, own in keys.items():
            if own.renamed_from or self._outer.keys.renamed_from:
                self._expander.announce(self._outer.child(name, own))
        for name, tried in self._expansion_order(declared, keys):
            use = tried or self._use(name, declared[name], keys[name])
            self._folder.resources[name] = self._expander.expand(use)

    def _declare(self, name: str, node: Node) -> _Declared | None:
        """None if its condition is false."""
        owner = f"resource {quote(name)}"
        if not is_valid_name(name):
            self._report.add(node.line, f"{quote(name)} is not a valid resource name; {NAME_RULE}")
        if not self._dialect.hot and name in self._folder.inputs:
            self._report.add(node.line, f"{quote(name)} names both a parameter and a resource")
        fields: dict[str, Node] = {}
        for key, value in self._report.fields(node, owner, self._keys, self._refused).items():
            if self._keys[key] in fields:
                self._report.add(value.line, f"{owner} has '{key}' in two spellings")
            elif value.value is not None:
                fields[self._keys[key]] = value
        condition = fields.get("condition")
        included = True if condition is None else conditions.truth(self._folder, condition)
        if "type" not in fields and isinstance(node.value, dict | None):
            self._report.add(node.line, f"{owner} needs a '{self._dialect.spell('type')}'")
        if included is False:
            self._folder.omitted.add(name)
            return None
        kind = self._kind(name, fields["type"], owner) if "type" in fields else Kind()
        if "update_policy" in fields and kind.type != RESOURCE_GROUP:
            problem = f"{UNSUPPORTED}; only {RESOURCE_GROUP} has one"
            self._report.add(
                fields.pop("update_policy").line, f"'update_policy' in {owner} {problem}"
            )
        plain = Plain(self._folder.prefix + name, kind.type, kind.driver)
        self._folder.resources[name] = Unexpanded() if kind.has_members else plain
        return _Declared(fields, kind, included is None or self._outer.keys.doubtful, owner)

    def _kind(self, name: str, node: Node, owner: str) -> Kind:
        if node.text is None:
            self._report.add(node.line, f"the type of {owner} must be text")
            return Kind()
        path = (*self._outer.path, name)
        return self._kinds.of(node.text, path, self._outer.files, node.line, owner)

    def _expansion_order(
        self, declared: Mapping[str, _Declared], keys: Mapping[str, Keys]
    ) -> Iterator[tuple[str, Use | None]]:
        """As given, except that a nested template or group comes before whatever reads it.

        With each name comes its use, if that had to be worked out and still holds.
        """
        prefix = self._folder.prefix
        outers = {prefix + name for name, each in declared.items() if each.kind.has_members}
        if not outers:
            return ((name, None) for name in declared)
        # A trial, in which each of them reads as unknown, shows who reads which.
        needs, uses = {}, {}
        for name, each in declared.items():
            use = self._use(name, each, keys[name])
            read = use.position.keys.needs
            wanted = sorted(read.surely & outers | read.perhaps & outers)
            needs[name] = [other.removeprefix(prefix) for other in wanted]
            if not wanted:
                uses[name] = use
        # A cycle here is also one among the drafts, and is reported there.
        return ((name, uses.pop(name, None)) for name in graph.order(needs)[0])

    def _use(self, name: str, declared: _Declared, keys: Keys) -> Use:
        owner, line = declared.owner, self._entries[name].line
        if declared.kind.type == GROUP_TYPE:
            return self._group(name, declared, keys, line, owner)
        if declared.kind.type == POOL_TYPE:
            return self._pool(name, declared, keys, line, owner)
        use = self._folded(self._outer, name, declared, keys, line, owner)
        if node := declared.fields.get("update_policy"):
            return use._replace(update_policy=read_update_policy(self._folder, node, owner))
        return use

    def _folded(
        self, outer: Position, name: str, declared: _Declared, keys: Keys, line: int, owner: str
    ) -> Use:
        node = declared.fields.get("properties") or Node(None, line)
        read = Needs()
        place = Place(read, doubtful=declared.doubtful, indexed=name == INDEX)
        path = (*outer.path, name)
        terms = self._kinds.fold(declared.kind, node, place, path, outer.files, owner)
        metadata = None
        if declared.kind.template and "metadata" in declared.fields:
            metadata = present(self._folder.fold(declared.fields["metadata"], place))
        if read:
            keys = replace(keys, needs=keys.needs | read)
        return Use(declared.kind, outer.child(name, keys), terms, metadata, node, line, owner)

    def _group(self, name: str, declared: _Declared, keys: Keys, line: int, owner: str) -> Use:
        node = declared.fields.get("properties") or Node(None, line)
        given = read_group(self._folder, node, owner)
        position = self._outer.child(name, replace(keys, care=NO_CARE))
        care = replace(given.care, health=keys.care.health)
        member = self._member(position, given.member, care, owner) if given.member else None
        if member is not None:
            position = replace(
                position, keys=replace(position.keys, needs=member.position.keys.needs)
            )
        return Use(declared.kind, position, {}, None, node, line, owner, given, member)

    def _pool(self, name: str, declared: _Declared, keys: Keys, line: int, owner: str) -> Use:
        node = declared.fields.get("properties") or Node(None, line)
        settings = Settings(self._folder, node, owner, _POOL_PROPERTIES, noun="property")
        settings.require("member")
        written = settings.fields.pop("member", None)
        own = declared._replace(fields={"properties": Node(settings.fields, node.line)})
        pool = self._folded(self._outer, name, own, replace(keys, care=NO_CARE), line, owner)
        if written is None:
            return pool
        # Machines come and go, so what guards, holds or names the pool is not for them.
        outer = pool.position.keys
        passed = Keys(outer.needs, outer.doubtful, timeout=outer.timeout, retries=outer.retries)
        member = self._member(
            replace(pool.position, keys=passed), written, keys.care, owner, _MACHINE_KEYS, 0
        )
        if member is None:
            return pool
        waiting = replace(outer, needs=member.position.keys.needs)
        return pool._replace(position=replace(pool.position, keys=waiting), member=member)

    def _member(
        self,
        group: Position,
        node: Node,
        care: Care,
        owner: str,
        allowed: tuple[str, ...] = _MEMBER_KEYS,
        default_retries: int = _MEMBER_RETRIES,
    ) -> Use | None:
        """The member of a Trueup::Group or a pool, which is written like a resource."""
        owner, doubtful = f"the member of {owner}", group.keys.doubtful
        extra = () if self._dialect.hot else ("update_replace_policy",)
        settings = Settings(self._folder, node, owner, (*allowed, *extra))
        settings.require("type")
        written = settings.fields.get("type")
        name = self._folder.name(written, Place(), f"the type of {owner}") if written else None
        if written is None or name is None:
            return None
        kind = self._kinds.of(name, (*group.path, INDEX), group.files, written.line, owner)
        if kind.type in WITH_MEMBERS:
            self._report.add(written.line, f"{owner} cannot be a group or a pool itself")
            return None
        keys = self._reader.read(INDEX, kind.type, settings.fields, owner, doubtful=doubtful)
        retries = (keys.retries, group.keys.retries, default_retries)
        keys = replace(
            keys,
            retries=next(each for each in retries if each is not None),
            care=replace(care, health=keys.care.health or care.health),
            member=Member(group.name, 0),
        )
        declared = _Declared(settings.fields, kind, doubtful, owner)
        return self._folded(group, INDEX, declared, keys, node.line, owner)
