"""OpenStack in one scope: requests, paged lists, and names turned into ids."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

from trueup.drivers.openstack import kinds, marker
from trueup.drivers.openstack.connection import NEUTRON, Cloud, Raw, Service, Version
from trueup.drivers.openstack.errors import Refusal, unless_gone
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


class NoSuchName(BadName):
    """One that means none."""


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
            page = self._page(kind, query)
            found += _part(page, kind.plural)
            # Cinder has some in the singular.
            links = page.get(f"{kind.plural}_links") or page.get(f"{kind.key}_links", ())
            link = page.get("next") or next((x["href"] for x in links if x["rel"] == "next"), None)
            # Behind a proxy the link may name a host that is out of reach, so take only its place.
            paging = parse_qs(urlsplit(link or "").query)
            # An empty page need not be the last: a policy can hide all that was on it.
            if "marker" not in paging:
                return found
            following = filters | given(marker=paging["marker"], limit=paging.get("limit"))
            if following == query:
                message = f"{kind.service.name}'s list of {kind.plural} does not advance"
                raise DriverError(ErrorClass.TRANSIENT, message, in_doubt=False)
            query = following

    def _page(self, kind: Kind, query: Raw) -> Raw:
        try:
            return self.call("GET", kind, *(["detail"] if kind.detail else []), query=query)
        except Refusal as error:
            if "marker" in query and error.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND):
                # The last object of the page before has been deleted since.
                message = f"the list of {kind.plural} changed while it was read ({error})"
                raise DriverError(ErrorClass.TRANSIENT, message, in_doubt=False) from error
            if error.kind is ErrorClass.GONE:
                # It is the extension that is missing. Nobody may take this for an object's absence.
                message = f"this cloud's {kind.service.name} does not offer {kind.path}"
                raise DriverError(ErrorClass.PERMANENT, message) from error
            raise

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
        if _UUID.fullmatch(name) and kind is not kinds.FLAVORS:
            return name
        advice = f"; for a resource of this stack, write {{get_resource: {name}}}"
        return str(self.one(kind, name, advice if kind in kinds.OF_STACKS else "")["id"])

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

    def one(self, kind: Kind, name: str, advice: str = "") -> Raw:
        matches = self.named(kind, name)
        if not matches:
            raise NoSuchName(f"there is no {kind.noun} with the name or id '{name}'{advice}")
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
            listed = self.all(kind, name=_name_filter(kind, name))
        elif kind is kinds.IMAGES:
            # Glance's 404 cannot be told from a proxy's, so it counts only after a list has worked.
            listed = self.all(kind, id=name) or self._unlisted_image(name)
        else:
            listed = list(self.by_id(kind, [name]).values())
        matches = [raw for raw in listed if raw["id"] == name]
        matches = matches or [raw for raw in listed if marker.strip(raw.get("name")) == name]
        if kind is kinds.FLAVORS and not matches and (unlisted := self.get(kind, name)):
            return [unlisted]
        if kind is kinds.SECURITY_GROUPS:
            # An administrator sees the `default` of every project.
            own = [raw for raw in matches if project_of(raw) == self.scope["project"]]
            return own or matches
        return matches

    def _unlisted_image(self, id: str) -> list[Raw]:
        """One that is hidden, the community's, or shared and not yet accepted can still be used."""
        try:
            return [self.call("GET", kinds.IMAGES, id)]
        except Refusal as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            return []


def project_of(raw: Raw) -> str | None:
    """Neutron has had either name, and both."""
    return raw.get("project_id") or raw.get("tenant_id")


def _name_filter(kind: Kind, name: str) -> str:
    if kind is kinds.SERVERS:
        # Nova reads it as a regular expression.
        return re.sub(r"[^\w -]", ".", name)
    # Glance reads what comes before a colon as an operator.
    return f"eq:{name}" if kind is kinds.IMAGES and ":" in name else name


def given(**fields: Any) -> Raw:
    return {name: value for name, value in fields.items() if value is not None}


def _part(reply: Raw, key: str, *, in_doubt: bool = False) -> Any:
    if key not in reply:
        # It may be a proxy's page, which must not read as absence.
        raise DriverError(ErrorClass.TRANSIENT, f"the reply has no '{key}'", in_doubt=in_doubt)
    return reply[key]
