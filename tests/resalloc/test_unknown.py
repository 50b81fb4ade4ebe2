"""Machines that a listing shows and no pool knows."""

import pytest
import yaml

from tests.daemon.conftest import daemon, site  # noqa: F401
from tests.resalloc.farm import hook, pool
from tests.support.cli import run, wait_until
from tests.support.sampling import sampled
from trueup.app.pools import pool_scripts
from trueup.app.pools.unknown import CAP
from trueup.app.resalloc.settings import PoolSettings, hooks_place, pool_resource
from trueup.controllers.pools.stock import Source
from trueup.model.records import Record

sweep_only = pytest.mark.sweep_only


def lister(**keys):
    return pool("cmd_list", list_period=0.1, **keys)


def await_listings(farm, more=4):
    enough = len(farm.calls("cmd_list")) + more
    wait_until(lambda: len(farm.calls("cmd_list")) >= enough)


@sweep_only
def test_only_what_is_seen_twice_and_belongs_to_no_pool_is_deleted(farm):
    # The strays come after more than resalloc would read.
    strays = {f"z{n}{'_' * 240}" for n in range(CAP + 15)}
    farm.plant(*strays)
    listing = hook("cmd_list", 'echo "fleeting-$$"')
    slow = pool(tags=[], cmd_new=hook("cmd_new", after="sleep 600"))
    server = farm.write(p=lister(cmd_list=listing), other=pool(tags=[]), slow=slow).serve()
    server.expect(f"deleting only {CAP} of {len(strays)} unknown")
    wait_until(lambda: len(server.said("deleted the unknown machine")) == len(strays))
    await_listings(farm)
    assert sorted(farm.calls("cmd_delete")) == sorted(strays)
    assert farm.vms() == {m.name for m in farm.await_count(3)}
    server.stop()


@sweep_only
def test_deletes_that_fail_or_hang_hold_up_no_others(farm):
    farm.plant(*(f"a{n}" for n in range(CAP)), "b-hangs", "c")
    delete = hook("cmd_delete", "case $RESALLOC_NAME in a*) exit 1;; b*) sleep 600;; esac")
    server = farm.write(p=lister(cmd_delete=delete, cmd_list_timeout=3)).serve()
    server.expect("deleting the unknown machine b-hangs failed: timed out after 3s")
    server.expect("deleted the unknown machine c")


@sweep_only
def test_a_listing_that_fails_deletes_nothing(farm):
    server = farm.write(p=lister(cmd_list=hook("cmd_list", "echo Token expired; exit 1"))).serve()
    await_listings(farm)
    server.expect("listing its machines failed: exit 1")
    assert farm.calls("cmd_delete") == []


@sweep_only
def test_a_new_or_restored_store_deletes_nothing(farm):
    farm.plant("stray")
    server = farm.write(p=lister(max=0)).serve()
    server.expect("the store has never had a machine")
    server.stop()
    backup = farm.folder / "backup"
    assert run("state", "backup", backup).code == 0
    assert run("state", "restore", backup, "--yes").code == 0
    server = farm.write(p=lister()).serve()
    farm.borrow()
    await_listings(farm)
    server.expect("the store was restored")
    assert farm.calls("cmd_delete") == []
    run("orphans", "--delete", "--trust-store", "--yes", cwd=farm.folder)
    server.expect("deleted the unknown machine stray")


@sweep_only
def test_a_native_pool_spares_the_machine_whose_id_is_yet_to_be_printed(farm, daemon):  # noqa: F811
    wait = 'while [ "$TRUEUP_INDEX" = 1 ] && [ ! -e go ]; do sleep 0.1; done'
    create = f'touch vms/i-$$; {wait}; echo "{{\\"id\\": \\"i-$$\\"}}"'
    properties = {
        "member": {"type": "Trueup::Command", "properties": {"create": create}},
        "unknown": {
            "list": "echo cmd_list - >> calls; ls vms",
            "delete": 'rm "vms/$TRUEUP_ID"',
            "every": "100ms",
        },
    }
    stack = farm.folder / "native.yaml"
    resources = {"p": {"type": "Trueup::Pool", "properties": properties}}
    stack.write_text(yaml.safe_dump({"resources": resources}))
    assert run("apply", stack).code == 0
    running = daemon(env={"FARM": str(farm.folder)})
    wait_until(lambda: len(farm.vms()) == 2)
    own = farm.vms()
    farm.plant("stray")
    await_listings(farm)
    assert own <= farm.vms()
    farm.flag("go")
    running.expect("deleted the unknown machine stray")
    await_listings(farm)
    assert farm.vms() == own
    running.stop()


@pytest.mark.parametrize("name", sampled(["cmd_list", "cmd_delete"], ["cmd_delete"]))
def test_a_script_that_outlives_its_daemon_is_re_attached(farm, name):
    farm.plant("stray")
    # A second run would never end, so only the first one's outcome can be told of.
    first = 'mkdir "$FARM/first" || sleep 600; until [ -e "$FARM/go" ]; do sleep 0.1; done'
    server = farm.write(p=lister(**{name: hook(name, first)})).serve()
    wait_until((farm.folder / "first").exists)
    server.kill()
    (folder,) = farm.around.store.folder.glob("work/*.unknown/*")
    server = farm.serve()
    farm.flag("go")
    server.expect("found 1 unknown" if name == "cmd_list" else "deleted the unknown machine stray")
    assert not folder.exists()


def test_a_delete_that_had_not_begun_is_not_begun_by_the_next_daemon(farm, monkeypatch):
    place = hooks_place(farm.around.catalog, farm.folder)
    spec = pool_resource("p", PoolSettings(**lister()), place).properties
    names = dict.fromkeys(("uid", "name", "type", "marker"), "p")
    source = Source.of(Record(**names, born=0, spec=spec, scope={}, timeout=1))
    scripts = pool_scripts.PoolScripts(farm.around.site("resalloc"), source)
    farm.plant("stray")
    with scripts.turn(), scripts.turn() as rival, monkeypatch.context() as patch:
        assert rival is None
        patch.setattr(pool_scripts, "_see_through", lambda *_: None)
        scripts.run("rm vms/$TRUEUP_ID", "stray")
    with scripts.turn() as (leftover,):
        assert leftover.id == "stray"
        assert "its daemon ended before it began" in scripts.rejoin(leftover).cause
    with scripts.turn() as leftovers:
        assert (leftovers, farm.vms()) == ([], {"stray"})
