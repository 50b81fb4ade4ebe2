"""OS::Cinder::Volume. The marker is in its metadata."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from trueup.drivers.openstack import kinds, marker
from trueup.drivers.openstack.api import Api, given
from trueup.drivers.openstack.base import (
    SHOW,
    ObjectDriver,
    affecting,
    default_name,
    dropped,
    is_lost,
    mend,
    refused,
    wanted,
    was_changed,
)
from trueup.drivers.openstack.connection import CINDER, Raw
from trueup.drivers.openstack.errors import unless_gone
from trueup.drivers.openstack.fields import HeatSpec, Metadata, Ref
from trueup.drivers.openstack.marker import Marker
from trueup.drivers.openstack.volume_backup import require_backup
from trueup.model.driver import Found, Step, Target
from trueup.model.errors import DriverError, ErrorClass

_MESSAGES = (3, 5)
_EXTEND_IN_USE = (3, 42)
_FROM_BACKUP = (3, 47)
_FAULT = "trueup:fault"
# Attaching and backing up are not the volume's own work, so they do not keep it from being ready.
_WORKING = ("creating", "downloading", "extending", "retyping", "restoring-backup", "maintenance")
# Heat gives these as text, whatever they are.
_AS_TEXT = {
    "availability_zone": "Its zone.",
    "size": "Its size in GiB, as text.",
    "snapshot_id": "The snapshot that it was made from.",
    "source_volid": "The volume that it was copied from.",
    "volume_type": "Its type.",
    "status": "Its status.",
    "created_at": "When it was made.",
    "bootable": "Whether a server can boot from it, as text.",
    "encrypted": "Whether it is encrypted, as text.",
    "multiattach": "Whether several servers can attach it, as text.",
    "attachments": "Its attachments, as text.",
}


class VolumeSpec(HeatSpec):
    size: int | None = Field(None, ge=1, description="In GiB. It grows in place.")
    name: str | None = Field(None, description="By default, made from the stack and resource.")
    description: str | None = Field(None, description="What it is for.")
    volume_type: Ref | None = Field(None, description="The name or id of its type.")
    availability_zone: str | None = Field(None, description="The zone to put it in.")
    image: Ref | None = Field(None, description="An image to fill it from.")
    snapshot_id: Ref | None = Field(None, description="A snapshot to fill it from.")
    source_volid: Ref | None = Field(None, description="A volume to copy.")
    backup_id: Ref | None = Field(None, description="A backup to fill it from.")
    metadata: Metadata = Field({}, description="Keys and values; other than text, as JSON.")
    read_only: bool | None = Field(None, description="Whether servers can only read it.")
    scheduler_hints: dict[str, Any] = Field({}, description="Hints for Cinder's scheduler.")
    backup_on_delete: bool = Field(
        False, description="Whether to back it up first. `deletion_policy: Snapshot` sets this."
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        sized = (self.snapshot_id, self.source_volid, self.backup_id)
        if sum(map(bool, (*sized, self.image))) > 1:
            raise ValueError("give at most one of image, snapshot_id, source_volid and backup_id")
        if self.size is None and not any(sized):
            raise ValueError("give size")
        return self


class VolumeDriver(ObjectDriver[VolumeSpec]):
    """A volume. It holds data, so it is made anew only with `--allow-data-loss`."""

    spec_type = VolumeSpec
    kind = kinds.VOLUMES
    holds_data = True
    copied = ("availability_zone",)
    timeout = 3600.0
    aliases: ClassVar[Mapping[str, str]] = {"imageRef": "image"}
    attributes: ClassVar[Mapping[str, str]] = {
        **_AS_TEXT,
        "display_name": "Its name.",
        "display_description": "Its description.",
        "metadata": "Its metadata, as JSON text.",
        "metadata_values": "Its metadata.",
        "attachments_list": "Its attachments.",
        **SHOW,
    }
    refreshed = ("backup_on_delete",)
    in_place = ("size", "name", "description", "volume_type", "metadata", "read_only", *refreshed)
    affects = affecting(
        in_place,
        attributes,
        name=["display_name"],
        description=["display_description"],
        metadata=["metadata_values"],
        read_only=["metadata", "metadata_values"],
        volume_type=["encrypted", "multiattach"],
    )

    def fixed(self, api: Api, spec: VolumeSpec) -> Raw:
        return {
            "availability_zone": spec.availability_zone,
            "snapshot_id": api.optional_id(kinds.SNAPSHOTS, spec.snapshot_id),
            "source_volid": api.optional_id(kinds.VOLUMES, spec.source_volid),
        }

    def create(self, target: Target[VolumeSpec]) -> Found:
        api, spec = self.api(target.scope), target.spec
        if spec.backup_id and not api.supports(CINDER, _FROM_BACKUP):
            raise refused("backup_id needs Cinder's microversion 3.47 (Queens)")
        fields = given(
            **self.fixed(api, spec),
            size=spec.size,
            name=spec.name or default_name(target),
            description=spec.description,
            volume_type=spec.volume_type,
            imageRef=api.optional_id(kinds.IMAGES, spec.image),
            backup_id=api.optional_id(kinds.BACKUPS, spec.backup_id),
            metadata={**spec.metadata, **Marker.of(target).metadata},
        )
        beside = given(**{"OS-SCH-HNT:scheduler_hints": spec.scheduler_hints or None})
        return self.found(api.create(self.kind, fields, None, **beside))

    def candidates(self, api: Api, targets: Sequence[Target[VolumeSpec]]) -> Iterable[Raw]:
        ids = {target.id for target in targets if target.id}
        listed: dict[str, Raw] = {}
        if len(targets) > 1 or is_lost(targets[0]):
            for store in {target.store for target in targets}:
                marked = api.all(self.kind, metadata=json.dumps({marker.STORE: store}))
                listed |= {raw["id"]: raw for raw in marked}
        return (listed | api.by_id(self.kind, ids - listed.keys())).values()

    def enrich(self, api: Api, seen: Sequence[tuple[Target[VolumeSpec], Raw]]) -> None:
        for _, raw in seen:
            if raw["status"].startswith("error") and api.supports(CINDER, _MESSAGES):
                messages = api.all(kinds.MESSAGES, resource_uuid=raw["id"])
                own = [each for each in messages if each.get("resource_uuid") == raw["id"]]
                if own:
                    raw[_FAULT] = max(own, key=lambda each: each["created_at"])["user_message"]

    def marker_of(self, raw: Raw) -> Marker | None:
        return marker.in_metadata(raw.get("metadata"))

    def found(self, raw: Raw) -> Found:
        metadata = marker.users_metadata(raw.get("metadata"))
        attributes = {
            **{name: str(raw.get(name)) for name in _AS_TEXT},
            "display_name": raw.get("name"),
            "display_description": raw.get("description"),
            "metadata": json.dumps(metadata, sort_keys=True),
            "metadata_values": metadata,
            "attachments_list": raw.get("attachments", []),
            "show": {**{k: v for k, v in raw.items() if k != _FAULT}, "metadata": metadata},
        }
        broken = _trouble(raw) if raw["status"] == "error" else None
        return Found(raw["id"], attributes, broken, going=raw["status"] == "deleting", raw=raw)

    def steps(self, target: Target[VolumeSpec]) -> Sequence[Step]:
        return _Upkeep(self.api(target.scope), target).steps()

    def delete(self, target: Target[VolumeSpec]) -> None:
        if target.spec.backup_on_delete:
            require_backup(self.api(target.scope), target)
        try:
            super().delete(target)
        except DriverError as error:
            if error.kind is ErrorClass.CONFLICT:
                _refuse_if_hopeless(self.api(target.scope), str(target.id))
            raise

    def forces_replacement(
        self, old: VolumeSpec, new: VolumeSpec, changed: Collection[str]
    ) -> Collection[str]:
        shrinks = old.size and new.size and new.size < old.size
        return [*super().forces_replacement(old, new, changed), *(["size"] if shrinks else [])]


def _trouble(raw: Raw) -> str:
    return f"the volume is in status {raw['status']}: {raw.get(_FAULT, 'Cinder gave no reason')}"


def _refuse_if_hopeless(api: Api, id: str) -> None:
    """Cinder gives one answer for all that keeps a volume, whether or not a wait clears it."""
    if (api.get(kinds.VOLUMES, id) or {}).get("status") == "error_deleting":
        raise refused("Cinder failed to delete it (error_deleting), which takes an administrator")
    snapshots = api.all(kinds.SNAPSHOTS, volume_id=id)
    if kept := [s["id"] for s in snapshots if s["volume_id"] == id and s["status"] != "deleting"]:
        raise refused(f"it has snapshots, which have to be deleted first: {', '.join(kept)}")


class _Upkeep:
    def __init__(self, api: Api, target: Target[VolumeSpec]) -> None:
        self.api, self.target, self.spec = api, target, target.spec

    def steps(self) -> list[Step]:
        return [
            Step("wait for Cinder", self._is_idle),
            mend("extend", lambda raw: raw["size"] < (self.spec.size or 0), self._extend),
            mend("retype", self._new_type, self._act),
            mend("set read_only", self._new_access, self._act),
            mend("rename", self._new_labels, self._relabel),
            mend("set metadata", self._new_metadata, self._set_metadata),
            mend("remove metadata", self._stale_metadata, self._remove_metadata),
        ]

    def _is_idle(self, found: Found) -> bool:
        if found.raw["status"].startswith("error_"):
            # Its data is intact, so it is a case for an administrator and not for a replacement.
            raise refused(_trouble(found.raw))
        return found.raw["status"] not in _WORKING

    def _extend(self, raw: Raw, _: object) -> None:
        if raw["status"] == "in-use" and not self.api.supports(CINDER, _EXTEND_IN_USE):
            raise refused("extending an attached volume needs Cinder's microversion 3.42 (Pike)")
        self._act(raw, {"os-extend": {"new_size": self.spec.size}})

    def _new_type(self, raw: Raw) -> Raw:
        name = self.spec.volume_type
        if not name or name == raw["volume_type"] or not was_changed(self.target, "volume_type"):
            return {}
        new = self.api.one(kinds.VOLUME_TYPES, name)
        if raw["volume_type"] in (new["id"], new["name"]):
            return {}
        return {"os-retype": {"new_type": new["id"], "migration_policy": "never"}}

    def _new_access(self, raw: Raw) -> Raw:
        flag = wanted(self.target, "read_only", False)
        if flag is None or flag == (raw["metadata"].get("readonly", "").lower() == "true"):
            return {}
        return {"os-update_readonly_flag": {"readonly": flag}}

    def _act(self, raw: Raw, body: Raw) -> None:
        self.api.call("POST", kinds.VOLUMES, raw["id"], "action", body=body)

    def _new_labels(self, raw: Raw) -> Raw:
        labels = given(
            name=wanted(self.target, "name", default_name(self.target)),
            description=wanted(self.target, "description", ""),
        )
        # Cinder trims both.
        return {k: v for k, v in labels.items() if v.strip() != (raw.get(k) or "").strip()}

    def _relabel(self, raw: Raw, labels: Raw) -> None:
        self.api.update(kinds.VOLUMES, raw["id"], labels)

    def _new_metadata(self, raw: Raw) -> Raw:
        needed = {**self.spec.metadata, **Marker.of(self.target).metadata}
        return {key: value for key, value in needed.items() if raw["metadata"].get(key) != value}

    def _set_metadata(self, raw: Raw, metadata: Raw) -> None:
        self.api.call("POST", kinds.VOLUMES, raw["id"], "metadata", body={"metadata": metadata})

    def _stale_metadata(self, raw: Raw) -> set[str]:
        return dropped(self.target, "metadata") & set(raw["metadata"])

    def _remove_metadata(self, raw: Raw, keys: set[str]) -> None:
        for key in sorted(keys):
            with unless_gone():
                self.api.delete(kinds.VOLUMES, raw["id"], "metadata", key)
