"""What other tools' collectors have destroyed."""

import shlex
import shutil

import pytest

from tests.ec2_stacks.stack import changes, instance
from tests.orphans.support import DELETE, launch, standings, state, unattended
from tests.support.proxy import MUTATING
from tests.support.sweep import run_until_killed
from trueup.app.orphans import SweepPolicy, sweep_unattended
from trueup.app.settings import Settings, surroundings


def test_an_unreadable_then_empty_store_deletes_no_machine(aws, stack, trueup):
    """Restarted while its store was unreachable, a collector deleted working machines.

    https://github.com/gardener/machine-controller-manager/issues/657
    """
    stack.write(Server=instance()).apply()
    server, before, sent = stack["Server"].id, aws.census().ids(), aws.proxy.count(MUTATING)
    offer = f"trueup import shop/Server {server} --file FILE"

    with surroundings(Settings()) as around:
        around.store.close()
        (state() / "trueup.db").write_bytes(b"not a database" * 1000)
        ((level, text),) = sweep_unattended(around, SweepPolicy(grace=0))
    assert (level, "damaged" in text) == ("error", True)
    ran = trueup(*DELETE, "--trust-store", code=1)
    assert "disagree: the store cannot be read" in ran.err
    assert "damaged" in ran.last_line
    assert offer in ran.out

    shutil.rmtree(state())
    first, second = unattended(2)
    assert "the records and the providers disagree" in first[0][1]
    assert ("info", f"to keep it: {offer}") in first
    assert second == []
    ran = trueup(*DELETE, "--trust-store")
    assert "disagree: the store is empty" in ran.err
    assert (aws.census().ids(), aws.proxy.count(MUTATING)) == (before, sent)

    assert offer in ran.out
    trueup(*shlex.split(offer)[1:-1], stack.file)
    stack.apply()
    assert (changes(stack.plan()), aws.census().ids()) == ({}, before)


def test_a_sweep_between_a_create_and_its_reply_deletes_nothing(aws, stack):
    """Leak detection raced with creation, and could delete a new resource.

    https://github.com/gndrmnn/nodepool/commit/ddfcc5bf811a7ab235df9952d1b8ff6c7adaa630
    """
    during = []

    def sweep():
        during.append((len(aws.census()["Instance"]), unattended(2)))

    aws.proxy.watch("RunInstances", then=sweep)
    stack.write(Server=instance()).apply()
    assert during == [(1, [[], []])]
    assert set(aws.census()["Instance"]) == {stack["Server"].id}


@pytest.mark.sweep_only
def test_an_intent_protects_its_object_after_its_owner_has_died(aws, stack, trueup):
    stack.write(Server=instance())
    run_until_killed(aws.proxy, ["apply", stack.file], "after", "RunInstances")
    assert standings(trueup(*DELETE, "--json").json) == {}
    stack.apply()
    assert set(aws.census()["Instance"]) == {stack["Server"].id}
    assert aws.proxy.count("TerminateInstances") == 0


def test_collection_needs_repeated_sightings(aws, stack):
    orphan = launch(aws)
    assert unattended(1) == [[]]
    # A sighting that is missed starts the count again.
    tags = aws.census().one("Instance")["Tags"]
    aws.ec2.delete_tags(Resources=[orphan], Tags=tags)
    assert unattended(1) == [[]]
    aws.ec2.create_tags(Resources=[orphan], Tags=tags)
    assert unattended(1) == [[]]
    assert orphan in aws.census()["Instance"]
    assert unattended(1) == [[("info", f"deleted orphan AWS::EC2::Instance {orphan}")]]
    assert aws.census().counts() == {"VPC": 1}
