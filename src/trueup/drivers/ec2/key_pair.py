"""AWS::EC2::KeyPair."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar

from pydantic import Field, field_validator

from trueup.drivers.ec2 import listings
from trueup.drivers.ec2.base import ObjectDriver, claim
from trueup.drivers.ec2.fields import Id, TaggedSpec
from trueup.model.driver import Claim, Found, Scope, Target
from trueup.model.errors import DriverError, ErrorClass


class KeyPairSpec(TaggedSpec):
    KeyName: Id = Field(description="Its name, unique in the region.")
    PublicKeyMaterial: str = Field(min_length=1, description="The public key, in OpenSSH format.")

    @field_validator("PublicKeyMaterial")
    @classmethod
    def _public(cls, material: str) -> str:
        if "PRIVATE KEY" in material:
            raise ValueError("is a private key; give the public one")
        return material.strip()


class KeyPairDriver(ObjectDriver[KeyPairSpec]):
    """An imported public key. AWS is never asked to make one: a lost reply would lose the key."""

    spec_type = KeyPairSpec
    attributes: ClassVar[Mapping[str, str]] = {
        "KeyName": "Its name.",
        "KeyPairId": "Its id.",
        "KeyFingerprint": "The key's fingerprint.",
    }
    reference = "KeyName"
    listing = listings.KEY_PAIRS
    id_key = "KeyPairId"
    tag_type = "key-pair"
    fixed: ClassVar[Mapping[str, str]] = {"KeyName": "KeyName"}

    def create(self, target: Target[KeyPairSpec]) -> Found:
        reply = self.ec2(target.scope).call(
            "import_key_pair",
            KeyName=target.spec.KeyName,
            PublicKeyMaterial=target.spec.PublicKeyMaterial.encode(),
            TagSpecifications=self.marker(target),
        )
        return self.found(reply)

    def delete(self, target: Target[KeyPairSpec]) -> None:
        ec2 = self.ec2(target.scope)
        # The name may have passed to somebody else's key, so it is read from the id.
        keys = ec2.find(self.listing, [str(target.id)])
        if not keys:
            raise DriverError(ErrorClass.GONE, f"there is no key pair {target.id}")
        ec2.do("delete_key_pair", KeyName=keys[0]["KeyName"])

    def claims(self, spec: KeyPairSpec, scope: Scope) -> Sequence[Claim]:
        return [claim(scope, "key-name", spec.KeyName)]

    def mismatches(self, target: Target[KeyPairSpec], found: Found) -> Sequence[str]:
        differences = list(super().mismatches(target, found))
        (key,) = self.ec2(target.scope).call(
            "describe_key_pairs", KeyNames=[found.raw["KeyName"]], IncludePublicKey=True
        )["KeyPairs"]
        # The key is the second word; AWS puts the pair's name in place of the comment.
        words = key.get("PublicKey", "").split()
        if len(words) > 1 and words[1] not in "".join(target.spec.PublicKeyMaterial.split()):
            differences.append("it holds another public key")
        return differences
