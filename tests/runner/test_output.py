"""What goes in by environment and what comes out: exact, bounded, and without secrets."""

import json
import os
import random
import stat

import psutil
import pytest

from tests.runner.support import begin, eventually, finish, on_disk, pid_in, until_exists
from trueup.runner import launch, supervised
from trueup.runner.script import OUTPUT_LIMIT

pytestmark = pytest.mark.usefixtures("either")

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


@pytest.mark.parametrize("times", [1, 10])
def test_any_bytes_may_be_printed(attempt, script, state, tmp_path, times):
    data = b"0+0 records in\n" + bytes(40_000) + bytes(range(256)) + b"\\\n\n"
    data *= times
    (tmp_path / "data").write_bytes(data)
    outcome = finish(attempt().run, "x", script("cat data"))
    assert outcome.output == data.replace(b"\0", b"").decode(errors="replace")
    assert outcome.raw == data.replace(b"\0", b"")
    assert (state / "log").read_bytes() == data.replace(b"\0", b"")


def test_a_flood_without_newlines_is_bounded(attempt, script, state, monkeypatch):
    for module in launch, supervised:
        monkeypatch.setattr(module, "LOG_LIMIT", 100_000)
    job = script("yes | tr -d '\\n' | head -c 2500000; echo; echo the end; exit 1")
    outcome = finish(attempt().run, "x", job)
    assert outcome.output == "y" * OUTPUT_LIMIT
    assert outcome.last_lines.endswith("yyy | the end")
    assert len(outcome.cause) < 600
    assert len(on_disk(state)) < OUTPUT_LIMIT + 300_000


def test_endless_output_does_not_keep_off_the_deadline(attempt, script):
    outcome = finish(attempt().run, "x", script("yes", timeout=0.3))
    assert outcome.cause.startswith("timed out after 300ms")


@pytest.mark.parametrize("before", [2040, 2048, 4076, 4092, 4096])
@pytest.mark.parametrize("filler", [" ", "\n"])
def test_a_secret_or_the_end_may_straddle_a_block(attempt, script, state, before, filler):
    for name, last in [("secret", "hun\nter2"), ("end", "")]:
        env = {"TEXT": filler * before + last}
        job = script('printf %s "$TEXT"', env=env, secrets=("hun\nter2",))
        assert finish(attempt().run, name, job).output == env["TEXT"]
    assert (state / "log").read_text() == "***".join([filler * before] * 2)


def test_only_the_owner_can_read_logs_and_runs(attempt, script, state):
    finish(attempt().run, "x", script("echo"))
    modes = [stat.S_IMODE(os.stat(state / name).st_mode) for name in ("log", "work")]
    assert modes == [0o600, 0o700]
