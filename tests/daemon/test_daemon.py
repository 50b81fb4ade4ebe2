"""The daemon as a process, on real scripts and files."""

import os
import signal
import sys

import psutil
import pytest

import trueup as api
from tests.cli.stacks import file
from tests.stacks.conftest import command, gate, is_running, until
from tests.support.cli import PATIENCE
from trueup.app.background import daemon as daemon_module
from trueup.app.background.journal import Journal


def is_mended(path):
    return path.exists() and path.read_text() == "text"


def test_it_finishes_a_killed_apply_however_often_it_is_itself_stopped(site, daemon):
    site.write(
        {
            "a": command(then=gate("a")),
            "b": command(then=gate("b"), keys={"depends_on": "a"}),
            "c": command(then=gate("c"), keys={"depends_on": "b"}),
        }
    )
    site.kill_at("a")
    assert api.status("app").state == "interrupted"
    first = daemon()
    site.touch("a.open")
    script = site.reached("b")
    first.stop()
    assert is_running(script)
    second = daemon(command="serve")
    site.touch("b.open")
    site.reached("c")
    second.kill()
    assert api.status("app").daemons == ()
    site.touch("c.open")
    daemon().expect("apply succeeded", stack="app")
    assert site.journal() == ["create a", "create b", "create c"]
    assert site.names() == ["a", "b", "c"]


def test_it_mends_drift_but_not_while_paused(site, daemon, trueup):
    site.write({"conf": file("conf")}).applied()
    other = site.folder / "other.yaml"
    other.write_text(site.file.read_text().replace("conf", "witness"))
    trueup("apply", other)
    conf, witness = site.folder / "conf", site.folder / "witness"
    running = daemon()
    assert f"Daemon: pid {running.process.pid}" in trueup("status", "app").out
    conf.write_text("changed")
    until(lambda: is_mended(conf) and "drift mended" in trueup("status", "app").out)

    assert trueup("pause", "app").out == "paused app\n"
    assert trueup("pause", "app", "--json").json["changed"] is False
    assert "Paused" in trueup("status", "app").out
    running.expect("paused", stack="app")
    conf.write_text("changed again")
    # Another stack shows that the daemon has had several turns.
    for _ in range(3):
        witness.write_text("changed")
        until(lambda: is_mended(witness))
    assert conf.read_text() == "changed again"
    trueup("resume", "app")
    until(lambda: is_mended(conf))
    running.stop()
    assert "No daemon" in trueup("status", "app").out


@pytest.mark.sweep_only
def test_two_daemons_and_foreground_commands_do_each_thing_once(site, daemon):
    daemons = [daemon(), daemon()]
    names = [f"r{n}" for n in range(6)]
    site.write({"last": command(then=gate("last"), keys={"depends_on": names})} | {
        name: command() for name in names
    })  # fmt: skip
    site.kill_at("last")
    site.touch("last.open")
    for each in daemons:
        each.expect("apply succeeded")
    assert len(api.status("app").daemons) == 2
    site.applied()
    site.destroyed()
    everything = [f"{verb} {name}" for verb in ("create", "delete") for name in ["last", *names]]
    assert sorted(site.journal()) == everything
    for each in daemons:
        each.expect("no longer watching")
        each.stop()


@pytest.mark.sqlite_only
def test_the_log_masks_secrets_and_a_stack_it_cannot_read_stops_no_other(site, daemon, tmp_path):
    secret = {"parameters": {"p": {"type": "string", "hidden": True}}}
    leaky = command(then='echo "$P" >&2; exit 1', env={"P": {"get_param": "p"}})
    with_key = daemon("--log-level", "debug")
    assert not site.write({"a": leaky}, **secret).apply(parameters={"p": "s3cret"}).ok
    entry = with_key.expect("create failed", resource="a")
    assert entry.keys() == {"time", "level", "stack", "resource", "run", "event", "text"}
    assert (entry["level"], entry["stack"], entry["run"]) == ("error", "app", 1)
    with_key.stop()
    assert "s3cret" not in with_key.log.read_text()

    other = site.folder / "other.yaml"
    other.write_text("resources: {f: {type: Trueup::File, properties: {path: f, content: text}}}")
    assert api.apply(other).ok
    keyless = daemon("--key-file", tmp_path / "no-key")
    keyless.expect("key", stack="app", level="error")
    (site.folder / "f").write_text("changed")
    until(lambda: is_mended(site.folder / "f"))


def test_a_commit_wakes_it_without_a_poll(site, around, monkeypatch):
    monkeypatch.setattr(daemon_module, "_POLL", 1e6)
    entries = []
    options = daemon_module.DaemonOptions(period=1e6)
    running = daemon_module.Daemon(around, options, Journal(around, entries.append), print)
    running.start()
    try:
        site.write({"conf": file("conf")}).applied()
        until(lambda: any(each.text == "apply succeeded" for each in entries))
    finally:
        running.stop()
    assert os.listdir(around.store.folder / "daemons") == []


@pytest.mark.sweep_only
def test_a_process_that_it_started_outlives_it(site, daemon):
    web = {"type": "Trueup::Process", "properties": {"command": "exec sleep 600"}}
    site.write({"a": command(then=gate("a")), "web": web | {"depends_on": "a"}})
    site.kill_at("a")
    site.touch("a.open")
    running = daemon()
    running.expect("apply succeeded")
    running.process.send_signal(signal.SIGINT)
    assert running.process.wait(PATIENCE) == 0
    assert is_running(api.status("app").resources[1].attributes["pid"])


@pytest.mark.sweep_only
@pytest.mark.sqlite_only
def test_it_leaves_when_its_store_is_taken_away(daemon, tmp_path):
    running = daemon()
    (tmp_path / "state").rename(tmp_path / "elsewhere")
    assert running.process.wait(PATIENCE) == 1
    assert running.log.read_text().endswith("was moved, deleted or replaced\n")
    assert not (tmp_path / "state").exists()


@pytest.mark.skipif(
    sys.platform != "linux", reason="only there can a thread be signalled by its id"
)
def test_it_stops_whichever_thread_takes_the_signal(daemon):
    running = daemon()
    pid = running.process.pid
    # Its main thread has gone to sleep once all the others have started.
    until(
        lambda: (
            psutil.Process(pid).num_threads() >= 5 and psutil.Process(pid).status() == "sleeping"
        )
    )
    os.kill(
        next(each.id for each in psutil.Process(pid).threads() if each.id != pid), signal.SIGTERM
    )
    assert running.process.wait(PATIENCE) == 0


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("worker --period soon", "--period: 'soon' is not a duration"),
        ("worker --period 0", "at least 100ms"),
        ("worker --parallel 0", "at least 1"),
        ("worker --orphan-cap 3", "need --delete-orphans"),
        ("worker --delete-orphans --stack app", "cannot go with --stack"),
        ("worker --stack a/b", "a/b"),
        ("pause nothing", "no stack 'nothing'"),
    ],
)
def test_bad_input(trueup, arguments, complaint):
    assert complaint in trueup(*arguments.split(), code=2).last_line


def test_what_is_forgotten_is_made_anew_only_by_the_next_apply(site, daemon, trueup):
    site.write({"kept": command(), "witness": file("witness")})
    site.applied()
    daemon()
    before = site.objects()
    trueup("forget", "app/kept", "--yes")
    # By the time this is mended, the daemon has had its chance.
    (site.folder / "witness").write_text("tampered")
    until(lambda: is_mended(site.folder / "witness"))
    assert (site.objects(), site.phases()["kept"]) == (before, "pending")
    assert site.applied().plan.changes["create"] == 1
