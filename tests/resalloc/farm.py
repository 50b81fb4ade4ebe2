"""A resalloc configuration over a folder of pretend machines, and real servers that run it."""

import itertools
import re
import signal
import subprocess
import xmlrpc.client
from contextlib import ExitStack, suppress

import psutil
import yaml

from tests.daemon.conftest import Daemon
from tests.support.cli import run, started, wait_until
from trueup.app.pools import machines
from trueup.app.settings import Settings, surroundings

# The provider: a machine is a file in vms/. Every hook notes its call first.
HOOKS = {
    "cmd_new": 'touch "$FARM/vms/$RESALLOC_NAME"; echo "host-$RESALLOC_ID"',
    "cmd_delete": 'rm -f "$FARM/vms/$RESALLOC_NAME"',
    "cmd_livecheck": 'test -e "$FARM/vms/$RESALLOC_NAME"',
    "cmd_release": "true",
    "cmd_list": 'ls "$FARM/vms"',
}
HANG = 'sleep 600 & echo $! $$ >> "$FARM/pids"; wait'


def hook(name, before=":", after=":"):
    """`before` may exit, to make it fail."""
    note = f'echo "{name} $RESALLOC_NAME" >> "$FARM/calls"'
    return f"{note}; {before}; {HOOKS[name]} || exit; {after}"


def pool(*optional, **keys):
    hooks = {name: hook(name) for name in ("cmd_new", "cmd_delete", *optional)}
    return {"tags": ["x"], "max": 1, "max_starting": 20, "max_prealloc": 20, **hooks, **keys}


def is_dead(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Farm:
    def __init__(self, folder):
        self.folder = folder
        self.config = folder / "etc"
        self.database = folder / "resalloc.sqlite"
        for each in (self.config, folder / "vms"):
            each.mkdir(parents=True)
        for each in ("calls", "pids"):
            (folder / each).touch()
        self.write_server()
        self._open = ExitStack()
        self._numbers = itertools.count()
        self._around = None

    def close(self):
        self._open.close()
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("FARM") == str(self.folder):
                    process.send_signal(signal.SIGKILL)

    def write_server(self, **keys):
        settings = {"hostname": "127.0.0.1", "port": 0, "db_url": f"sqlite:///{self.database}"}
        (self.config / "server.yaml").write_text(yaml.safe_dump(settings | keys))

    def write(self, **pools):
        (self.config / "pools.yaml").write_text(yaml.safe_dump(pools, sort_keys=False))
        return self

    def launch(self, *arguments, cwd=None):
        log = self.folder / f"server{next(self._numbers)}.log"
        with log.open("wb") as stream:
            process = started(
                *("serve", "--resalloc", self.config, "--log-format", "json", *arguments),
                env={"FARM": str(self.folder)},
                cwd=cwd or self.folder,
                stdout=subprocess.DEVNULL,
                stderr=stream,
            )
            return Daemon(self._open.enter_context(process), log)

    def serve(self, *arguments, cwd=None):
        server = self.launch(*arguments, cwd=cwd)
        url = re.search(r"http://\S+", server.expect("listening on")["text"])[0]
        client = xmlrpc.client.ServerProxy(url, allow_none=True, use_builtin_types=True)
        self.client = self._open.enter_context(client)
        return server

    def refused(self):
        ran = run("serve", "--resalloc", self.config, cwd=self.folder)
        assert ran.code == 2, ran.err
        return ran.err

    def borrow(self, *tags, sandbox="box"):
        ticket = self.client.takeTicket(list(tags or ["x"]), sandbox)
        wait_until(lambda: self.client.collectTicket(ticket)["ready"])
        return ticket

    @property
    def around(self):
        self._around = self._around or self._open.enter_context(surroundings(Settings()))
        return self._around

    def machines(self, state=None, pool=None):
        found = machines.list_machines(self.around)
        return [m for m in found if state in (None, m.state) and pool in (None, m.pool)]

    def await_count(self, count, state=None, pool=None):
        wait_until(lambda: len(self.machines(state, pool)) == count)
        return self.machines(state, pool)

    def vms(self):
        return {each.name for each in (self.folder / "vms").iterdir()}

    def plant(self, *names):
        for name in names:
            (self.folder / "vms" / name).touch()

    def calls(self, name=None):
        """The names of the machines that a hook was run for."""
        lines = (line.split(" ", 1) for line in (self.folder / "calls").read_text().splitlines())
        return [machine for called, machine in lines if name in (None, called)]

    def pids(self):
        return [int(pid) for pid in (self.folder / "pids").read_text().split()]

    def flag(self, name, on=True):
        (self.folder / name).touch() if on else (self.folder / name).unlink()
