"""Pools of nested templates, EC2 instances and OpenStack servers."""

import json
import shutil
import subprocess
import sys

import pytest
import yaml

import trueup as api
from tests.ec2_stacks.stack import OLD_IMAGE, machines, network, ref, tags_of
from tests.openstack.stack import port, server
from tests.pools.conftest import pool
from tests.stacks.conftest import ROOT, command, until
from trueup.model.pools import annex_of

pytestmark = pytest.mark.sweep_only


def nested(farm, resources, **outputs):
    values = {name: {"value": value} for name, value in outputs.items()}
    text = yaml.safe_dump({"resources": resources, "outputs": values})
    (farm.site.folder / "node.yaml").write_text(text)
    return {"type": "node.yaml"}


def test_a_nested_template_is_lent_and_deleted_as_one_machine(farm, daemon, trueup):
    vm = command(then="echo on $DISK", env={"DISK": {"get_attr": ["disk", "output"]}})
    parts = {"disk": command(then="echo disk-$TRUEUP_MACHINE_ID"), "vm": vm}
    farm.apply(p=pool(nested(farm, parts, place={"get_attr": ["vm", "output"]}), max_prealloc=0))
    running = daemon()
    with api.borrow("x", timeout=60) as loan:
        assert json.loads(loan.data)["place"] == loan.attributes["place"] == "on disk-1"
        assert [each.split(".")[2] for each in farm.site.objects()] == ["disk", "vm"]
        assert "p.0.vm" in trueup("status", "app").out
        assert "on disk-1" in trueup("logs", f"app/{loan.name}").out
        assert "taken by ticket 1" in trueup("why", "app/p.0.disk").out
    farm.holds()
    assert (farm.ran("delete"), farm.site.objects()) == (["p.0.vm", "p.0.disk"], [])
    running.stop()


def test_instances_are_lent_configured_and_none_is_left(aws, farm, daemon, trueup):
    properties = {"ImageId": OLD_IMAGE, "SubnetId": ref("Subnet"), "SourceDestCheck": False}
    instance = {"Type": "AWS::EC2::Instance", "Properties": properties}
    settings = {"member": instance, "tags": ["x"], "max": 2, "max_starting": 2}
    resources = {**network(), "p": {"Type": "Trueup::Pool", "Properties": settings}}
    farm.site.file.write_text(json.dumps({"Resources": resources}))
    farm.site.applied()
    running = daemon(period="1s")
    with api.borrow("x", timeout=60) as loan:
        id = loan.attributes["id"]
        (lent,) = aws.ec2.describe_instances(InstanceIds=[id])["Reservations"][0]["Instances"]
        assert (lent["State"]["Name"], lent["SourceDestCheck"]) == ("running", False)
        assert loan.attributes["PrivateIp"] == lent["PrivateIpAddress"]
        assert loan.address in tags_of(lent).values()
        assert trueup("orphans", "--json").json["orphans"] == []
    until(lambda: id not in aws.census()["Instance"])
    farm.holds(free=2)
    assert aws.census().counts().items() >= machines(2).items()

    ticket = farm.ticket(farm.take())
    aws.ec2.terminate_instances(InstanceIds=[ticket.attributes["id"]])
    farm.reaches(ticket.id, "failed")
    farm.holds(free=2)
    running.kill()
    forgotten = trueup("forget", "app/p.0", "--json").json["left_behind"][0]["id"]
    assert annex_of("app") not in (listed := trueup("orphans", "--json").out)
    assert forgotten in listed
    aws.ec2.terminate_instances(InstanceIds=[forgotten])
    farm.site.destroyed()
    assert aws.census().counts() == {}


def test_servers_with_their_ports_are_lent_and_none_is_left(openstack, farm, daemon):
    openstack.private_network(routed=False)
    node = nested(farm, {"port": port(), "vm": server("port")}, server={"get_resource": "vm"})
    farm.apply(p=pool(node, max=1))
    running = daemon(period="2s")
    with api.borrow("x", timeout=300) as loan:
        (lent,) = openstack.census("servers").servers
        assert (lent["id"], lent["status"]) == (loan.attributes["server"], "ACTIVE")
    with api.borrow("x", timeout=300) as loan:
        assert openstack.census().counts() == {"servers": 1, "ports": 1}
        assert loan.attributes["server"] != lent["id"]
        running.kill()
        assert api.destroy("app", timeout=300).ok
    assert openstack.census().counts() == {}


def test_the_example_runs_its_builds(tmp_path, daemon, trueup):
    folder = shutil.copytree(ROOT / "examples" / "build-pool", tmp_path / "example")
    trueup("apply", folder / "stack.yaml")
    running = daemon()
    printed = subprocess.check_output([sys.executable, folder / "build.py"], text=True)
    assert printed.count(" ran on builders_") == 6
    trueup("destroy", "stack", "--yes")
    running.stop()
    assert list((folder / "machines").iterdir()) == []
