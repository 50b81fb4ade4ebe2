"""`trueup scale`, and how long its effect lasts."""

from pathlib import Path

import pytest

from tests.cli.stacks import HELD, command, file
from tests.scaling.conftest import touched
from tests.support.cli import started, wait_until

FAILING = {"bad": command("exit 1")}


def test_growing_needs_no_file_and_no_consent_but_shrinking_asks(fleet, trueup):
    fleet.applied(2)
    Path("app.yaml").unlink()
    grown = trueup("scale", "app/g", 4, "--json").json
    assert grown["ok"] and grown["verdict"].startswith("scale succeeded")
    assert touched(grown) == {"g.2": "create", "g.3": "create"}
    assert "pass --yes" in trueup("scale", "app/g", 1, code=2).last_line
    assert fleet.indexes() == [0, 1, 2, 3]
    fleet.scale(1)
    assert fleet.indexes() == [0]
    fleet.scale(0)
    assert fleet.indexes() == []


def test_it_lasts_until_the_files_size_changes(fleet):
    fleet.applied(2)
    fleet.scale(3, "--remove", "0")
    assert fleet.apply()["actions"] == []
    fleet.applied(2, member=file("world/%index%", "new"))
    assert fleet.indexes() == [1, 2, 3]
    assert Path("world/3").read_text() == "new"
    fleet.applied(1)
    assert fleet.indexes() == [1]
    fleet.applied(3)
    assert fleet.indexes() == [0, 1, 2]


def test_a_destroy_ends_it(fleet, trueup):
    fleet.applied(1)
    fleet.scale(2)
    trueup("destroy", "app", "--yes")
    assert "the stack has none" in fleet.scale(2, code=2)["verdict"]
    fleet.apply()
    assert fleet.indexes() == [0]


def test_victims_can_be_named_in_three_ways_and_a_rerun_changes_nothing(fleet):
    fleet.applied(5)
    victims = ("--remove", "0", "--remove", "g.2", "--remove", "app/g.3")
    fleet.scale(1, *victims)
    assert fleet.indexes() == [1]
    assert fleet.scale(1, *victims)["actions"] == []


@pytest.mark.parametrize("by", ["scale", "apply"])
def test_a_member_that_has_vanished_goes_first(fleet, by):
    fleet.applied(3)
    Path("world/0").unlink()
    shrunk = fleet.scale(2) if by == "scale" else fleet.applied(2)
    assert touched(shrunk) == {"g.0": "delete"}
    assert fleet.indexes() == [1, 2]


def test_a_member_that_never_became_ready_goes_first(fleet):
    member = command("test %index% != 1", keys={"retries": 0})
    fleet.write(3, member=member)
    fleet.apply(code=1)
    fleet.scale(2)
    assert Path("list").read_text() == "g.0 g.2"


def test_an_unhealthy_member_goes_first_with_no_daemon_to_notice_it(fleet):
    fleet.applied(3, keys={"health": {"run": "test ! -e ill.$TRUEUP_INDEX"}})
    Path("ill.1").touch()
    fleet.scale(2)
    assert fleet.indexes() == [0, 2]


def test_a_member_with_a_lost_part_goes_first(fleet):
    fleet.applied(3, member=fleet.nested("a", "b"))
    Path("world/1.b").unlink()
    fleet.scale(2)
    assert fleet.indexes() == [0, 2]


def test_it_leaves_an_unrelated_failure_alone(fleet):
    fleet.write(2, others=FAILING)
    fleet.apply(code=1)
    for size in (3, 1):
        assert "bad" not in {each["resource"] for each in fleet.scale(size)["actions"]}
        assert fleet.indexes() == list(range(size))


@pytest.mark.sweep_only
@pytest.mark.parametrize("killed", [("scale", "app/g", 4), ("apply", "app.yaml")])
def test_it_takes_over_from_a_run_that_was_killed(fleet, killed):
    def member(version):
        create = f"touch world/%index%.$TRUEUP_UID.{version}; [ ! -e hold ] || {{ {HELD}; }}"
        return command(create, delete="rm -f world/%index%.$TRUEUP_UID.*")

    Path("world").mkdir()
    fleet.applied(3, member=member("old"))
    fleet.write(3, member=member("new"))
    Path("hold").touch()
    with started(*killed, "--yes"):
        wait_until(Path("begun").exists)
    Path("go").touch()
    fleet.scale(2)
    assert len(fleet.indexes()) == 2
    version = ".old" if killed[0] == "scale" else ".new"
    assert [path.suffix for path in Path("world").iterdir()] == [version] * 2


def test_a_protected_member_needs_leave(fleet):
    fleet.applied(2, keys={"protect": True})
    assert "would lose the data of g.1" in fleet.scale(1, code=2)["verdict"]
    fleet.scale(1, "--allow-data-loss")
    assert fleet.indexes() == [0]


def test_it_outlasts_a_rollback_to_the_same_size(fleet, trueup):
    fleet.applied(1)
    fleet.write(1, others=FAILING)
    fleet.apply(code=1)
    fleet.scale(3)
    trueup("rollback", "app", "--yes")
    assert fleet.indexes() == [0, 1, 2]


def test_a_rollback_past_a_new_size_goes_back_to_the_scaled_one(fleet):
    fleet.applied(1)
    fleet.scale(2, "--remove", "0")
    fleet.write(4, others=FAILING)
    assert fleet.apply("--rollback-on-failure", code=1)["rollback"]["ok"]
    assert fleet.indexes() == [1, 2]


def test_a_scale_that_failed_can_be_rolled_back(fleet, trueup):
    fleet.applied(1, member=command("test %index% = 0", keys={"retries": 0}))
    assert fleet.scale(2, code=1)["verdict"].startswith("scale failed: create failed on g.1")
    trueup("rollback", "app", "--yes")
    assert fleet.apply()["actions"] == []


def test_bad_input_touches_nothing(fleet, trueup):
    heat = {"type": "OS::Heat::ResourceGroup", "properties": {"resource_def": file("h%index%")}}
    fleet.applied(2, name="workers", others={"heat": heat})
    for arguments, expected in [
        (("app", 1), "should read STACK/"),
        (("ap/workers", 1), "did you mean 'app'"),
        (("app/wrokers", 1), "did you mean 'workers'"),
        (("app/list", 1), "app/list is not a Trueup::Group; the stack has workers"),
        (("app/heat", 1), "change its `count`"),
        (("app/workers", "many"), "Invalid value for 'N'"),
        (("app/workers", "--", -1), "between 0 and 250,000"),
        (("app/workers", 10**30), "between 0 and 250,000"),
        (("app/workers", 250_000), "more resources than the limit"),
        (("app/workers", 1, "--remove", "7"), "no member '7'; it has workers.0, workers.1"),
        (("app/workers", 2, "--remove", "heat.0"), "no member 'heat.0'"),
    ]:
        assert expected in trueup("scale", *arguments, code=2).err
    assert fleet.apply()["actions"] == []
