import pytest

from tests.runner.support import alive, begin, finish, on_disk, pid_in, until_exists
from trueup.model.driver import Claim
from trueup.model.errors import DriverError, ErrorClass, StillRunning

VM = {
    "create": 'touch "$TRUEUP_UID"',
    "check": 'test -e "$TRUEUP_UID" || exit 3',
    "delete": 'rm -f "$TRUEUP_UID"',
}


def test_it_is_made_found_and_deleted(thing):
    vm = thing("Command", **VM, claims=["ip:192.0.2.7"])
    assert vm.look() == []
    assert vm.create().id == vm.target.uid
    assert [found.id for found in vm.look()] == [vm.target.uid]
    assert vm.claims == [Claim("ip:192.0.2.7")]
    vm.delete()
    assert vm.look() == []


@pytest.mark.parametrize(
    ("printed", "attributes"),
    [
        ("two\n lines \n\n", {}),
        ('{"id": 17, "ip": "192.0.2.1", "output": 1}', {"id": "17", "ip": "192.0.2.1"}),
        ('{"id": null}', {}),
        ("[1]", {}),
        ('{"a": NaN}', {}),
        ("[" * 50_000, {}),
        ('{"a":' * 101 + "1" + "}" * 101, {}),
    ],
    ids=[
        "text",
        "object",
        "no usable id",
        "not an object",
        "not JSON",
        "too deep",
        "too deep to store",
    ],
)
def test_what_create_prints_becomes_attributes(thing, printed, attributes):
    vm = thing("Command", create='printf %s "$P"', env={"P": printed})
    expected = {"id": vm.target.uid, "output": printed.rstrip("\n"), **attributes}
    assert vm.create().attributes == expected
    assert vm.target.id == expected["id"]


def test_scripts_are_told_who_they_are_for(thing, folder, monkeypatch):
    monkeypatch.setenv("TRUEUP_ID", "of an outer run")
    vm = thing(
        "Command",
        create='echo "{\\"id\\": \\"${TRUEUP_ID-new}\\"}"',
        delete='echo "$TRUEUP_STACK/$TRUEUP_RESOURCE $TRUEUP_ID $TRUEUP_OUTPUT $V" >told',
        env={"V": "$(false) 'x'"},
    )
    vm.create()
    vm.delete()
    assert (folder / "told").read_text() == 'shop/thing new {"id": "new"} $(false) \'x\'\n'


def test_a_huge_output_does_not_keep_delete_from_starting(thing, folder):
    vm = thing("Command", create="yes | head -c 200000", delete="echo ${#TRUEUP_OUTPUT} >size")
    vm.create()
    vm.delete()
    assert int((folder / "size").read_text()) == 127 << 10


def test_a_failed_create_gives_its_cause_without_secrets(thing, state):
    vm = thing("Command", create="echo no quota; echo for hunter2; exit 7")
    with pytest.raises(DriverError) as raised:
        vm.set(secrets=("hunter2",)).create()
    assert (raised.value.kind, str(raised.value)) == (
        ErrorClass.PERMANENT,
        "exit 7: no quota | for ***",
    )
    assert b"hunter2" not in on_disk(state)


@pytest.mark.parametrize(("check", "hint"), [("exit 1", True), ("exit 2", False)])
def test_could_not_tell_is_never_absent(thing, check, hint):
    sighting = thing("Command", create="true", check=check).look()
    assert sighting.kind is ErrorClass.PERMANENT
    assert ("|| exit 3" in str(sighting)) is hint


def test_what_a_check_prints_matters_only_to_an_import(thing):
    properties = {"create": "echo made", "check": 'echo "{\\"of\\": \\"$TRUEUP_ID\\"}"'}
    made = thing("Command", **properties)
    made.create()
    assert made.look()[0].attributes == {}
    (found,) = thing("Command", **properties).set(id="vm-9").look()
    assert (found.id, found.attributes["of"]) == ("vm-9", "vm-9")


@pytest.mark.parametrize("call", ["look", "delete"])
def test_a_call_without_a_script_still_ends_the_create(thing, folder, call):
    vm = thing("Command", create="echo $$ >pid; sleep 60")
    begin(vm.driver.create, vm.next())
    pid = pid_in(folder / "pid")
    assert getattr(vm, call)() is None
    assert not alive(pid)


def test_what_exists_and_cannot_be_deleted_says_so(thing):
    vm = thing("Command", create=VM["create"], check=VM["check"])
    vm.create()
    with pytest.raises(DriverError, match="no `delete` script"):
        vm.delete()


def test_a_plan_does_not_disturb_a_create(thing, folder):
    vm = thing("Command", create=until_exists("go"), check="echo looked; exit 3")
    creating = vm.next()
    begin(vm.driver.create, creating)
    assert vm.driver.observe([vm.target]) == [[]]
    with pytest.raises(StillRunning):
        vm.driver.create(creating)
    (folder / "go").touch()
    assert finish(vm.driver.create, creating).id == vm.target.uid
    assert "looked" not in vm.target.log.read_text()


def test_each_step_has_its_own_check(thing):
    steps = [
        {"name": "../a", "run": "touch a", "check": "test -e a"},
        {"name": "b", "run": "echo shut >&2; exit 4", "check": "test -e b"},
    ]
    vm = thing("Command", **VM, steps=steps)
    found = vm.create()
    assert vm.undone() == ["../a", "b"]
    finish(vm.step("../a").run, found)
    assert vm.undone() == ["b"]
    with pytest.raises(DriverError, match=r"^exit 4: shut$"):
        finish(vm.step("b").run, found)


def test_a_step_without_a_check_is_keyed_by_what_it_runs(thing):
    vm = thing("Command", create="true", steps=[{"name": "a", "run": "one"}])
    before = vm.step("a")
    assert before.done is None
    assert vm.edit(delete="true").step("a").key == before.key
    assert vm.edit(steps=[{"name": "a", "run": "two"}]).step("a").key != before.key


def test_update_runs_only_for_a_changed_env_or_create(thing, folder):
    vm = thing("Command", create="true", update="echo $SIZE >size", env={"SIZE": "small"})
    found = vm.create()
    assert vm.driver.steps(vm.edit(update="echo $SIZE >>size").next()) == []
    forth = vm.edit(env={"SIZE": "large"}).step("update")
    back = vm.edit(env={"SIZE": "small"}).step("update")
    assert forth.done is None
    assert forth.key != back.key
    finish(back.run, found)
    assert (folder / "size").read_text() == "small\n"


@pytest.mark.parametrize(("update", "forcing"), [(None, ["env", "create"]), ("true", [])])
def test_without_update_a_change_replaces(thing, update, forcing):
    vm = thing("Command", create="true", update=update)
    spec, changed = vm.target.spec, ["env", "create", "steps", "check", "delete", "update"]
    assert vm.driver.forces_replacement(spec, spec, changed) == forcing
