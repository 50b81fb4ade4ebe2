"""With TRUEUP_SERVER, commands do the same, and print the same."""

import os
import re
import signal
from pathlib import Path

import pytest

import trueup as api
from tests.api.conftest import point_at
from tests.api.served import value
from tests.cli.stacks import command, write
from tests.support.cli import Ran, finish, on_terminal, read_until, started, wait_until
from trueup.cli.program import run

# What differs between any two runs: times, durations and uids.
_VARIES = re.compile(
    r"(\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d|\b\d{10}\.\d+|\b[0-9a-f-]{32,36}\b|\b\d[\d.]*m?s\b|just now"
)
_EVENT = re.compile(r"^~ .*\n", re.MULTILINE)
# Too unlike for one to be suggested for another.
_NAMES = (letter * 4 for letter in "qwjkxy")
SECRET = {"password": {"type": "string", "hidden": True, "default": "hunter2-hunter2"}}


def held(world):
    return command(
        f"touch {world}/begun; echo begun >&2; until [ -e {world}/go ]; do sleep .05; done"
    )


def session(name):
    """Each step is a command line, or a function that edits the file."""
    group = {"type": "Trueup::Group", "properties": {"size": 2, "member": value()}}
    good = {"a": value("one"), "b": value({"get_attr": ["a", "value"]}), "g": group}
    outputs = {"b": {"get_attr": ["b", "value"]}, "secret": {"get_param": "password"}}
    broken = {"bad": command("echo no room >&2; exit 1"), "next": value(depends_on=["bad"])}
    apply = f"apply app.yaml --stack {name}"
    return [
        *(f"status {name}", f"destroy {name}", f"destroy {name} --if-exists", "plan absent.yaml"),
        lambda: write(a={"type": "Trueup::Comand"}),
        apply,
        lambda: write(outputs, SECRET, **good),
        *(f"plan app.yaml --stack {name} --check", f"{apply} -P nope=1", apply, f"{apply} --json"),
        *(f"output {name}", f"output {name} b", f"output {name} c", f"graph {name} --format dot"),
        *(f"scale {name}/g 1", f"scale {name}/g 1 --yes --json", f"scale {name}/a 3"),
        *(f"replace {name}/b --yes", f"retry {name}/nope", f"cancel {name}"),
        lambda: write(outputs, SECRET, **good, **broken),
        *(apply, f"why {name}/next", f"logs {name}/bad", f"logs {name}/nope", f"retry {name}/bad"),
        *(f"rollback {name} --to 99", f"{apply} --rollback-on-failure --json"),
        *(f"pause {name}", f"pause {name} --json", f"forget {name}/b", f"import {name}/zz 7"),
        *(f"{apply} --only b", f"resume {name}", f"destroy {name} --yes", f"graph {name}"),
        *("ticket check 999999", "ticket take --tag x --ttl 0", "key revoke nobody"),
    ]


def compared(steps, server, monkeypatch, capsys):
    """Plays them on the server's store and then through the server. Returns the exit codes."""

    def play(name):
        for step in steps(name):
            if callable(step):
                step()
                continue
            code = run(step.split())
            out, err = (
                _VARIES.sub("~", each.replace(name, "NAME")) for each in capsys.readouterr()
            )
            # Resources that do not wait for each other come in either order.
            lines = sorted(out.splitlines())
            yield step.replace(name, "NAME"), Ran(code, lines, _EVENT.sub("", err))

    direct, served = next(_NAMES), next(_NAMES)
    monkeypatch.setenv("TRUEUP_STATE", server.state)
    here = list(play(direct))
    point_at(server, monkeypatch)
    for expected, found in zip(here, play(served), strict=True):
        assert found == expected
    return {ran.code for _, ran in here}


@pytest.mark.sweep_only
def test_a_session_reads_the_same_through_a_server(server, monkeypatch, capsys):
    assert compared(session, server, monkeypatch, capsys) == {0, 1, 2, 4}


def test_status_and_events_are_those_of_the_store(server, trueup, monkeypatch):
    write({"x": "y"}, a=value(), b=value(depends_on=["a"]))
    with monkeypatch.context() as patch:
        point_at(server, patch)
        trueup("apply", "app.yaml", "--stack", "read")
    through = ("--server", server.url, "--api-key", server.key, "--json")
    for asked in "status read", "events read", "events read -n 2", "why read", "key list":
        direct = trueup(*asked.split(), "--json", "--state", server.state)
        assert trueup(*asked.split(), *through).out == direct.out
    assert "started: run 1, revision 1 (by admin)" in trueup("events", "read", *through[:4]).out


def test_what_a_server_cannot_do_is_refused(remote, trueup):
    write({"x": "y"}, a=value())
    for asked in "state backup copy.db", "worker", "resalloc-maint ticket-list":
        assert "on the store itself" in trueup(*asked.split(), code=2).err
    assert "no hidden value" in trueup("output", "any", "--reveal", code=2).err
    assert "its own state" in trueup("status", "--state", "elsewhere", code=2).err
    assert "wrong or revoked" in trueup("status", "--api-key", "trueup_x", code=2).err
    assert "should read https://" in trueup("status", "--server", "127.0.0.1", code=2).err
    assert not Path(os.environ["TRUEUP_STATE"]).exists()


def test_a_timeout_lists_what_is_unfinished_and_the_daemon_goes_on(remote, trueup, work):
    write(slow=held(work), next=value(depends_on=["slow"]))
    ran = trueup("apply", "app.yaml", "--stack", "late", "--timeout", "300ms", "--json", code=3)
    assert [each["name"] for each in ran.json["unfinished"]] == ["next", "slow"]
    (work / "go").touch()
    assert remote.verdict("late", 1)["ending"] == "succeeded"


def test_an_import_keeps_the_scripts_that_a_destroy_needs(remote, trueup, work):
    Path("object").touch()
    Path("drop").write_text(f"rm {work}/object")
    write(a=command("false", check=f"test -e {work}/object || exit 3", delete="sh drop"))
    trueup("import", "taken/a", "7", "--file", "app.yaml")
    assert [each.id for each in api.status("taken").resources] == ["7"]
    trueup("destroy", "taken", "--yes")
    assert not Path("object").exists()


def test_the_python_api_and_ticket_client(remote, trueup, monkeypatch):
    member = command("echo host-$TRUEUP_MACHINE_NAME")
    write(p={"type": "Trueup::Pool", "properties": {"member": member, "tags": ["py"], "max": 1}})
    assert api.apply("app.yaml", stack="farm").ok
    with monkeypatch.context() as patch:
        patch.setenv("TRUEUP_API_KEY", remote.make_key("ci", "borrower"))
        with api.borrow("py", timeout=50) as loan:
            assert loan.data == f"host-{loan.name}"
            assert trueup("ticket", "check", loan.ticket).out == f"{loan.data}\n"
            (pool,) = remote.get("/v1/pools")["items"]
            assert (pool["stack"], pool["pool"]["machines"]) == ("farm", {"taken": 1})
            assert remote.get("/v1/tags")["items"] == ["py"]
            address = f"farm/{loan.name}"
            replaced = trueup("replace", address, "--yes", "--api-key", remote.key)
            assert f"ticket {loan.ticket} has failed" in replaced.out
            with pytest.raises(api.TrueupError, match="an operator had its machine deleted"):
                loan.check()
        assert trueup("ticket", "list", "--json").json == {"tickets": []}
    assert api.destroy("farm").ok


@pytest.mark.sweep_only
def test_services_read_the_same_through_a_server(server, monkeypatch, capsys, work):
    up = f"{work}/$TRUEUP_STACK-$TRUEUP_NODE"
    web = {"name": "web", "start": f"touch {up}", "stop": f"rm -f {up}"}
    web["status"] = f"test -e {up} || exit 3"
    nodes = [{"name": "n1"}, {"name": "n2"}]
    write(s={"type": "Trueup::Service", "properties": {"nodes": nodes, "resources": [web]}})

    def steps(name):
        yield from (f"apply app.yaml --stack {name}", f"service status {name}/nope")
        for verb in "switch --to n9", "switch --wait --json", "status", "freeze", "abort":
            yield f"service {verb} {name}/s"
        yield from (f"pause {name}", f"service stop {name}/s", f"service stop {name}/s --wait")
        yield from (f"why {name}", f"forget {name}/s.n2", f"destroy {name} --yes")

    assert compared(steps, server, monkeypatch, capsys) == {0, 2}
    assert not list(work.glob("*-n?"))


@pytest.mark.sweep_only
def test_a_terminal_is_asked_and_a_plan_that_went_stale_is_shown_again(remote, trueup):
    write(a=value(), b=value(), c=value())
    trueup("apply", "app.yaml", "--stack", "asked")
    with on_terminal("destroy", "asked") as terminal:
        terminal.expect("[y/N]")
        terminal.type("n\n")
        assert terminal.finish() == 2
    with on_terminal("destroy", "asked") as terminal:
        terminal.expect("3 to delete")
        terminal.expect("[y/N]")
        trueup("forget", "asked/c")
        terminal.type("y\ny\n")
        assert terminal.finish() == 0
    assert terminal.text.count("[y/N]") == 2
    assert api.status("asked").state == "destroyed"


@pytest.mark.sweep_only
def test_ctrl_c_leaves_the_run_to_the_daemon_and_both_follow(remote, work):
    write(slow=held(work))
    with started("apply", "app.yaml", "--stack", "left") as applying:
        wait_until((work / "begun").exists)
        applying.send_signal(signal.SIGINT)
        ran = finish(applying)
    assert (ran.code, ran.last_line) == (130, "apply interrupted; rerun it to continue")
    with started("events", "left", "-f") as events, started("logs", "left/slow", "-f") as logs:
        seen = read_until(events.stdout.fileno(), "apply started")
        read_until(logs.stdout.fileno(), "begun")
        (work / "go").touch()
        assert read_until(events.stdout.fileno(), "apply succeeded", seen).count(b"started") == 1
        events.send_signal(signal.SIGINT)
        assert finish(events).code == 130
