"""The `trueup import` commands that would give objects a record again."""

from __future__ import annotations

import graphlib
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from trueup.controllers.orphans import Search
from trueup.engine.orphans import users_first
from trueup.model.driver import Catalog
from trueup.model.orphans import Finding, Standing
from trueup.store import Store
from trueup.store.orphans import stack_files

_UNKNOWN = "STACK/RESOURCE"


@dataclass(slots=True)
class _Declared:
    files: dict[str, str] = field(default_factory=dict)
    # The type at each address.
    types: dict[str, str] = field(default_factory=dict)


def import_commands(catalog: Catalog, store: Store | None, found: Search) -> dict[str, str]:
    """By the object's key, each after those that it depends on."""
    lost = {
        each.object.key: each
        for each in found.findings
        if each.is_orphan or each.standing is Standing.FOREIGN
        # The work of a detached driver is tied to the uid that it began under.
        if not catalog.driver(each.object.place.type).detached
    }
    if not lost:
        return {}
    declared = _read_declared(store) if store else _Declared()
    listed = {each.owned.id for each in found.listing.objects}
    recorded = {address: id in listed for id, address in found.ledger.ids.items()}
    order = users_first([each.object for each in lost.values()])
    keys = reversed(list(graphlib.TopologicalSorter(order).static_order()))
    return {key: _command(lost[key], declared, recorded) for key in keys}


def _read_declared(store: Store) -> _Declared:
    with store.read() as transaction:
        declared = _Declared(stack_files(transaction))
        for name in transaction.stack_names():
            stack = transaction.stack(name)
            revision = transaction.revision(name, stack.revision) if stack else None
            for key, resource in revision.definition.resources.items() if revision else ():
                declared.types[f"{name}/{key}"] = resource.type
    return declared


def _command(finding: Finding, declared: _Declared, recorded: Mapping[str, bool]) -> str:
    """`recorded` says, for each address with an object on record, whether that object exists."""
    address = finding.address or _address_from_name(finding, declared)
    if address is None or recorded.get(address):
        address = _UNKNOWN
    file = declared.files.get(address.partition("/")[0]) or "FILE"
    options = [] if address in declared.types else ["--file", file]
    words = [address, finding.object.owned.id]
    # Tags and names are anybody's text.
    dashed = any(word.startswith("-") for word in words)
    command = shlex.join(
        ["trueup", "import", *([*options, "--", *words] if dashed else words + options)]
    )
    if address in recorded:
        return f"{shlex.join(['trueup', 'forget', address])} && {command}"
    return command


def _address_from_name(finding: Finding, declared: _Declared) -> str | None:
    """An object with no room for its address is by default named STACK-RESOURCE-UID."""
    owned = finding.object.owned
    stem = (owned.name or "").removesuffix(f"-{owned.uid[:12]}")
    if stem == (owned.name or ""):
        return None
    alike = [each for each in declared.types if _slug(each) == stem]
    return _only(alike) or _only(_splits(stem, declared.files)) or _only(_splits(stem, None))


def _splits(stem: str, stacks: Collection[str] | None) -> list[str]:
    cuts = (match.start() for match in re.finditer("-", stem))
    return [f"{stem[:at]}/{stem[at + 1 :]}" for at in cuts if stacks is None or stem[:at] in stacks]


def _slug(address: str) -> str:
    return re.sub(r"[^\w.-]+", "-", address).strip("-")


def _only(addresses: Sequence[str]) -> str | None:
    return addresses[0] if len(addresses) == 1 else None
