"""forget, cancel, import, and state backup and restore."""

from pathlib import Path

from tests.cli.stacks import HELD, command, file, write
from tests.support.cli import finish, started, wait_until


def test_forget_says_what_is_left_and_import_takes_it_back(trueup, work):
    write(a=file("a"))
    trueup("apply", "app.yaml")
    assert f"id {work / 'a'}" in trueup("forget", "app/a").out
    assert Path("a").exists()
    trueup("import", "app/a", work / "a", "--yes")
    assert trueup("forget", "app/a", "--json").json["left_behind"][0]["id"] == str(work / "a")
    assert "No object was on record" in trueup("forget", "app/a").out


def test_import_into_a_stack_that_was_never_applied(trueup, work):
    write(parameters={"path": {"type": "string"}}, a=file({"get_param": "path"}))
    Path("a").write_text("text")
    assert "--file" in trueup("import", "app/a", work / "a", code=2).last_line
    trueup("import", "app/a", work / "a", "--file", "app.yaml", "-P", "path=a")
    assert "never applied" in trueup("why", "app").out
    assert trueup("apply", "app.yaml", "-P", "path=a", "--json").json["changes"]["create"] == 0


def test_a_cancelled_run_fails(trueup):
    write(a=command(HELD))
    with started("apply", "app.yaml", "--json") as apply:
        wait_until(Path("begun").exists)
        assert trueup("why", "app", "--json").json["state"] == "running"
        assert trueup("cancel", "app").out == "cancelled run 1 of app\n"
        ran = finish(apply)
    assert (ran.code, ran.last_line, ran.json["ok"]) == (1, "apply failed: cancelled", False)
    assert trueup("cancel", "app", "--json").json["run"] is None


def test_a_superseded_run_fails(trueup):
    write(a=command(HELD))
    with started("apply", "app.yaml") as apply:
        wait_until(Path("begun").exists)
        trueup("destroy", "app", "--yes")
        ran = finish(apply)
    assert (ran.code, ran.last_line) == (1, "apply failed: superseded by run 2 (destroy)")


def test_backup_and_restore(trueup):
    write(a=file("a"))
    trueup("apply", "app.yaml")
    assert "key file" in trueup("state", "backup", "copy.db").err
    trueup("forget", "app/a")
    assert "--yes" in trueup("state", "restore", "copy.db", code=2).last_line
    assert Path(trueup("state", "restore", "copy.db", "--yes", "--json").json["replaced"]).exists()
    trueup("plan", "app.yaml", "--check")
    assert "key file" in trueup("state", "restore", "copy.db", "--state", "empty").err
    assert "app.yaml" in trueup("state", "restore", "app.yaml", "--yes", code=2).last_line
