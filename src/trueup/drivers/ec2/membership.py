"""Which security groups an instance or an interface is in. They are given by id or by name."""

from __future__ import annotations

from collections.abc import Collection

from trueup.drivers.ec2 import listings
from trueup.drivers.ec2.connection import Ec2, Raw
from trueup.drivers.ec2.rules import is_group_id
from trueup.model.errors import DriverError, ErrorClass

# Where AWS puts whatever is given no group.
DEFAULT_GROUPS = ("default",)


def in_exactly(groups: Collection[str], described: Collection[Raw]) -> bool:
    spellings = [{group["GroupId"], group.get("GroupName")} for group in described]
    return all(not each.isdisjoint(groups) for each in spellings) and all(
        any(group in each for each in spellings) for group in groups
    )


def ids_by_name(ec2: Ec2, vpc: str, names: Collection[str]) -> dict[str, str]:
    """Names that the VPC does not have are left out."""
    if not names:
        return {}
    listed = ec2.describe(listings.GROUPS, {"vpc-id": [vpc], "group-name": sorted(names)})
    return {group["GroupName"]: group["GroupId"] for group in listed}


def group_ids(ec2: Ec2, vpc: str, groups: Collection[str]) -> list[str]:
    names = {group for group in groups if not is_group_id(group)}
    known = ids_by_name(ec2, vpc, names)
    if unknown := names - known.keys():
        raise DriverError(ErrorClass.GONE, f"{vpc} has no security group named {min(unknown)}")
    return sorted({known.get(group, group) for group in groups})
