import json
import subprocess
from contextlib import ExitStack

import pytest

from tests.cli.conftest import trueup  # noqa: F401
from tests.stacks.conftest import site  # noqa: F401
from tests.support.cli import PATIENCE, started, wait_until
from trueup.app.settings import Settings, surroundings


class Daemon:
    """A real `trueup worker`, which logs to a file."""

    def __init__(self, process, log):
        self.process = process
        self.log = log

    def entries(self):
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]

    def said(self, text, **fields):
        return [e for e in self.entries() if text in e["text"] and fields.items() <= e.items()]

    def expect(self, text, **fields):
        def has_come():
            alive = self.process.poll() is None
            found = self.said(text, **fields)
            assert found or alive, self.log.read_text()
            return found

        wait_until(has_come)
        return self.said(text, **fields)[0]

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0
        assert not [each for each in self.entries() if "traceback" in each]

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def daemon(site, tmp_path):  # noqa: F811
    """Starts one. It is killed before the site is cleared away."""
    logs = []

    def start(*arguments, period="200ms", command="worker", env=None):
        logs.append(tmp_path / f"daemon{len(logs)}.log")
        options = ("--period", period, "--log-format", "json", *arguments)
        with logs[-1].open("wb") as log:
            streams = {"stdout": subprocess.DEVNULL, "stderr": log}
            process = processes.enter_context(started(command, *options, env=env, **streams))
        running = Daemon(process, logs[-1])
        running.expect("started")
        return running

    with ExitStack() as processes:
        yield start


@pytest.fixture
def around(own_state):
    with surroundings(Settings()) as opened:
        yield opened
