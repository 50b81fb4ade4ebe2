"""What goes in by environment and what comes out: exact, bounded, and without secrets."""

import json
import os
import random
import shutil
import stat

import psutil
import pytest

from tests.runner.support import begin, eventually, finish, on_disk, pid_in, until_exists
from trueup.runner import launch
from trueup.runner.script import OUTPUT_LIMIT

AWKWARD = [
    "hunter2",
    "-----BEGIN KEY-----\nAbC+/x\n-----END KEY-----\n",
    "a'b\"c $(touch spliced) `x` \\n \\ %s * ? [a-z] &",
    "pässwörd ✓ \u0081\u0088",
]


@pytest.mark.parametrize("secret", AWKWARD)
def test_a_secret_comes_back_exact_and_never_rests_on_disk(attempt, script, state, secret):
    job = script('printf "<%s>" "$S"; printf "(%s)" "$S" >&2', env={"S": secret}, secrets=(secret,))
    outcome = finish(attempt().run, "x", job)
    assert (outcome.output, outcome.last_lines) == (f"<{secret}>", "(***)")
    assert (state / "log").read_text() in ("<***>(***)", "(***)<***>")
    assert secret.strip().encode() not in on_disk(state)


def test_output_is_exact_for_a_worker_that_knows_more_secrets(attempt, script):
    finish(attempt().run, "x", script("echo hunter2", secrets=("hunter2",)))
    later = script("echo hunter2", secrets=("hunter2", "a newer and longer one"))
    assert attempt().run("x", later).output == "hunter2\n"


def test_a_secret_is_masked_inside_json_too(attempt, script, state):
    printed = json.dumps({"key": AWKWARD[1]})
    job = script('printf %s "$S"', env={"S": printed}, secrets=(AWKWARD[1],))
    assert finish(attempt().run, "x", job).output == printed
    assert (state / "log").read_text() == '{"key": "***"}'


def test_a_secret_written_in_two_goes_is_masked(attempt, script, state, tmp_path):
    job = script(f"printf 'is hun'; {until_exists('go')}; echo ter2", secrets=("hun", "hunter2"))
    begin(attempt().run, "x", job)
    eventually(lambda: (state / "log").read_text() == "is ")
    (tmp_path / "go").touch()
    assert finish(attempt().run, "x", job).output == "is hunter2\n"
    assert (state / "log").read_text() == "is ***\n"


@pytest.mark.parametrize("seed", range(3))
def test_overlapping_secrets_are_masked_across_reads(attempt, script, state, tmp_path, seed):
    secrets = ("xyxy", "xyxyz\nx", "zzx", ".yy")
    text = "".join(random.Random(seed).choices("xyz\n.", k=20_000))
    (tmp_path / "text").write_text(text)
    assert finish(attempt().run, "x", script("cat text", secrets=secrets)).output == text
    assert not any(secret in (state / "log").read_text() for secret in secrets)


def test_a_secret_in_the_script_is_in_no_argv_and_no_variable(attempt, script, state, tmp_path):
    job = script(f": hunter2; env; echo $$ >pid; {until_exists('go')}", secrets=("hunter2",))
    begin(attempt().run, "x", job)
    wrapper = psutil.Process(pid_in(tmp_path / "pid")).parent()
    arguments = [each.as_dict(["cmdline"], []) for each in (wrapper, *wrapper.children())]
    assert "hunter2" not in str(arguments)
    (tmp_path / "go").touch()
    assert "hunter2" not in finish(attempt().run, "x", job).output
    assert b"hunter2" not in on_disk(state)


def test_the_wrapper_neither_changes_nor_depends_on_the_scripts_variables(attempt, script):
    env = {"PATH": "/nowhere", "LC_ALL": "C.UTF-8", "text": "mine", "first": "1"}
    job = script('echo "$PATH $LC_ALL $text $first $#"', env=env)
    assert finish(attempt().run, "x", job).output == "/nowhere C.UTF-8 mine 1 0\n"


def test_any_bytes_may_be_printed(attempt, script, state, tmp_path):
    data = b"0+0 records in\n" + bytes(40_000) + bytes(range(256)) + b"\n\n"
    (tmp_path / "data").write_bytes(data)
    outcome = finish(attempt().run, "x", script("cat data"))
    assert outcome.output == data.replace(b"\0", b"").decode(errors="replace")
    assert outcome.raw == data.replace(b"\0", b"")
    assert (state / "log").read_bytes() == data.replace(b"\0", b"")


def test_a_flood_without_newlines_is_bounded(attempt, script, state, monkeypatch):
    monkeypatch.setattr(launch, "LOG_LIMIT", 100_000)
    job = script("yes | tr -d '\\n' | head -c 2500000; echo; echo the end; exit 1")
    outcome = finish(attempt().run, "x", job)
    assert outcome.output == "y" * OUTPUT_LIMIT
    assert outcome.last_lines.endswith("yyy | the end")
    assert len(outcome.cause) < 600
    assert len(on_disk(state)) < OUTPUT_LIMIT + 300_000


def test_endless_output_does_not_keep_off_the_deadline(attempt, script):
    outcome = finish(attempt().run, "x", script("yes", timeout=0.3))
    assert outcome.cause.startswith("timed out after 300ms")


@pytest.mark.parametrize("before", [4070, 4076, 4092, 4096])
def test_a_secret_or_the_end_may_straddle_the_first_block(attempt, script, state, before):
    for name, last in [("secret", "hunter2"), ("end", "")]:
        job = script(f"printf %{before}s; printf '{last}'", secrets=("hunter2",))
        assert finish(attempt().run, name, job).output == " " * before + last
    assert (state / "log").read_text() == "***".join([" " * before] * 2)


@pytest.fixture
def dd(tmp_path, monkeypatch):
    """Put shell text in front of the wrapper's dd."""

    def install(text):
        (tmp_path / "dd").write_text(f'#!/bin/sh\n{text}\nexec {shutil.which("dd")} "$@"\n')
        (tmp_path / "dd").chmod(0o700)
        monkeypatch.setattr(os, "defpath", f"{tmp_path}:{os.defpath}")

    return install


def test_a_quick_script_costs_one_read_of_each_stream(attempt, script, tmp_path, monkeypatch, dd):
    monkeypatch.setattr(launch, "_GATHER", 10)
    dd(f"echo >>{tmp_path}/reads")
    job = script("echo one; sleep 0.02; echo two; echo three >&2")
    assert finish(attempt().run, "x", job).output == "one\ntwo\n"
    assert (tmp_path / "reads").read_text() == "\n\n"


def test_a_dd_that_cannot_gather_will_do(attempt, script, dd):
    dd('case "$*" in *iflag*) echo "dd: unknown operand" >&2; exit 1 ;; esac')
    outcome = finish(attempt().run, "x", script("echo out; echo err >&2"))
    assert (outcome.output, outcome.cause) == ("out\n", "exit 0: err")


def test_only_the_owner_can_read_logs_and_runs(attempt, script, state):
    finish(attempt().run, "x", script("echo"))
    modes = [stat.S_IMODE(os.stat(state / name).st_mode) for name in ("log", "work")]
    assert modes == [0o600, 0o700]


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
    daemon = finish(attempt().run, "z", script("sleep 60 & echo left"))
    assert (daemon.code, daemon.output) == (0, "left\n")
    assert finish(attempt().run, "y", script("sleep 60", timeout=0.1)).cause.startswith("timed")
