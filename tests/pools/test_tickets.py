"""`trueup ticket`, and the Python client."""

import math
import signal
import subprocess
import sys

import pytest

import trueup as api
from tests.pools.conftest import checked, member, pool, wait_for
from tests.stacks.conftest import until
from tests.support.cli import finish, read_until, started
from trueup.app import planning
from trueup.app.pools import tickets
from trueup.controllers.stack import submit
from trueup.store import daemons
from trueup.store.daemons import Presence

TAKE = ("ticket", "take", "--tag", "x")


def test_a_ticket_from_take_to_close(farm, daemon, trueup):
    farm.apply(p=pool(member(first=wait_for("boot")), max=1))
    assert trueup(*TAKE, "--ttl", "1h").out == "1\n"
    ran = trueup("ticket", "check", 1, code=3)
    assert (ran.out, "run `trueup serve`" in ran.last_line) == ("", True)

    with started("ticket", "wait", 1) as waiter:
        read_until(waiter.stderr.fileno(), "no daemon is running")
        running = daemon()
        read_until(waiter.stderr.fileno(), "app/p is starting 1 machine")
        farm.site.touch("boot")
        ran = finish(waiter)
    (name,) = farm.site.objects()
    assert (ran.code, ran.out) == (0, f"{name}\n")
    document = trueup("ticket", "check", 1, "--json").json
    assert [document[key] for key in ("ok", "id", "data", "address")] == [True, 1, name, "app/p.0"]
    assert trueup("ticket", "renew", 1, "--json").json["expires"] > document["expires"]

    assert "at its max of 1: 1 taken" in trueup(*TAKE).err
    rows = trueup("ticket", "list").out.splitlines()[1:]
    assert (name in rows[0], "at its max" in rows[1]) == (True, True)
    for _ in range(2):
        assert trueup("ticket", "close", 1).out == "ticket 1 is closed\n"
    assert trueup("ticket", "wait", 2).out.split() == farm.site.objects() != [name]
    assert trueup("ticket", "wait", 1, code=1).last_line == "ticket wait failed: ticket 1 is closed"
    assert [each["id"] for each in trueup("ticket", "list", "--json").json["tickets"]] == [2]

    farm.close(2)
    with pytest.raises(ZeroDivisionError), api.borrow("x", timeout=60) as loan:
        loan.check()
        assert [loan.data] == [loan.name] == farm.site.objects()
        raise ZeroDivisionError
    farm.goes(loan.name)
    with pytest.raises(api.TrueupError, match="ticket 3 is closed"):
        loan.check()
    running.stop()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("check", 7), "no such ticket 7"),
        (("close", 10**30), "no such ticket"),
        (("take", "--tag", "x", "--ttl", "soon"), "--ttl: 'soon' is not a duration"),
        (("take", "--tag", "x", "--ttl", "0"), "should be more than 0"),
        (("take", "--tag", "x", "--timeout", "1"), "--timeout needs --wait"),
        (("take", "--tag", "x", "--key", ""), "cannot be empty"),
        (("take", "--tag", "a\nb"), "printable"),
    ],
)
def test_bad_input_takes_no_ticket(around, trueup, arguments, message):
    assert message in trueup("ticket", *arguments, code=2).last_line
    assert tickets.list_tickets(around, closed=True) == []


def test_a_pool_that_no_daemon_has_taken_up_is_not_said_to_be_missing(farm, monkeypatch):
    def why(*tags):
        return tickets.why_waiting(farm.around, farm.ticket(farm.take(*tags)))

    present = Presence("id", "process", "host", 1, 0, math.inf, [])
    monkeypatch.setattr(daemons, "running", lambda *_: [present])
    file = farm.site.write({"p": pool()}).file
    proposal = planning.plan_file(farm.around, planning.FileRequest(file))
    submit(farm.around, proposal, unattended=True, allow_data_loss=False)
    assert why("w") == ["no pool suits it yet, but app is still being applied"]
    farm.site.applied()
    assert why("x") == ["no daemon has taken up app/p yet"]
    assert why("y") == ["no pool offers y"]


def test_a_mistyped_tag_is_named_though_no_daemon_has_run(farm):
    farm.apply(p=pool(release="true"))
    assert tickets.why_waiting(farm.around, farm.ticket(farm.take("y")))[-1] == "no pool offers y"


def test_a_key_gives_the_same_ticket_and_keeps_it_through_a_timeout(farm, trueup):
    ran = trueup(*TAKE, "--key", "job", "--wait", "--timeout", 0, code=3)
    assert (ran.out, ran.last_line.endswith("it stays open")) == ("1\n", True)
    assert trueup(*TAKE, "--key", "job").out == "1\n"
    assert "other tags" in trueup(*TAKE, "--tag", "y", "--key", "job", code=2).err
    farm.close(1)
    assert trueup(*TAKE, "--key", "job", "--json", code=1).json["state"] == "closed"
    assert len(tickets.list_tickets(farm.around, closed=True)) == 1


def test_giving_up_leaves_no_ticket(farm, trueup):
    document = trueup(*TAKE, "--wait", "--timeout", "10ms", "--json", code=3).json
    assert (document["state"], "no daemon" in document["waiting_for"][0]) == ("closed", True)
    with pytest.raises(TimeoutError, match="no daemon is running"), api.borrow("x", timeout=0):
        pytest.fail("there is no machine")
    assert tickets.list_tickets(farm.around) == []


def test_a_wait_ends_when_its_ticket_expires(trueup):
    ran = trueup(*TAKE, "--ttl", "50ms", "--wait", code=1)
    assert ran.last_line == "ticket take failed: ticket 1 is closed: its time to live ran out"


@pytest.mark.sweep_only
@pytest.mark.parametrize(
    ("arguments", "left"),
    [
        ((*TAKE, "--wait"), [1]),
        ((*TAKE, "--wait", "--key", "job"), [1, 2]),
        (("ticket", "wait", 1), [1]),
    ],
)
def test_an_interrupted_wait_closes_only_a_ticket_that_no_rerun_finds(farm, arguments, left):
    farm.take()
    with started(*arguments) as waiter:
        read_until(waiter.stderr.fileno(), "waits")
        waiter.send_signal(signal.SIGINT)
        ran = finish(waiter)
    fate = "it is now closed" if arguments[-1] == "--wait" else "it stays open"
    assert (ran.code, ran.last_line.endswith(fate)) == (130, True)
    assert [each.id for each in tickets.list_tickets(farm.around)] == left


@pytest.mark.sweep_only
def test_a_wait_ends_when_somebody_closes_its_ticket(farm):
    with started("ticket", "wait", id := farm.take()) as waiter:
        read_until(waiter.stderr.fileno(), "waits")
        farm.close(id)
        assert finish(waiter).code == 1


@pytest.mark.sweep_only
def test_a_client_keeps_its_machine_until_it_is_killed(farm, daemon):
    farm.apply(p=pool(max_prealloc=0))
    running = daemon()
    program = "import trueup\nwith trueup.borrow('x', ttl=6): print('in', flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as client:
        try:
            read_until(client.stdout.fileno(), "in")
            until(lambda: farm.around.clock() > farm.ticket(1).taken + 7)
            name = farm.lent(1)
        finally:
            client.kill()
    farm.goes(name)
    assert farm.ticket(1).cause == "its time to live ran out"
    running.stop()


@pytest.mark.sweep_only
def test_a_client_can_tell_that_its_machine_has_died(farm, daemon):
    farm.apply(p=pool(checked()))
    running = daemon()
    with api.borrow(["x"], ttl=None) as loan:
        farm.remove(f"world/{loan.name}")
        farm.reaches(loan.ticket, "failed")
        with pytest.raises(api.TrueupError, match=r"has failed: .*health"):
            loan.check()
    assert farm.ticket(loan.ticket).state == "closed"
    running.stop()
