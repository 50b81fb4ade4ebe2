"""The shipped examples of groups, through their whole lives."""

import contextlib
import http.client
import json
import os
import shutil
import socket
import threading
from pathlib import Path

import psutil
import pytest

from tests.ec2_stacks.conftest import quick  # noqa: F401
from tests.ec2_stacks.stack import NEW_IMAGE, OLD_IMAGE
from tests.support.cli import run

EXAMPLES = Path(__file__).parents[2] / "examples"
# A node is Ready when it is asked after for the second time, and the first drain of each fails.
KUBECTL = """\
#!/bin/sh
cd "$(dirname "$0")"
first() { [ ! -e "$1" ] && touch "$1"; }
case $1 in
  wait) node=${2#node/}
        if first "$node.asked"; then echo "nodes \\"$node\\" not found" >&2; exit 1; fi
        if first "$node.joined"; then echo "ready $node" >> journal; fi ;;
  get) if [ -e "$3.joined" ]; then echo "node/$3"; fi ;;
  drain) if first "${2#node/}.refused"; then echo "disruption budget" >&2; exit 1; fi
         echo "drained ${2#node/}" >> journal ;;
  delete) rm "${2#node/}".* ;;
  *) exit 64 ;;
esac
"""


@pytest.mark.sweep_only
def test_kubernetes_nodes_are_drained_only_once_their_successors_are_ready(
    aws, trueup, work, monkeypatch
):
    (work / "kubectl").write_text(KUBECTL)
    (work / "kubectl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{work}{os.pathsep}{os.environ['PATH']}")
    subnet = aws.ec2.describe_subnets()["Subnets"][0]
    group = aws.ec2.create_security_group(GroupName="n", Description="n", VpcId=subnet["VpcId"])

    def apply(**parameters):
        given = [f"-P{name}={value}" for name, value in parameters.items()]
        ran = trueup("apply", EXAMPLES / "aws/kubernetes-nodes.yaml", *given, "--yes", "--json")
        assert "sesame" not in ran.out + ran.err
        return ran.json["outputs"]["Nodes"]

    def machines():
        running = [{"Name": "instance-state-name", "Values": ["pending", "running"]}]
        found = aws.ec2.describe_instances(Filters=running)["Reservations"]
        instances = [each for reservation in found for each in reservation["Instances"]]
        return {i["PrivateDnsName"]: (i["ImageId"], i["SourceDestCheck"]) for i in instances}

    old = apply(
        ImageId=OLD_IMAGE,
        Subnet=subnet["SubnetId"],
        SecurityGroups=group["GroupId"],
        Join="kubeadm join --token sesame",
        Size=2,
        CheckEvery="100ms",
        MinReady=0,
    )
    assert machines() == dict.fromkeys(old, (OLD_IMAGE, False))
    (work / "journal").unlink()

    new = apply(ImageId=NEW_IMAGE)
    assert machines() == dict.fromkeys(new, (NEW_IMAGE, False))
    journal = [line.split() for line in (work / "journal").read_text().splitlines()]
    assert [what for what, _ in journal] == ["ready", "drained"] * 2
    assert {node for what, node in journal if what == "drained"} == set(old)

    trueup("scale", "kubernetes-nodes/Nodes", 1, "--remove", "Nodes.0", "--yes")
    assert list(machines()) == [new[1]]
    assert [path.stem for path in work.glob("*.joined")] == [new[1]]
    trueup("destroy", "kubernetes-nodes", "--yes")
    assert machines() == {}


@contextlib.contextmanager
def under_load(port):
    """Gives the list of answers, which grows until the block ends."""
    answers, done = [], threading.Event()

    def ask():
        while not done.wait(0.01):
            try:
                with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as client:
                    client.request("GET", "/")
                    response = client.getresponse()
                    answers.append((response.status, response.read().decode().strip()))
            except (OSError, http.client.HTTPException) as error:
                answers.append((None, str(error)))

    thread = threading.Thread(target=ask)
    thread.start()
    try:
        yield answers
    finally:
        done.set()
        thread.join()


def servers(work):
    """The version of each that runs."""
    found = psutil.process_iter(["cwd", "cmdline", "environ"])
    here = (each.info for each in found if each.info["cwd"] == str(work))
    return [i["environ"]["VERSION"] for i in here if i["cmdline"][1:] == ["server.py", "serve"]]


@pytest.mark.sweep_only
def test_rolling_web_fails_no_request(work):
    shutil.copytree(EXAMPLES / "rolling-web", work, dirs_exist_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]

    def command(*arguments, code=0):
        ran = run(*arguments, "--yes", "--json")
        assert ran.code == code, ran
        return json.loads(ran.out)

    try:
        command("apply", "stack.yaml", f"-Pport={port}")
        with under_load(port) as answers:
            command("apply", "stack.yaml", "-Pversion=2")
            assert servers(work) == ["2"] * 3
            assert (
                "gave 500"
                in command("apply", "stack.yaml", "-Pversion=broken", "-Ptimeout=10s", code=1)[
                    "verdict"
                ]
            )
            command("rollback", "stack")
            assert len(command("scale", "stack/web", 5)["outputs"]["serving"]) == 5
            command("scale", "stack/web", 2)
            assert servers(work) == ["2"] * 2
        assert [each for each in answers if each[0] != 200] == []
        assert {"web-0 version 1", "web-4 version 2"} <= {text for _, text in answers}
    finally:
        command("destroy", "stack")
    assert servers(work) == []
