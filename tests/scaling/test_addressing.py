"""Groups under `--only`, `renamed_from` and `replace`."""

from pathlib import Path

from tests.cli.stacks import file, write
from tests.scaling.conftest import touched


def contents():
    return {path.name: path.read_text() for path in Path("world").iterdir()}


def test_only_a_group_takes_its_members_old_and_new(fleet):
    fleet.applied(3)
    fleet.applied(1, "--only", "g", others={"other": file("other")})
    assert fleet.indexes() == [0]
    assert not Path("other").exists()


def test_only_something_else_leaves_a_group_that_can_be_scaled(fleet):
    fleet.applied(1)
    member = file("world/%index%", "new")
    fleet.applied(5, "--only", "other", member=member, others={"other": file("other")})
    fleet.scale(2)
    assert contents() == {"0": "text", "1": "text"}


def test_only_one_member_is_a_canary(fleet):
    fleet.applied(2, member=fleet.nested("a", "b"))
    fleet.applied(2, "--only", "g.1", member=fleet.nested("a", "c", content="new"))
    canary = {"0.a": "text", "0.b": "text", "1.a": "new", "1.c": "new"}
    assert contents() == canary
    fleet.scale(3)
    assert contents() == canary | {"2.a": "text", "2.b": "text"}
    fleet.apply()
    assert contents() == {f"{n}.{part}": "new" for n in range(3) for part in "ac"}


def test_only_a_member_cannot_change_who_belongs(fleet):
    fleet.applied(2)
    fleet.write(3)
    assert "g.2 is a new member; name g" in fleet.apply("--only", "g.2", code=2)["verdict"]
    fleet.write(1)
    assert "g still uses g.1" in fleet.apply("--only", "g.1", code=2)["verdict"]


def test_a_rename_keeps_the_members_and_so_does_its_rollback(fleet, trueup):
    fleet.applied(1, member=fleet.nested("a"))
    fleet.scale(2, "--remove", "0")
    renamed = fleet.applied(1, name="h", member=fleet.nested("a"), keys={"renamed_from": "g"})
    assert touched(renamed) == {}
    assert Path("list").read_text() == "h.1 h.2"
    assert touched(trueup("rollback", "app", "--to", 1, "--yes", "--json").json) == {}
    assert Path("list").read_text() == "g.1 g.2"


def test_a_rename_and_a_shrink_at_once(fleet):
    fleet.applied(3)
    Path("world/0").unlink()
    fleet.applied(2, "--only", "h", "--only", "list", name="h", keys={"renamed_from": "g"})
    assert Path("list").read_text() == "h.1 h.2"
    assert fleet.apply()["actions"] == []


def test_a_resource_group_becomes_a_group_with_the_members_it_has(fleet):
    properties = {
        "count": 2,
        "removal_policies": [{"resource_list": [0]}],
        "resource_def": file("world/%index%"),
    }
    write(g={"type": "OS::Heat::ResourceGroup", "properties": properties})
    fleet.apply()
    assert touched(fleet.applied(2)) == {}
    assert fleet.indexes() == [1, 2]


def test_replace_takes_a_part_a_member_or_the_group(fleet, trueup):
    def replaced(name):
        return touched(trueup("replace", f"app/{name}", "--yes", "--json").json)

    fleet.applied(2, member=fleet.nested("a", "b"))
    assert replaced("g.0.a") == {"g.0.a": "replace"}
    assert replaced("g.1") == {"g.1.a": "replace", "g.1.b": "replace"}
    assert replaced("g") == {f"g.{n}.{part}": "replace" for n in (0, 1) for part in "ab"}
    assert fleet.indexes() == [0, 1]
    assert fleet.apply()["actions"] == []
    fleet.scale(0)
    assert "has no members" in trueup("replace", "app/g", code=2).last_line
