"""What hooks are told, and what happens when they hang, fail or outlive the server."""

import base64
import os
import signal
import time

import pytest

from tests.resalloc.farm import HANG, HOOKS, hook, is_dead, pool
from tests.support.cli import run, wait_until

sweep_only = pytest.mark.sweep_only


def failing_while(flag):
    return f'if [ -e "$FARM/{flag}" ]; then echo "{flag}!" >&2; exit 1; fi'


def test_every_hook_is_told_what_resalloc_tells_it(farm):
    def telling(name):
        file = f'"$FARM/{name}.$RESALLOC_NAME"'
        return hook(
            name, f'(env | grep ^RESALLOC_; echo "cwd=$PWD") > "$FARM/$$"; mv "$FARM/$$" {file}'
        )

    def told(name, machine):
        file = farm.folder / f"{name}.{machine}"
        wait_until(file.exists)
        return dict(line.split("=", 1) for line in file.read_text().splitlines())

    hooks = {name: telling(name) for name in HOOKS}
    hooks["cmd_new"] += r"; printf '\377 $(x)\n\n'"
    farm.plant("$(stray)")
    keys = {"named_counters": ["Ip"], "name_pattern": "{pool_name}-{id}", "list_period": 0.1}
    server = farm.write(p=pool(**hooks, **keys)).serve()
    ticket, data = farm.borrow(), b"host-1\n\xff $(x)\n\n"
    assert farm.client.waitTicket(ticket) == data
    farm.client.closeTicket(ticket)

    common = {"RESALLOC_POOL_ID": "p", "cwd": str(farm.folder)}
    new = common | {
        "RESALLOC_ID": "1",
        "RESALLOC_NAME": "p-00000001",
        "RESALLOC_ID_IN_POOL": "0",
        "RESALLOC_NAMED_COUNTER_Ip": "0",
    }
    assert told("cmd_new", "p-00000001") == new
    made = new | {"RESALLOC_RESOURCE_DATA": base64.b64encode(data).decode()}
    for name in ("cmd_livecheck", "cmd_release", "cmd_delete"):
        assert told(name, "p-00000001") == made
    nobody = common | {"RESALLOC_ID": "0", "RESALLOC_ID_IN_POOL": "None"}
    assert told("cmd_list", "None") == nobody | {"RESALLOC_NAME": "None"}
    assert told("cmd_delete", "$(stray)") == nobody | {"RESALLOC_NAME": "$(stray)"}
    server.stop()


@sweep_only
@pytest.mark.parametrize("name", HOOKS)
def test_a_hook_that_hangs_is_ended_with_its_children(farm, name):
    once = f'if mkdir "$FARM/hung" 2>/dev/null; then {HANG}; fi'
    if name == "cmd_livecheck":
        once = f'if [ -e "$FARM/lent" ] && [ "$RESALLOC_ID" = 1 ]; then {HANG}; fi'
    hanging = hook(name, after=once) if name == "cmd_new" else hook(name, once)
    keys = {name: hanging, f"{name}_timeout": 2, "livecheck_period": 0.2, "livecheck_attempts": 2}
    server = farm.write(p=pool(**keys, max=2)).serve()
    if name == "cmd_livecheck":
        farm.await_count(2, "free")
        farm.flag("lent")
    elif name != "cmd_new":
        farm.await_count(2, "free")
        farm.client.closeTicket(farm.borrow())
    server.expect("timed out after 2s")
    assert farm.pids()
    wait_until(lambda: all(map(is_dead, farm.pids())))
    wait_until(lambda: max(m.id for m in farm.await_count(2, "free")) == 3)
    wait_until(lambda: farm.vms() == {m.name for m in farm.machines()})
    server.stop()


@sweep_only
def test_a_hook_that_vanishes_is_noticed_long_before_its_deadline(farm):
    first = f'if [ "$RESALLOC_ID" = 1 ]; then {HANG}; fi'
    server = farm.write(p=pool(cmd_new=hook("cmd_new", after=first))).serve()
    wait_until(farm.pids)
    os.killpg(os.getpgid(farm.pids()[0]), signal.SIGKILL)
    server.expect("the script vanished")
    (machine,) = farm.await_count(1, "free")
    assert (machine.id, farm.vms()) == (2, {machine.name})


@sweep_only
def test_hung_hooks_delay_no_others(farm):
    checks = {"cmd_livecheck": hook("cmd_livecheck", f'[ ! -e "$FARM/stall" ] || {{ {HANG}; }}')}
    farm.write(
        new=pool(tags=["new"], max=4, cmd_new=HANG),
        check=pool(tags=["check"], max=4, livecheck_period=0.2, **checks),
        lister=pool(tags=["list"], cmd_list=HANG),
        p=pool("cmd_livecheck", "cmd_release", max=2, livecheck_period=0.2, livecheck_attempts=2),
    ).serve("--parallel", "2")
    farm.await_count(4, "free", "check")
    farm.flag("stall")
    wait_until(lambda: len(farm.pids()) == 2 * (4 + 4 + 1))
    ticket = farm.borrow()
    (lent,) = farm.machines("taken")
    (farm.folder / "vms" / lent.name).unlink()
    wait_until(lambda: farm.client.collectTicket(ticket)["failed"])
    farm.client.closeTicket(farm.borrow())
    wait_until(lambda: len(farm.calls("cmd_delete")) == 2)
    assert not any(map(is_dead, farm.pids()))


def test_twenty_allocations_in_flight_survive_a_kill(farm):
    os.mkfifo(gate := farm.folder / "gate")
    # Open before any hook, so that each waits for a line of its own.
    with gate.open("r+b", buffering=0) as opened:
        waiting = hook("cmd_new", after='head -c 1 "$FARM/gate" > /dev/null')
        server = farm.write(p=pool(max=20, cmd_new=waiting)).serve()
        tickets = [farm.client.takeTicket(["x"]) for _ in range(20)]
        wait_until(lambda: len(farm.vms()) == 20)
        made = farm.vms()
        server.kill()
        # Half of them end while no server runs.
        opened.write(b"." * 10)
        server = farm.serve()
        farm.await_count(10, "taken")
        opened.write(b"." * 10)
        given = {farm.client.waitTicket(ticket) for ticket in tickets}
    assert given == {f"host-{id}\n".encode() for id in range(1, 21)}
    assert farm.vms() == made == {each.name for each in farm.machines("taken")}
    assert sorted(farm.calls()) == sorted(made)
    server.stop()


@sweep_only
def test_a_failed_cmd_new_is_followed_by_cmd_delete_and_back_off(farm):
    new = hook("cmd_new", 'date +%s.%N >> "$FARM/times"', failing_while("quota"))
    delete = hook("cmd_delete", 'echo "$RESALLOC_RESOURCE_DATA" >> "$FARM/data"')
    farm.flag("quota")
    server = farm.write(p=pool(cmd_new=new, cmd_delete=delete)).serve()
    wait_until(lambda: len(farm.calls("cmd_delete")) >= 3)
    farm.flag("quota", on=False)
    (machine,) = farm.await_count(1, "free")
    assert farm.calls("cmd_new") == [*farm.calls("cmd_delete"), machine.name]
    assert farm.vms() == {machine.name}
    times = [float(each) for each in (farm.folder / "times").read_text().split()]
    assert all(times[n + 1] - times[n] >= 2**n for n in range(3))
    assert base64.b64decode((farm.folder / "data").read_text().split()[0]) == b"host-1\n"
    server.stop()


def give_back(farm):
    ticket = farm.borrow()
    (machine,) = farm.machines("taken")
    farm.client.closeTicket(ticket)
    return machine


@sweep_only
def test_a_machine_that_is_still_listed_keeps_its_place_until_it_is_gone(farm):
    farm.flag("locked")
    delete = hook("cmd_delete", failing_while("locked"))
    server = farm.write(p=pool("cmd_list", cmd_delete=delete, delete_tries=1)).serve()
    machine = give_back(farm)
    wait_until(lambda: len(farm.calls("cmd_delete")) >= 5)
    assert [(m.id, m.state) for m in farm.machines()] == [(1, "leaving")]
    assert machine.name in run("resalloc-maint", "resource-list").out
    assert "cmd_list still shows it" in run("status", "resalloc").out
    farm.flag("locked", on=False)
    (successor,) = farm.await_count(1, "free")
    assert (successor.slot, farm.vms()) == (0, {successor.name})
    server.stop()


@sweep_only
@pytest.mark.parametrize(
    "keys", [{"cmd_list": hook("cmd_list")}, {"ignore_delete_exit_code": True}], ids=str
)
def test_a_cmd_delete_may_exit_1_after_succeeding(farm, keys):
    server = farm.write(p=pool(cmd_delete=hook("cmd_delete", after="exit 1"), **keys)).serve()
    machine = give_back(farm)
    (successor,) = farm.await_count(1, "free")
    assert (farm.calls("cmd_delete"), farm.machines()) == ([machine.name], [successor])
    server.stop()


@sweep_only
@pytest.mark.parametrize("keys", [{}, {"cmd_list": "exit 1"}], ids=str)
def test_an_undeletable_machine_is_a_possible_leak_until_cmd_delete_is_mended(farm, keys):
    server = farm.write(p=pool(cmd_delete=hook("cmd_delete", "exit 1"), **keys)).serve()
    machine = give_back(farm)
    (successor,) = farm.await_count(1, "free")
    assert [m.id for m in farm.machines("leaked")] == [machine.id]
    assert len(farm.calls("cmd_delete")) >= 3
    assert successor.slot == 1
    assert machine.name in run("resalloc-maint", "resource-list").out
    assert "leak" in run("status", "resalloc").out
    farm.write(p=pool())
    farm.await_count(0, "leaked")
    assert farm.vms() == {successor.name}
    server.stop()


@sweep_only
def test_expired_credentials_cost_no_machine_and_no_ticket(farm):
    hooks = {name: hook(name, failing_while("expired")) for name in HOOKS}
    del hooks["cmd_release"]
    keys = {"livecheck_period": 0.5, "livecheck_attempts": 2, "list_period": 1}
    server = farm.write(p=pool(max=6, max_prealloc=2, **hooks, **keys)).serve()
    held, done = farm.borrow(), farm.borrow()
    healthy = {m.name for m in (*farm.await_count(2, "free"), farm.machines("taken")[0])}
    made = len(farm.calls("cmd_new"))

    farm.flag("expired")
    began = time.monotonic()
    farm.client.closeTicket(done)
    farm.await_count(2, "ailing")
    waiting = farm.client.takeTicket(["x"])
    wait_until(lambda: min(map(farm.calls("cmd_livecheck").count, healthy)) >= 20)
    assert "expired!" in run("status", "resalloc").out
    assert not healthy.intersection(farm.calls("cmd_delete"))
    assert not any(farm.client.collectTicket(each)["failed"] for each in (held, waiting))
    # The pause between starts doubles from a second.
    assert 2 ** (len(farm.calls("cmd_new")) - made - 3) < time.monotonic() - began

    farm.flag("expired", on=False)
    wait_until(lambda: farm.client.collectTicket(waiting)["ready"])
    wait_until(lambda: {m.state for m in farm.machines()} == {"free", "taken"})
    wait_until(lambda: healthy <= farm.vms() == {m.name for m in farm.machines()})
    assert not farm.client.collectTicket(held)["failed"]
    server.stop()


@sweep_only
def test_a_full_pool_tells_dead_machines_from_expired_credentials(farm):
    keys = {"livecheck_period": 0.5, "livecheck_attempts": 2}
    hooks = {name: hook(name, failing_while("expired")) for name in HOOKS}
    dead = pool("cmd_livecheck", max=2, tags=["dead"], **keys)
    server = farm.write(dead=dead, lone=pool(**hooks, **keys)).serve()
    farm.await_count(3, "free")
    lost, held = farm.borrow("dead"), farm.borrow()
    (lone,) = farm.machines(pool="lone")
    for machine in farm.machines(pool="dead"):
        (farm.folder / "vms" / machine.name).unlink()
    farm.flag("expired")
    wait_until(lambda: farm.client.collectTicket(lost)["failed"])
    farm.await_count(2, "free", "dead")
    wait_until(lambda: farm.calls("cmd_livecheck").count(lone.name) >= 20)
    farm.flag("expired", on=False)
    wait_until(lambda: not farm.machines(pool="lone")[0].ill_since)
    assert lone.name in farm.vms()
    assert not farm.client.collectTicket(held)["failed"]
    server.stop()


@sweep_only
def test_retry_and_forget_work_in_any_state(farm):
    farm.flag("locked")
    server = farm.write(
        starting=pool(tags=[], cmd_new=f'[ "$RESALLOC_ID" -gt 3 ] || {{ {HANG}; }}'),
        free=pool(tags=[]),
        p=pool(cmd_delete=hook("cmd_delete", failing_while("locked")), delete_tries=1),
    ).serve()
    give_back(farm)
    farm.await_count(1, "leaked")
    farm.await_count(2, "free")
    ticket, known = farm.borrow(), farm.machines()
    assert sorted(m.state for m in known) == ["free", "leaked", "starting", "taken"]
    for verb in (["retry"], ["forget", "--yes"]):
        for machine in known:
            ran = run(*verb, f"resalloc/{machine.name}")
            assert ran.code == 0, ran.err
    assert not {m.id for m in known} & {m.id for m in farm.machines()}
    assert farm.client.collectTicket(ticket)["failed"]
    assert {m.name for m in known if m.state != "starting"} <= farm.vms()
    farm.await_count(3, "free")
    server.stop()
