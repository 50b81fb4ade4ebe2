"""The bounds of a group: the properties of Trueup::Group, and ResourceGroup's `update_policy`."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from trueup.model.care import Care
from trueup.model.groups import Policy, Share
from trueup.template.care import read_drain, to_duration
from trueup.template.folding import Folder
from trueup.template.groups import to_count
from trueup.template.nodes import Node
from trueup.template.settings import Settings
from trueup.template.values import BadValue, to_text


@dataclass(frozen=True, slots=True)
class GroupSettings:
    """What a Trueup::Group says, apart from what its member is."""

    size: int
    # Its roster is left empty, until the size is known to be within the limits.
    policy: Policy
    # For each member's head.
    care: Care
    member: Node | None


@dataclass(frozen=True, slots=True)
class UpdatePolicy:
    # None without `rolling_update`, when all members change at once.
    update_batch: int | None
    min_in_service: int
    create_batch: int | None
    pause: float

    def policy(self, roster: tuple[int, ...]) -> Policy:
        batch = self.update_batch or max(len(roster), 1)
        return Policy(
            roster=roster,
            max_surge=Share(batch),
            max_unavailable=Share(max(0, min(batch, len(roster) - self.min_in_service))),
            update_batch=self.update_batch,
            create_batch=self.create_batch,
        )


def read_group(folder: Folder, node: Node, owner: str) -> GroupSettings:
    bounds = {
        "max_surge": _to_share,
        "max_unavailable": _to_share,
        "update_batch": _to_batch,
        "create_batch": _to_batch,
        "max_healing": _to_share,
        "max_heals_per_hour": _to_rate,
    }
    keys = ("size", "member", "min_ready", "drain", *bounds)
    settings = Settings(folder, node, owner, keys, noun="property")
    settings.require("size")
    settings.require("member")
    size, given = settings.get("size", to_count), settings.given(bounds)
    if all(key in given and not given[key].amount for key in ("max_surge", "max_unavailable")):
        problem = "max_surge and max_unavailable are both 0, so no member could ever be replaced"
        folder.report.add(settings.fields["max_unavailable"].line, f"{owner}: {problem}")
    drain = settings.fields.get("drain")
    care = Care(
        drain=read_drain(folder, drain, owner) if drain else None,
        min_ready=settings.get("min_ready", to_duration) or 0.0,
    )
    # One member stands for an unknown number.
    size = 1 if size is None else size
    return GroupSettings(size, Policy(**given), care, settings.fields.get("member"))


def read_update_policy(folder: Folder, node: Node, owner: str) -> UpdatePolicy | None:
    """None if it asks for nothing."""
    owner = f"the update_policy of {owner}"
    parts = Settings(folder, node, owner, ("rolling_update", "batch_create")).fields
    if not parts:
        return None

    def part(name: str, *keys: str) -> Settings:
        given = parts.get(name) or Node(None, node.line)
        return Settings(
            folder, given, f"{name} in {owner}", ("max_batch_size", "pause_time", *keys)
        )

    rolling, creating = part("rolling_update", "min_in_service"), part("batch_create")
    update_batch = rolling.get("max_batch_size", _to_batch) or 1
    create_batch = creating.get("max_batch_size", _to_batch) or 1
    return UpdatePolicy(
        update_batch if "rolling_update" in parts else None,
        rolling.get("min_in_service", to_count) or 0,
        create_batch if "batch_create" in parts else None,
        max(each.get("pause_time", to_duration) or 0.0 for each in (rolling, creating)),
    )


def _to_batch(value: Any) -> int:
    if (count := to_count(value)) < 1:
        raise BadValue("it must be at least 1")
    return count


def _to_rate(value: Any) -> Share:
    found = re.fullmatch(r"([0-9]{1,9})(?:\.0)?\s*(%?)", to_text(value).strip())
    if found is None:
        raise BadValue("{} is not a number of members or a percentage, such as 2 or 25%", value)
    return Share(int(found[1]), percent=bool(found[2]))


def _to_share(value: Any) -> Share:
    share = _to_rate(value)
    if share.percent and share.amount > 100:
        raise BadValue("{} is more than 100%", value)
    return share
