"""Steps for the settings that can change while an instance runs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from trueup.drivers.ec2 import listings
from trueup.drivers.ec2.base import dig, wanted, was_changed
from trueup.drivers.ec2.connection import Ec2, Raw
from trueup.drivers.ec2.errors import AwsError, class_of
from trueup.drivers.ec2.instance_launch import profile
from trueup.drivers.ec2.instance_power import as_launched, attribute, modify
from trueup.drivers.ec2.instance_spec import InstanceSpec
from trueup.drivers.ec2.membership import DEFAULT_GROUPS, group_ids, in_exactly
from trueup.model.driver import Found, Step, Target


def setting_steps(ec2: Ec2, target: Target[InstanceSpec]) -> Iterator[Step]:
    spec = target.spec
    if (check := wanted(target, "SourceDestCheck", True)) is not None:
        yield _source_dest_check(ec2, check)
    if spec.groups or was_changed(target, "SecurityGroupIds", "SecurityGroups"):
        yield _groups(ec2, spec.groups or list(DEFAULT_GROUPS))
    if spec.IamInstanceProfile or was_changed(target, "IamInstanceProfile"):
        yield _profile(ec2, spec.IamInstanceProfile or "")
    if (monitored := wanted(target, "Monitoring", False)) is not None:
        yield _monitoring(ec2, monitored)
    if spec.MetadataOptions:
        yield from _metadata(ec2, spec.MetadataOptions.model_dump(exclude_none=True))
    if spec.CreditSpecification:
        yield _credits(ec2, target, spec.CreditSpecification.CPUCredits)
    if (behaviour := wanted(target, "InstanceInitiatedShutdownBehavior", "stop")) is not None:
        yield _hidden(ec2, target, "InstanceInitiatedShutdownBehavior", behaviour)
    if (protected := wanted(target, "DisableApiTermination", False)) is not None:
        # Lost protection is worth a request on every look.
        yield _hidden(ec2, target, "DisableApiTermination", protected, always=protected)


def _primary_of_several(found: Found) -> Raw | None:
    """AWS refuses to change network settings through an instance that has several interfaces."""
    interfaces: list[Raw] = found.raw.get("NetworkInterfaces", [])
    if len(interfaces) < 2:
        return None
    return next((each for each in interfaces if dig(each, "Attachment.DeviceIndex") == 0), None)


def _modify_network(ec2: Ec2, found: Found, **change: Any) -> None:
    if primary := _primary_of_several(found):
        interface = primary["NetworkInterfaceId"]
        ec2.do("modify_network_interface_attribute", NetworkInterfaceId=interface, **change)
    else:
        ec2.do("modify_instance_attribute", InstanceId=found.id, **change)


def _source_dest_check(ec2: Ec2, check: bool) -> Step:
    return Step(
        "set SourceDestCheck",
        lambda found: (_primary_of_several(found) or found.raw).get("SourceDestCheck") == check,
        lambda found: _modify_network(ec2, found, SourceDestCheck={"Value": check}),
    )


def _groups(ec2: Ec2, groups: list[str]) -> Step:
    def done(found: Found) -> bool:
        primary = _primary_of_several(found)
        return in_exactly(groups, primary["Groups"] if primary else found.raw["SecurityGroups"])

    def run(found: Found) -> None:
        _modify_network(ec2, found, Groups=group_ids(ec2, found.raw["VpcId"], groups))

    return Step("set security groups", done, run)


def _profile(ec2: Ec2, name_or_arn: str) -> Step:
    def is_wanted(holder: Raw) -> bool:
        arn = dig(holder, "IamInstanceProfile.Arn", "")
        return bool(arn.rpartition("/")[2].lower() == name_or_arn.rpartition("/")[2].lower())

    def run(found: Found) -> None:
        live = [
            each
            for each in ec2.find(listings.PROFILE_ASSOCIATIONS, [found.id])
            if each["State"] in ("associating", "associated")
        ]
        if not name_or_arn:
            for each in live:
                ec2.do("disassociate_iam_instance_profile", AssociationId=each["AssociationId"])
        elif not live:
            ec2.do(
                "associate_iam_instance_profile",
                InstanceId=found.id,
                IamInstanceProfile=profile(name_or_arn),
            )
        elif not any(map(is_wanted, live)):
            ec2.do(
                "replace_iam_instance_profile_association",
                AssociationId=live[0]["AssociationId"],
                IamInstanceProfile=profile(name_or_arn),
            )

    return Step("set IamInstanceProfile", lambda found: is_wanted(found.raw), run)


def _monitoring(ec2: Ec2, monitored: bool) -> Step:
    operation = "monitor_instances" if monitored else "unmonitor_instances"
    return Step(
        "set Monitoring",
        lambda found: (dig(found.raw, "Monitoring.State") in ("enabled", "pending")) == monitored,
        lambda found: ec2.do(operation, InstanceIds=[found.id]),
    )


def _metadata(ec2: Ec2, options: Raw) -> Iterator[Step]:
    yield Step(
        "set MetadataOptions",
        lambda found: options.items() <= found.raw.get("MetadataOptions", {}).items(),
        lambda found: ec2.do("modify_instance_metadata_options", InstanceId=found.id, **options),
    )
    yield Step(
        "wait for MetadataOptions",
        lambda found: dig(found.raw, "MetadataOptions.State") != "pending",
    )


def _credits(ec2: Ec2, target: Target[InstanceSpec], option: str) -> Step:
    def done(found: Found) -> bool:
        if as_launched(target, found, "CreditSpecification"):
            return True
        reply = ec2.call("describe_instance_credit_specifications", InstanceIds=[found.id])
        return any(each["CpuCredits"] == option for each in reply["InstanceCreditSpecifications"])

    def run(found: Found) -> None:
        reply = ec2.call(
            "modify_instance_credit_specification",
            InstanceCreditSpecifications=[{"InstanceId": found.id, "CpuCredits": option}],
        )
        # This call reports a refusal inside a successful reply.
        for failure in reply.get("UnsuccessfulInstanceCreditSpecifications", ()):
            code, text = failure["Error"]["Code"], failure["Error"]["Message"]
            message = f"ModifyInstanceCreditSpecification: {code}: {text}"
            raise AwsError(class_of(code, 400), message, code)

    return Step("set CreditSpecification", done, run)


def _hidden(
    ec2: Ec2, target: Target[InstanceSpec], name: str, value: object, *, always: bool = False
) -> Step:
    """A setting that takes a request of its own to read."""

    def done(found: Found) -> bool:
        trusted = not always and as_launched(target, found, name)
        return trusted or attribute(ec2, found, name) == value

    return Step(f"set {name}", done, modify(ec2, name, value))
