"""What changes on a living server: flavor, image, user data, name, metadata and tags."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

from trueup.drivers.openstack import kinds, marker
from trueup.drivers.openstack.api import Api, given
from trueup.drivers.openstack.base import default_name, dropped, mend, refused, wanted, was_changed
from trueup.drivers.openstack.connection import NOVA, Raw
from trueup.drivers.openstack.errors import unless_gone
from trueup.drivers.openstack.marker import Marker
from trueup.drivers.openstack.server_boot import LONGEST_NAME, TAGS_AT_BOOT, user_data
from trueup.drivers.openstack.server_spec import ServerSpec
from trueup.model.driver import Found, Step, Target

_TAGS = (2, 26)
_REBUILD_WITH_USER_DATA = (2, 57)
# Nova shows user data only to administrators. A rebuild therefore notes, in the same request, which
# user data it installed, so that no crash can lead to wiping the disk twice.
_STAMP = f"{marker.PREFIX}user-data"


@dataclass(frozen=True, slots=True)
class Changes:
    api: Api
    target: Target[ServerSpec]
    # The servers that this process asked to resize, and has not seen the outcome of.
    resizing: set[str]

    def machine_steps(self) -> list[Step]:
        return [
            mend("confirm the resize", lambda raw: raw["status"] == "VERIFY_RESIZE", self._confirm),
            mend("resize", self._new_flavor, self._resize),
            mend("rebuild", self._new_build, self._rebuild),
        ]

    def label_steps(self) -> list[Step]:
        return [
            mend(
                "rename",
                self._new_name,
                lambda raw, new: self.api.update(kinds.SERVERS, raw["id"], new),
            ),
            mend("set metadata", self._new_metadata, self._set_metadata),
            mend("remove metadata", self._stale_metadata, self._remove_metadata),
            mend("tag", self._new_tags, self._set_tags),
        ]

    def password_steps(self) -> list[Step]:
        password = self.target.spec.admin_pass
        if not (password and was_changed(self.target, "admin_pass")):
            return []

        def change(found: Found) -> None:
            self.api.act(kinds.SERVERS, found.id, "changePassword", {"adminPass": password})

        return [Step("set the password", run=change, key=self._digest(password))]

    def _confirm(self, server: Raw, _: object) -> None:
        self.api.act(kinds.SERVERS, server["id"], "confirmResize")

    def _new_flavor(self, server: Raw) -> str:
        spec = self.target.spec
        if spec.flavor_update_policy != "RESIZE" or has_flavor(self.api, server, spec.flavor):
            self.resizing.discard(server["id"])
            return ""
        if not was_changed(self.target, "flavor") and not self.api.named(
            kinds.FLAVORS, spec.flavor
        ):
            # A flavor that has been withdrawn is no reason to fail the servers that have it.
            return ""
        if server["id"] in self.resizing:
            # Nova gives up on a resize quietly, and leaves the server as it was.
            self.resizing.discard(server["id"])
            raise refused(f"Nova did not resize it to {spec.flavor}: {self._last_fault(server)}")
        return self.api.id_of(kinds.FLAVORS, spec.flavor)

    def _resize(self, server: Raw, flavor: str) -> None:
        self.api.act(kinds.SERVERS, server["id"], "resize", {"flavorRef": flavor})
        self.resizing.add(server["id"])

    def _last_fault(self, server: Raw) -> str:
        path = (server["id"], "os-instance-actions")
        for action in self.api.call("GET", kinds.SERVERS, *path)["instanceActions"][:1]:
            detail = self.api.call(
                "GET", kinds.SERVERS, *path, action["request_id"], version=(2, 51)
            )
            events = detail["instanceAction"].get("events", ())
            if failed := [event["event"] for event in events if event["result"] == "Error"]:
                return f"{failed[0]} failed in request {action['request_id']}"
        return "it gave no reason"

    def _new_build(self, server: Raw) -> Raw:
        """Only an update rebuilds: that a name has come to mean a newer image is no cause."""
        target, spec = self.target, self.target.spec
        has = (server["image"] or {}).get("id")
        fields: Raw = {}
        if spec.image and has and was_changed(target, "image"):
            image = self.api.id_of(kinds.IMAGES, spec.image)
            fields = {} if image == has else {"imageRef": image}
        if spec.user_data_update_policy == "REBUILD" and was_changed(target, "user_data"):
            stamp = self._digest(spec.user_data)
            if server["metadata"].get(_STAMP, self._digest(target.earlier[0].user_data)) != stamp:
                fields["user_data"] = user_data(spec)
                fields["metadata"] = {**server["metadata"], _STAMP: stamp}
        return fields

    def _rebuild(self, server: Raw, fields: Raw) -> None:
        spec = self.target.spec
        if not server["image"]:
            raise refused("a server that boots from a volume cannot be rebuilt; use REPLACE")
        if "user_data" in fields and not self.api.supports(NOVA, _REBUILD_WITH_USER_DATA):
            raise refused("a rebuild with new user data needs Nova's microversion 2.57 (Queens)")
        preserve = spec.image_update_policy == "REBUILD_PRESERVE_EPHEMERAL"
        kept = given(adminPass=spec.admin_pass, preserve_ephemeral=preserve or None)
        arguments = {"imageRef": server["image"]["id"], **kept, **fields}
        self.api.act(kinds.SERVERS, server["id"], "rebuild", arguments)

    def _digest(self, text: str) -> str:
        return hashlib.sha256(f"{self.target.uid}{text}".encode()).hexdigest()

    def _new_name(self, server: Raw) -> Raw:
        name = wanted(self.target, "name", default_name(self.target, LONGEST_NAME))
        return {} if name is None or name.strip() == server["name"] else {"name": name}

    def _new_metadata(self, server: Raw) -> Raw:
        needed = dict(self.target.spec.metadata)
        if not self.api.supports(NOVA, TAGS_AT_BOOT):
            needed |= Marker.of(self.target).metadata
        return {key: value for key, value in needed.items() if server["metadata"].get(key) != value}

    def _set_metadata(self, server: Raw, metadata: Raw) -> None:
        self.api.call("POST", kinds.SERVERS, server["id"], "metadata", body={"metadata": metadata})

    def _stale_metadata(self, server: Raw) -> set[str]:
        return dropped(self.target, "metadata") & set(server["metadata"])

    def _remove_metadata(self, server: Raw, keys: set[str]) -> None:
        if any("/" in key for key in keys):
            # Such a key cannot be named in a path.
            kept = {key: value for key, value in server["metadata"].items() if key not in keys}
            self.api.call("PUT", kinds.SERVERS, server["id"], "metadata", body={"metadata": kept})
            return
        for key in sorted(keys):
            with unless_gone():
                self.api.delete(kinds.SERVERS, server["id"], "metadata", key)

    def _new_tags(self, server: Raw) -> Raw:
        has = set(server.get("tags", ()))
        tags = (set(marker.users_tags(has)) - dropped(self.target, "tags")) | set(
            self.target.spec.tags
        )
        if self.api.supports(NOVA, TAGS_AT_BOOT):
            tags |= set(Marker.of(self.target).tags)
        return {} if tags == has else {"tags": sorted(tags)}

    def _set_tags(self, server: Raw, body: Raw) -> None:
        if not self.api.supports(NOVA, _TAGS):
            raise refused("tags need Nova's microversion 2.26 (Mitaka)")
        self.api.call("PUT", kinds.SERVERS, server["id"], "tags", body=body)


def has_flavor(api: Api, server: Raw, name: str) -> bool:
    # From microversion 2.47 a server shows its flavor's name, and before that its id.
    has = server["flavor"].get("original_name") or server["flavor"].get("id")
    return has == name or any(has in (f["id"], f["name"]) for f in api.named(kinds.FLAVORS, name))
