"""AWS::EC2::Instance."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from trueup.drivers.ec2 import instance_devices as devices
from trueup.drivers.ec2 import listings
from trueup.drivers.ec2.base import ObjectDriver, claim, dig
from trueup.drivers.ec2.connection import Ec2, Raw
from trueup.drivers.ec2.errors import AwsError, meaning
from trueup.drivers.ec2.instance_launch import launch_request
from trueup.drivers.ec2.instance_power import NEED_A_STOP, power_steps, stop_steps
from trueup.drivers.ec2.instance_settings import setting_steps
from trueup.drivers.ec2.instance_spec import InstanceSpec
from trueup.drivers.ec2.volume_attachment import device_name
from trueup.model.driver import Claim, Found, Scope, Step, Target
from trueup.model.errors import DriverError, ErrorClass

# Refusals that one instance can bring on a whole batch.
_PARTICULAR = (ErrorClass.GONE, ErrorClass.CONFLICT, ErrorClass.PERMANENT)


class InstanceDriver(ObjectDriver[InstanceSpec]):
    """A virtual machine. It is ready once it runs with every setting in force."""

    spec_type = InstanceSpec
    attributes: ClassVar[Mapping[str, str]] = {
        "InstanceId": "The instance's id.",
        "AvailabilityZone": "Its zone.",
        "PrivateIp": "Its primary private address.",
        "PrivateDnsName": "Its private DNS name.",
        "PublicIp": "Its public address; empty if it has none.",
        "PublicDnsName": "Its public DNS name; empty if it has none.",
        "VpcId": "Its VPC.",
    }
    in_place = (
        *NEED_A_STOP,
        "CreditSpecification",
        "DisableApiTermination",
        "IamInstanceProfile",
        "InstanceInitiatedShutdownBehavior",
        "MetadataOptions",
        "Monitoring",
        "PropagateTagsToVolumeOnCreation",
        "SecurityGroupIds",
        "SecurityGroups",
        "SourceDestCheck",
        "Tags",
        "Volumes",
    )
    disruptive = NEED_A_STOP
    affects: ClassVar[Mapping[str, Collection[str]]] = dict.fromkeys(
        NEED_A_STOP, ("PublicIp", "PublicDnsName")
    )
    pinning = ("SecurityGroupIds", "SecurityGroups", "Volumes")
    idempotent = True
    timeout = 900.0
    delete_batch = 500
    listing = listings.INSTANCES
    id_key = "InstanceId"
    tag_type = "instance"
    sources: ClassVar[Mapping[str, str]] = {
        "AvailabilityZone": "Placement.AvailabilityZone",
        "PrivateIp": "PrivateIpAddress",
        "PublicIp": "PublicIpAddress",
    }
    fixed: ClassVar[Mapping[str, str]] = {
        "ImageId": "ImageId",
        "KeyName": "KeyName",
        "SubnetId": "SubnetId",
        "PrivateIpAddress": "PrivateIpAddress",
        "AvailabilityZone": "Placement.AvailabilityZone",
        "PlacementGroupName": "Placement.GroupName",
        "Tenancy": "Placement.Tenancy",
    }

    def create(self, target: Target[InstanceSpec]) -> Found:
        request = launch_request(target.spec, target.uid, self.marker(target))
        # An interface or address may be on its way out of the instance that this one replaces.
        with meaning(ErrorClass.CONFLICT, "InvalidParameterValue", saying=" in use"):
            reply = self.ec2(target.scope).call("run_instances", **request)
        return self.found(reply["Instances"][0])

    def found(self, raw: Raw) -> Found:
        found, state = super().found(raw), raw["State"]["Name"]
        if state not in ("shutting-down", "terminated"):
            return found
        # A launch can be accepted and then end, as over a volume quota. Only this says why.
        reason = dig(raw, "StateReason.Message") or f"the instance is {state}"
        return replace(
            found, broken=reason, going=state != "terminated", gone=state == "terminated"
        )

    def configure(self, ec2: Ec2, target: Target[InstanceSpec]) -> Sequence[Step]:
        return [
            *power_steps(ec2, target),
            *setting_steps(ec2, target),
            *devices.device_steps(ec2, target),
        ]

    def delete(self, target: Target[InstanceSpec]) -> None:
        (error,) = self.delete_many([target])
        if error:
            raise error

    def delete_many(self, targets: Sequence[Target[InstanceSpec]]) -> Sequence[DriverError | None]:
        ec2 = self.ec2(targets[0].scope)
        errors = _terminate(ec2, [str(target.id) for target in targets])
        for target in targets:
            error = errors.get(str(target.id))
            # Protection that the stack file asked for is lifted; anybody else's stands.
            ours = any(spec.DisableApiTermination for spec in (target.spec, *target.earlier))
            if ours and isinstance(error, AwsError) and error.code == "OperationNotPermitted":
                errors[str(target.id)] = _terminate_protected(ec2, str(target.id))
        return [errors.get(str(target.id)) for target in targets]

    def claims(self, spec: InstanceSpec, scope: Scope) -> Sequence[Claim]:
        claims = [claim(scope, "volume", each.VolumeId, movable=True) for each in spec.Volumes]
        if spec.PrivateIpAddress:
            claims.append(claim(scope, "ip", spec.SubnetId or "default", spec.PrivateIpAddress))
        for each in spec.NetworkInterfaces:
            subnet = each.SubnetId or "default"
            claims += [claim(scope, "ip", subnet, address) for address in each.fixed_addresses()]
            if each.NetworkInterfaceId:
                # AWS never detaches the primary interface.
                movable = each.DeviceIndex > 0
                claims.append(claim(scope, "interface", each.NetworkInterfaceId, movable=movable))
        return claims

    def release(self, target: Target[InstanceSpec], keys: Collection[str]) -> Sequence[Step]:
        ec2, scope = self.ec2(target.scope), target.scope
        held = dict.fromkeys(v for spec in (*target.earlier, target.spec) for v in spec.Volumes)
        volumes = [each for each in held if claim(scope, "volume", each.VolumeId).key in keys]

        def free(found: Found) -> bool:
            return all(devices.volume_status(found, each) == "detached" for each in volumes)

        # A mounted volume detaches, with its writes flushed, only once the guest has shut down.
        steps = stop_steps(ec2, free) if volumes else []
        for volume in volumes:
            steps += devices.detach_volume(ec2, volume)
        for interface in target.spec.movable_interfaces:
            if claim(scope, "interface", interface).key in keys:
                steps += devices.detach_interface(ec2, interface)
        return steps

    def mismatches(self, target: Target[InstanceSpec], found: Found) -> Sequence[str]:
        differences = list(super().mismatches(target, found))
        attached = {
            dig(each, "Attachment.DeviceIndex"): each
            for each in found.raw.get("NetworkInterfaces", ())
        }
        for each in target.spec.NetworkInterfaces:
            actual = attached.get(each.DeviceIndex, {})
            if not actual and each.NetworkInterfaceId in target.spec.movable_interfaces:
                continue
            differences += [
                f"interface {each.DeviceIndex} has {name} {actual.get(name, 'unset')}, not {value}"
                for name in ("NetworkInterfaceId", "SubnetId", "PrivateIpAddress")
                if (value := getattr(each, name)) and actual.get(name) != value
            ]
        mapped = {device_name(m["DeviceName"]) for m in found.raw.get("BlockDeviceMappings", ())}
        differences += [
            f"it has no volume at {each.DeviceName}"
            for each in target.spec.BlockDeviceMappings
            if each.Ebs and device_name(each.DeviceName) not in mapped
        ]
        return differences


def _terminate(ec2: Ec2, ids: list[str]) -> dict[str, DriverError | None]:
    """One refused id fails the whole request, so the others are sent again without it."""
    try:
        ec2.do("terminate_instances", InstanceIds=ids)
    except DriverError as error:
        denied = isinstance(error, AwsError) and error.code == "UnauthorizedOperation"
        named = set(re.findall(r"\bi-\w+", str(error))).intersection(ids)
        if len(ids) == 1 or not (error.kind in _PARTICULAR or (denied and named)):
            return dict.fromkeys(ids, error)
        if not named:
            half = len(ids) // 2
            return _terminate(ec2, ids[:half]) | _terminate(ec2, ids[half:])
        rest = [each for each in ids if each not in named]
        return (_terminate(ec2, rest) if rest else {}) | dict.fromkeys(named, error)
    return {}


def _terminate_protected(ec2: Ec2, instance: str) -> DriverError | None:
    try:
        lifted = {"Value": False}
        ec2.do("modify_instance_attribute", InstanceId=instance, DisableApiTermination=lifted)
        with meaning(ErrorClass.CONFLICT, "OperationNotPermitted"):
            ec2.do("terminate_instances", InstanceIds=[instance])
    except DriverError as error:
        return error
    return None
