"""validate, plan, apply, destroy, rollback, retry and replace."""

from pathlib import Path

import pytest

from tests.cli.stacks import HELD, command, file, write
from trueup.model.errors import DriverError, ErrorClass

KEYS = {"stack", "ok", "verdict", "changes", "actions", "failures", "outputs"}


def test_validate_needs_no_store_and_no_required_parameter(trueup, tmp_path):
    write(parameters={"text": {"type": "string"}}, a=file("a", {"get_param": "text"}))
    assert trueup("validate", "app.yaml").out == "app.yaml is valid: 1 resource, 0 outputs\n"
    assert not (tmp_path / "state").exists()


def test_validate_lists_every_mistake_with_its_line(trueup):
    Path("app.yaml").write_text("resources:\n  a: {type: Trueup::Fil}\n  b: {type: Nothing}\n")
    ran = trueup("validate", "app.yaml", "--json", code=2)
    first, second = ran.err.splitlines()
    assert "app.yaml:2:" in first and "did you mean 'Trueup::File'" in first
    assert "app.yaml:3:" in second
    assert len(ran.json["errors"]) == 2


def test_a_stack_from_plan_to_destroy(trueup):
    write(a=file("a"), outputs={"greeting": "hello"})
    assert "+ create a (Trueup::File)" in trueup("plan", "app.yaml").out
    planned = trueup("plan", "app.yaml", "--check", "--json", code=4).json
    assert not Path("a").exists()

    ran = trueup("apply", "app.yaml", "--json")
    assert ran.json.keys() == planned.keys() >= KEYS
    assert ran.json["changes"] == {"create": 1, "update": 0, "replace": 0, "delete": 0}
    assert ran.json["actions"][0].keys() >= {"resource", "action", "reason", "downtime"}
    assert ran.json["outputs"] == {"greeting": "hello"}
    assert "a: ready" in ran.err
    assert trueup("plan", "app.yaml", "--check").out == "Plan for app: no changes.\n"

    assert trueup("destroy", "app", "--yes", "--json").json["changes"]["delete"] == 1
    assert not Path("a").exists()
    assert "destroy succeeded" in trueup("destroy", "app").out


def test_a_name_never_seen_is_refused_unless_it_may_be_absent(trueup):
    assert trueup("destroy", "app", code=2).last_line == "error: no stack 'app'"
    document = trueup("destroy", "app", "--if-exists", "--json").json
    assert document["ok"] and document.keys() >= KEYS


def test_deleting_without_a_terminal_needs_yes(trueup):
    write(a=file("a"))
    trueup("apply", "app.yaml")
    ran = trueup("destroy", "app", "--json", code=2)
    assert "--yes" in ran.last_line
    assert (ran.json["ok"], ran.json["changes"]["delete"]) == (False, 1)
    assert Path("a").exists()


def test_protected_data_needs_its_own_leave(trueup):
    write(a=file("a", protect=True))
    trueup("apply", "app.yaml")
    ran = trueup("destroy", "app", "--yes", code=2)
    assert "Data loss: a." in ran.out and "--allow-data-loss" in ran.last_line
    trueup("destroy", "app", "--yes", "--allow-data-loss")
    assert not Path("a").exists()


def test_a_file_cut_short_needs_its_own_leave(trueup):
    lines = [
        f"  {n}: {{type: Trueup::File, properties: {{path: {n}, content: x}}}}\n" for n in "abcd"
    ]
    Path("app.yaml").write_text("resources:\n" + "".join(lines))
    trueup("apply", "app.yaml")
    Path("app.yaml").write_text("resources:\n" + lines[0])
    assert "--allow-mass-delete" in trueup("apply", "app.yaml", "--yes", code=2).last_line
    trueup("apply", "app.yaml", "--yes", "--allow-mass-delete")
    assert not Path("d").exists()


def test_parameters_are_kept_until_they_are_reset(trueup):
    text = {"type": "string", "default": "usual"}
    write(parameters={"text": text}, a=file("a", {"get_param": "text"}))
    Path("env.yaml").write_text("parameters: {text: from a file}")
    for options, expected in [
        (["-P", "text=a=b"], "a=b"),
        ([], "a=b"),
        (["--reset-parameters"], "usual"),
        (["-e", "env.yaml"], "from a file"),
    ]:
        trueup("apply", "app.yaml", *options)
        assert Path("a").read_text() == expected


def test_only_and_another_stack_name(trueup):
    write(a=file("a"), b=file("b"))
    ran = trueup("apply", "app.yaml", "--only", "a", "--stack", "other", "--parallel", 1, "--json")
    assert ran.json["stack"] == "other"
    assert Path("a").exists() and not Path("b").exists()


def test_the_verdict_is_the_last_line_and_other_failures_come_before(trueup):
    noisy = f"echo one >&2; echo {'x' * 200} >&2; exit 7"
    write(a=command(noisy), b=command(noisy), c=command(depends_on="a"))
    ran = trueup("apply", "app.yaml", "--json", code=1)
    first, second = (each["resource"] for each in ran.json["failures"])
    assert ran.last_line == ran.json["verdict"]
    assert ran.last_line.startswith(f"apply failed: create failed on {first}: ")
    assert ran.last_line.endswith("x" * 200)
    assert ran.err.splitlines()[-2].startswith(f"also: create failed on {second}: ")
    assert ran.json["failures"][0].keys() == {"resource", "step", "node", "cause", "within"}


def test_a_plan_that_cannot_tell_fails(trueup):
    write(a=command(check="test ! -e outage"))
    trueup("apply", "app.yaml")
    Path("outage").touch()
    ran = trueup("plan", "app.yaml", "--check", "--json", code=1)
    assert ran.last_line.startswith("plan failed: check failed on a: ")
    assert ran.json["failures"][0]["resource"] == "a"


def test_bad_credentials_while_planning_are_a_failure(trueup, monkeypatch):
    def refuse(*_):
        raise DriverError(ErrorClass.CREDENTIALS, "the token\nhas expired")

    monkeypatch.setattr("trueup.app.planning.plan_file", refuse)
    ran = trueup("apply", "app.yaml", "--json", code=1)
    assert ran.last_line == "apply failed: the token | has expired"
    assert ran.json.keys() >= KEYS


def test_a_damaged_store_is_a_failure(trueup, tmp_path):
    write(a=file("a"))
    trueup("apply", "app.yaml")
    for database in (tmp_path / "state").glob("*.db"):
        database.write_bytes(b"rubbish" * 1000)
    assert trueup("apply", "app.yaml", code=1).last_line.startswith("apply failed: the store")


def test_a_timeout_lists_what_is_unfinished_and_a_rerun_continues(trueup):
    write(a=command(HELD), b=command(depends_on="a"))
    ran = trueup("apply", "app.yaml", "--timeout", "200ms", "--json", code=3)
    assert {each["name"] for each in ran.json["unfinished"]} == {"a", "b"}
    assert "waiting for dependency a" in ran.err
    assert ran.last_line == "apply timed out after 200ms; rerun it to continue"
    Path("go").touch()
    trueup("apply", "app.yaml")


def test_the_timeout_bounds_planning_too(trueup, monkeypatch):
    write(a=command(check=f"if [ -e hang ]; then {HELD}; fi"))
    trueup("apply", "app.yaml")
    Path("hang").touch()
    monkeypatch.setattr("trueup.cli.signals._LEAST_PLANNING", 0.0)
    ran = trueup("plan", "app.yaml", "--timeout", "500ms", "--json", code=3)
    assert ran.json["verdict"] == "plan timed out while planning; nothing was changed"


def test_after_a_rollback_the_last_line_is_still_the_applys(trueup):
    write(a=file("a", "good"))
    trueup("apply", "app.yaml")
    write(a=file("a", "bad"), b=command("exit 1", depends_on="a"))
    ran = trueup("apply", "app.yaml", "--rollback-on-failure", "--json", code=1)
    assert ran.last_line.startswith("apply failed: create failed on b")
    assert "rollback succeeded" in ran.err
    assert ran.json["rollback"]["ok"] and not ran.json["ok"]
    assert Path("a").read_text() == "good"


def test_with_nothing_to_roll_back_to_it_says_so(trueup):
    write(a=command("exit 1"))
    ran = trueup("apply", "app.yaml", "--rollback-on-failure", code=1)
    assert "warning: not rolled back" in ran.err
    assert ran.last_line.startswith("apply failed: ")


def test_rollback_to_a_revision(trueup):
    for content in ("one", "two"):
        write(a=file("a", content))
        trueup("apply", "app.yaml")
    trueup("rollback", "app", "--to", 1)
    assert Path("a").read_text() == "one"
    assert "no revision 9" in trueup("rollback", "app", "--to", 9, code=2).last_line


def test_retry_goes_on_to_what_waited_and_replace_makes_anew(trueup):
    write(a=command("test -e mended && echo >> made"), b=file("b", depends_on=["a"]))
    trueup("apply", "app.yaml", code=1)
    Path("mended").touch()
    trueup("retry", "app/a")
    assert Path("b").exists()
    trueup("replace", "app/a", code=2)
    assert trueup("replace", "app/a", "--yes", "--json").json["changes"]["replace"] == 1
    assert Path("made").read_text() == "\n\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("apply missing.yaml", "missing.yaml"),
        ("apply app.yaml -P novalue", "name=value"),
        ("apply app.yaml --timeout soon", "not a duration"),
        ("apply app.yaml --settle soon", "not a duration"),
        ("apply app.yaml --parallel 0", "at least 1"),
        ("apply app.yaml --only aa", "did you mean 'a'"),
        ("apply app.yaml --stack a/b", "cannot name a stack"),
        ("apply app.yaml --state ftp://x", "postgresql://"),
        ("apply app.yaml --no-such-option", "No such option"),
        ("retry app", "STACK/RESOURCE"),
        ("nonesuch app", "No such command"),
        ("import app/a id -P x=1", "need --file"),
        ("import app/a \udcff", "cannot be an id"),
        ("logs app/\udcff", "cannot name a resource"),
        ("events app -f", "--follow"),
    ],
)
def test_bad_input_is_exit_2_with_one_document(trueup, arguments, message):
    write(a=file("a"))
    ran = trueup(*arguments.split(), "--json", code=2)
    assert message in ran.err
    assert ran.json["ok"] is False
    assert not Path("a").exists()


def test_store_options_go_on_either_side_of_the_command(trueup, tmp_path):
    write(parameters={"p": {"type": "string", "hidden": True}}, a=file("a", {"get_param": "p"}))
    options = ["--state", "elsewhere", "--key-file", tmp_path / "key", "--settle", "1s"]
    trueup(*options, "apply", "app.yaml", "-P", "p=s3cret")
    assert (tmp_path / "key").exists()
    assert trueup("--state", "ignored", "status", "app", *options, "--json").json["stack"] == "app"
    trueup("status", "app", code=2)


def test_plan_has_the_notes_that_apply_would_show(trueup):
    write(parameters={"size": {"type": "string", "default": "small"}}, a=file("a"))
    trueup("apply", "app.yaml", "-P", "size=large")
    planned, applied = (trueup(each, "app.yaml").err.splitlines() for each in ("plan", "apply"))
    assert planned and planned == [line for line in applied if line.startswith("note: ")]
