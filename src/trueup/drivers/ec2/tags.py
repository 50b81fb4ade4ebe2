"""The marker and the user's tags: on a create call, on an object, and as steps."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from trueup.drivers.ec2.connection import Ec2, Raw
from trueup.drivers.ec2.fields import TaggedSpec
from trueup.model.driver import Found, Spec, Step, Target

STORE = "trueup:store"
UID = "trueup:uid"
ADDRESS = "trueup:address"


def tags_of(raw: Raw) -> dict[str, str]:
    # Network interfaces alone call theirs TagSet.
    listed = raw.get("Tags") or raw.get("TagSet") or ()
    return {tag["Key"]: tag.get("Value", "") for tag in listed}


def user_tags(spec: Spec) -> dict[str, str]:
    return {tag.Key: tag.Value for tag in spec.Tags} if isinstance(spec, TaggedSpec) else {}


def wanted_tags(target: Target[Any]) -> dict[str, str]:
    address = f"{target.stack}/{target.resource}"[:256]
    return {**user_tags(target.spec), STORE: target.store, UID: target.uid, ADDRESS: address}


def is_marked(raw: Raw, target: Target[Any]) -> bool:
    tags = tags_of(raw)
    return tags.get(UID) == target.uid and tags.get(STORE) == target.store


def as_list(tags: Mapping[str, str]) -> list[Raw]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def tag_steps(ec2: Ec2, target: Target[Any]) -> list[Step]:
    wanted = wanted_tags(target)
    dropped = {key for spec in target.earlier for key in user_tags(spec)} - wanted.keys()

    def remove(found: Found) -> None:
        ec2.do("delete_tags", Resources=[found.id], Tags=[{"Key": key} for key in sorted(dropped)])

    # Removal comes first, to make room under the limit on tags.
    removal = Step("remove tags", lambda found: dropped.isdisjoint(tags_of(found.raw)), remove)
    setting = Step(
        "set tags",
        lambda found: wanted.items() <= tags_of(found.raw).items(),
        lambda found: ec2.do("create_tags", Resources=[found.id], Tags=as_list(wanted)),
    )
    return [removal, setting] if dropped else [setting]
