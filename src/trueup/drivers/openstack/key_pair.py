"""OS::Nova::KeyPair. The marker is in the key's comment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from trueup.drivers.openstack import kinds, marker
from trueup.drivers.openstack.api import Api, given
from trueup.drivers.openstack.base import SHOW, OpenStackDriver, claim, is_lost
from trueup.drivers.openstack.connection import Raw
from trueup.drivers.openstack.errors import unless_gone
from trueup.drivers.openstack.fields import HeatSpec
from trueup.drivers.openstack.marker import Marker
from trueup.model.driver import Claim, Found, Owned, Scope, Sighting, Step, Target

_KEY_BITS = 3072
# The microversion from which a name may hold `.` and `@`.
_FREER_NAMES = (2, 92)


class KeyPairSpec(HeatSpec):
    name: str = Field(min_length=1, max_length=255, description="Its name, which is also its id.")
    public_key: str | None = Field(None, description="The key; by default a new RSA one is made.")
    save_private_key: bool = Field(
        False, description="Whether to keep the private half of a key that is made."
    )
    type: Literal["ssh", "x509"] | None = Field(
        None, description="The kind of key; by default ssh."
    )
    user: str | None = Field(None, description="The id of the user to own it; for administrators.")

    @model_validator(mode="after")
    def _certificate_given(self) -> Self:
        if self.type == "x509" and not self.public_key:
            raise ValueError("an x509 key pair needs public_key")
        return self


class KeyPairDriver(OpenStackDriver[KeyPairSpec]):
    """A key for servers to trust. It belongs to the user who made it, not to the project."""

    spec_type = KeyPairSpec
    attributes: ClassVar[Mapping[str, str]] = {
        "public_key": "The public key.",
        "private_key": "The private key, if it was made here and `save_private_key` is set.",
        **SHOW,
    }
    secret_attributes = ("private_key",)

    def look(self, api: Api, targets: Sequence[Target[KeyPairSpec]]) -> Sequence[Sighting]:
        owners = [_owner(api, target) for target in targets]
        listed = {owner: _keys(api, owner) for owner in set(owners)}
        sightings: list[Sighting] = []
        for target, owner in zip(targets, owners, strict=True):
            raw = listed[owner].get(target.id or target.spec.name)
            if raw is None or not _is_own(target, raw):
                sightings.append([])
            else:
                user = owner or api.cloud.user()
                sightings.append([_found({**raw, "user_id": user}, _private_key(target, raw))])
        return sightings

    def create(self, target: Target[KeyPairSpec]) -> Found:
        spec = target.spec
        # Nova made keys only up to microversion 2.91, and those had no room for the marker.
        public, private = (spec.public_key, "") if spec.public_key else _generate()
        separator = "\n" if spec.type == "x509" else " "
        key = f"{public.rstrip()}{separator}{Marker.of(target).text}"
        kind = spec.type if spec.type == "x509" else None
        fields = given(name=spec.name, public_key=key, type=kind, user_id=spec.user)
        raw = self.api(target.scope).create(kinds.KEY_PAIRS, fields, _FREER_NAMES)
        return _found(raw, private if spec.save_private_key else "")

    def steps(self, target: Target[KeyPairSpec]) -> Sequence[Step]:
        if target.spec.public_key or not target.spec.save_private_key:
            return ()

        def usable(found: Found) -> bool:
            imported = marker.in_text(found.raw["public_key"]) != Marker.of(target)
            return imported or bool(found.attributes["private_key"])

        def make_again(found: Found) -> Mapping[str, Any]:
            # The private half was lost with the answer to the create. Nothing uses the key yet.
            with unless_gone():
                self.delete(target)
            made = self.create(target).attributes
            return {name: made[name] for name in ("public_key", "private_key")}

        return [Step("keep the private key", usable, make_again)]

    def delete(self, target: Target[KeyPairSpec]) -> None:
        api, name = self.api(target.scope), target.id or target.spec.name
        query = given(user_id=_owner(api, target))
        # A name can be used again, so the id alone does not show whose key this is.
        raw = api.get(kinds.KEY_PAIRS, name, **query)
        if raw is not None and _is_own(target, raw):
            api.call("DELETE", kinds.KEY_PAIRS, name, query=query)

    def list_owned(self, scope: Scope, store: str | None) -> Sequence[Owned]:
        return [
            Owned(name, found.uid, store=found.store)
            for name, raw in _keys(self.api(scope), None).items()
            if (found := marker.in_text(raw["public_key"])) and store in (None, found.store)
        ]

    def claims(self, spec: KeyPairSpec, scope: Scope) -> Sequence[Claim]:
        return [claim(scope, "key-pair", spec.user or "own", spec.name)]

    def foresee(self, spec: KeyPairSpec, scope: Scope) -> Mapping[str, Any]:
        return {"id": spec.name}

    def mismatches(self, target: Target[KeyPairSpec], found: Found) -> Sequence[str]:
        spec, key = target.spec, found.attributes["public_key"]
        if found.id != spec.name:
            return [f"name is {found.id}, not {spec.name}"]
        differs = spec.public_key and spec.public_key.split()[:2] != key.split()[:2]
        return ["public_key is another key"] if differs else []


def _owner(api: Api, target: Target[KeyPairSpec]) -> str | None:
    """None for the present user. A colleague's key must not look absent just for being theirs."""
    recorded = (target.attributes.get("show") or {}).get("user_id")
    owner: str | None = recorded or target.spec.user
    return None if owner == api.cloud.user() else owner


def _keys(api: Api, owner: str | None) -> dict[str, Raw]:
    entries = api.all(kinds.KEY_PAIRS, **given(user_id=owner))
    return {entry["keypair"]["name"]: entry["keypair"] for entry in entries}


def _is_own(target: Target[KeyPairSpec], raw: Raw) -> bool:
    found = marker.in_text(raw["public_key"])
    if found == Marker.of(target) or target.external:
        return True
    if found and is_lost(target):
        return False
    recorded = target.attributes.get("public_key")
    return target.id is not None and recorded in (None, marker.strip(raw["public_key"]))


def _private_key(target: Target[KeyPairSpec], raw: Raw) -> str:
    public = marker.strip(raw["public_key"])
    kept = (
        each for each in (target.checkpoint, target.attributes) if each.get("public_key") == public
    )
    return str(next(kept, {}).get("private_key", ""))


def _found(raw: Raw, private: str) -> Found:
    public = marker.strip(raw["public_key"])
    shown = {**raw, "public_key": public}
    return Found(
        raw["name"], {"public_key": public, "private_key": private, "show": shown}, raw=raw
    )


def _generate() -> tuple[str, str]:
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(public_exponent=65537, key_size=_KEY_BITS)
    public = key.public_key().public_bytes(forms.Encoding.OpenSSH, forms.PublicFormat.OpenSSH)
    private = key.private_bytes(
        forms.Encoding.PEM, forms.PrivateFormat.TraditionalOpenSSL, forms.NoEncryption()
    )
    return public.decode(), private.decode()
