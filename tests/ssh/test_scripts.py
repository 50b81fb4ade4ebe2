"""Scripts on a host, against a real sshd."""

import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.runner.support import alive, begin, eventually, on_disk, pid_in
from tests.ssh.support import HELD
from tests.support.sshd import hang_up, require, running_sshd
from trueup.drivers.local.nodes import Unreachable
from trueup.model.errors import DriverError, ErrorClass, StillRunning
from trueup.runner import Ending
from trueup.runner.peek import shell_text
from trueup.runner.processes import is_readable

SECRET = "hunter2-'\"$x"


def test_a_script_gets_its_own_variables_and_none_of_the_workers(far, monkeypatch):
    monkeypatch.setenv("LC_OF_THE_WORKER", "private")
    odd = 'it\'s `a` $(b) \\ "c"\né '
    text = 'printf "%s|" "$ODD" "$TRUEUP_RESOURCE" "$PWD" "${LC_OF_THE_WORKER-unset}"; exit 7'
    outcome = far.run(text, env={"ODD": odd, "PATH": "/nowhere"}, capture=True)
    assert (outcome.code, outcome.output) == (7, f"{odd}|thing|{far.home}|unset|")


def test_a_script_can_be_interrupted_like_any_other_process(far):
    assert far.run("kill -s INT $$; sleep 60").code == 128 + signal.SIGINT


def test_the_log_is_streamed_and_masked_and_each_line_comes_once(far):
    far = far.but(secrets=("elsewhere", SECRET))
    text = f'echo "early $PASS elsewhere"; {HELD}; echo "$PASS"'
    options = {"env": {"PASS": SECRET}, "capture": True}
    far.start(text, **options)
    eventually(lambda: "early" in far.log)
    assert not any(
        SECRET in " ".join(p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"])
    )
    far.go()
    assert far.run(text, **options).output == f"early {SECRET} elsewhere\n{SECRET}\n"
    far.run("echo more", "next")
    assert far.log == "--- job ---\nearly *** ***\n***\n--- next ---\nmore\n"
    assert SECRET.encode() not in on_disk(far.folder)


def test_a_host_is_told_no_secret_that_its_script_does_not_use(far):
    wrapper = psutil.Process(far.but(secrets=("unrelated",)).start(HELD)).parent()
    assert "TRUEUP_RUN_SECRET_1" in wrapper.environ()
    assert "unrelated" not in str(wrapper.environ())
    far.go()


def test_the_bell_rings_when_the_script_ends(far):
    far.start(HELD)
    with pytest.raises(StillRunning) as running:
        far.call(HELD)
    with open(running.value.bell()) as bell:
        assert not is_readable(bell.fileno(), 0)
        far.go()
        assert is_readable(bell.fileno(), 30)
    assert far.call(HELD).code == 0


@pytest.mark.parametrize("mishap", ["dropped", "forgotten", "sshd restarted"])
def test_a_script_outlives_its_connection_and_is_not_started_again(far, sshd, mishap):
    pid = far.start(f"{HELD}; echo done", capture=True)
    if mishap == "dropped":
        sshd.signal_sessions(signal.SIGKILL)
    elif mishap == "forgotten":
        hang_up()
    else:
        sshd.stop()
        sshd.start()
    begin(lambda: far.call(HELD, capture=True))
    assert alive(pid)
    far.go()
    assert far.run(HELD, capture=True).output == "done\n"
    assert far.run(HELD, capture=True).output == "done\n"
    assert (far.here / "runs").read_text() == "x\n"


def test_a_higher_attempt_ends_lower_work_and_the_host_refuses_a_lower_one(far):
    pid = far.start('timeout 600 sleep 600 & echo $! >"$HERE/child"; wait')
    child = pid_in(far.here / "child")
    later = far.but(attempt=2).run(f"ps -o stat= -p {pid},{child} | grep -v Z", capture=True)
    assert later.output == ""
    hang_up()
    for name in ("job", "other"):
        with pytest.raises(DriverError, match="a later attempt has taken over") as refusal:
            far.run('touch "$HERE/ran"', name)
        assert refusal.value.kind is ErrorClass.CONFLICT
    assert not (far.here / "ran").exists()
    assert [each.name for each in far.folder.iterdir() if each.is_dir()] == ["2"]


@pytest.mark.sweep_only
def test_a_script_that_ignores_term_is_killed_by_the_next_attempt(far):
    pid = far.start("trap '' TERM; touch \"$HERE/deaf\"; sleep 600")
    eventually((far.here / "deaf").exists)
    far.but(attempt=2).enter()
    assert not alive(pid)


def test_what_a_finished_script_left_running_is_left_alone(far):
    assert far.run('sleep 600 & echo $! >"$HERE/daemon"').code == 0
    far.but(attempt=2).enter()
    assert alive(pid_in(far.here / "daemon"))


def test_the_deadline_holds_with_nobody_connected(far):
    pid = far.start("echo stuck; sleep 600", timeout=1)
    hang_up()
    eventually(lambda: not alive(pid))
    assert far.run("", timeout=1).cause.startswith("timed out after 1s")


@pytest.mark.parametrize("proc", ["/proc", "/nonexistent"])
def test_a_killed_wrapper_is_a_vanished_script_and_the_rest_is_ended(far, monkeypatch, proc):
    hang_up()
    monkeypatch.setattr("trueup.runner.remote.shell.PROC", proc)
    pid = far.start("sleep 600")
    psutil.Process(pid).parent().kill()
    assert far.run("").ending is Ending.VANISHED
    assert not alive(pid)
    hang_up()


def test_a_stranger_with_a_recorded_pid_is_not_signalled(far):
    far.run("true")
    run = far.folder / "1" / "job.run"
    with subprocess.Popen(["sleep", "600"], start_new_session=True) as stranger:
        try:
            (run / "claim").write_text(f"{stranger.pid} 0123456789abcdef 60\n")
            (run / "status").unlink()
            (run / "seen").write_text("0.01\n")
            far.but(attempt=2).enter()
            assert stranger.poll() is None
        finally:
            stranger.kill()


def test_a_look_in_a_plan_disturbs_nothing_and_leaves_nothing(far):
    pid = far.start(HELD)
    assert far.but(attempt=None).call("echo seen", heading="", capture=True).output == "seen\n"
    assert alive(pid)
    assert not list(far.folder.parent.glob("once-*"))
    far.go()


def test_many_scripts_and_looks_share_one_login(far, sshd):
    hang_up()
    before = sshd.logins
    # More than sshd allows sessions on a connection, or logins at a time.
    os.mkfifo(far.here / "gate")
    gate = os.open(far.here / "gate", os.O_RDWR)
    for number in range(12):
        far.start('read -r line <"$HERE/gate"', f"job{number}")
    questions = [("exit $CODE", {"CODE": str(code)}) for code in range(100)]
    assert [each.code for each in far.node.peek_all(far.target, questions)] == list(range(100))
    os.write(gate, b"\n" * 12)
    assert {far.run("exit 1", f"job{number}").code for number in range(12)} == {0}
    os.close(gate)
    assert sshd.logins == before + 1


def test_a_silent_host_is_unreachable_and_its_script_is_still_there_afterwards(far, sshd):
    far.start(HELD)
    hang_up()
    assert far.node.answers()
    hasty = far.but(node={"patience": 0.5})
    sshd.signal_sessions(signal.SIGSTOP)
    try:
        with pytest.raises(Unreachable, match=r"has not answered for 500ms") as error:
            hasty.run(HELD)
    finally:
        sshd.signal_sessions(signal.SIGKILL)
    assert (error.value.kind, error.value.in_doubt) == (ErrorClass.TRANSIENT, True)
    far.go()
    assert far.run(HELD).code == 0
    assert (far.here / "runs").read_text() == "x\n"


def test_a_call_that_was_abandoned_starts_nothing_when_the_host_comes_up(far, sshd, monkeypatch):
    monkeypatch.setattr("trueup.runner.remote.run._MANDATE", 0)
    hang_up()
    sshd.stop()
    with pytest.raises(StillRunning) as running:
        far.call('touch "$HERE/ran"')
    with open(running.value.bell()) as bell:
        sshd.start()
        assert is_readable(bell.fileno(), 30)
    assert not (far.here / "ran").exists()


def test_old_folders_are_cleared_but_keep_their_fence(far):
    living, gone = far.but(attempt=5), far.but(uid="f" * 32, attempt=5, deleting=True)

    def sweep_after(days, done):
        then = time.time() - days * 86400
        folders = list(far.home.glob(".local/state/trueup-node/*"))
        for each in (living, gone):
            for path in [each.folder, *each.folder.iterdir()]:
                os.utime(path, (then, then))
        for stamp in [path for path in folders if path.name == "swept"]:
            stamp.unlink()
        hang_up()
        assert far.node.answers()
        eventually(done)

    for each in (living, gone):
        each.run('echo x >>"$HERE/runs"')
    sweep_after(2, lambda: not (gone.folder / "sent").exists())
    assert gone.run('echo x >>"$HERE/runs"').ending is Ending.VANISHED
    assert living.run('echo x >>"$HERE/runs"').code == 0
    doomed = gone.folder
    sweep_after(31, lambda: not doomed.exists() and not (living.folder / "sent").exists())
    assert sorted(path.name for path in living.folder.rglob("*")) == ["5", "expired"]
    with pytest.raises(DriverError, match="a later attempt"):
        living.but(attempt=4).enter()
    assert (far.here / "runs").read_text() == "x\nx\n"


def test_a_rotated_log_arrives_whole(far, monkeypatch):
    monkeypatch.setattr("trueup.runner.remote.run.prepare_log", lambda log: None)
    monkeypatch.setattr("trueup.runner.launch.LOG_LIMIT", 60_000)
    far.target.log.parent.mkdir(parents=True)
    far.run("seq 15000", heading="")
    assert far.log.split() == [str(n) for n in range(1, 15001)]
    assert not (far.folder / "log.1").exists()


def test_what_cannot_be_started_is_said(far):
    with pytest.raises(DriverError, match="holds a NUL"):
        far.run("true", env={"A": "\0"})
    with pytest.raises(DriverError, match=r"could not start.*too long") as error:
        far.run("true", env={"A": "a" * 200_000})
    assert error.value.kind is ErrorClass.PERMANENT


def test_the_library_is_loaded_only_for_a_host_and_is_named_if_missing():
    program = """
import sys
from trueup.drivers.local.nodes import Node
assert "asyncssh" not in sys.modules
sys.modules["asyncssh"] = None
Node("node1").answers()
"""
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert ran.stderr.endswith("needs the 'ssh' extra: pip install 'trueup[ssh]'\n")


def test_job_control_will_do_for_a_host_without_setsid(far, monkeypatch):
    def without_setsid(name):
        return shell_text(name).replace("command -v setsid", "false")

    require(shutil.which("bash"), "bash")
    monkeypatch.setattr("trueup.runner.remote.shell.shell_text", without_setsid)
    with running_sshd("ForceCommand exec bash --posix") as server:
        monkeypatch.setenv("TRUEUP_SSH_CONFIG", str(server.config))
        far = far.but(node={"host": server.address})
        assert far.peek("exit 3").code == 3
        pid = far.start("sleep 600")
        assert far.run("kill -s INT $$; sleep 60", "other").code == 128 + signal.SIGINT
        assert far.run("sleep 60", "late", timeout=0.1).ending is Ending.TIMED_OUT
        assert alive(pid)
        far.but(attempt=2).enter()
        assert not alive(pid)
        assert server.logins == 1
