"""How a script's ending is noticed, and that nothing of it is left."""

import math
import os
import select
import shutil
import signal
import subprocess
import tempfile
from dataclasses import replace
from unittest.mock import Mock

import psutil
import pytest

from tests.runner.support import PATIENCE, alive, begin, eventually, finish, pid_in, until_exists
from tests.runner.workers import killed_at
from trueup.model.errors import DriverError, ErrorClass, StillRunning
from trueup.runner import Ending, Run, run_once, spawn

STUBBORN = "trap '' TERM; sleep 60 & echo $! >child; wait"


def test_an_exit_is_told_on_one_line_and_again_when_asked_again(attempt, script, tmp_path, either):
    job = script("echo run >>runs; echo out; printf 'one\\n\\033[31mtwo\\n' >&2; exit 7")
    outcome = finish(attempt().run, "x", job)
    assert (outcome.cause, outcome.output) == ("exit 7: one | two", "out\n")
    assert attempt().run("x", job) == outcome
    assert (tmp_path / "runs").read_text() == "run\n"


def test_a_finished_run_leaves_no_process_and_no_zombie(attempt, script, state):
    finish(attempt().run, "x", script("true"))
    run = Run(state / "work/1/x.run")
    wrapper = int((run.folder / "claim").read_text().split()[0])
    assert eventually(lambda: not run.processes() and not psutil.pid_exists(wrapper))


def test_it_is_detached_with_nothing_to_read(attempt, script, tmp_path):
    job = script(f"cat; echo $$ >pid; {until_exists('go')}")
    begin(attempt().run, "x", job)
    assert os.getsid(pid_in(tmp_path / "pid")) != os.getsid(0)
    with pytest.raises(StillRunning):
        attempt().run("x", job)
    (tmp_path / "go").touch()
    assert finish(attempt().run, "x", job).code == 0


@pytest.mark.skipif(not hasattr(os, "pidfd_open"), reason="only Linux has a bell")
@pytest.mark.parametrize("ending", [Ending.EXITED, Ending.VANISHED])
def test_a_bell_rings_when_the_run_ends(attempt, script, tmp_path, ending, either):
    job = script(f"echo $$ >pid; {until_exists('go')}")
    # Started by a worker that is gone.
    killed_at(math.inf, begin, attempt().run, "x", job)
    wrapper = os.getsid(pid_in(tmp_path / "pid"))
    with pytest.raises(StillRunning) as raised:
        attempt().run("x", job)
    assert 0 < raised.value.within <= job.timeout
    with open(raised.value.bell(), "rb") as bell:
        assert not select.select([bell], [], [], 0)[0]
        if ending is Ending.EXITED:
            (tmp_path / "go").touch()
        else:
            os.kill(wrapper, signal.SIGKILL)
        assert select.select([bell], [], [], PATIENCE)[0]
    assert raised.value.bell() is None
    assert finish(attempt().run, "x", job).ending is ending


@pytest.mark.parametrize("bell", [True, False])
def test_run_once_waits_for_a_slow_script(script, monkeypatch, bell):
    if not bell:
        monkeypatch.setattr(Run, "_bell", lambda _: None)
    assert run_once(script("sleep 0.3; echo done")).output == "done\n"


def test_the_deadline_holds_with_no_worker_and_against_an_ignored_term(
    attempt, script, tmp_path, either
):
    job = script(f"echo stuck; {STUBBORN}", timeout=0.5)
    begin(attempt().run, "x", job)
    child = pid_in(tmp_path / "child")
    eventually(lambda: not alive(child))
    assert finish(attempt().run, "x", job).cause == "timed out after 500ms: stuck"


def test_a_late_script_may_clean_up_and_has_failed_whatever_it_exits_with(attempt, script, either):
    job = script("trap 'echo tidied; exit 0' TERM; sleep 60 & wait", timeout=0.5, grace=600)
    assert finish(attempt().run, "x", job).cause == "timed out after 500ms: tidied"


def test_the_worker_ends_a_late_script_whose_wrapper_is_frozen(
    attempt, script, state, tmp_path, wrapped
):
    job = script("echo $$ >pid; sleep 60")
    begin(attempt().run, "x", job)
    pid = pid_in(tmp_path / "pid")
    os.killpg(os.getpgid(pid), signal.SIGSTOP)
    os.utime(state / "work/1/x.run/claim", (0, 0), follow_symlinks=False)
    assert finish(attempt().run, "x", job).ending is Ending.TIMED_OUT
    assert not alive(pid)


@pytest.mark.parametrize("kill", [os.kill, os.killpg], ids=["leader", "group"])
def test_a_kill_is_noticed_and_the_rest_ended(attempt, script, tmp_path, kill, either):
    job = script(STUBBORN, timeout=600)
    begin(attempt().run, "x", job)
    child = pid_in(tmp_path / "child")
    kill(os.getsid(child), signal.SIGKILL)
    assert finish(attempt().run, "x", job).cause == "the script vanished"
    assert not alive(child)


def test_the_deadline_holds_with_neither_worker_nor_wrapper(attempt, script, tmp_path, wrapped):
    job = script(f"{until_exists('go')}; kill -9 $PPID; {STUBBORN}", timeout=1.1)
    begin(attempt().run, "x", job)
    (tmp_path / "go").touch()
    child = pid_in(tmp_path / "child")
    assert eventually(lambda: not alive(child))


@pytest.mark.parametrize("name", ["TERM", "USR1"])
def test_a_script_that_signals_its_own_group_keeps_its_status(attempt, script, name, either):
    text = f"trap '' {name}; sleep 0.05; kill -s {name} 0; echo after; exit 4"
    outcome = finish(attempt().run, "x", script(text))
    assert (outcome.code, outcome.output) == (4, "after\n")


@pytest.mark.parametrize("portable", [False, True], ids=["native Python", "portable Python"])
def test_signals_that_the_worker_ignores_reach_the_script(
    attempt, script, either, own_supervisor, monkeypatch, portable
):
    if portable:
        monkeypatch.setattr(os, "posix_spawn", Mock(side_effect=NotImplementedError))
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        outcome = finish(attempt().run, "x", script("kill -HUP $$; exit 0"))
    finally:
        signal.signal(signal.SIGHUP, before)
    assert outcome.code == 128 + signal.SIGHUP


@pytest.mark.parametrize("hangup", [signal.SIG_DFL, signal.SIG_IGN], ids=["plain", "nohup"])
def test_a_script_gets_no_descriptor_and_leaves_no_zombie(
    attempt, script, tmp_path, monkeypatch, hangup, wrapped
):
    monkeypatch.setattr(spawn, "_STOP_SIGNALS", (signal.SIGHUP,))
    reading, writing = os.pipe()
    os.set_inheritable(writing, True)
    job = script(f"echo $$ >pid; {until_exists('go')}")
    before = signal.signal(signal.SIGHUP, hangup)
    try:
        begin(attempt().run, "x", job)
    finally:
        signal.signal(signal.SIGHUP, before)
        os.close(writing)
    wrapper = os.getsid(pid_in(tmp_path / "pid"))
    assert wrapper != os.getsid(0)
    with open(reading, "rb") as pipe:
        assert select.select([pipe], [], [], PATIENCE)[0]
    (tmp_path / "go").touch()
    assert eventually(lambda: not psutil.pid_exists(wrapper))


@pytest.mark.parametrize(
    ("claim", "ending"), [(b"", Ending.EXITED), (b"\0\xff 1 2\n", Ending.VANISHED)]
)
def test_a_claim_counts_once_it_is_a_line(attempt, script, state, claim, ending):
    (state / "work/1/x.run").mkdir(parents=True)
    (state / "work/1/x.run/claim").write_bytes(claim)
    assert finish(attempt().run, "x", script("true")).ending is ending


def test_a_reused_pid_is_neither_waited_for_nor_signalled(attempt, script, state):
    with subprocess.Popen(["sleep", "60"], start_new_session=True) as stranger:
        try:
            folder = state / "work/1/x.run"
            folder.mkdir(parents=True)
            (folder / "claim").write_text(f"{stranger.pid} 0123456789abcdef 60\n")
            (folder / "seen").write_text("0.01\n")
            assert finish(attempt().run, "x", script("true")).ending is Ending.VANISHED
            finish(attempt(2).enter)
            assert stranger.poll() is None
        finally:
            stranger.kill()


def test_a_start_that_a_power_cut_may_have_hidden_is_not_repeated(
    attempt, script, state, tmp_path, monkeypatch
):
    synced = []
    with monkeypatch.context() as before:
        before.setattr("trueup.runner.run.boot_id", lambda: "an-earlier-boot")
        before.setattr("trueup.runner.run.sync_folder", synced.append)
        finish(attempt().run, "x", script("echo x >>runs"))
    # Only the entries of synced folders are left.
    assert synced == [state / "work", state]
    shutil.rmtree(state / "work/1/x.run")
    assert attempt().run("x", script("echo x >>runs")).ending is Ending.VANISHED
    assert (tmp_path / "runs").read_text() == "x\n"


def test_output_that_was_cut_short_is_not_taken_for_the_whole(attempt, script, state):
    job = script("echo whole")
    finish(attempt().run, "x", job)
    (state / "work/1/x.run/output").write_text("who")
    assert finish(attempt().run, "x", job).ending is Ending.VANISHED


@pytest.mark.parametrize(
    ("env", "folder", "message"),
    [
        ({}, "missing", "missing, does not exist"),
        ({"A": "a\0b"}, ".", "holds a NUL"),
        ({"A": "a" * (4 << 20)}, ".", "too large"),
    ],
)
def test_what_cannot_start_says_why(attempt, script, tmp_path, env, folder, message):
    job = replace(script("true", env=env), folder=tmp_path / folder)
    with pytest.raises(DriverError, match=message) as raised:
        attempt().run("x", job)
    assert raised.value.kind is ErrorClass.PERMANENT


def test_run_once_waits_and_leaves_no_trace(script, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert run_once(script("echo seen; exit 3")).cause == "exit 3: seen"
    assert list(tmp_path.iterdir()) == []
