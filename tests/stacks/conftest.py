"""Stacks of real scripts. The folder `world` is their provider: one file per object."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import yaml

import trueup

ROOT = Path(__file__).parents[2]
OBJECT = "world/$TRUEUP_RESOURCE.$TRUEUP_UID"


def command(*, then="", check=True, keys=None, **properties):
    """A well-behaved resource. `then` runs once its object exists, still inside `create`."""
    scripts = {
        "create": f"echo create $TRUEUP_RESOURCE >> journal; touch {OBJECT}; {then or ':'}",
        "delete": f"echo delete $TRUEUP_RESOURCE >> journal; rm -f {OBJECT}",
    }
    if check:
        scripts["check"] = f"test -e {OBJECT} || exit 3"
    return {"type": "Trueup::Command", "properties": {**scripts, **properties}, **(keys or {})}


def gate(name):
    """Shell text that says it has been reached, and waits until the test opens it."""
    arrive = f"echo $$ > {name}.tmp; mv {name}.tmp {name}.at"
    return f"{arrive}; until [ -e {name}.open ]; do sleep 0.02; done"


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Site:
    def __init__(self, folder):
        self.folder = folder
        self.file = folder / "app.yaml"
        self._children = []
        (folder / "world").mkdir(parents=True)

    def write(self, resources, **sections):
        self.file.write_text(yaml.safe_dump({**sections, "resources": resources}, sort_keys=False))
        return self

    def plan(self, **options):
        return trueup.plan(self.file, **options)

    def actions(self, **options):
        return {action.resource: action.action for action in self.plan(**options).actions}

    def apply(self, **options):
        return trueup.apply(self.file, **{"yes": True, "timeout": 60, **options})

    def applied(self, **options):
        result = self.apply(**options)
        assert result.ok, result.verdict
        return result

    def destroyed(self, **options):
        result = trueup.destroy("app", timeout=60, **options)
        assert result.ok, result.verdict
        assert self.objects() == []
        return result

    def phases(self):
        return {each.name: each.phase for each in trueup.status("app").resources}

    def objects(self):
        return sorted(os.listdir(self.folder / "world"))

    def names(self):
        return [each.split(".")[0] for each in self.objects()]

    def journal(self):
        """What the scripts have done since the last time."""
        path = self.folder / "journal"
        lines = path.read_text().splitlines() if path.exists() else []
        path.unlink(missing_ok=True)
        return lines

    def reached(self, name):
        """The pid of the script, once it is at the gate."""
        until((self.folder / f"{name}.at").exists)
        return int((self.folder / f"{name}.at").read_text())

    def touch(self, name):
        (self.folder / name).touch()

    def start(self, *arguments, module="trueup", **variables):
        child = subprocess.Popen(
            [sys.executable, "-m", module, *map(str, arguments)],
            cwd=ROOT,
            env={**os.environ, **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._children.append(child)
        return child

    def kill_at(self, name, *arguments):
        """Run the command and kill -9 it once a script is at the gate. Returns the script's pid."""
        child = self.start(*(arguments or ("apply", self.file, "--yes")))
        pid = self.reached(name)
        child.kill()
        assert child.wait() == -signal.SIGKILL
        return pid

    def close(self):
        for child in self._children:
            child.kill()
            child.communicate()
        try:
            trueup.destroy("app", allow_data_loss=True, timeout=10)
        except trueup.InputError:
            shutil.rmtree(self.folder)


@pytest.fixture
def site(tmp_path, own_state):
    site = Site(tmp_path / "a folder")
    yield site
    site.close()
