"""Sweeps on the EC2 stand-in."""

import shlex

import pytest

from tests.ec2_stacks import scenario
from tests.ec2_stacks.stack import (
    NEW_IMAGE,
    ZONE,
    changes,
    instance,
    network,
    ref,
    resource,
    volume,
    vpc,
)
from tests.orphans.support import (
    DELETE,
    age_out_records,
    launch,
    marker,
    rolled_back,
    standings,
    unattended,
)
from tests.support.aws.errors import AwsError
from tests.support.cli import on_terminal
from tests.support.proxy import MUTATING
from tests.support.sweep import run_until_killed
from trueup.app import operations
from trueup.app.planning import FileRequest
from trueup.app.settings import Settings, surroundings
from trueup.controllers import orphans as controller
from trueup.model.errors import InputError

ANCHOR = {"VPC": 1}
WHOLE = (*DELETE, "--allow-data-loss", "--cap", 20)
CHANGES = (
    "TerminateInstances",
    "DeleteVolume",
    "ReleaseAddress",
    "DeleteSubnet",
    "DeleteRouteTable",
    "DeleteSecurityGroup",
    "DetachInternetGateway",
    "DeleteInternetGateway",
    "DeleteVpc",
)


def lose_web(stack):
    with rolled_back():
        stack.write(**scenario.resources(1)).apply()


@pytest.mark.sweep_only
def test_a_lost_stack_goes_in_dependency_order(aws, stack, trueup):
    lose_web(stack)
    listed = trueup("orphans", "--json").json["orphans"]
    assert len(listed) == 8
    assert all(each["age"] >= 0 and each["address"].startswith("shop/") for each in listed)
    aws.knobs(busy_reads=2)
    aws.proxy.log.clear()
    assert len(trueup(*WHOLE, "--json").json["deleted"]) == 8
    assert aws.census().counts() == ANCHOR
    # Each was asked for once, and none was refused for being early.
    assert sorted(aws.proxy.actions(MUTATING)) == sorted(CHANGES)


@pytest.mark.parametrize(
    ("action", "moment"),
    [
        pytest.param(action, moment, marks=[] if sampled else [pytest.mark.sweep_only])
        for action in CHANGES
        for moment in ("before", "after")
        for sampled in [(action, moment) == ("DetachInternetGateway", "after")]
    ],
)
def test_a_sweep_that_is_killed_is_finished_by_the_next(aws, stack, trueup, action, moment):
    lose_web(stack)
    run_until_killed(aws.proxy, [*WHOLE, "--grace", 0], moment, action)
    trueup(*WHOLE)
    assert aws.census().counts() == ANCHOR


def test_what_was_kept_cloned_or_is_anothers_is_never_deleted(aws, stack, trueup):
    kept = instance() | {"DeletionPolicy": "Retain"}
    stack.write(Kept=kept, Dropped=instance(), Gone=instance(), Live=instance()).apply()
    ids = {name: stack[name].id for name in ("Kept", "Dropped", "Gone", "Live")}
    tags = {name: aws.census()["Instance"][id]["Tags"] for name, id in ids.items()}
    clones = [launch(aws, tags["Gone"]), launch(aws, tags["Live"])]
    twin = marker()
    clones += [launch(aws, twin), launch(aws, twin)]
    foreign, orphan = launch(aws, marker(store="another")), launch(aws)
    trueup("forget", "shop/Dropped")
    stack.write(Live=instance()).apply()
    age_out_records()
    before = set(aws.census()["Instance"])
    document = trueup(*DELETE, "--all-stores", "--trust-store", "--json").json
    assert standings(document) == dict.fromkeys(clones, "clone") | {
        ids["Kept"]: "retained",
        ids["Dropped"]: "forgotten",
        foreign: "foreign",
        orphan: "orphan",
    }
    assert set(aws.census()["Instance"]) == before - {orphan}


@pytest.mark.sweep_only
def test_a_copy_of_a_swept_orphan_is_a_clone(aws, stack, trueup):
    tags = marker()
    launch(aws, tags)
    trueup(*DELETE)
    copy = launch(aws, tags)
    assert standings(trueup(*DELETE, "--json").json) == {copy: "clone"}
    assert set(aws.census()["Instance"]) == {copy}


@pytest.mark.sweep_only
def test_a_latecomer_is_the_engines_until_its_tombstone_is_pruned(aws, stack, trueup):
    stack.write(Gateway=resource("InternetGateway"))
    held = run_until_killed(aws.proxy, ["apply", stack.file], "late", "CreateInternetGateway")
    stack.destroy()
    held.land()
    (gateway,) = aws.census()["InternetGateway"]
    assert standings(trueup(*DELETE, "--json").json) == {gateway: "in doubt"}
    assert gateway in aws.census()["InternetGateway"]
    age_out_records()
    assert standings(trueup(*DELETE, "--json").json) == {gateway: "orphan"}
    assert aws.census().counts() == ANCHOR


@pytest.mark.sweep_only
def test_an_orphan_stays_while_something_that_stays_needs_it(aws, stack, trueup):
    with rolled_back():
        stack.write(**network()).apply()
        subnet, lost_vpc = stack["Subnet"].id, stack["Vpc"].id
    stack.write(Server=instance(SubnetId=subnet)).apply()
    address = aws.ec2.allocate_address(
        TagSpecifications=[{"ResourceType": "elastic-ip", "Tags": marker()}]
    )["AllocationId"]
    aws.ec2.associate_address(AllocationId=address, InstanceId=launch(aws, []))
    aws.proxy.log.clear()
    document = trueup(*DELETE, "--json").json
    assert standings(document) == dict.fromkeys((subnet, lost_vpc, address), "in use")
    assert aws.proxy.count(MUTATING) == 0


@pytest.mark.sweep_only
def test_a_strangers_machine_keeps_its_network_and_its_way_out(aws, stack, trueup):
    lose_web(stack)
    stranger = launch(aws, [], SubnetId=aws.census().one("Subnet")["SubnetId"])
    ran = trueup(*WHOLE, code=1)
    assert ran.last_line.startswith("orphans failed: delete failed on AWS::EC2::Subnet subnet-")
    census = aws.census()
    assert set(census["Instance"]) == {stranger}
    assert {"Subnet", "Route", "SubnetRouteTableAssociation", "VPCGatewayAttachment"} <= {*census}


@pytest.mark.sweep_only
def test_groups_whose_rules_name_each_other_go(aws, stack, trueup):
    def rule(group, peer):
        return resource(
            "SecurityGroupIngress",
            GroupId=ref(group),
            SourceSecurityGroupId=ref(peer),
            IpProtocol="-1",
        )

    group = resource("SecurityGroup", VpcId=ref("Vpc"), GroupDescription="peers")
    with rolled_back():
        stack.write(Vpc=vpc(), A=group, B=group, AB=rule("A", "B"), BA=rule("B", "A")).apply()
    trueup(*DELETE)
    assert aws.census().counts() == ANCHOR


def test_consent_the_cap_the_grace_and_data_each_hold_deletion_back(aws, stack, trueup):
    machines = {launch(aws), launch(aws)}
    tags = [{"ResourceType": "volume", "Tags": marker()}]
    aws.ec2.create_volume(AvailabilityZone=ZONE, Size=1, TagSpecifications=tags)
    assert "pass --yes" in trueup("orphans", "--delete", code=2).last_line
    assert "pass --cap 3" in trueup(*DELETE, "--cap", 2, code=2).last_line
    assert "seen for less than 1h" in trueup(*DELETE, "--grace", "1h").out
    first, second = unattended(2, cap=2)
    assert ("more than the cap of 2" in first[0][1], second) == (True, [])
    assert len(unattended(1, grace=3600)[0]) == 3
    assert set(aws.census()["Instance"]) == machines
    unattended(1)
    assert aws.census().counts() == ANCHOR | {"Volume": 1}


def test_a_restored_store_deletes_nothing_unattended_and_offers_imports(aws, stack, trueup, work):
    stack.write(Server=instance()).apply()
    trueup("state", "backup", "old.db")
    inside = instance(NEW_IMAGE)
    stack.write(Server=inside, **network()).apply()
    before = aws.census().ids()
    trueup("state", "restore", "old.db", "--yes")
    assert "restored from a backup" in unattended()[0][0][1]
    ran = trueup(*DELETE, code=2)
    assert aws.census().ids() == before
    offers = [line.strip() for line in ran.out.splitlines() if " import " in line]
    assert len(offers) == 3
    for command in (each for offer in offers for each in offer.split(" && ")):
        trueup(*shlex.split(command)[1:], *(["--file", stack.file] if "import" in command else []))
    stack.apply()
    assert (changes(stack.plan()), aws.census().ids()) == ({}, before)

    # Only once an operator has vouched for it does the daemon sweep again.
    trueup(*DELETE, "--trust-store")
    launch(aws)
    unattended(2)
    assert aws.census().ids() == before


@pytest.mark.sweep_only
def test_a_restore_remembers_files_and_what_was_let_go_since_the_backup(aws, stack, trueup):
    trueup("state", "backup", "old.db")
    stack.write(Data=volume(), Vpc=vpc()).apply()
    data, lost = stack["Data"].id, stack["Vpc"].id
    trueup("forget", "shop/Data")
    trueup("state", "restore", "old.db", "--yes")
    (entry,) = trueup("orphans", "--json").json["orphans"]
    assert entry["import"] == f"trueup import shop/Vpc {lost} --file {stack.file}"
    trueup(*shlex.split(entry["import"])[1:])
    document = trueup(*WHOLE, "--trust-store", "--json").json
    assert (standings(document), set(aws.census()["Volume"])) == ({data: "forgotten"}, {data})


@pytest.mark.sweep_only
def test_an_operator_at_a_terminal_can_overrule_the_doubt(aws, stack, trueup):
    trueup("state", "backup", "old.db")
    trueup("state", "restore", "old.db", "--yes")
    launch(aws)
    with on_terminal("orphans", "--delete") as terminal:
        terminal.expect("Delete 1 orphan?")
        assert "restored from a backup" in terminal.text
        terminal.type("y\n")
        assert terminal.finish() == 0
    assert aws.census().counts() == ANCHOR


@pytest.mark.sweep_only
def test_a_place_that_cannot_be_listed_is_reported(aws, stack, trueup, monkeypatch):
    orphan = launch(aws)
    rule = aws.proxy.fail(AwsError("UnauthorizedOperation", "no"), on="DescribeVolumes", times=None)
    document = trueup("orphans", "--json", code=1).json
    assert [each["type"] for each in document["unlisted"]] == ["AWS::EC2::Volume"]
    assert (document["ok"], standings(document)) == (False, {orphan: "orphan"})
    rule.lift()
    # The store remembers a region that the environment has left, and looks in the new one too.
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    tags = [{"ResourceType": "internet-gateway", "Tags": marker()}]
    aws.client(region="eu-west-1").create_internet_gateway(TagSpecifications=tags)
    listed = trueup("orphans", "--json").json["orphans"]
    assert {each["scope"]["region"]: each["doubt"] for each in listed} == {
        "us-east-1": None,
        "eu-west-1": "the store has never made anything there",
    }


@pytest.mark.sweep_only
def test_an_object_made_or_deleted_while_it_is_listed_is_no_orphan(aws, stack, trueup):
    stack.write(Old=resource("InternetGateway")).apply()
    stack.write(New=resource("InternetGateway"))
    made = aws.proxy.precede("DescribeInternetGateways", then=stack.apply)
    assert standings(trueup("orphans", "--json").json) == {}
    deleted = aws.proxy.watch("DescribeInternetGateways", then=stack.destroy)
    assert standings(trueup("orphans", "--json").json) == {}
    assert (made.fired, deleted.fired, aws.census().counts()) == (True, True, ANCHOR)


def test_an_import_and_a_sweep_cannot_both_win(aws, stack, trueup, monkeypatch):
    stack.write(First=instance(), Second=instance())
    outcomes = []

    def take(name, id):
        with surroundings(Settings()) as around:
            try:
                operations.import_object(around, "shop", name, id, FileRequest(stack.file))
                outcomes.append("imported")
            except InputError as error:
                outcomes.append(str(error))

    first = launch(aws, Placement={"AvailabilityZone": ZONE})
    delete = controller.Sweep._delete
    with monkeypatch.context() as patch:
        # After the sweep's last look, and before it commits its intent.
        patch.setattr(controller.Sweep, "_delete", lambda *a: (take("First", first), delete(*a)))
        assert "it has a record now" in trueup(*DELETE).out
    second = launch(aws, Placement={"AvailabilityZone": ZONE})
    aws.proxy.precede("TerminateInstances", then=lambda: take("Second", second))
    trueup(*DELETE)
    assert outcomes[0] == "imported"
    assert outcomes[1].startswith(f"a sweep of orphans is deleting {second}")
    assert set(aws.census()["Instance"]) == {first}


@pytest.mark.sweep_only
def test_tags_stay_text_in_the_offered_command(aws, stack, trueup):
    tags = [*marker()[:2], {"Key": "trueup:address", "Value": "-x/$(touch a); b"}]
    orphan = launch(aws, tags)
    (entry,) = trueup("orphans", "--json").json["orphans"]
    assert shlex.split(entry["import"])[-3:] == ["--", tags[2]["Value"], orphan]
