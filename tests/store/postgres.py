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

from tests.store.support import PATIENCE, eventually


def find_binaries():
    on_path = shutil.which("initdb")
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), *filter(None, [on_path])]
    return Path(found[0]).resolve().parent if found else None


class Cluster:
    def __init__(self, folder):
        self._folder = folder

    def url(self, database):
        return f"postgresql://trueup@/{database}?host={self._folder}"

    def execute(self, statement, url=None):
        import psycopg

        with psycopg.connect(url or self.url("postgres"), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_database(self):
        name = f"store_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)


@contextmanager
def running_cluster(binaries):
    # Not under pytest's folder: a socket's path is short, and another user has to reach it.
    with tempfile.TemporaryDirectory(prefix="trueup-pg-", dir="/tmp") as folder:
        options = {"cwd": folder, "env": {"LC_ALL": "C"}, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            user = pwd.getpwnam("nobody")
            os.chown(folder, user.pw_uid, user.pw_gid)
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        initdb = [binaries / "initdb", "data", "--no-sync", "-Utrueup", "-Atrust", "-EUTF8"]
        subprocess.run(initdb, check=True, timeout=PATIENCE, **options)
        postgres = [binaries / "postgres", "-Ddata", "-F", "-k", folder, "--listen_addresses="]
        server = subprocess.Popen(postgres, **options)
        try:
            probe = [binaries / "pg_isready", "-h", folder, "-Utrueup", "-dpostgres"]
            eventually(
                lambda: (
                    server.poll() is not None or subprocess.run(probe, **options).returncode == 0
                )
            )
            assert server.poll() is None, "PostgreSQL did not start"
            yield Cluster(folder)
        finally:
            server.send_signal(signal.SIGINT)
            server.wait(PATIENCE)
