"""The resources section."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from trueup.model.definition import Resource
from trueup.model.driver import Catalog, Driver
from trueup.model.durations import parse_duration
from trueup.model.errors import InputError
from trueup.template import conditions, graph
from trueup.template.dialects import NEWTON, UNSUPPORTED, camel_case, needs
from trueup.template.folding import Folder, Needs, Place
from trueup.template.limits import MAX_NAME_LENGTH, MAX_RESOURCES
from trueup.template.nodes import Node
from trueup.template.properties import compile_properties
from trueup.template.terms import encode
from trueup.template.values import BadValue, quote, to_boolean, to_integer, to_text

T = TypeVar("T")

_OWN = ("contained_in", "renamed_from", "protect", "timeout", "retries")
_COMMON = ("type", "properties", "metadata", "depends_on", "condition", "deletion_policy", *_OWN)
# From each spelling to the name used here.
_HOT_KEYS = {key: key for key in _COMMON}
_CFN_KEYS = {
    **{camel_case(key): key for key in (*_COMMON, "update_replace_policy", "description")},
    **{key: key for key in _OWN},
}
_HOT_REFUSED = ("update_policy", "external_id", "health")
_CFN_REFUSED = ("UpdatePolicy", "CreationPolicy", "Health", "health")
_TEMPLATE_ENDINGS = (".yaml", ".yml", ".json", ".template")

NAME_RULE = (
    f"use up to {MAX_NAME_LENGTH} letters, digits, '_', '-' and '.', not starting with '-' or '.'"
)


def is_valid_name(name: str) -> bool:
    """Safe in an address, a path and a command line. Letters of any script will do."""
    word = "_" + name.replace("-", "_").replace(".", "_")
    fits = 0 < len(name) <= MAX_NAME_LENGTH and name[0] not in "-."
    return fits and word.isidentifier() and name.isprintable()


class ResourceCompiler:
    def __init__(self, folder: Folder, catalog: Catalog, entries: Mapping[str, Node]) -> None:
        self._folder = folder
        self._report = folder.report
        self._dialect = folder.dialect
        self._catalog = catalog
        self._entries = entries
        self._keys = _HOT_KEYS if self._dialect.hot else _CFN_KEYS
        self._refused = {
            **dict.fromkeys(_HOT_REFUSED if self._dialect.hot else _CFN_REFUSED, UNSUPPORTED),
            **self._dialect.refusing({"condition": NEWTON}),
        }
        self._drivers: dict[str, Driver[Any] | str] = {}
        self._former_names: dict[str, str] = {}

    def compile(self) -> dict[str, Resource]:
        """The resources whose conditions are not false, in dependency order."""
        if len(self._entries) > MAX_RESOURCES:
            line = next(iter(self._entries.values())).line
            self._folder.stop(line, f"there are more resources than the limit of {MAX_RESOURCES:,}")
        # Any resource may refer to any other, so all are declared before one is compiled.
        declared = [self._declare(name, node) for name, node in self._entries.items()]
        resources, sure = {}, {}
        for name, (fields, included) in zip(self._entries, declared, strict=True):
            if included is not False:
                wants = Needs()
                resources[name] = self._compile(name, fields, wants, doubtful=included is None)
                if wants.perhaps:
                    sure[name] = tuple(sorted(wants.surely))
        return self._in_order(resources, sure)

    def _declare(self, name: str, node: Node) -> tuple[dict[str, Node], conditions.Truth]:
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
        elif "type" in fields:
            self._folder.resources[name] = self._driver(fields["type"], owner)
        return fields, included

    def _driver(self, node: Node, owner: str) -> Driver[Any] | None:
        name = node.text
        if name is None:
            self._report.add(node.line, f"the type of {owner} must be text")
            return None
        if name not in self._drivers:
            self._drivers[name] = self._load(name)
        found = self._drivers[name]
        if isinstance(found, str):
            self._report.add(node.line, f"{owner}: {found}")
            return None
        return found

    def _load(self, name: str) -> Driver[Any] | str:
        """The driver, or why there is none."""
        if name.endswith(_TEMPLATE_ENDINGS):
            return f"a nested template ({quote(name)}) {UNSUPPORTED}"
        try:
            return self._catalog.driver(name)
        except InputError as error:
            return str(error)

    def _compile(
        self, name: str, fields: Mapping[str, Node], wants: Needs, *, doubtful: bool
    ) -> Resource:
        owner = f"resource {quote(name)}"
        type_name = (fields["type"].text or "") if "type" in fields else ""
        encodes = type_name.startswith("AWS::") or (
            self._dialect.aws and not type_name.startswith("OS::")
        )
        properties = compile_properties(
            self._folder,
            fields.get("properties") or Node(None, self._entries[name].line),
            Place(wants, encodes=encodes, doubtful=doubtful),
            self._folder.resources[name],
            owner,
        )
        self._check_metadata(fields.get("metadata"), owner)
        wants.surely.update(self._depends_on(fields.get("depends_on"), owner))
        host = self._host(fields.get("contained_in"), owner, doubtful=doubtful)
        if host is not None:
            wants.surely.add(host)

        def setting(key: str, convert: Callable[[Any], T], default: T) -> T:
            if key not in fields:
                return default
            return self._setting(fields[key], key, owner, convert, default)

        retain = setting("deletion_policy", self._retains, False)
        return Resource(
            name=name,
            type=type_name,
            properties={key: encode(term) for key, term in properties.items()},
            depends_on=tuple(sorted(wants.surely | wants.perhaps)),
            contained_in=host,
            renamed_from=self._former_name(fields.get("renamed_from"), name),
            protect=setting("protect", to_boolean, False),
            timeout=setting("timeout", _to_timeout, None),
            retries=setting("retries", _to_retries, 0),
            retain_on_delete=retain,
            retain_on_replace=setting(
                "update_replace_policy", self._retains, retain and not self._dialect.aws
            ),
        )

    def _setting(
        self, node: Node, key: str, owner: str, convert: Callable[[Any], T], default: T
    ) -> T:
        what = f"{self._dialect.spell(key)} of {owner}"
        found = self._folder.known(node, Place(), what)
        if found is None or found.value is None:
            return default
        try:
            return convert(found.value)
        except BadValue as error:
            self._report.add(node.line, f"{what}: {error.explain(hidden=found.hidden)}")
            return default

    def _retains(self, policy: Any) -> bool:
        if policy in ("Snapshot", "snapshot", "RetainExceptOnCreate"):
            raise BadValue(f"{{}} {UNSUPPORTED}; use Delete or Retain", policy)
        if policy in ("delete", "retain") and self._dialect.hot:
            if not self._dialect.has(NEWTON):
                raise BadValue(f"a policy in lower case {needs(NEWTON)}")
        elif policy not in ("Delete", "Retain"):
            raise BadValue("{} is not Delete or Retain", policy)
        return policy in ("Retain", "retain")

    def _check_metadata(self, node: Node | None, owner: str) -> None:
        entries = self._report.entries(node, f"the metadata of {owner}")
        for key in ("AWS::CloudFormation::Init", "Fn::Transform"):
            if key in entries:
                self._report.add(entries[key].line, f"'{key}' in {owner} {UNSUPPORTED}")

    def _depends_on(self, node: Node | None, owner: str) -> list[str]:
        if node is None:
            return []
        what = f"a name in {self._dialect.spell('depends_on')} of {owner}"
        items = node.value if isinstance(node.value, list) else [node]
        names = [self._resource_name(item, what) for item in items]
        return [name for name in names if name is not None and name not in self._folder.omitted]

    def _host(self, node: Node | None, owner: str, *, doubtful: bool) -> str | None:
        if node is None:
            return None
        host = self._resource_name(node, f"contained_in of {owner}")
        if host not in self._folder.omitted:
            return host
        if not doubtful:
            message = f"{owner} is contained in {quote(host)}, whose condition is false"
            self._report.add(node.line, message)
        return None

    def _resource_name(self, node: Node, what: str) -> str | None:
        entry = node.sole_entry()
        if entry and entry[0] in ("get_resource", "Ref") and entry[1].text in self._entries:
            self._report.add(node.line, f"{what} must be the bare name, without {entry[0]}")
            return None
        name = self._folder.name(node, Place(), what)
        if name is not None and name not in self._entries:
            self._report.unknown(node.line, "resource", name, self._entries)
            return None
        return name

    def _former_name(self, node: Node | None, name: str) -> str | None:
        what = f"renamed_from of resource {quote(name)}"
        former = None if node is None else self._folder.name(node, Place(), what)
        if node is None or former is None:
            return None
        if not is_valid_name(former):
            self._report.add(node.line, f"{what} is not a valid resource name; {NAME_RULE}")
        elif former in self._entries and former not in self._folder.omitted:
            self._report.add(node.line, f"{what} is {quote(former)}, which is still in the file")
        elif (other := self._former_names.setdefault(former, name)) != name:
            self._report.add(node.line, f"{what} is {quote(former)}, as is that of {quote(other)}")
        return former

    def _in_order(
        self, resources: dict[str, Resource], sure: Mapping[str, tuple[str, ...]]
    ) -> dict[str, Resource]:
        names, cycles = graph.order({name: each.depends_on for name, each in resources.items()})
        if cycles and sure:
            # Branches of unknown conditions may exclude each other, so they prove no cycle.
            for name, depends_on in sure.items():
                resources[name] = replace(resources[name], depends_on=depends_on)
            return self._in_order(resources, {})
        for cycle in cycles:
            message = f"resources depend on each other in a cycle: {graph.describe(cycle)}"
            self._report.add(self._entries[cycle[0]].line, message)
        return {name: resources[name] for name in names}


def _to_timeout(value: Any) -> float:
    try:
        seconds = parse_duration(to_text(value))
    except ValueError:
        raise BadValue("{} is not a duration; use seconds or 500ms, 30s, 5m, 1h", value) from None
    if seconds <= 0:
        raise BadValue("it must be more than zero")
    return seconds


def _to_retries(value: Any) -> int:
    if not 0 <= to_integer(value) <= 1_000_000:
        raise BadValue("{} is not between 0 and 1,000,000", value)
    return to_integer(value)
