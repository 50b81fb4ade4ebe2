import pytest

from trueup.model.errors import DriverError, ErrorClass

KINDS = [
    ("Command", {"create": "true"}),
    ("Process", {"command": "true"}),
    ("File", {"path": "a"}),
]


def test_later_scripts_look_in_the_cloud_that_it_was_made_in(thing, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "first")
    vm = thing("Command", create='echo "$AWS_PROFILE ${OS_CLOUD-unset} $AWS_ACCESS_KEY_ID"')
    for name in ("AWS_PROFILE", "OS_CLOUD", "AWS_ACCESS_KEY_ID"):
        monkeypatch.setenv(name, "second")
    assert vm.create().attributes["output"] == "first unset second"
    assert "AWS_ACCESS_KEY_ID" not in vm.target.scope


def test_a_password_in_a_url_is_passed_on_but_not_recorded(thing, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://me:hunter2@127.0.0.1:9/")
    vm = thing("Command", create="echo $AWS_ENDPOINT_URL")
    assert "hunter2" not in str(vm.target.scope)
    assert vm.create().attributes["output"] == "http://me:hunter2@127.0.0.1:9/"


@pytest.mark.parametrize("key", ["machine", "user"])
@pytest.mark.parametrize(("type_name", "properties"), KINDS)
def test_another_machine_or_user_is_refused(thing, type_name, properties, key):
    it = thing(type_name, **properties)
    here = it.target.scope
    it.set(scope={**here, key: "4242"})
    for call in (
        it.create,
        it.look,
        it.delete,
        lambda: it.driver.rescope(it.target.spec, it.target.scope, here),
    ):
        with pytest.raises(DriverError, match=f"another {key}") as raised:
            call()
        assert raised.value.kind is ErrorClass.CREDENTIALS


@pytest.mark.parametrize(
    ("type_name", "properties", "kept"),
    [
        ("Command", {"create": "true"}, True),
        ("Process", {"command": "true"}, False),
        ("Process", {"command": "true", "cwd": "/srv"}, True),
        ("File", {"path": "a"}, False),
        ("File", {"path": "/srv/a"}, True),
    ],
)
def test_a_moved_folder_replaces_only_what_lives_in_it(thing, type_name, properties, kept):
    it = thing(type_name, **properties)
    old = it.target.scope
    scope = it.driver.rescope(it.target.spec, old, {**old, "folder": "/moved", "OS_CLOUD": "new"})
    assert scope == ({**old, "folder": "/moved"} if kept else None)
