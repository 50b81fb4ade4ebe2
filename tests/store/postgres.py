"""A PostgreSQL cluster of the tests' own, which listens only on a Unix socket."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.cli import PATIENCE, wait_until


def find_binaries():
    on_path = shutil.which("initdb")
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), *filter(None, [on_path])]
    return Path(found[0]).resolve().parent if found else None


class Cluster:
    def __init__(self, folder, binaries, *, fsync):
        self.folder = folder
        self._binaries = binaries
        self._settings = [f"--fsync={'on' if fsync else 'off'}", "--listen_addresses="]
        self._options = {"cwd": folder, "env": {"LC_ALL": "C"}, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            user = pwd.getpwnam("nobody")
            os.chown(folder, user.pw_uid, user.pw_gid)
            self._options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        initdb = [binaries / "initdb", "data", "--no-sync", "-Utrueup", "-Atrust", "-EUTF8"]
        subprocess.run(initdb, check=True, timeout=PATIENCE, **self._options)

    def start(self):
        postgres = [self._binaries / "postgres", "-Ddata", "-k", self.folder, *self._settings]
        with Path(self.folder, "log").open("ab") as log:
            self._server = subprocess.Popen(postgres, stderr=log, **self._options)
        probe = [self._binaries / "pg_isready", "-h", self.folder, "-Utrueup", "-dpostgres"]
        wait_until(
            lambda: (
                self._server.poll() is not None
                or subprocess.run(probe, **self._options).returncode == 0
            )
        )
        assert self._server.poll() is None, Path(self.folder, "log").read_text()

    def stop(self):
        """With no checkpoint, so that it starts again as after a crash."""
        self._server.send_signal(signal.SIGQUIT)
        self._server.wait(PATIENCE)

    @contextmanager
    def down(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def url(self, database):
        return f"postgresql://trueup@/{database}?host={self.folder}"

    def execute(self, statement, url=None):
        import psycopg

        with psycopg.connect(url or self.url("postgres"), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_database(self):
        name = f"store_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def drop_databases(self):
        for (name,) in self.execute("SELECT datname FROM pg_database WHERE datname LIKE 'store_%'"):
            self.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def running_cluster(binaries, *, fsync=False):
    # Not under pytest's folder: a socket's path is short, and another user has to reach it.
    with tempfile.TemporaryDirectory(prefix="trueup-pg-", dir="/tmp") as folder:
        cluster = Cluster(folder, binaries, fsync=fsync)
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()


@pytest.fixture(scope="session")
def postgres_server():
    binaries = find_binaries()
    if binaries is None:
        reason = "PostgreSQL's server is not installed: no initdb on PATH or in /usr/lib/postgresql"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    with running_cluster(binaries) as cluster:
        yield cluster


@pytest.fixture
def postgres(postgres_server, tmp_path, monkeypatch):
    """The cluster. With a store on it, logs and the key go to the user's state folder."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    yield postgres_server
    postgres_server.drop_databases()
