"""What Neutron's objects share: the marker in the description, tags, and updates by one PUT."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from pydantic import Field

from trueup.drivers.openstack import kinds, marker
from trueup.drivers.openstack.api import Api, given, project_of
from trueup.drivers.openstack.base import (
    ObjectDriver,
    default_name,
    dropped,
    is_lost,
    mend,
    wanted,
    was_changed,
)
from trueup.drivers.openstack.connection import Raw
from trueup.drivers.openstack.fields import HeatSpec, Tags
from trueup.drivers.openstack.marker import Marker
from trueup.model.driver import Found, S, Scope, Step, Target

# The key under which `enrich` leaves what it adds to a description.
EXTRA = "trueup:extra"
COMMON = ("name", "value_specs", "tags")
NAME = {"name": "Its name.", "tenant_id": "The id of the project that owns it."}
STATE = {"status": "Its status.", "admin_state_up": "Whether it is switched on."}


class NamedSpec(HeatSpec):
    name: str | None = Field(None, description="By default, made from the stack and resource.")
    value_specs: dict[str, Any] = Field({}, description="Further fields, passed on to Neutron.")
    tags: Tags | None = Field(None, description="Tags. Those that others add are left alone.")


class NeutronDriver(ObjectDriver[S]):
    # In-place properties that Neutron knows by the same name, and the value that each returns to
    # when an update takes it out.
    plain: ClassVar[Mapping[str, Any]] = {}

    def initial(self, api: Api, target: Target[S]) -> Raw:
        """Fields of the create request that are neither `fixed` nor `settings`."""
        return {}

    def settings(self, api: Api, target: Target[S]) -> Raw:
        """The in-place fields that are Trueup's to set. None clears one."""
        spec = target.spec.model_dump(include=set(self.plain), exclude_none=True)
        fields = {k: v for k, v in self.plain.items() if was_changed(target, k)} | spec
        if "name" in type(target.spec).model_fields:
            fields |= given(name=wanted(target, "name", default_name(target)))
        if policy := getattr(target.spec, "qos_policy", None):
            fields["qos_policy_id"] = api.id_of(kinds.QOS_POLICIES, policy)
        elif "qos_policy" in self.in_place and was_changed(target, "qos_policy"):
            fields["qos_policy_id"] = None
        return fields

    def changes(self, api: Api, target: Target[S], raw: Raw) -> Raw:
        """The fields to send so that the object is as wanted."""
        # What `value_specs` names is its alone, or the two would undo each other.
        overridden = _value_specs(target.spec)
        return {
            name: value
            for name, value in self.settings(api, target).items()
            # Neutron does not show a field whose extension it lacks.
            if name not in overridden and name in raw and not _same(name, raw[name], value)
        }

    def configure(self, api: Api, target: Target[S]) -> Sequence[Step]:
        """Steps for what a PUT cannot do."""
        return ()

    def request(self, api: Api, target: Target[S]) -> Raw:
        named = "name" in type(target.spec).model_fields
        return {
            **({"name": default_name(target)} if named else {}),
            **given(**self.fixed(api, target.spec)),
            **self.settings(api, target),
            **self.initial(api, target),
            **_value_specs(target.spec),
            "description": Marker.of(target).after(_description(target.spec)),
        }

    def create(self, target: Target[S]) -> Found:
        api = self.api(target.scope)
        return self.found(api.create(self.kind, self.request(api, target)))

    def steps(self, target: Target[S]) -> Sequence[Step]:
        api = self.api(target.scope)

        def put(raw: Raw, fields: Raw) -> None:
            api.update(self.kind, raw["id"], fields)

        return [
            mend("update", lambda raw: self.changes(api, target, raw), put),
            *self._value_spec_steps(api, target),
            *self.configure(api, target),
            *self._tag_steps(api, target),
            mend("describe", lambda raw: _new_description(target, raw), put),
        ]

    def candidates(self, api: Api, targets: Sequence[Target[S]]) -> Iterable[Raw]:
        lost = [target for target in targets if is_lost(target)]
        if any(_description(spec) for target in lost for spec in (target.spec, *target.earlier)):
            # The filter matches only a whole description, and a stray may have an older one.
            return api.all(self.kind)
        return [
            *api.having(self.kind, "id", (target.id for target in targets if target.id)),
            *api.having(self.kind, "description", (Marker.of(target).text for target in lost)),
        ]

    def marker_of(self, raw: Raw) -> Marker | None:
        return marker.in_text(raw.get("description"))

    def found(self, raw: Raw) -> Found:
        shown = {name: value for name, value in raw.items() if name != EXTRA}
        shown["description"] = marker.strip(raw.get("description"))
        values = {**shown, **raw.get(EXTRA, {}), "show": shown, "tenant_id": project_of(raw)}
        return Found(raw["id"], {name: values.get(name) for name in self.attributes}, raw=raw)

    def foresee(self, spec: S, scope: Scope) -> Mapping[str, Any]:
        name = _value_specs(spec).get("name") or getattr(spec, "name", None)
        return {"name": name} if name and "name" in self.attributes else {}

    def _value_spec_steps(self, api: Api, target: Target[S]) -> Sequence[Step]:
        # Only what an update changes is sent: many such fields can be given only at creation, and
        # Neutron may show them in another form, or not at all.
        fields = {
            name: value
            for name, value in _value_specs(target.spec).items()
            if name != "description"
            and any(_value_specs(spec).get(name) != value for spec in target.earlier)
        }
        if not fields:
            return ()
        key = json.dumps(fields, sort_keys=True, default=str)
        return [Step("set value_specs", run=lambda f: api.update(self.kind, f.id, fields), key=key)]

    def _tag_steps(self, api: Api, target: Target[S]) -> Sequence[Step]:
        if "tags" not in self.in_place:
            return ()

        def lacking(raw: Raw) -> Raw:
            has = set(raw.get("tags", ()))
            tags = (has - dropped(target, "tags")) | set(wanted(target, "tags", ()) or ())
            return {} if tags == has else {"tags": sorted(tags)}

        def put(raw: Raw, body: Raw) -> None:
            api.call("PUT", self.kind, raw["id"], "tags", body=body)

        return [mend("tag", lacking, put)]


def _value_specs(spec: object) -> Raw:
    return getattr(spec, "value_specs", {})


def _description(spec: object) -> str | None:
    text = _value_specs(spec).get("description", getattr(spec, "description", None))
    return None if text is None else str(text)


def _new_description(target: Target[Any], raw: Raw) -> Raw:
    text = _description(target.spec)
    if text is None and not any(map(_description, target.earlier)):
        if marker.in_text(raw.get("description")) == Marker.of(target):
            return {}
        text = marker.strip(raw.get("description"))
    description = Marker.of(target).after(text)
    return {} if raw.get("description") == description else {"description": description}


def _same(name: str, actual: Any, value: Any) -> bool:
    if name in ("allocation_pools", "host_routes"):
        # Neutron keeps these in an order of its own.
        return len(actual) == len(value) and all(entry in actual for entry in value)
    if name in ("dns_name", "dns_domain"):
        return str(actual).lower() == str(value).lower()
    return bool(actual == value)
