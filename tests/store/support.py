"""A small local stack that notes each script it runs, and ways to get at its store."""

import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import trueup
from trueup.app import restoring
from trueup.app.settings import Settings, surroundings

PATIENCE = 60
SECRET = "correct-horse-battery"


class Shop:
    """Each object is a file in `made/`, so a leak or a double is there to be counted."""

    def __init__(self, folder, state, name="shop"):
        self.folder, self.state, self.name = folder, state, name
        self.file = folder / f"{name}.yaml"
        (folder / "made").mkdir(parents=True)
        self.write()

    def write(self, *, size="small", count=1, secret=False, gated=False, claims=()):
        """With `gated`, a create waits for `open_gate`. With `secret`, applies need `password`."""
        gate = "until [ -e gate ] || [ ! -d made ]; do sleep 0.02; done; " if gated else ""
        env = {"SIZE": size} | ({"PASSWORD": {"get_param": "password"}} if secret else {})
        properties = {
            "create": f'echo create >> ran; {gate}echo "$SIZE$PASSWORD" > "made/$TRUEUP_UID"',
            "check": 'echo check >> ran; test -e "made/$TRUEUP_UID" || exit 3',
            "delete": 'echo delete >> ran; rm -f "made/$TRUEUP_UID"',
            "env": env,
            "claims": claims,
        }
        resource = {"type": "Trueup::Command", "properties": properties, "timeout": PATIENCE}
        document = {"resources": {f"vm{number}": resource for number in range(count)}}
        if secret:
            document["parameters"] = {"password": {"type": "string", "hidden": True}}
        self.file.write_text(json.dumps(document))
        return self

    def open_gate(self):
        (self.folder / "gate").touch()

    def apply(self, **options):
        return trueup.apply(self.file, state=self.state, yes=True, timeout=PATIENCE, **options)

    def applied(self, **options):
        result = self.apply(**options)
        assert result.ok, result.verdict
        return self

    def destroy(self):
        return trueup.destroy(self.name, state=self.state, timeout=PATIENCE)

    def status(self):
        return trueup.status(self.name, state=self.state)

    def back_up(self, path):
        with surroundings(Settings(self.state)) as around:
            restoring.back_up(around, path)
        return path

    def restore(self, path, *, overwrite=False):
        return restoring.restore(Settings(self.state), path, overwrite=overwrite)

    def made(self):
        return {path.name: path.read_text().strip() for path in (self.folder / "made").iterdir()}

    def ran(self):
        log = self.folder / "ran"
        return log.read_text().split() if log.exists() else []

    @property
    def local(self):
        """Where the logs and the key are."""
        return Settings(self.state).location()[0]

    @property
    def database(self):
        return Path(self.state, "trueup.db")


def sql(database, statement, *values):
    with closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def python(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never came to hold"
        time.sleep(0.01)


_OPEN_AT_ONCE = """
import multiprocessing, sys
from pathlib import Path
import alembic.command
from trueup.store import Store

def work():
    barrier.wait()
    store = Store.open(Path(sys.argv[1]), *sys.argv[2:])
    store.check_writable()
    sys.stdout.write(store.id + "\\n")

fork = multiprocessing.get_context("fork")
barrier = fork.Barrier(6, timeout=30)
workers = [fork.Process(target=work) for _ in range(6)]
for worker in workers:
    worker.start()
for worker in workers:
    worker.join()
"""


def ids_seen_by_six_at_once(folder, *url):
    result = python(_OPEN_AT_ONCE, folder, *url)
    assert result.stderr == ""
    return result.stdout.split()
