"""RunInstances. Everything is planned and checked first, so a refused launch leaves nothing."""

from botocore import xform_name
from moto.ec2.models.instances import Instance, Reservation
from moto.ec2.utils import random_reservation_id

from tests.support.aws.errors import NO_CAPACITY, AwsError
from tests.support.aws.knobs import ROOT_SIZE
from tests.support.aws.strict import instances, interfaces, rows, security, settings, tags, volumes
from tests.support.aws.strict.cloud import handles

INSTANCE_LEVEL = ("SubnetId", "SecurityGroupIds", "SecurityGroups", "PrivateIpAddress")
DISK_OPTIONS = ("SnapshotId", "Encrypted", "KmsKeyId", "VolumeType", "Iops", "Throughput")


def named_zone(cloud, params):
    """The zone that a launch names, directly or through a subnet or an interface."""
    for spec in [params, *params.get("NetworkInterfaces", [])]:
        if "SubnetId" in spec:
            return cloud.get("subnet", spec["SubnetId"]).availability_zone
        if "NetworkInterfaceId" in spec:
            return cloud.get("eni", spec["NetworkInterfaceId"]).availability_zone
    return params.get("Placement", {}).get("AvailabilityZone")


@handles("RunInstances")
def run_instances(cloud, params):
    if "LaunchTemplate" in params:
        raise NotImplementedError("the strict layer does not launch from templates")
    image = _check_basics(cloud, params)
    count = params["MaxCount"]
    zone = named_zone(cloud, params) or f"{cloud.moto.region}a"
    volumes.check_zone(cloud, zone)
    specs = _interface_specs(cloud, params, zone)
    promised = set()
    plans = [[_plan_interface(cloud, spec, zone, promised) for spec in specs] for _ in range(count)]
    disks = _disks(image, params)
    new_nics = sum("NetworkInterfaceId" not in spec for spec in specs)
    if tags.requested(params, "network-interface") and not new_nics:
        raise AwsError(
            "InvalidParameterValue",
            "You cannot specify tags for network interfaces if there are no network interfaces "
            "being created by the request.",
        )
    cloud.check_quota("i", count)
    cloud.check_quota("eni", count * new_nics)
    if cloud.knobs.no_capacity > 0 and not cloud.backstage:
        cloud.knobs.no_capacity -= 1
        raise AwsError(NO_CAPACITY.code, NO_CAPACITY.message, NO_CAPACITY.status)
    reservation = Reservation(random_reservation_id(), cloud.moto.account)
    cloud.backend.reservations[reservation.id] = reservation
    for plan in plans:
        instance = _new_instance(cloud, params, zone, plan)
        reservation.instances.append(instance)
        _boot(cloud, instance, disks, params)
    described = [rows.instance(cloud, instance) for instance in reservation.instances]
    return {
        "ReservationId": reservation.id,
        "OwnerId": reservation.owner_id,
        # AWS replies before it has made the volumes.
        "Instances": [row | {"BlockDeviceMappings": []} for row in described],
    }


def _check_basics(cloud, params):
    image = cloud.backend.amis.get(params.get("ImageId"))
    if not image:
        raise AwsError(
            "InvalidAMIID.NotFound", f"The image id '[{params.get('ImageId')}]' does not exist"
        )
    if name := params.get("KeyName"):
        pair = cloud.backend.key_pairs.get(name)
        if not pair or cloud.hidden(pair.id):
            raise AwsError("InvalidKeyPair.NotFound", f"The key pair '{name}' does not exist")
    instances.check_type(params.get("InstanceType", "m1.small"))
    instances.checked_user_data(params.get("UserData"))
    return image


def _combination(message):
    return AwsError("InvalidParameterCombination", message)


def _interface_specs(cloud, params, zone):
    if params.get("Placement", {}).get("AvailabilityZone", zone) != zone:
        raise AwsError("InvalidParameterValue", f"The subnet is in the availability zone {zone}")
    specs = params.get("NetworkInterfaces")
    if not specs:
        names = params.get("SecurityGroups", [])
        if names and "SubnetId" in params:
            raise _combination("The parameter groupName cannot be used with the parameter subnet")
        groups = [security.group_named(cloud, name).id for name in names]
        spec = {key: params[key] for key in ("SubnetId", "PrivateIpAddress") if key in params}
        return [spec | {"DeviceIndex": 0, "Groups": groups + params.get("SecurityGroupIds", [])}]
    if clash := next((name for name in INSTANCE_LEVEL if name in params), None):
        raise _combination(
            f"Network interfaces and an instance-level {clash} may not be specified on the same "
            "request"
        )
    indexes = [spec.get("DeviceIndex") for spec in specs]
    if None in indexes or 0 not in indexes or len(set(indexes)) < len(indexes):
        raise AwsError(
            "InvalidParameterValue", "Each interface needs its own device index, and one needs 0."
        )
    if len(specs) > 1 and any(spec.get("AssociatePublicIpAddress") for spec in specs):
        raise _combination("A public address cannot be requested with multiple network interfaces.")
    return sorted(specs, key=lambda spec: spec["DeviceIndex"])


def _plan_interface(cloud, spec, zone, promised):
    """The spec with its subnet and private addresses; an existing interface needs no addresses."""
    if "NetworkInterfaceId" in spec:
        nic = cloud.get("eni", spec["NetworkInterfaceId"])
        extras = ("DeleteOnTermination", "AssociatePublicIpAddress", "Groups", "SubnetId")
        if clash := next((name for name in (*extras, "PrivateIpAddress") if spec.get(name)), None):
            raise _combination(f"An existing network interface may not specify {clash}")
        interfaces.refuse_if_in_use(nic)
        if nic.id in promised:
            raise _combination("An existing network interface can serve only one instance")
        promised.add(nic.id)
        subnet, private_ips = nic.subnet, None
    else:
        subnet = cloud.get("subnet", spec.get("SubnetId") or _default_subnet(cloud, zone))
        interfaces.groups_for(cloud, subnet, spec.get("Groups", []))
        private_ips = interfaces.choose_addresses(cloud, subnet, spec, promised)
    if subnet.availability_zone != zone:
        raise _combination("All network interfaces must be in the same availability zone")
    return spec, subnet, private_ips


def _default_subnet(cloud, zone):
    subnet = cloud.backend.get_default_subnets().get(zone)
    if not subnet:
        raise AwsError("VPCIdNotSpecified", f"No default subnet for this user in {zone}")
    return subnet.id


def _disks(image, params):
    root = image.root_device_name
    disks = {root: {"VolumeSize": ROOT_SIZE, "DeleteOnTermination": True}}
    for mapping in params.get("BlockDeviceMappings", []):
        if "Ebs" not in mapping:
            continue
        device = mapping["DeviceName"]
        # AWS's texts disagree about the default for data volumes; this is the one that leaks.
        disk = disks[device] = disks.get(device, {"DeleteOnTermination": False}) | mapping["Ebs"]
        if "VolumeSize" not in disk and "SnapshotId" not in disk:
            raise AwsError("InvalidBlockDeviceMapping", f"{device} needs a size or a snapshot")
        if disk.get("VolumeType") in ("io1", "io2") and "Iops" not in disk:
            raise AwsError("InvalidBlockDeviceMapping", f"{device} needs iops")
        if "Throughput" in disk and disk.get("VolumeType") != "gp3":
            raise _combination(f"The parameter throughput is only for gp3, unlike {device}")
        if "KmsKeyId" in disk and not disk.get("Encrypted"):
            raise AwsError("InvalidParameterDependency", "KmsKeyId requires Encrypted")
        if "SnapshotId" in disk:
            image.ec2_backend.get_snapshot(disk["SnapshotId"])
        if "Iops" in disk and disk.get("VolumeType") not in ("io1", "io2", "gp3"):
            raise _combination(f"The parameter iops is not supported for the type of {device}")
    if disks[root]["VolumeSize"] < ROOT_SIZE:
        raise AwsError("InvalidBlockDeviceMapping", "The root volume is smaller than its snapshot")
    return disks


def _new_instance(cloud, params, zone, plan):
    attachments = []
    for spec, subnet, private_ips in plan:
        nic_id = spec.get("NetworkInterfaceId")
        if not nic_id:
            nic = interfaces.make(cloud, subnet, private_ips, spec, params)
            nic.delete_on_termination = spec.get("DeleteOnTermination", True)
            nic_id = nic.id
            by_default = subnet.map_public_ip_on_launch and len(plan) == 1
            if spec.get("AssociatePublicIpAddress", by_default):
                cloud.auto_public.add(nic_id)
        attachments.append({"NetworkInterfaceId": nic_id, "DeviceIndex": spec["DeviceIndex"]})
    instance = Instance(
        cloud.backend,
        params["ImageId"],
        instances.checked_user_data(params.get("UserData")),
        [],  # Groups belong to the interfaces.
        nics=attachments,
        placement=zone,
        region_name=cloud.moto.region,
        client_token=params.get("ClientToken", ""),
        instance_type=params.get("InstanceType", "m1.small"),
        key_name=params.get("KeyName"),
        ebs_optimized=params.get("EbsOptimized", False),
        monitoring_state="enabled" if params.get("Monitoring", {}).get("Enabled") else "disabled",
        disable_api_termination=params.get("DisableApiTermination", False),
        disable_api_stop=params.get("DisableApiStop", False),
        instance_initiated_shutdown_behavior=params.get("InstanceInitiatedShutdownBehavior"),
        metadata_options=params.get("MetadataOptions"),
    )
    settings.apply_at_launch(cloud, instance, params)
    return instance


def _boot(cloud, instance, disks, params):
    instance.add_tags(tags.requested(params, "instance"))
    cloud.hide(instance.id)
    if reason := _doom(cloud, len(disks)):
        instances.move(cloud, instance, "pending", "terminated", reason)
        return
    for device, disk in disks.items():
        options = {xform_name(name): disk[name] for name in DISK_OPTIONS if name in disk}
        size, zone = disk.get("VolumeSize"), instance.availability_zone
        volume = cloud.backend.create_volume(size, zone, **options)
        volume.add_tags(tags.requested(params, "volume"))
        cloud.backend.attach_volume(volume.id, instance.id, device, disk["DeleteOnTermination"])
        cloud.hide(volume.id)
    instances.move(cloud, instance, "pending", "running")


def _doom(cloud, disk_count):
    if cloud.knobs.doomed_launches > 0 and not cloud.backstage:
        cloud.knobs.doomed_launches -= 1
        return cloud.knobs.doom_reason
    try:
        cloud.check_quota("vol", disk_count)
    except AwsError:
        return "Client.VolumeLimitExceeded: Volume limit exceeded"
    return None
