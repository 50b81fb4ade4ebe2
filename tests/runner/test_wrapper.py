"""What only `wrapper.sh` has to get right."""

import shutil

import pytest

from tests.runner.support import finish
from tests.runner.test_output import AWKWARD
from trueup.runner import launch

pytestmark = pytest.mark.usefixtures("wrapped")


def test_output_is_exact_when_it_floods_just_as_the_timer_interrupts(attempt, script, monkeypatch):
    expected = "".join(f"{n}\n" for n in range(1, 3001))
    for number, gather in enumerate([0.001, 0.002, 0.003, 0.005, 0.008]):
        monkeypatch.setattr(launch, "_GATHER", gather)
        assert finish(attempt().run, str(number), script("seq 3000")).output == expected


@pytest.mark.parametrize("shell", [["bash", "--posix"], ["busybox", "sh"]], ids=lambda s: s[0])
def test_the_wrapper_runs_under_other_shells(attempt, script, tmp_path, monkeypatch, shell):
    if not shutil.which(shell[0]):
        pytest.skip(f"{shell[0]} is not installed")
    (tmp_path / "other.sh").write_text(f'exec {" ".join(shell)} "{launch.WRAPPER}" "$1"')
    monkeypatch.setattr(launch, "WRAPPER", tmp_path / "other.sh")
    text = "".join(AWKWARD)
    job = script('printf %s "$S"; exit 5', env={"S": text}, secrets=tuple(AWKWARD))
    outcome = finish(attempt().run, "x", job)
    assert (outcome.output, outcome.cause) == (text, "exit 5: " + "***" * len(AWKWARD))
    every = bytes(range(256)) * 2
    (tmp_path / "every").write_bytes(every)
    assert finish(attempt().run, "e", script("cat every")).raw == every.replace(b"\0", b"")
    daemon = finish(attempt().run, "z", script("sleep 60 & echo left"))
    assert (daemon.code, daemon.output) == (0, "left\n")
    wide = finish(attempt().run, "w", script("printf '%20000s\\n'; sleep 60 &"))
    assert wide.output == " " * 20000 + "\n"
    assert finish(attempt().run, "y", script("sleep 60", timeout=0.1)).cause.startswith("timed")
