"""What only a real process shows: terminals, signals, pipes and locales."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.stacks import HELD, command, file, write
from tests.support.cli import PATIENCE, finish, on_terminal, read_until, run, started, wait_until


def test_version(trueup):
    assert re.fullmatch(r"trueup \d+\.\d+\S*\n", trueup("--version").out)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("app", ["apply"]),
        ("status a", ["app"]),
        ("logs a", ["app/db", "app/web"]),
        ("why app/w", ["app/web"]),
        ("status --state nowhere a", []),
    ],
)
def test_completion(trueup, monkeypatch, typed, offered):
    write(web=file("a"), db=file("b"))
    trueup("apply", "app.yaml")
    monkeypatch.setenv("_TRUEUP_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"trueup {typed}")
    monkeypatch.setenv("COMP_CWORD", str(len(typed.split())))
    assert trueup().out.split() == offered
    assert not Path("nowhere").exists()


@pytest.mark.parametrize(
    ("arguments", "reply", "code", "phases"),
    [
        ("destroy app", "y\n", 0, []),
        ("destroy app", "\n", 2, ["ready"]),
        ("forget app/a", "\x04", 2, ["ready"]),
        ("state restore copy.db", "yes\n", 0, ["ready"]),
    ],
)
def test_a_terminal_is_asked(trueup, arguments, reply, code, phases):
    write(a=file("a"))
    trueup("apply", "app.yaml")
    trueup("state", "backup", "copy.db")
    with on_terminal(*arguments.split(), env={"NO_COLOR": "1"}) as terminal:
        terminal.expect("[y/N]")
        terminal.type(reply)
        assert terminal.finish() == code
    assert not re.search(r"\x1b\[[\d;]*m", terminal.text)
    assert [each["phase"] for each in trueup("status", "app", "--json").json["resources"]] == phases


def test_ctrl_c_at_the_prompt_which_shows_the_plan_though_output_is_redirected(trueup):
    write(a=file("a"))
    trueup("apply", "app.yaml")
    with on_terminal("destroy", "app", stdout=subprocess.DEVNULL) as terminal:
        terminal.expect("[y/N]")
        terminal.process.send_signal(signal.SIGINT)
        assert terminal.finish() == 130
    assert "1 to delete" in terminal.text
    assert Path("a").exists()


def test_live_progress_fits_the_screen():
    behind = {f"a-rather-long-name-{n}": file(f"f{n}", depends_on=["slow"]) for n in range(30)}
    write(slow=command(HELD), **behind)
    with on_terminal("apply", "app.yaml", size=(10, 60), env={"NO_COLOR": "1"}) as terminal:
        terminal.expect("running create")
        terminal.expect("\x1b[8A")
        Path("go").touch()
        assert terminal.finish() == 0
    frames = re.findall(r"\x1b\[J([^\x1b]*)\x1b\[(\d+)A", terminal.text)
    assert frames
    for drawn, height in frames:
        assert int(height) <= 8
        assert all(len(row) < 60 for row in drawn.splitlines()[-int(height) :])
    assert terminal.text.endswith("apply succeeded\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_run_tidily_and_a_rerun_continues(trueup, number):
    write(a=command(f"echo >> made; {HELD}"))
    with started("apply", "app.yaml", "--json") as apply:
        wait_until(Path("begun").exists)
        apply.send_signal(number)
        ran = finish(apply)
    assert (ran.code, ran.last_line) == (130, "apply interrupted; rerun it to continue")
    assert ran.json["unfinished"][0]["name"] == "a"
    Path("go").touch()
    trueup("apply", "app.yaml")
    assert Path("made").read_text() == "\n"


def test_a_signal_during_planning_does_not_wait_for_the_plan(trueup):
    write(a=command(check=f"if [ -e hang ]; then {HELD}; fi"))
    trueup("apply", "app.yaml")
    Path("hang").touch()
    with started("apply", "app.yaml") as apply:
        wait_until(Path("begun").exists)
        apply.send_signal(signal.SIGINT)
        assert finish(apply).code == 130
    assert trueup("status", "app", "--json").json["run"] == 1


def test_the_second_signal_is_not_put_off():
    script = (
        "import signal; from trueup.cli.signals import Signals\n"
        "with (signals := Signals()).handled():\n"
        "    signals.patient = True\n"
        "    for word in ('first', 'second'):\n"
        "        signal.raise_signal(signal.SIGINT)\n"
        "        print(word, flush=True)"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=PATIENCE)
    assert ran.stdout == b"first\n"


def test_a_closed_pipe_does_not_wreck_a_run():
    write(a=file("a"))
    reading, writing = os.pipe()
    os.close(reading)
    try:
        assert run("apply", "app.yaml", stdout=writing, stderr=writing).code == 0
    finally:
        os.close(writing)
    assert Path("a").exists()


@pytest.mark.parametrize(
    ("arguments", "before", "after"),
    [("events app", "apply succeeded", "replace succeeded"), ("logs app/a", "made 1", "made 2")],
)
def test_following_ends_quietly_when_the_reader_leaves(trueup, arguments, before, after):
    write(a=command("echo >> made; echo made $(wc -l < made)"))
    trueup("apply", "app.yaml")
    with started(*arguments.split(), "-f") as follower:
        read_until(follower.stdout.fileno(), before)
        trueup("replace", "app/a", "--yes")
        assert before.encode() not in read_until(follower.stdout.fileno(), after)
        follower.stdout.close()
        assert (follower.wait(PATIENCE), follower.stderr.read()) == (0, b"")


def test_an_ascii_locale():
    write(a=command(r"printf 'na\303\257ve' >&2; exit 1"), café=file("b", depends_on=["a"]))
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    with on_terminal("apply", "app.yaml", env=ascii_only) as terminal:
        assert terminal.finish() == 1
    assert terminal.text.isascii() and r"caf\xe9" in terminal.text
    assert r"apply failed: create failed on a: exit 1: na\xefve" in terminal.text
