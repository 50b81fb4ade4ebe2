"""Security groups, their rules, and key pairs."""

from moto.ec2.models.security_groups import SecurityGroupRule

from tests.support.aws.errors import AwsError
from tests.support.aws.strict import rows, tags
from tests.support.aws.strict.cloud import handles
from tests.support.aws.strict.networks import canonical

RULES_PER_DIRECTION = 60
PROTOCOLS = {"6": "tcp", "17": "udp", "1": "icmp", "58": "icmpv6", "all": "-1"}


@handles("CreateSecurityGroup")
def create_group(cloud, params):
    cloud.check_quota("sg")
    name = params["GroupName"]
    if name == "default" or name.startswith("sg-"):
        raise AwsError("InvalidParameterValue", f"The group name '{name}' is reserved")
    for text in (name, params.get("Description", "")):
        _check_text(text)
    reply = cloud.forward(params)
    cloud.hide(reply["GroupId"])
    return reply


def _check_text(text):
    allowed = text.isascii() and all(c.isalnum() or c in " ._-:/()#,@[]+=&;{}!$*" for c in text)
    if len(text) > 255 or not allowed:
        raise AwsError(
            "InvalidParameterValue",
            "Names and descriptions are strings of less than 256 characters from the set "
            "a-zA-Z0-9. _-:/()#,@[]+=&;{}!$*",
        )


def group_named(cloud, name, vpc_id=None):
    group = cloud.backend.get_security_group_from_name(name, vpc_id or cloud.backend.default_vpc.id)
    if not group or cloud.hidden(group.id):
        raise AwsError("InvalidGroup.NotFound", f"The security group '{name}' does not exist")
    return group


def _group(cloud, params, vpc_id=None):
    if "GroupName" in params and "GroupId" not in params:
        return group_named(cloud, params["GroupName"], vpc_id)
    return cloud.get("sg", params.get("GroupId"))


@handles("DeleteSecurityGroup")
def delete_group(cloud, params):
    group = _group(cloud, params)
    if group.is_default:
        raise AwsError("CannotDelete", f"the default group {group.id} cannot be deleted by a user")
    used = any(group in nic.group_set for nic in cloud.all("eni").values())
    referenced = any(
        rule.source_group.get("GroupId") == group.id != rule.group_id
        for rule in cloud.all("sgr").values()
    )
    if used or referenced:
        raise AwsError("DependencyViolation", f"resource {group.id} has a dependent object")
    return cloud.forward({"GroupId": group.id}) | {"Return": True}


def _held(cloud, group):
    return group.egress_rules if cloud.action.endswith("Egress") else group.ingress_rules


def _identity(rule):
    source = (rule.cidr_ipv4, rule.ip_range.get("CidrIpv6"), rule.source_group.get("GroupId"))
    return (rule.ip_protocol, rule.from_port, rule.to_port, rule.prefix_list_id, *source)


def _rules_in(cloud, group, params):
    """One new rule for each source of each permission in a request."""
    permissions = params.get("IpPermissions")
    if not permissions and "CidrIp" in params:
        permissions = [params | {"IpRanges": [{"CidrIp": params["CidrIp"]}]}]
    lists = ("IpRanges", "Ipv6Ranges", "PrefixListIds", "UserIdGroupPairs")
    rules = [
        _rule(cloud, group, permission, source)
        for permission in permissions or []
        for name in lists
        for source in permission.get(name, [])
    ]
    if not rules:
        raise AwsError("MissingParameter", "The request must contain a permission with a source")
    return rules


def _rule(cloud, group, permission, source):
    protocol, ports = _traffic(permission)
    # The description goes beside the range for every kind of source; moto looks for it there.
    ip_range = {k: canonical(v) for k, v in source.items() if k.startswith("CidrIp")}
    if source.get("Description"):
        _check_text(source["Description"])
        ip_range["Description"] = source["Description"]
    peer = None
    if "GroupId" in source or "GroupName" in source:
        other = _group(cloud, source, group.vpc_id)
        if other.vpc_id != group.vpc_id:
            raise AwsError(
                "InvalidGroup.NotFound",
                "You have specified two resources that belong to different networks.",
            )
        peer = {"GroupId": other.id}
    prefix_list = source if "PrefixListId" in source else None
    egress = cloud.action.endswith("Egress")
    rule = SecurityGroupRule(
        cloud.backend, protocol, group.id, 0, 0, ip_range, peer, prefix_list, egress
    )
    rule.from_port, rule.to_port = ports
    return rule


def _traffic(permission):
    protocol = permission.get("IpProtocol", "").lower()
    protocol = PROTOCOLS.get(protocol, protocol)
    low, high = permission.get("FromPort"), permission.get("ToPort")
    if protocol in ("tcp", "udp"):
        if low is None or high is None or not 0 <= low <= high <= 65535:
            raise AwsError("InvalidParameterValue", f"Invalid port range {low} to {high}.")
        return protocol, (low, high)
    if protocol in ("icmp", "icmpv6"):
        return protocol, (-1 if low is None else low, -1 if high is None else high)
    if protocol != "-1" and not protocol.isdigit():
        raise AwsError("InvalidParameterValue", f"Invalid value '{protocol}' for IP protocol.")
    return protocol, (None, None)


@handles("AuthorizeSecurityGroupIngress", "AuthorizeSecurityGroupEgress")
def authorize(cloud, params):
    group = _group(cloud, params)
    held, new = _held(cloud, group), _rules_in(cloud, group, params)
    identities = set(map(_identity, new))
    if len(identities) < len(new):
        raise AwsError("InvalidParameterValue", "The same permission must not appear twice")
    if identities & set(map(_identity, held)):
        raise AwsError("InvalidPermission.Duplicate", "the specified rule already exists")
    if len(held) + len(new) > cloud.knobs.quotas.get("sgr", RULES_PER_DIRECTION):
        raise AwsError(
            "RulesPerSecurityGroupLimitExceeded",
            "The maximum number of rules per security group has been reached.",
        )
    for rule in new:
        rule.add_tags(tags.requested(params, "security-group-rule"))
        held.append(rule)
        cloud.hide(rule.id)
    return {"Return": True, "SecurityGroupRules": [rows.rule(cloud, rule) for rule in new]}


def _existing(cloud, group, rules):
    held = {_identity(rule): rule for rule in _held(cloud, group)}
    found = [held.get(_identity(rule)) for rule in rules]
    if any(rule is None or cloud.hidden(rule.id) for rule in found):
        raise AwsError(
            "InvalidPermission.NotFound",
            "The specified rule does not exist in this security group.",
        )
    return found


def _by_id(cloud, rule_id, candidates):
    if rule_id not in {rule.id for rule in candidates}:
        raise AwsError(
            "InvalidSecurityGroupRuleId.NotFound", f"The rule ID '{rule_id}' does not exist"
        )
    return cloud.get("sgr", rule_id)


@handles("RevokeSecurityGroupIngress", "RevokeSecurityGroupEgress")
def revoke(cloud, params):
    group = _group(cloud, params)
    held = _held(cloud, group)
    if "SecurityGroupRuleIds" in params:
        doomed = [_by_id(cloud, rule_id, held) for rule_id in params["SecurityGroupRuleIds"]]
    else:
        doomed = _existing(cloud, group, _rules_in(cloud, group, params))
    held[:] = [rule for rule in held if rule.id not in {gone.id for gone in doomed}]
    return {"Return": True}


@handles("UpdateSecurityGroupRuleDescriptionsIngress", "UpdateSecurityGroupRuleDescriptionsEgress")
def describe_anew(cloud, params):
    group = _group(cloud, params)
    if by_id := params.get("SecurityGroupRuleDescriptions"):
        rules = [_by_id(cloud, item["SecurityGroupRuleId"], _held(cloud, group)) for item in by_id]
        texts = [item.get("Description") for item in by_id]
    else:
        wanted = _rules_in(cloud, group, params)
        rules, texts = _existing(cloud, group, wanted), [rule.description for rule in wanted]
    for rule, text in zip(rules, texts, strict=True):
        rule.ip_range["Description"] = text or None
    return {"Return": True}


@handles("ModifySecurityGroupRules")
def modify_rules(cloud, params):
    group = _group(cloud, params)
    spelling = {"CidrIpv4": "CidrIp", "ReferencedGroupId": "GroupId"}
    changes = []
    for update in params["SecurityGroupRules"]:
        old = _by_id(cloud, update["SecurityGroupRuleId"], group.ingress_rules + group.egress_rules)
        wanted = {spelling.get(k, k): v for k, v in update["SecurityGroupRule"].items()}
        new = _rule(cloud, group, wanted, wanted)
        if [bool(part) for part in _identity(old)[3:]] != [bool(p) for p in _identity(new)[3:]]:
            raise AwsError("InvalidParameterValue", "A rule's type of source cannot be changed.")
        changes.append((old, new))
    for old, new in changes:
        vars(old).update(vars(new), id=old.id, is_egress=old.is_egress)
    return {"Return": True}


@handles("CreateKeyPair", "ImportKeyPair")
def create_key_pair(cloud, params):
    cloud.check_quota("key")
    reply = cloud.forward({"KeyType": "rsa"} | params)
    cloud.hide(reply["KeyPairId"])
    return reply


@handles("DeleteKeyPair")
def delete_key_pair(cloud, params):
    if "KeyPairId" in params:
        params = {"KeyName": cloud.get("key", params["KeyPairId"]).key_name}
    return cloud.forward(params)
