"""What a resource says beside its type and properties: dependencies, policies and limits."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import msgspec

from trueup.model.care import NO_CARE, Care
from trueup.model.copying import replace
from trueup.model.groups import Member
from trueup.template.care import read_health, to_timeout
from trueup.template.dialects import NEWTON, UNSUPPORTED, needs
from trueup.template.folding import NO_NEEDS, Folder, Needs, Place
from trueup.template.limits import MAX_NAME_LENGTH
from trueup.template.nodes import Node
from trueup.template.referents import Plain
from trueup.template.values import BadValue, quote, to_boolean, to_integer
from trueup.template.wanted import NUMBER

T = TypeVar("T")


NAME_RULE = (
    f"use up to {MAX_NAME_LENGTH} letters, digits, '_', '-' and '.', not starting with '-' or '.'"
)


def is_valid_name(name: str) -> bool:
    """Safe in an address, a path and a command line. Letters of any script will do."""
    word = "_" + name.replace("-", "_").replace(".", "_")
    fits = 0 < len(name) <= MAX_NAME_LENGTH and name[0] not in "-."
    return fits and word.isidentifier() and name.isprintable()


class Keys(msgspec.Struct, frozen=True, gc=False):
    needs: Needs = NO_NEEDS
    # Under a condition, or in a group of a size, that is unknown.
    doubtful: bool = False
    contained_in: str | None = None
    renamed_from: str | None = None
    protect: bool = False
    timeout: float | None = None
    retries: int | None = None
    retain_on_delete: bool = False
    retain_on_replace: bool = False
    snapshot: bool = False
    external_id: str | None = None
    # Its own, or for a group that of each member. It never passes to a template's resources.
    care: Care = NO_CARE
    member: Member | None = None
    # It is part of something that is replaced as one: a member, or a template with `health`.
    enclosed: bool = False

    def within(self, outer: Keys, path: tuple[str, ...], name: str) -> Keys:
        """These keys, for the resource `name` in the nested template or group at `path`."""
        if not path:
            return self
        former = None
        if self.renamed_from or outer.renamed_from:
            former = f"{outer.renamed_from or '.'.join(path)}.{self.renamed_from or name}"
        return replace(
            self,
            needs=self.needs | outer.needs,
            doubtful=self.doubtful or outer.doubtful,
            contained_in=self.contained_in or outer.contained_in,
            renamed_from=former,
            protect=self.protect or outer.protect,
            timeout=self.timeout or outer.timeout,
            retries=outer.retries if self.retries is None else self.retries,
            # Not `retain_on_replace`: a member's replacement does not replace what it is in.
            retain_on_delete=self.retain_on_delete or outer.retain_on_delete,
            member=self.member or outer.member,
            enclosed=outer.enclosed or outer.member is not None or outer.care.scripted,
        )


# Most resources have only these, and a large stack is spared a copy of the defaults for each.
_BARE = {"type", "properties", "condition"}
_NO_KEYS = Keys()


class KeyReader:
    """Reads the keys of one template's resources, once all of them are declared."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._report = folder.report
        self._dialect = folder.dialect
        self._former_names: dict[str, str] = {}

    def read(
        self, name: str, kind: str, fields: Mapping[str, Node], owner: str, *, doubtful: bool
    ) -> Keys:
        if fields.keys() <= _BARE and not doubtful:
            return _NO_KEYS

        def setting(key: str, convert: Callable[[Any], T], default: T) -> T:
            if key not in fields:
                return default
            return self._setting(fields[key], key, owner, convert, default)

        self._check_metadata(fields.get("metadata"), owner)
        wanted = self._depends_on(fields.get("depends_on"), owner)
        host = self._host(fields.get("contained_in"), owner, doubtful=doubtful)
        health = fields.get("health")
        volume = kind == "OS::Cinder::Volume"
        policy = setting("deletion_policy", lambda value: self._policy(value, volume), "Delete")
        on_replace = "Delete" if self._dialect.aws else policy
        on_replace = setting("update_replace_policy", self._policy, on_replace)
        return Keys(
            Needs({*wanted, host} if host else set(wanted)),
            doubtful=doubtful,
            contained_in=host,
            renamed_from=self._former_name(fields.get("renamed_from"), name),
            protect=setting("protect", to_boolean, False),
            timeout=setting("timeout", to_timeout, None),
            retries=setting("retries", _to_retries, None),
            retain_on_delete=policy == "Retain",
            retain_on_replace=on_replace == "Retain",
            snapshot=policy == "Snapshot",
            external_id=self._external_id(fields, owner),
            care=Care(health=read_health(self._folder, health, owner)) if health else NO_CARE,
        )

    def _setting(
        self, node: Node, key: str, owner: str, convert: Callable[[Any], T], default: T
    ) -> T:
        what = f"{self._dialect.spell(key)} of {owner}"
        found = self._folder.known(node, Place(), what, NUMBER)
        if found is None or found.value is None:
            return default
        try:
            return convert(found.value)
        except BadValue as error:
            self._report.add(node.line, f"{what}: {error.explain(hidden=found.hidden)}")
            return default

    def _policy(self, policy: Any, volume: bool = False) -> str:
        if policy in ("delete", "retain", "snapshot") and self._dialect.hot:
            if not self._dialect.has(NEWTON):
                raise BadValue(f"a policy in lower case {needs(NEWTON)}")
            policy = policy.title()
        if policy in ("Delete", "Retain") or (policy == "Snapshot" and volume):
            return str(policy)
        if policy in ("Snapshot", "RetainExceptOnCreate"):
            raise BadValue(f"{{}} {UNSUPPORTED} for this type; use Delete or Retain", policy)
        raise BadValue("{} is not Delete or Retain", policy)

    def _external_id(self, fields: Mapping[str, Node], owner: str) -> str | None:
        if "external_id" not in fields:
            return None
        for key in ("depends_on", "contained_in", "health"):
            if key in fields:
                self._report.add(fields[key].line, f"{owner} is external, so it cannot have {key}")
        node, what = fields["external_id"], f"external_id of {owner}"
        found = self._folder.name(node, Place(), what)
        if found == "":
            self._report.add(node.line, f"{what} is empty")
        # One that is unknown still makes the resource external, so no properties are asked for.
        return found or ""

    def _check_metadata(self, node: Node | None, owner: str) -> None:
        if node is None:
            return
        entries = self._report.entries(node, f"the metadata of {owner}")
        for key in ("AWS::CloudFormation::Init", "Fn::Transform"):
            if key in entries:
                self._report.add(entries[key].line, f"'{key}' in {owner} {UNSUPPORTED}")

    def _depends_on(self, node: Node | None, owner: str) -> list[str]:
        if node is None:
            return []
        what = f"a name in {self._dialect.spell('depends_on')} of {owner}"
        items = node.value if isinstance(node.value, list) else [node]
        names = filter(None, [self._resource_name(item, what) for item in items])
        return [self._folder.prefix + name for name in names if name not in self._folder.omitted]

    def _host(self, node: Node | None, owner: str, *, doubtful: bool) -> str | None:
        host = None if node is None else self._resource_name(node, f"contained_in of {owner}")
        if node is None or host is None:
            return None
        subject = f"{owner} is contained in {quote(host)}"
        if host in self._folder.omitted:
            if not doubtful:
                self._report.add(node.line, f"{subject}, whose condition is false")
        elif not isinstance(self._folder.resources[host], Plain):
            self._report.add(node.line, f"{subject}, which is not a single resource")
        else:
            return self._folder.prefix + host
        return None

    def _resource_name(self, node: Node, what: str) -> str | None:
        entry, known = node.sole_entry(), self._folder.resources
        if entry and entry[0] in ("get_resource", "Ref") and entry[1].text in known:
            self._report.add(node.line, f"{what} must be the bare name, without {entry[0]}")
            return None
        name = self._folder.name(node, Place(), what)
        if name is not None and name not in known:
            self._report.unknown(node.line, "resource", name, known)
            return None
        return name

    def _former_name(self, node: Node | None, name: str) -> str | None:
        if node is None:
            return None
        what = f"renamed_from of resource {quote(name)}"
        if (former := self._folder.name(node, Place(), what)) is None:
            return None
        if not is_valid_name(former):
            self._report.add(node.line, f"{what} is not a valid resource name; {NAME_RULE}")
        elif former in self._folder.resources and former not in self._folder.omitted:
            self._report.add(node.line, f"{what} is {quote(former)}, which is still in the file")
        elif (other := self._former_names.setdefault(former, name)) != name:
            self._report.add(node.line, f"{what} is {quote(former)}, as is that of {quote(other)}")
        else:
            return former
        return None


def _to_retries(value: Any) -> int:
    if not 0 <= to_integer(value) <= 1_000_000:
        raise BadValue("{} is not between 0 and 1,000,000", value)
    return to_integer(value)
