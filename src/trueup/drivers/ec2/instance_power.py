"""Steps that stop and start an instance, and the changes that need it stopped.

Each `done` reads the state afresh, so the sequence can be entered at any point.
"""

from __future__ import annotations

import base64
import functools
import hashlib
from collections.abc import Callable
from typing import Any

from trueup.drivers.ec2 import tags
from trueup.drivers.ec2.base import dig, wanted, was_changed
from trueup.drivers.ec2.connection import Ec2, Raw
from trueup.drivers.ec2.instance_spec import InstanceSpec
from trueup.model.driver import Found, Step, Target

NEED_A_STOP = ("InstanceType", "UserData", "EbsOptimized")
# In the checkpoint: the boot that the latest stop ended.
_ENDED_BOOT = "ended_boot"
_BOOTS_REMEMBERED = 20_000

Check = Callable[[Found], bool]


def state(found: Found) -> str:
    return str(found.raw["State"]["Name"])


def attribute(ec2: Ec2, found: Found, name: str) -> Any:
    """One that DescribeInstances leaves out. It is read once for each observation."""
    if name not in found.raw:
        reply = ec2.call(
            "describe_instance_attribute", InstanceId=found.id, Attribute=name[0].lower() + name[1:]
        )
        found.raw[name] = dig(reply, f"{name}.Value")
    return found.raw[name]


def modify(ec2: Ec2, name: str, value: object) -> Callable[[Found], None]:
    change = {name: {"Value": value}}
    return lambda found: ec2.do("modify_instance_attribute", InstanceId=found.id, **change)


def as_launched(target: Target[InstanceSpec], found: Found, name: str) -> bool:
    """Whether the launch set a property and no update has touched it.

    Trusting such a property saves a request per instance on every look.
    """
    if was_changed(target, name):
        return False
    return getattr(target.spec, name) is None or tags.is_marked(found.raw, target)


def stop_steps(ec2: Ec2, needless: Check) -> list[Step]:
    def stop(found: Found) -> Raw:
        ec2.do("stop_instances", InstanceIds=[found.id])
        return {_ENDED_BOOT: _boot(found)}

    return [
        Step(
            "stop", lambda found: needless(found) or state(found) in ("stopping", "stopped"), stop
        ),
        Step("wait until stopped", lambda found: needless(found) or state(found) == "stopped"),
    ]


def power_steps(ec2: Ec2, target: Target[InstanceSpec]) -> list[Step]:
    """Leaves the instance running, with the type and user data of the spec."""
    changes = _changes_while_stopped(ec2, target)

    def unchanged(found: Found) -> bool:
        return all(step.done(found) for step in changes if step.done)

    def start(found: Found) -> None:
        ec2.do("start_instances", InstanceIds=[found.id])

    def running(found: Found) -> bool:
        return state(found) == "running" and not _predates_stop(target, found)

    steps = [
        Step("wait until started", lambda found: state(found) != "pending"),
        *stop_steps(ec2, unchanged),
        *changes,
        Step("wait until it can start", lambda found: state(found) != "stopping"),
        Step("start", lambda found: state(found) in ("pending", "running"), start),
    ]
    if was_changed(target, *NEED_A_STOP):
        # A stale description can show the instance running after it was stopped, which would pass
        # every check above. Starting a running instance does nothing, so it is asked for anyway.
        steps.append(Step("confirm start", run=start, key=_update_key(target)))
    return [*steps, Step("wait until running", running)]


def _changes_while_stopped(ec2: Ec2, target: Target[InstanceSpec]) -> list[Step]:
    spec = target.spec
    optimized = wanted(target, "EbsOptimized", False)

    def has_type(found: Found) -> bool:
        return spec.InstanceType in (None, found.raw["InstanceType"])

    def has_user_data(found: Found) -> bool:
        def read() -> bool:
            return base64.b64decode(attribute(ec2, found, "UserData") or "") == spec.user_data

        if not as_launched(target, found, "UserData"):
            return read()
        if spec.UserData is None:
            return True
        # It can be changed only while the instance is stopped, so one reading lasts for a boot.
        if state(found) == "stopped":
            return read()
        confirmed = _confirmed_user_data(found.id, found.raw.get("LaunchTime"))
        if _is_first_boot(found) or hash(spec.UserData) in confirmed:
            return True
        if matches := read():
            confirmed.add(hash(spec.UserData))
        return matches

    def has_optimization(found: Found) -> bool:
        return optimized in (None, found.raw.get("EbsOptimized", False))

    return [
        Step("set InstanceType", has_type, modify(ec2, "InstanceType", spec.InstanceType)),
        Step("set UserData", has_user_data, modify(ec2, "UserData", spec.user_data)),
        Step("set EbsOptimized", has_optimization, modify(ec2, "EbsOptimized", optimized)),
    ]


def _is_first_boot(found: Found) -> bool:
    """AWS renews LaunchTime at each start, while the primary interface stays attached for life."""
    return any(
        dig(each, "Attachment.DeviceIndex") == 0
        and (attached := dig(each, "Attachment.AttachTime")) is not None
        and found.raw["LaunchTime"] <= attached
        for each in found.raw.get("NetworkInterfaces", ())
    )


@functools.lru_cache(_BOOTS_REMEMBERED)
def _confirmed_user_data(instance: str, boot: object) -> set[int]:
    """Saves a daemon a request for each restarted instance on every look."""
    return set()


def _update_key(target: Target[InstanceSpec]) -> str:
    history = [
        [getattr(spec, name) for name in NEED_A_STOP] for spec in (*target.earlier, target.spec)
    ]
    return hashlib.sha256(repr(history).encode()).hexdigest()[:16]


def _boot(found: Found) -> str:
    return f"{found.raw.get('LaunchTime')} {found.raw.get('PublicIpAddress')}"


def _predates_stop(target: Target[InstanceSpec], found: Found) -> bool:
    """Whether the description still shows an automatic public address that a stop gave up."""
    automatic = any(
        dig(interface, "Association.IpOwnerId") == "amazon"
        for interface in found.raw.get("NetworkInterfaces", ())
    )
    return automatic and target.checkpoint.get(_ENDED_BOOT) == _boot(found)
