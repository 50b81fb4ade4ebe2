"""One start per attempt and one attempt at a time, whatever happens to the workers."""

import itertools
import os
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.runner.support import alive, begin, eventually, finish, pid_in, until_exists
from tests.runner.workers import killed_at
from trueup.model.errors import DriverError, ErrorClass
from trueup.runner import Attempt, Ending, Run, launch

COUNTED = "echo run >>runs"


def test_a_worker_killed_at_any_point_of_the_start_leaves_one_run(script, state, tmp_path):
    for point in itertools.count():
        attempt, job = Attempt(state / str(point), 1), script(f"echo {point} >>runs")
        killed = killed_at(point, begin, attempt.run, "x", job)
        assert finish(attempt.run, "x", job).code == 0
        if not killed:
            break
    assert point > 10
    assert (tmp_path / "runs").read_text().split() == [str(n) for n in range(point + 1)]


def test_racing_starters_make_one_run(script, state, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        for race in range(10):
            attempt, job = Attempt(state / str(race), 1), script(f"{COUNTED}; echo $$")
            racers = [pool.submit(finish, attempt.run, "x", job) for _ in range(4)]
            assert len({racer.result() for racer in racers}) == 1
    assert (tmp_path / "runs").read_text() == "run\n" * 10


def test_a_second_wrapper_does_not_run_the_script(attempt, script, state, tmp_path):
    outcome = finish(attempt().run, "x", script(COUNTED))
    assert launch.launch(script(COUNTED), state / "work/1/x.run", state / "work", 1)
    assert attempt().run("x", script(COUNTED)) == outcome
    assert (tmp_path / "runs").read_text() == "run\n"


def test_racing_wrappers_need_only_the_folder_and_make_one_run(script, state, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        for race in range(10):
            folder = state / str(race)
            folder.mkdir(parents=True)
            racers = [
                pool.submit(launch.launch, script(COUNTED), folder, folder, 1) for _ in range(4)
            ]
            assert [racer.result() for racer in racers].count("") == 1
            assert eventually(Run(folder).outcome).code == 0
    assert (tmp_path / "runs").read_text() == "run\n" * 10


@pytest.mark.parametrize(
    ("line", "ending"),
    [
        ("    superseded 2>", Ending.VANISHED),
        ("    _trueup_timer=\n", Ending.VANISHED),
        ("    pump err 0 &", Ending.VANISHED),
        ('        exec 6<"$_trueup_dir/flushed" 5>"$_trueup_dir/err" 4>"', Ending.VANISHED),
        ("    trap : ", Ending.VANISHED),
        ("    read -r _trueup_rest <&6", Ending.VANISHED),
        ('    finish "exit', Ending.VANISHED),
        ("    exit 0\n", Ending.EXITED),
    ],
)
def test_a_wrapper_killed_at_any_point_leaves_an_ending(
    attempt, script, state, tmp_path, monkeypatch, wrapped, line, ending
):
    source = launch.WRAPPER.read_text()
    assert source.count(line) == 1
    (tmp_path / "wrapper.sh").write_text(source.replace(line, f"kill -9 $$\n{line}"))
    monkeypatch.setattr(launch, "WRAPPER", tmp_path / "wrapper.sh")
    assert finish(attempt().run, "x", script("true", grace=0.05)).ending is ending
    assert eventually(lambda: not Run(state / "work/1/x.run").processes())


def test_a_higher_attempt_first_sees_all_of_the_lower_dead(attempt, script, state, tmp_path):
    own_group = f"{sys.executable} -Sc 'import os, time; os.setpgid(0, 0); time.sleep(60)'"
    begin(attempt(9).run, "x", script(f"{own_group} & echo $! >child; wait"))
    child = pid_in(tmp_path / "child")
    eventually(lambda: os.getpgid(child) == child)
    finish(attempt(10).enter)
    assert not alive(child)
    assert os.listdir(state / "work") == ["10"]


def test_a_worker_that_thaws_is_refused(attempt, script, tmp_path):
    attempt(2).enter()
    with pytest.raises(DriverError, match="later attempt") as raised:
        attempt(1).run("x", script(COUNTED))
    assert raised.value.kind is ErrorClass.CONFLICT
    assert not (tmp_path / "runs").exists()


def test_a_worker_that_thaws_past_its_own_check_is_refused(
    attempt, script, state, tmp_path, either
):
    attempt(10).enter()
    (state / "work/9").mkdir()
    run = Run(state / "work/9/x.run")
    run.start(script(COUNTED), state / "work", 9)
    assert eventually(run.outcome).ending is Ending.STOPPED
    assert not (tmp_path / "runs").exists()


def test_a_background_child_outlives_its_script_and_later_attempts(
    attempt, script, state, tmp_path, either
):
    daemon = f"{until_exists('go')}; echo later hunter2; echo also >&2"
    job = script(f"({daemon}) & echo $!", secrets=("hunter2",))
    child = int(finish(attempt(1).run, "x", job).output)
    try:
        for number in 2, 3:
            finish(attempt(number).run, "x", script("true"))
        assert not (state / "work/1").exists()
        assert alive(child)
    finally:
        (tmp_path / "go").touch()
    eventually(lambda: {"later ***", "also"} <= set((state / "log").read_text().splitlines()))


def test_a_kill_while_clearing_old_attempts_spares_their_daemons(attempt, script, state, tmp_path):
    child = int(finish(attempt(1).run, "x", script("sleep 60 & echo $!")).output)
    try:
        for point in itertools.count():
            copy = Attempt(tmp_path / "copies" / str(point), 2)
            shutil.copytree(
                state / "work",
                copy.workdir,
                symlinks=True,
                ignore=shutil.ignore_patterns("bell"),
            )
            killed = killed_at(point, copy.enter)
            finish(copy.enter)
            assert alive(child)
            if not killed:
                break
    finally:
        os.kill(child, signal.SIGKILL)
