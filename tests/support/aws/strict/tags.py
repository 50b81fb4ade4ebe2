"""Limits on tags, and which resource types each call may tag."""

from tests.support.aws.errors import AwsError
from tests.support.aws.strict.cloud import handles

TAGGABLE = {
    "AllocateAddress": {"elastic-ip"},
    "AuthorizeSecurityGroupEgress": {"security-group-rule"},
    "AuthorizeSecurityGroupIngress": {"security-group-rule"},
    "CreateInternetGateway": {"internet-gateway"},
    "CreateKeyPair": {"key-pair"},
    "CreateNetworkInterface": {"network-interface"},
    "CreateRouteTable": {"route-table"},
    "CreateSecurityGroup": {"security-group"},
    "CreateSubnet": {"subnet"},
    "CreateVolume": {"volume"},
    "CreateVpc": {"vpc"},
    "ImportKeyPair": {"key-pair"},
    "RunInstances": {"instance", "volume", "network-interface"},
}


def check_specifications(action, params):
    allowed = set(TAGGABLE.get(action, ()))
    for specification in params.get("TagSpecifications", []) if allowed else []:
        resource_type = specification.get("ResourceType")
        if resource_type not in allowed:
            raise AwsError(
                "InvalidParameterValue",
                f"'{resource_type}' is repeated, or is not a valid taggable resource type for "
                "this operation.",
            )
        allowed.remove(resource_type)
        if not specification.get("Tags"):
            raise AwsError("InvalidParameterValue", "Tag specification must have at least one tag")
        _check_count(_checked(specification["Tags"]))


def requested(params, resource_type):
    for specification in params.get("TagSpecifications", []):
        if specification["ResourceType"] == resource_type:
            return {tag["Key"]: tag["Value"] for tag in specification["Tags"]}
    return {}


def _checked(tags):
    for tag in tags:
        key, value = tag.get("Key", ""), tag.setdefault("Value", "")
        if not 0 < len(key) <= 128:
            raise AwsError("InvalidParameterValue", "A tag key is 1 to 128 characters long")
        if len(value) > 256:
            raise AwsError("InvalidParameterValue", "A tag value is at most 256 characters long")
        if key.lower().startswith("aws:"):
            raise AwsError("InvalidParameterValue", "Tag keys starting with 'aws:' are reserved")
    result = {tag["Key"]: tag["Value"] for tag in tags}
    if len(result) < len(tags):
        raise AwsError("InvalidParameterValue", "Duplicate tag key specified.")
    return result


def _check_count(tags):
    if len(tags) > 50:
        raise AwsError("TagLimitExceeded", "The maximum number of Tags for a resource is 50.")


@handles("CreateTags")
def create_tags(cloud, params):
    if not params.get("Tags"):
        raise AwsError("MissingParameter", "The request must contain the parameter tagSet")
    tags = _checked(params["Tags"])
    for resource in params["Resources"]:
        _check_count(cloud.backend.tags[resource] | tags)
    cloud.backend.create_tags(params["Resources"], tags)
    return {}


@handles("DeleteTags")
def delete_tags(cloud, params):
    for resource in params["Resources"]:
        named = {tag["Key"]: tag.get("Value") for tag in params.get("Tags", [])}
        # Naming no tags deletes them all.
        cloud.backend.delete_tags([resource], named or dict.fromkeys(cloud.backend.tags[resource]))
    return {}
