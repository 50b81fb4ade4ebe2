"""Pools in the commands that read a stack and act on its resources."""

import json
import shlex
from types import SimpleNamespace

import pytest

from tests.pools.conftest import member, pool, wait_for
from tests.stacks.conftest import until
from tests.support.cli import read_until, started
from trueup.cli import completion
from trueup.model.pools import annex_of
from trueup.store.ledger import Ledger

REFUSED = "echo the token has expired >&2; exit 1"


@pytest.fixture
def trueup(trueup):
    """No command may name the stack that holds the machines."""

    def invoke(*arguments, **options):
        ran = trueup(*arguments, **options)
        assert annex_of("app") not in ran.out + ran.err
        return ran

    return invoke


def advice(trueup, address):
    return [each["command"] for each in trueup("why", address, "--json").json["advice"]]


def test_a_pool_that_no_daemon_runs_says_so(farm, trueup):
    farm.site.write({"p": pool()})
    assert "only under `trueup serve`" in trueup("apply", farm.site.file).err
    farm.take()
    assert "0/4 machines; 1 ticket waiting" in trueup("status", "app").out
    assert advice(trueup, "app/p") == ["trueup serve", "trueup ticket list"]
    assert [each["stack"] for each in trueup("status", "--json").json["stacks"]] == ["app"]
    assert "did you mean" not in trueup("status", "apppools", code=2).err.replace("mean 'app'", "")
    assert "serve" not in trueup("destroy", "app", "--yes").err


def test_machines_are_read_and_acted_on_by_slot_or_by_name(farm, daemon, trueup):
    farm.apply(p=pool(member(first=f"[ ! -e expired ] || {{ {REFUSED}; }}"), max=2))
    running = daemon()
    name = farm.lent(id := farm.take())
    farm.holds(free=1, taken=1)
    text = trueup("status", "app").out
    assert "2/2 machines: 1 free, 1 taken" in text
    assert next(line for line in text.splitlines() if "p.0" in line).endswith("taken by ticket 1")
    resources = trueup("status", "app", "--json").json["resources"]
    assert [each["name"] for each in resources] == ["p", "p.0", "p.1"]
    assert sorted(each["machine"]["name"] for each in resources[1:]) == farm.site.objects()
    assert "taken by ticket 1" in trueup("why", f"app/{name}").out
    assert trueup("logs", "app/p.0").out == trueup("logs", f"app/{name}").out != ""
    assert "did you mean 'p.0'" in trueup("retry", "app/pp.0", code=2).err
    assert "no resource" in trueup("replace", "app/p.0.disk", "--yes", code=2).err
    shell = SimpleNamespace(params={}, find_root=lambda: shell)
    assert completion.addresses(shell, "a") == ["app/p", "app/p.0", "app/p.1"]
    assert (completion.tickets(shell, ""), completion.tags(shell, "")) == (["1"], ["x"])

    farm.site.touch("expired")
    assert "fails ticket 1; pass --yes" in trueup("replace", "app/p.0", code=2).err
    (other,) = set(farm.site.objects()) - {name}
    assert other in trueup("forget", "app/p.1").out
    assert trueup("replace", f"app/{name}", "--yes", "--json").json["resource"] == "p.0"
    assert farm.ticket(id).state == "failed"
    farm.goes(name)
    until(lambda: farm.pool().failures)
    assert "p cannot start machines" in trueup("status").out
    assert "the token has expired" in trueup("status", "app").out
    assert {"trueup logs app/p", "trueup retry app/p"} <= set(advice(trueup, "app"))
    until(lambda: "the token has expired" in trueup("logs", "app/p").out)
    assert name in trueup("logs", f"app/{name}").out

    events = trueup("events", "app", "--json").json["events"]
    assert [each["id"] for each in events] == sorted(each["id"] for each in events)
    assert {"apply succeeded", f"{name} is lent to ticket 1"} <= {each["text"] for each in events}
    assert len(trueup("events", "app", "-n", 2).out.splitlines()) == 2
    running.expect(f"{name} is lent", stack="app", resource="p.0", run=None)
    running.stop()
    assert annex_of("app") not in running.log.read_text()
    trueup("destroy", "app", "--yes")
    assert farm.site.objects() == [other]


@pytest.mark.sweep_only
def test_retry_ends_a_pool_s_back_off(farm, daemon, trueup):
    farm.apply(p=pool(member(first=REFUSED)))
    running = daemon()
    due = until(lambda: (p := farm.pool()).failures >= 5 and p.next_attempt)
    assert "next try in" in trueup("why", "app/p").out
    trueup("retry", "app/p")
    until(lambda: farm.pool().failures >= 6)
    with farm.around.store.read() as transaction:
        assert Ledger(transaction).pools()[0].last_start < due
    running.stop()


@pytest.mark.sweep_only
def test_a_possible_leak_is_shown_until_a_retry_deletes_it(farm, daemon, trueup):
    stubborn = member(on_delete=f"[ -e renewed ] || {{ {REFUSED}; }}")
    farm.apply(p=pool(stubborn, max_prealloc=0, delete_tries=1))
    running = daemon()
    name = farm.lent(id := farm.take())
    farm.close(id)
    farm.holds(leaked=1)
    assert "1 possible leak" in trueup("status").out
    assert f"no longer counted: {name}" in trueup("status", "app").out
    offers = until(lambda: [each for each in advice(trueup, "app/p") if "/p.0" in each][1:])
    assert offers == ["trueup retry app/p.0", "trueup forget app/p.0"]
    running.stop()
    farm.site.touch("renewed")
    assert "no daemon is running" in trueup(*shlex.split(offers[0])[1:]).err
    running = daemon()
    farm.holds()
    assert farm.site.objects() == []
    running.stop()


@pytest.mark.sweep_only
def test_a_machine_that_hangs_in_create_can_be_replaced(farm, daemon, trueup):
    farm.apply(p=pool(member(then=f"[ $TRUEUP_MACHINE_ID != 1 ] || {wait_for('never')}"), max=1))
    running = daemon()
    (hung,) = until(farm.site.objects)
    assert "starting" in trueup("why", "app/p.0").out
    with started("events", "app", "-f") as follower:
        read_until(follower.stdout.fileno(), "p.0: creating")
        trueup("replace", "app/p.0", "--yes")
        read_until(follower.stdout.fileno(), f"{hung} goes: an operator asked for it")
    assert [farm.lent(farm.take())] == farm.site.objects() != [hung]
    running.stop()


@pytest.mark.sweep_only
def test_a_forgotten_pool_leaves_its_machines_and_lists_them(farm, daemon, trueup):
    farm.apply(p=pool(max_prealloc=2))
    running = daemon()
    farm.holds(free=2)
    left = trueup("forget", "app/p", "--json").json["left_behind"]
    running.stop()
    trueup("destroy", "app", "--yes")
    assert sorted(each["attributes"]["output"] for each in left) == farm.site.objects()
    assert trueup("status", "app", "--json").json["resources"] == []


@pytest.mark.sweep_only
def test_many_machines_are_folded(farm, daemon, trueup):
    farm.apply(p=pool(max=20, max_prealloc=20, max_starting=20))
    running = daemon()
    farm.holds(free=20)
    for _ in range(5):
        farm.take()
    rows = [line.split() for line in trueup("status", "app").out.splitlines() if "alike" in line]
    assert [(row[0], row[-1]) for row in rows] == [("p.{0..4}", "taken"), ("p.{5..19}", "free")]
    assert trueup("status", "app", "--all").out.count("Trueup::Command") == 20
    running.stop()


@pytest.mark.sweep_only
def test_a_hidden_value_shows_nowhere(farm, daemon, trueup):
    leaky = member(
        first='echo "$TOKEN"; [ $TRUEUP_MACHINE_ID = 1 ] || { echo $TOKEN >&2; exit 1; }'
    )
    leaky["properties"]["env"] = {"TOKEN": {"get_param": "token"}}
    parameters = {"token": {"type": "string", "hidden": True, "default": "hunter22"}}
    farm.site.write({"p": pool(leaky)}, parameters=parameters).applied()
    running = daemon()
    farm.reaches(farm.take(), "lent")
    farm.waits(farm.take(), "create failed: exit 1: ***")
    commands = ("status app", "why app", "events app", "logs app/p.0", "ticket list")
    shown = [trueup(*each.split(), "--json").json for each in commands]
    running.stop()
    assert "hunter22" not in json.dumps(shown) + running.log.read_text()
