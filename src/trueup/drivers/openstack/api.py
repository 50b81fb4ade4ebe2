"""OpenStack in one scope: requests, paged lists, and names turned into ids."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

from trueup.drivers.openstack import kinds, marker
from trueup.drivers.openstack.connection import NEUTRON, Cloud, Raw, Service, Version
from trueup.drivers.openstack.errors import unless_gone
from trueup.drivers.openstack.kinds import Kind
from trueup.model.driver import Scope
from trueup.model.errors import DriverError, ErrorClass

# Web servers refuse a request line of more than 8 kB, and some of more than 4.
_FILTER_BYTES = 3500
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class BadName(DriverError):
    """A name that means no object, or several."""

    def __init__(self, message: str) -> None:
        super().__init__(ErrorClass.PERMANENT, message)


@dataclass(frozen=True, slots=True)
class Api:
    """Making one costs nothing; the first call connects."""

    cloud: Cloud
    scope: Scope

    @property
    def _place(self) -> frozenset[tuple[str, str]]:
        return frozenset(self.scope.items())

    def supports(self, service: Service, version: Version) -> bool:
        return self.cloud.endpoint(self.scope, service).version >= version

    def call(
        self,
        method: str,
        kind: Kind,
        *parts: str,
        body: Raw | None = None,
        query: Mapping[str, Any] | None = None,
        version: Version | None = None,
    ) -> Raw:
        path = "/".join([kind.path, *(quote(part, safe="") for part in parts)])
        try:
            return self.cloud.request(
                self.scope, kind.service, method, path, body=body, query=query, version=version
            )
        finally:
            if method != "GET":
                # A network's description lists its subnets.
                self.cloud.memo.forget(kind, *([kinds.NETWORKS] if kind is kinds.SUBNETS else []))

    def create(self, kind: Kind, fields: Raw, version: Version | None = None, **beside: Any) -> Raw:
        reply = self.call("POST", kind, body={kind.key: fields, **beside}, version=version)
        created: Raw = _part(reply, kind.key, in_doubt=True)
        return created

    def update(self, kind: Kind, id: str, fields: Raw) -> None:
        self.call("PUT", kind, id, body={kind.key: fields})

    def act(self, kind: Kind, id: str, action: str, arguments: Raw | None = None) -> None:
        self.call("POST", kind, id, "action", body={action: arguments})

    def delete(self, kind: Kind, *parts: str) -> None:
        self.call("DELETE", kind, *parts)

    def get(self, kind: Kind, id: str, **query: Any) -> Raw | None:
        """None only if the service itself says that there is no such object."""
        with unless_gone():
            raw: Raw = _part(self.call("GET", kind, id, query=query), kind.key)
            return raw
        return None

    def all(self, kind: Kind, **filters: Any) -> list[Raw]:
        """Every page. A service may ignore a filter, so check what comes back."""
        found: list[Raw] = []
        query: Raw = filters
        while True:
            page = self.call("GET", kind, *(["detail"] if kind.detail else []), query=query)
            entries = _part(page, kind.plural)
            found += entries
            links = page.get(f"{kind.plural}_links", ())
            link = page.get("next") or next((x["href"] for x in links if x["rel"] == "next"), None)
            if not (link and entries):
                return found
            # Behind a proxy the link may name a host that is out of reach, so take only its place.
            paging = parse_qs(urlsplit(str(link)).query)
            following = filters | given(marker=paging.get("marker"), limit=paging.get("limit"))
            if following == query:
                message = f"{kind.service.name}'s list of {kind.plural} does not advance"
                raise DriverError(ErrorClass.TRANSIENT, message, in_doubt=False)
            query = following

    def having(self, kind: Kind, field: str, values: Iterable[str]) -> list[Raw]:
        """Neutron's objects whose field has one of the values."""
        wanted = sorted(set(values))
        if not wanted:
            return []
        size = max(_FILTER_BYTES // (len(field) + 2 + max(len(quote(v)) for v in wanted)), 1)
        chunks = (wanted[start : start + size] for start in range(0, len(wanted), size))
        return [
            raw
            for chunk in chunks
            for raw in self.all(kind, **{field: chunk})
            if raw.get(field) in chunk
        ]

    def by_id(self, kind: Kind, ids: Iterable[str]) -> dict[str, Raw]:
        wanted = set(ids)
        if kind.service is NEUTRON:
            return {raw["id"]: raw for raw in self.having(kind, "id", wanted)}
        listed = self.all(kind) if len(wanted) > 1 else []
        found = {raw["id"]: raw for raw in listed if raw["id"] in wanted}
        # A list leaves out what is in a cell that is down, so it does not prove absence.
        return found | {id: raw for id in wanted - found.keys() if (raw := self.get(kind, id))}

    def described(self, kind: Kind, ids: Iterable[str]) -> dict[str, Raw]:
        """`by_id` from memory where possible, for attributes that quote another object."""
        wanted = set(ids)
        known: dict[str, Raw] = self.cloud.memo.table(kind, self._place)
        known.update(self.by_id(kind, wanted - known.keys()))
        return {id: known[id] for id in wanted if id in known}

    def id_of(self, kind: Kind, name: str) -> str:
        """What looks like an id is taken for one, and is checked by the request that uses it."""
        return (
            name
            if _UUID.fullmatch(name) and kind is not kinds.FLAVORS
            else self.one(kind, name)["id"]
        )

    def optional_id(self, kind: Kind, name: str | None) -> str | None:
        return self.id_of(kind, name) if name else None

    def ids_left(self, kind: Kind, names: Iterable[str]) -> set[str]:
        """For names in an earlier spec, whose objects may be gone by now."""
        return {
            id
            for name in names
            for id in (
                [name] if _UUID.fullmatch(name) else (r["id"] for r in self.named(kind, name))
            )
        }

    def one(self, kind: Kind, name: str) -> Raw:
        matches = self.named(kind, name)
        if not matches:
            raise BadName(f"there is no {kind.noun} with the name or id '{name}'")
        if len(matches) > 1:
            self.cloud.memo.forget(kind)
            ids = ", ".join(sorted(raw["id"] for raw in matches))
            raise BadName(f"the {kind.noun} name '{name}' is ambiguous; use one of the ids {ids}")
        return matches[0]

    def named(self, kind: Kind, name: str) -> list[Raw]:
        return self.cloud.memo.get(kind, (self._place, name), lambda: self._ask(kind, name))

    def _ask(self, kind: Kind, name: str) -> list[Raw]:
        unfiltered = kind in (kinds.FLAVORS, kinds.SERVER_GROUPS, kinds.VOLUME_TYPES)
        if unfiltered:
            listed = self.all(kind)
        elif not _UUID.fullmatch(name):
            # Nova reads the filter as a regular expression.
            pattern = re.sub(r"[^\w -]", ".", name) if kind is kinds.SERVERS else name
            listed = self.all(kind, name=pattern)
        elif kind is kinds.IMAGES:
            # Glance's 404 cannot be told from a proxy's.
            listed = self.all(kind, id=name) or self.all(kind, id=name, visibility="community")
        else:
            listed = list(self.by_id(kind, [name]).values())
        matches = [raw for raw in listed if raw["id"] == name]
        matches = matches or [raw for raw in listed if marker.strip(raw.get("name")) == name]
        if kind is kinds.FLAVORS and not matches and (unlisted := self.get(kind, name)):
            return [unlisted]
        if kind is kinds.SECURITY_GROUPS:
            # An administrator sees the `default` of every project.
            own = [raw for raw in matches if raw.get("tenant_id") == self.scope["project"]]
            return own or matches
        return matches


def given(**fields: Any) -> Raw:
    return {name: value for name, value in fields.items() if value is not None}


def _part(reply: Raw, key: str, *, in_doubt: bool = False) -> Any:
    if key not in reply:
        # It may be a proxy's page, which must not read as absence.
        raise DriverError(ErrorClass.TRANSIENT, f"the reply has no '{key}'", in_doubt=in_doubt)
    return reply[key]
