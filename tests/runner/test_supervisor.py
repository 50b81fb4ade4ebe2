"""Scripts that share a supervisor, and what becomes of them when it is killed, frozen or full."""

import itertools
import math
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.runner.support import PATIENCE, alive, begin, eventually, finish, pid_in, until_exists
from tests.runner.workers import killed_at
from trueup.model.errors import DriverError, ErrorClass
from trueup.runner import Attempt, Ending, Run, launch, supervised
from trueup.runner.supervisor.job import Job

pytestmark = pytest.mark.usefixtures("own_supervisor")

HELD = f"echo $PPID >supervisor; echo $$ >pid; {until_exists('go')}"


def test_it_outlives_its_worker_and_signals_and_ends_with_its_last_script(
    attempt, script, tmp_path
):
    job = script(f"{HELD}; echo made")
    killed_at(math.inf, begin, attempt().run, "x", job)
    supervisor = pid_in(tmp_path / "supervisor")
    for number in signal.SIGTERM, signal.SIGHUP, signal.SIGINT:
        os.kill(supervisor, number)
    (tmp_path / "go").touch()
    eventually(lambda: not alive(supervisor))
    assert attempt().run("x", job).output == "made\n"


def test_a_kill_is_noticed_its_scripts_are_ended_and_another_takes_over(attempt, script, tmp_path):
    job = script("echo $PPID >supervisor; echo $$ >pid; exec env -i sleep 60", timeout=600)
    begin(attempt().run, "x", job)
    pid = pid_in(tmp_path / "pid")
    os.kill(pid_in(tmp_path / "supervisor"), signal.SIGKILL)
    assert finish(attempt().run, "x", job).cause == "the script vanished"
    assert not alive(pid)
    assert finish(attempt().run, "y", script("echo on")).output == "on\n"


def test_killed_at_any_point_of_a_start_it_leaves_no_script_unrecorded(script, state, tmp_path):
    for point in itertools.count():
        attempt, job = Attempt(state / str(point), 1), script(f"echo >>runs{point}; sleep 60")
        run = Run(attempt.workdir / "1/x.run")
        run.folder.mkdir(parents=True)
        order = supervised._order(job, run.folder, attempt.workdir, 1)
        killed = killed_at(point, Job(order).start)
        if run.is_claimed():
            assert finish(attempt.run, "x", job).ending is Ending.VANISHED
            assert not run.processes()
        else:
            assert not (tmp_path / f"runs{point}").exists()
            assert finish(attempt.run, "x", script(f"echo >>runs{point}")).code == 0
            assert (tmp_path / f"runs{point}").read_text() == "\n"
        if not killed:
            break
    assert point > 5


def test_a_frozen_one_is_passed_over_and_starts_nothing_twice(
    attempt, script, state, tmp_path, monkeypatch
):
    begin(attempt().run, "x", script(HELD))
    pid, frozen = pid_in(tmp_path / "pid"), pid_in(tmp_path / "supervisor")
    os.kill(frozen, signal.SIGSTOP)
    try:
        os.utime(state / "work/1/x.run/claim", (0, 0))
        assert finish(attempt().run, "x", script(HELD)).ending is Ending.TIMED_OUT
        assert not alive(pid)
        retire = supervised._current.retire

        def retire_and_be_patient(supervisor):
            monkeypatch.setattr(launch, "CLAIM_PATIENCE", PATIENCE)
            return retire(supervisor)

        monkeypatch.setattr(launch, "CLAIM_PATIENCE", 0)
        monkeypatch.setattr(supervised._current, "retire", retire_and_be_patient)
        assert finish(attempt().run, "y", script("echo run >>runs")).code == 0
    finally:
        os.kill(frozen, signal.SIGCONT)
    eventually(lambda: not alive(frozen))
    assert (tmp_path / "runs").read_text() == "run\n"


def test_no_more_than_64_share_one(script, state, tmp_path):
    attempts = [Attempt(state / str(n), 1) for n in range(70)]
    job = script("echo $PPID >>parents; exec sleep 60", read_only=True)
    with ThreadPoolExecutor(35) as pool:
        list(pool.map(lambda each: begin(each.run, "x", job), attempts))
    parents = tmp_path / "parents"
    eventually(lambda: parents.exists() and len(parents.read_text().split()) == 70)
    assert 2 <= len(set(parents.read_text().split())) < 10
    for supervisor in set(parents.read_text().split()):
        children = psutil.Process(int(supervisor)).children()
        assert len(children) <= 64
        for child in children:
            child.terminate()


def test_a_flood_delays_no_other_script(attempt, script):
    begin(attempt().run, "x", script("yes", timeout=600, log=None))
    assert finish(attempt().run, "y", script("echo heard")).output == "heard\n"


def test_it_keeps_no_descriptor_of_a_script_and_hands_on_none(attempt, script):
    supervisor = psutil.Process(int(finish(attempt().run, "x", script("echo $PPID")).output))
    listing = finish(attempt().run, "y", script("ls /proc/$$/fd; true")).output
    assert listing.split() == ["0", "1", "2"]
    with pytest.raises(DriverError, match="too large"):
        attempt().run("z", script("true", env={"A": "a" * (1 << 18)}))
    # Its own three, and a pipe for signals.
    assert eventually(lambda: supervisor.num_fds() == 5)


def test_a_background_child_survives_a_kill_of_the_supervisor(attempt, script, state, tmp_path):
    job = script(f"({until_exists('go')}; echo later hunter2) & echo $PPID", secrets=("hunter2",))
    supervisor = psutil.Process(int(finish(attempt().run, "x", job).output))
    (relay,) = supervisor.children()
    supervisor.kill()
    eventually(lambda: not alive(supervisor.pid))
    (tmp_path / "go").touch()
    eventually(lambda: not alive(relay.pid))
    assert (state / "log").read_text().endswith("later ***\n")


def test_a_stop_is_seen_through_though_its_worker_is_gone(attempt, script, state, tmp_path):
    stubborn = "sh -c 'trap \"\" TERM; echo $$ >child; exec sleep 600' & wait"
    begin(attempt().run, "x", script(stubborn, timeout=600))
    child = pid_in(tmp_path / "child")
    assert not Run(state / "work/1/x.run").stop()
    assert eventually(lambda: not alive(child))


def test_it_does_not_sit_out_the_grace_of_a_script_that_is_gone(attempt, script, tmp_path):
    job = script("echo $PPID >supervisor; exec sleep 600", timeout=600, grace=600)
    killed_at(math.inf, begin, attempt().run, "x", job)
    supervisor = pid_in(tmp_path / "supervisor")
    finish(attempt(2).enter)
    assert eventually(lambda: not alive(supervisor))


def test_the_workers_python_settings_do_not_reach_it(attempt, script, monkeypatch):
    monkeypatch.setenv("PYTHONVERBOSE", "2")
    assert finish(attempt().run, "x", script("echo $PYTHONVERBOSE")).output == "2\n"


def test_if_none_answers_the_script_is_given_up_and_barred(
    attempt, script, state, tmp_path, monkeypatch
):
    (tmp_path / "mute.py").write_text(
        "import select\np = select.poll()\np.register(0, 0)\np.poll()"
    )
    monkeypatch.setattr(supervised, "_PROGRAM", tmp_path / "mute.py")
    monkeypatch.setattr(launch, "CLAIM_PATIENCE", 0)
    with pytest.raises(DriverError, match="supervisor does not answer"):
        attempt().run("x", script("true"))
    assert Run(state / "work/1/x.run").outcome().ending is Ending.STOPPED


def test_one_that_cannot_start_says_why(attempt, script, tmp_path, monkeypatch):
    monkeypatch.setattr(supervised, "_PROGRAM", tmp_path / "lost.py")
    with pytest.raises(DriverError, match=r"supervisor has ended: .*lost\.py") as raised:
        finish(attempt().run, "x", script("true"))
    assert raised.value.kind is ErrorClass.TRANSIENT
