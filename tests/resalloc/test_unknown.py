"""Machines that a listing shows and no pool knows."""

import pytest
import yaml

from tests.daemon.conftest import daemon, site  # noqa: F401
from tests.resalloc.farm import hook, pool
from tests.support.cli import run, wait_until
from trueup.app.unknown import CAP

pytestmark = pytest.mark.sweep_only


def lister(**keys):
    return pool("cmd_list", list_period=0.1, **keys)


def await_listings(farm, more=4):
    enough = len(farm.calls("cmd_list")) + more
    wait_until(lambda: len(farm.calls("cmd_list")) >= enough)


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


def test_deletes_that_fail_or_hang_hold_up_no_others(farm):
    farm.plant(*(f"a{n}" for n in range(CAP)), "b-hangs", "c")
    delete = hook("cmd_delete", "case $RESALLOC_NAME in a*) exit 1;; b*) sleep 600;; esac")
    server = farm.write(p=lister(cmd_delete=delete, cmd_list_timeout=3)).serve()
    server.expect("deleting the unknown machine b-hangs failed: timed out after 3s")
    server.expect("deleted the unknown machine c")


def test_a_listing_that_fails_deletes_nothing(farm):
    server = farm.write(p=lister(cmd_list=hook("cmd_list", "echo Token expired; exit 1"))).serve()
    await_listings(farm)
    server.expect("listing its machines failed: exit 1")
    assert farm.calls("cmd_delete") == []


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
