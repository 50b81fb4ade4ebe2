"""Runs the `console` blocks of a page in one shell, as its reader would."""

import contextlib
import os
import re
import select
import signal
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support.cli import run, wait_until

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
PROGRAMS = Path(sys.executable).parent
# Only bounds a command that has gone wrong. The lab can be slow.
PATIENCE = 600


@dataclass(frozen=True)
class Step:
    command: str
    # Lines that it prints in this order, among others. `...` stands for any text.
    shown: list[str]

    def check(self, code, printed):
        fails = bool(self.shown and re.match(r"\w+ failed: ", self.shown[-1]))
        assert code == int(fails), f"`{self.command}` exited {code}:\n{printed}"
        lines = iter(printed.splitlines())
        for shown in self.shown:
            pattern = ".*".join(map(re.escape, shown.split("...")))
            found = any(re.fullmatch(pattern, line) for line in lines)
            assert found, f"`{self.command}` did not print {shown!r}:\n{printed}"


def steps_of(text):
    blocks = "".join(re.findall(r"^```console\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
    parts = (part.splitlines() for part in re.split(r"^\$ ", blocks, flags=re.MULTILINE)[1:])
    return [Step(command, shown) for command, *shown in parts]


def use_a_free_port(port, *files):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        free = spare.getsockname()[1]
    for file in files:
        file.write_text(file.read_text().replace(str(port), str(free)))


def working_in(folder):
    everyone = (each.info for each in psutil.process_iter(["cwd", "cmdline"]))
    return [each["cmdline"] for each in everyone if Path(each["cwd"] or "/").is_relative_to(folder)]


def follow(page, programs=PROGRAMS):
    """From the page's folder. Its own commands must leave no stack and no process behind."""
    steps = steps_of(page.read_text())
    assert steps, f"{page} shows no command"
    try:
        with _shell(page.parent, programs) as execute:
            for step in steps:
                step.check(*execute(step.command))
            execute("wait")
        wait_until(lambda: not working_in(page.parent))
    finally:
        stacks = run("status", "--json").json["stacks"]
        left = [each["stack"] for each in stacks if each["state"] != "destroyed"]
        for stack in left:
            run("destroy", stack, "--yes")
    assert left == []


@contextlib.contextmanager
def _shell(folder, programs):
    variables = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    variables["PATH"] = f"{programs}{os.pathsep}{variables['PATH']}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with (
        tempfile.NamedTemporaryFile("r") as output,
        subprocess.Popen(["bash"], cwd=folder, env=variables, process_group=0, **pipes) as bash,
    ):

        def execute(command):
            bash.stdin.write(f"{{ {command}\n}} </dev/null >{output.name} 2>&1; echo $?\n".encode())
            ended = select.select([bash.stdout], [], [], PATIENCE)[0]
            printed = Path(output.name).read_text()
            assert ended, f"`{command}` did not end:\n{printed}"
            return int(bash.stdout.readline()), printed

        try:
            yield execute
        finally:
            os.killpg(bash.pid, signal.SIGKILL)
