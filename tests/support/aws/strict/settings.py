"""Instance settings that moto drops, or cannot change: monitoring, metadata, credits, profile."""

from botocore import xform_name

from tests.support.aws.errors import AwsError
from tests.support.aws.strict.cloud import handles


def apply_at_launch(cloud, instance, params):
    placement = params.get("Placement", {})
    instance.placement.tenancy = placement.get("Tenancy", "default")
    instance.placement.group_name = placement.get("GroupName", "")
    if "CreditSpecification" in params:
        cloud.cpu_credits[instance.id] = params["CreditSpecification"]["CpuCredits"]
    if "IamInstanceProfile" in params:
        _set_profile(instance, params["IamInstanceProfile"])


@handles("MonitorInstances", "UnmonitorInstances")
def monitor(cloud, params):
    state = "enabled" if cloud.action == "MonitorInstances" else "disabled"
    for instance in cloud.get_many("i", params["InstanceIds"]):
        instance.monitoring_state = state
    changed = [{"InstanceId": i, "Monitoring": {"State": state}} for i in params["InstanceIds"]]
    return {"InstanceMonitorings": changed}


@handles("ModifyInstanceMetadataOptions")
def modify_metadata(cloud, params):
    options = cloud.get("i", params["InstanceId"]).metadata_options
    changes = {name: value for name, value in params.items() if name != "InstanceId"}
    vars(options).update({xform_name(name): value for name, value in changes.items()})
    return {"InstanceId": params["InstanceId"], "InstanceMetadataOptions": changes}


@handles("ModifyInstanceCreditSpecification")
def modify_credits(cloud, params):
    wanted = {i["InstanceId"]: i["CpuCredits"] for i in params["InstanceCreditSpecifications"]}
    cloud.cpu_credits |= wanted
    return {"SuccessfulInstanceCreditSpecifications": [{"InstanceId": i} for i in wanted]}


@handles("DescribeInstanceCreditSpecifications")
def describe_credits(cloud, params):
    reply = cloud.forward(params)
    for row in reply["InstanceCreditSpecifications"]:
        row["CpuCredits"] = cloud.cpu_credits.get(row["InstanceId"], row["CpuCredits"])
    return reply


def _set_profile(instance, named):
    """IAM is not served, so every profile is taken to exist."""
    by_name = f"arn:aws:iam::{instance.owner_id}:instance-profile/{named.get('Name')}"
    instance.iam_instance_profile = {"Arn": named.get("Arn", by_name), "Id": "AIPATESTING"}


def _association(instance):
    return {
        "AssociationId": instance.id.replace("i-", "iip-assoc-"),
        "InstanceId": instance.id,
        "IamInstanceProfile": instance.iam_instance_profile,
        "State": "associated",
    }


@handles("DescribeIamInstanceProfileAssociations")
def describe_profiles(cloud, params):
    found = [_association(i) for i in cloud.all("i").values() if i.iam_instance_profile]
    fields = {"instance-id": "InstanceId", "state": "State"}
    wanted = {fields[item["Name"]]: item["Values"] for item in params.get("Filters", [])}
    if "AssociationIds" in params:
        wanted["AssociationId"] = params["AssociationIds"]
    found = [row for row in found if all(row[name] in wanted[name] for name in wanted)]
    return {"IamInstanceProfileAssociations": found}


@handles("AssociateIamInstanceProfile")
def associate_profile(cloud, params):
    instance = cloud.get("i", params["InstanceId"])
    if instance.iam_instance_profile:
        raise AwsError("IncorrectState", f"There is an existing association for {instance.id}")
    _set_profile(instance, params["IamInstanceProfile"])
    return {"IamInstanceProfileAssociation": _association(instance)}


@handles("ReplaceIamInstanceProfileAssociation", "DisassociateIamInstanceProfile")
def change_profile(cloud, params):
    instance = cloud.all("i").get(params["AssociationId"].replace("iip-assoc-", "i-"))
    if not instance or not instance.iam_instance_profile:
        raise AwsError("InvalidAssociationID.NotFound", "The association does not exist")
    instance.iam_instance_profile = None
    if "IamInstanceProfile" in params:
        _set_profile(instance, params["IamInstanceProfile"])
    return {"IamInstanceProfileAssociation": _association(instance)}
