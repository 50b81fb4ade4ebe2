"""Edits of pools.yaml, and restarts."""

import pytest

from tests.resalloc.farm import hook, pool
from tests.support.cli import run, wait_until

pytestmark = pytest.mark.sweep_only


def test_a_broken_edit_keeps_the_last_good_configuration(farm):
    server = farm.write(p=pool(), old=pool(tags=["old"], max=2)).serve()
    farm.await_count(3, "free")
    file = farm.config / "pools.yaml"
    file.write_text("p:\n  max: many\n")
    server.expect("pools.yaml:1: pool 'p': key 'cmd_new' is required", level="error")
    file.write_text("")
    server.expect("looks cut short", level="error")
    assert "the last good configuration stays in force" in run("status", "resalloc").out
    assert farm.calls("cmd_delete") == []
    farm.client.closeTicket(farm.borrow())
    wait_until(lambda: len(farm.calls("cmd_new")) == 4)

    ticket = farm.borrow("old")
    farm.write(p=pool(max=2))
    farm.await_count(2, "free", "p")
    assert [m.state for m in farm.await_count(1, pool="old")] == ["taken"]
    assert not farm.client.collectTicket(ticket)["failed"]
    farm.client.closeTicket(ticket)
    assert {m.name for m in farm.await_count(2)} == farm.vms()
    server.expect("apply succeeded", run=4)
    server.stop()


def test_a_drain_goes_on_through_a_broken_edit_and_a_restart(farm):
    server = farm.write(p=pool(), old=pool(tags=["old"])).serve()
    ticket = farm.borrow("old")
    farm.write(p=pool())
    server.expect("loaded 1 pool")
    (farm.config / "pools.yaml").write_text("p: [")
    server.expect("invalid YAML", level="error")
    server.kill()
    server = farm.serve()
    server.expect("invalid YAML", level="error")
    assert not farm.client.collectTicket(ticket)["failed"]
    farm.client.closeTicket(ticket)
    farm.await_count(0, pool="old")
    farm.borrow()
    assert farm.vms() == {m.name for m in farm.machines()}
    server.stop()


def test_a_pool_that_is_put_back_while_it_drains_serves_again(farm):
    pools = {"p": pool(), "old": pool(tags=["old"], max=2)}
    server = farm.write(**pools).serve()
    farm.await_count(3, "free")
    ticket = farm.borrow("old")
    farm.write(p=pool())
    farm.await_count(1, pool="old")
    farm.write(**pools)
    farm.borrow("old", sandbox="another")
    assert not farm.client.collectTicket(ticket)["failed"]
    server.stop()


def test_changed_hooks_reach_existing_machines_and_replace_none(farm):
    server = farm.write(p=pool()).serve()
    (machine,) = farm.await_count(1, "free")
    keys = {"cmd_new": "exit 1", "cmd_delete": hook("cmd_delete", 'touch "$FARM/mended"')}
    farm.write(p=pool("cmd_livecheck", "cmd_release", livecheck_period=0.2, **keys))
    wait_until(lambda: len(farm.calls("cmd_livecheck")) > 2)
    ticket = farm.borrow()
    assert [m.id for m in farm.machines()] == [machine.id]
    farm.client.closeTicket(ticket)
    wait_until(lambda: not farm.vms())
    assert (farm.folder / "mended").exists()
    assert farm.calls("cmd_release") == [machine.name]
    server.stop()


@pytest.mark.parametrize("moved", [False, True])
def test_a_restart_from_any_folder_changes_no_machine(farm, moved):
    last = 'while [ "$RESALLOC_ID" = 3 ] && [ ! -e "$FARM/go" ]; do sleep 0.1; done'
    hooks = {name: hook(name, f"touch {name}") for name in ("cmd_delete", "cmd_release")}
    hooks |= {"cmd_new": hook("cmd_new", after=last), "cmd_livecheck": "touch cmd_livecheck"}
    server = farm.write(p=pool(max=3, livecheck_period=0.5, **hooks)).serve()
    farm.await_count(2, "free")
    ticket = farm.borrow()
    wait_until(lambda: len(farm.vms()) == 3)
    server.stop()
    if moved:
        farm.write_server(hooks_directory=".")
    server = farm.serve(cwd=farm.config)
    folder = farm.config if moved else farm.folder
    server.expect("apply succeeded" if moved else "hooks run in")
    wait_until((folder / "cmd_livecheck").exists)
    farm.flag("go")
    farm.await_count(2, "free")
    assert sorted(farm.calls()) == sorted(farm.vms())
    farm.client.closeTicket(ticket)
    wait_until((folder / "cmd_delete").exists)
    assert len(list(folder.glob("cmd_*"))) == len(list(farm.folder.rglob("cmd_*"))) - moved == 3
    server.stop()


def test_a_first_start_is_refused_with_a_broken_file_or_a_stack_of_that_name(farm):
    assert "pools.yaml:1: pool 'p': key 'cmd_new' is required" in farm.write(p={}).refused()
    stack = farm.folder / "resalloc.yaml"
    stack.write_text("resources: {a: {type: Trueup::File, properties: {path: a, content: a}}}")
    assert run("apply", stack).code == 0
    assert f"was applied from {stack}" in farm.write(p=pool()).refused()
    assert (farm.folder / "a").exists()
