"""Security groups, and how inline rules and rule resources keep out of each other's way."""

import pytest

from trueup.drivers.ec2.rules import Rule
from trueup.model.errors import DriverError

ALL_OUT = {"IpProtocol": "-1", "CidrIp": "0.0.0.0/0"}


def tcp(port, **more):
    return {"IpProtocol": "tcp", "FromPort": port, "ToPort": port, "CidrIp": "10.0.0.0/8", **more}


def described(aws, group):
    filters = [{"Name": "group-id", "Values": [group.id]}]
    return aws.ec2.describe_security_group_rules(Filters=filters)["SecurityGroupRules"]


def rules_of(aws, group):
    return {str(Rule.described(raw)) for raw in described(aws, group)}


def test_a_group_without_a_name_can_stand_beside_its_replacement(bench):
    old, new = bench.group(), bench.group()
    assert old["GroupName"] == f"shop-SecurityGroup-{old.target.uid[:12]}" != new["GroupName"]
    assert not old.claims()
    (name,) = bench.group(GroupName="web").claims()
    assert not name.movable


def test_inline_rules_mend_only_their_own(aws, bench):
    group = bench.group(SecurityGroupIngress=[tcp(22), tcp(80)])
    bench.make("SecurityGroupIngress", GroupId=group.id, **tcp(443))
    # Rules are listed in no fixed order.
    incoming = next(raw for raw in described(aws, group) if not raw["IsEgress"])
    by_hand = Rule.described(incoming | {"FromPort": 9, "ToPort": 9})
    aws.ec2.authorize_security_group_ingress(GroupId=group.id, IpPermissions=[by_hand.permission()])
    assert group.update(SecurityGroupIngress=[tcp(80), tcp(81)]) == ["add ingress", "revoke rules"]
    assert rules_of(aws, group) == {
        *(f"tcp {port}-{port} from 10.0.0.0/8" for port in (9, 80, 81, 443)),
        "all to 0.0.0.0/0",
    }


def test_rules_are_compared_as_aws_describes_them(aws, bench):
    peer = bench.group(GroupName="peer")
    group = bench.group(
        SecurityGroupIngress=[
            tcp("22", IpProtocol=6, CidrIp="10.1.2.3/8"),
            tcp(22),
            tcp(0, IpProtocol="-1", ToPort=65535),
            {"IpProtocol": "icmp", "CidrIp": "10.0.0.0/8"},
            {"IpProtocol": 50, "SourceSecurityGroupName": "peer"},
            tcp(80, CidrIp=None, CidrIpv6="2001:DB8:0::/64"),
        ]
    )
    assert group.converge() == []
    assert len(described(aws, group)) == 6
    assert f"50 from {peer.id}" in rules_of(aws, group)


def test_giving_egress_rules_revokes_the_default(aws, bench):
    inline, separate = bench.group(SecurityGroupEgress=[tcp(443)]), bench.group()
    bench.make("SecurityGroupEgress", GroupId=separate.id, **tcp(443))
    assert rules_of(aws, inline) == rules_of(aws, separate) == {"tcp 443-443 to 10.0.0.0/8"}


def test_allow_all_egress_that_is_declared_survives_other_egress_rules(aws, bench):
    inline, separate = bench.group(SecurityGroupEgress=[ALL_OUT]), bench.group()
    everything = bench.make("SecurityGroupEgress", GroupId=separate.id, **ALL_OUT)
    for group in (inline, separate):
        bench.make("SecurityGroupEgress", GroupId=group.id, **tcp(443))
        assert rules_of(aws, group) == {"all to 0.0.0.0/0", "tcp 443-443 to 10.0.0.0/8"}
    everything.delete()
    assert rules_of(aws, separate) == {"tcp 443-443 to 10.0.0.0/8"}


def test_an_inline_rule_does_not_lean_on_a_rule_resource(bench):
    group = bench.group()
    bench.make("SecurityGroupIngress", GroupId=group.id, **tcp(22))
    with pytest.raises(DriverError, match="belongs to shop/SecurityGroupIngress"):
        group.update(SecurityGroupIngress=[tcp(22)])


def test_descriptions_change_in_place_and_an_edited_rule_is_put_back(aws, bench):
    group = bench.group(SecurityGroupIngress=[tcp(22, Description="a")])
    rule = bench.make("SecurityGroupIngress", GroupName=group["GroupName"], **tcp(80))
    assert group.update(SecurityGroupIngress=[tcp(22, Description="b")]) == ["describe rules"]
    assert rule.update(Description="c") == ["set rule"]
    edited = {"IpProtocol": "tcp", "FromPort": 1, "ToPort": 9, "CidrIpv4": "0.0.0.0/0"}
    aws.ec2.modify_security_group_rules(
        GroupId=group.id,
        SecurityGroupRules=[{"SecurityGroupRuleId": rule.id, "SecurityGroupRule": edited}],
    )
    assert rule.converge() == ["set rule"]
    inbound = aws.census()["SecurityGroupIngress"].values()
    assert {raw["FromPort"]: raw["Description"] for raw in inbound} == {22: "b", 80: "c"}
