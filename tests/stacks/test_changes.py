"""Updates, drift, replacement orders, and the guards around them."""

import pytest

import trueup
from tests.stacks.conftest import OBJECT, command


def sized(size, **options):
    return command(env={"SIZE": size}, **options)


def user_of(name, **options):
    return command(env={"USES": {"get_resource": name}}, **options)


def file(content, path="app.conf", **keys):
    return {"type": "Trueup::File", "properties": {"path": path, "content": content}, **keys}


UPDATE = "echo update $TRUEUP_RESOURCE >> journal"


@pytest.mark.parametrize(
    ("claims", "user", "order", "journal"),
    [
        pytest.param(
            [],
            {"update": UPDATE},
            "create-first",
            ["create vm", "update user", "delete vm"],
            id="the old one goes only when its users have moved",
        ),
        pytest.param(
            [],
            {},
            "create-first",
            ["create vm", "create user", "delete user", "delete vm"],
            id="a user that cannot move is replaced in between",
        ),
        pytest.param(
            ["ip:192.0.2.7"],
            {},
            "delete-first",
            ["delete user", "delete vm", "create vm", "create user"],
            id="an immovable claim takes whatever pins its holder along",
        ),
        pytest.param(
            ["ip:192.0.2.7"],
            {"update": UPDATE},
            "delete-first",
            ["delete vm", "create vm", "update user"],
            id="but not a user that can move",
        ),
    ],
)
def test_replacement_order(site, claims, user, order, journal):
    site.write({"vm": sized("s", claims=claims), "user": user_of("vm", **user)}).applied()
    site.journal()
    result = site.write({"vm": sized("l", claims=claims), "user": user_of("vm", **user)}).applied()

    vm, dependent = result.plan.actions
    assert (vm.action, vm.order, vm.downtime) == ("replace", order, order == "delete-first")
    assert dependent.action == ("update" if user else "replace")
    assert site.journal() == journal
    assert site.names() == ["user", "vm"]


def test_a_claim_can_go_to_what_its_holder_now_depends_on(site):
    site.write({"web": command(claims=["port:80"])}).applied()
    site.journal()
    stack = {"back": command(claims=["port:80"]), "web": user_of("back", claims=["port:81"])}
    actions = site.write(stack).applied().plan.actions

    assert [(a.action, a.downtime) for a in actions] == [("create", False), ("replace", True)]
    assert site.journal() == ["delete web", "create back", "create web"]


def test_a_holder_that_still_wants_its_claim_is_not_given_up(site):
    site.write({"web": command(claims=["port:80"])}).applied()
    site.journal()
    site.write({"back": command(claims=["port:80"]), "web": user_of("back", claims=["port:80"])})
    result = trueup.apply(site.file, yes=True)

    assert "port:80, held by web" in result.verdict
    assert site.journal() == []


def test_a_new_host_means_new_contents_and_neighbours_are_untouched(site):
    def stack(size):
        return {
            "host": sized(size),
            "inside": command(keys={"contained_in": "host"}),
            "beside": command(keys={"depends_on": "host"}),
        }

    site.write(stack("s")).applied()
    site.journal()
    assert site.write(stack("l")).actions() == {"host": "replace", "inside": "replace"}
    site.applied()
    assert site.journal() == ["create host", "create inside", "delete inside", "delete host"]


def test_a_vanished_host_is_made_again_with_its_contents(site):
    site.write({"host": command(), "inside": command(keys={"contained_in": "host"})}).applied()
    site.journal()
    (site.folder / "world" / site.objects()[0]).unlink()
    site.applied()
    assert site.journal() == ["delete inside", "delete host", "create host", "create inside"]


def test_scripts_that_ignore_the_uid_still_end_with_their_object(site):
    def fixed(size):
        scripts = {"create": "touch world/it", "delete": "rm -f world/it"}
        resource = sized(size, **scripts)
        resource["properties"]["check"] = "test -e world/it || exit 3"
        return {"it": resource}

    site.write(fixed("s")).applied()
    site.write(fixed("l")).applied()
    assert site.objects() == ["it"]


def test_an_update_that_failed_half_way_is_run_again_when_it_is_reverted(site):
    update = f'echo "$SIZE" > {OBJECT}; test "$SIZE" = s'
    site.write({"vm": sized("s", update=update)}).applied()
    assert not site.write({"vm": sized("l", update=update)}).apply().ok
    site.write({"vm": sized("s", update=update)}).applied()
    assert (site.folder / "world" / site.objects()[0]).read_text() == "s\n"


def test_drift_is_shown_and_mended_without_disturbing_users(site):
    user = command(env={"CONF": {"get_attr": ["conf", "path"]}})
    site.write({"conf": file("right"), "user": user}).applied()
    conf = site.folder / "app.conf"
    for tamper, action in ((lambda: conf.write_text("wrong"), "update"), (conf.unlink, "create")):
        tamper()
        assert site.actions() == {"conf": action}
        site.applied(yes=False)
        assert conf.read_text() == "right"
    assert site.journal() == ["create user"]


def test_the_plan_foresees_what_an_update_does_to_its_users(site):
    user = command(env={"SUM": {"get_attr": ["conf", "sha256"]}})
    site.write({"conf": file("one"), "user": user}).applied()
    assert site.write({"conf": file("two"), "user": user}).actions() == {
        "conf": "update",
        "user": "replace",
    }


def test_a_file_that_was_there_before_is_refused_and_never_deleted(site):
    (site.folder / "app.conf").write_text("theirs")
    assert "already exists" in site.write({"conf": file("ours")}).apply().verdict
    site.destroyed()
    assert (site.folder / "app.conf").read_text() == "theirs"


def test_renamed_from_keeps_the_object(site):
    site.write({"old": file("x")}).applied()
    inode = (site.folder / "app.conf").stat().st_ino
    assert site.write({"new": file("x", renamed_from="old")}).applied(yes=False).plan.actions == ()
    assert (site.folder / "app.conf").stat().st_ino == inode
    assert site.phases() == {"new": "ready"}


def test_a_claim_passes_from_a_removed_resource_to_a_new_one(site):
    site.write({"old": file("one")}).applied()
    site.write({"new": file("two")}).applied()
    assert (site.folder / "app.conf").read_text() == "two"


def test_a_claim_cannot_be_held_twice(site):
    with pytest.raises(trueup.InputError, match=r"b: .* is also claimed by a"):
        site.write({"a": file("x"), "b": file("y")}).apply()
    site.write({"a": file("x")}).applied()
    with pytest.raises(trueup.InputError, match="is held by app/a"):
        site.apply(stack="other")


@pytest.mark.parametrize("threat", ["changed", "by cascade", "vanished", "removed"])
def test_protected_data_is_not_lost_without_leave(site, threat):
    def stack(host="s", data="s"):
        return {
            "host": sized(host),
            "data": sized(data, keys={"protect": True, "contained_in": "host"}),
        }

    site.write(stack()).applied()
    site.journal()
    if threat == "vanished":
        (site.folder / "world" / site.objects()[0]).unlink()
    edits = {
        "changed": stack(data="l"),
        "by cascade": stack(host="l"),
        "removed": {"host": sized("s")},
    }
    site.write(edits.get(threat, stack()))

    with pytest.raises(trueup.InputError, match=r"data of data.*--allow-data-loss"):
        site.apply()
    with pytest.raises(trueup.InputError, match="--allow-data-loss"):
        trueup.destroy("app")
    assert site.journal() == []
    site.applied(allow_data_loss=True)
    assert "delete data" in site.journal()


def test_a_retained_object_outlives_its_record(site):
    site.write({"vm": command(keys={"deletion_policy": "Retain"})}).applied()
    assert trueup.destroy("app").ok
    assert (site.names(), site.phases()) == (["vm"], {})


def test_deleting_or_replacing_needs_a_yes(site):
    site.write({"vm": sized("s")}).applied(yes=False)
    with pytest.raises(trueup.InputError, match="yes"):
        site.write({"vm": sized("l")}).apply(yes=False)
    assert site.journal() == ["create vm"]


def test_a_file_cut_short_deletes_nothing_even_with_a_yes(site):
    site.write({f"vm{n}": command() for n in range(4)}).applied()
    text = site.file.read_text()
    for cut in (text[: text.index("  vm1:")], "resources:\n", ""):
        site.file.write_text(cut)
        with pytest.raises(trueup.InputError, match=r"app\.yaml"):
            site.apply()
    assert len(site.objects()) == 4


def test_only_touches_the_named_what_they_need_and_what_their_changes_reach(site):
    def stack(size):
        return {"base": sized(size), "user": user_of("base"), "other": sized(size)}

    site.write(stack("s")).applied(only=["user"])
    assert site.names() == ["base", "user"]
    site.applied()
    site.journal()
    site.write(stack("l")).applied(only=["base"])
    assert site.journal() == ["create base", "create user", "delete user", "delete base"]
    assert site.actions() == {"other": "replace"}


def test_parameters_are_kept_for_later_applies(site):
    site.write({"conf": file({"get_param": "text"})}, parameters={"text": {"type": "string"}})
    site.applied(parameters={"text": "kept"})
    assert site.actions() == {}


def test_a_default_name_is_refused_when_another_file_has_it(site, tmp_path):
    site.write({"vm": command()}).applied()
    (tmp_path / "app.yaml").write_text(site.file.read_text())
    with pytest.raises(trueup.InputError, match="last applied from"):
        trueup.apply(tmp_path / "app.yaml", yes=True)
