"""Real `trueup worker` processes on one PostgreSQL, each as if on a machine of its own."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import trueup
from tests.daemon.conftest import Daemon
from tests.stacks.conftest import ROOT, until
from tests.workers.wire import Wire
from trueup.app import planning
from trueup.controllers.stack import submit
from trueup.engine.leases import reserve
from trueup.store import daemons

# For what takes a lease or two, on a machine that is busy.
PATIENCE = 180


class Worker(Daemon):
    def __init__(self, name, process, log, wire):
        super().__init__(process, log)
        self.name = name
        self.wire = wire

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


class Team:
    def __init__(self, folder, url, yard, around):
        self.folder, self.url, self.yard, self.around = Path(folder), url, yard, around
        self._workers = []

    def command(self, machine, *arguments, skew=0, url=None, **env):
        """What to start, and in what environment, to run `trueup` on that machine."""
        env = os.environ | {
            "MACHINE": machine,
            "SKEW": str(skew),
            "YARD_CALLER": machine,
            "XDG_STATE_HOME": str(self.folder / machine),
            "HOME": str(self.folder / machine),
            "TRUEUP_STATE": url or self.url,
            "PYTHONPATH": os.pathsep.join([str(ROOT), str(self.yard.folder), *sys.path]),
            **env,
        }
        words = [sys.executable, "-m", "tests.workers.machine", *map(str, arguments)]
        return {"args": words, "env": env, "stdin": subprocess.DEVNULL}

    def run(self, machine, *arguments, **env):
        command = self.command(machine, *arguments, **env)
        return subprocess.run(**command, capture_output=True, text=True, timeout=PATIENCE)

    def start(self, machine, *arguments, wired=False, **env):
        wire = Wire(self.url) if wired else None
        arguments = ("worker", "--log-format", "json", *arguments)
        command = self.command(machine, *arguments, url=wire and wire.url, **env)
        log = self.folder / f"{machine}-{len(self._workers)}.log"
        with log.open("wb") as stream:
            process = subprocess.Popen(**command, stdout=subprocess.DEVNULL, stderr=stream)
        self._workers.append(Worker(machine, process, log, wire))
        return self._workers[-1]

    def present(self):
        with self.around.store.read() as transaction:
            return daemons.running(transaction, self.around.has_died, self.around.clock())

    def gather(self, *workers):
        """Wait until these are the daemons that count as running."""
        for each in workers:
            each.expect("started")
        pids = {each.process.pid for each in workers}
        until(lambda: {each.pid for each in self.present()} == pids, PATIENCE)
        return workers

    def write(self, stack, resources):
        file = self.folder / f"{stack}.json"
        file.write_text(json.dumps({"resources": resources}))
        return file

    def order(self, stack, resources):
        """Commit an apply, or with None a destroy, and leave it to the daemons, as the API does."""
        around = self.around
        if resources is None:
            proposal = planning.plan_destroy(around, stack)
        else:
            request = planning.FileRequest(self.write(stack, resources))
            proposal = planning.plan_file(around, request)
        submit(around, proposal, unattended=True, allow_data_loss=False)
        with around.store.write() as transaction:
            transaction.lock(stack)
            reserve(transaction, stack, around.process, 0.0)

    def verdict(self, stack):
        with self.around.store.read() as transaction:
            verdict = transaction.stack(stack).run.verdict
        return verdict and verdict.text

    def finish(self, *stacks):
        for stack in stacks:
            verdict = until(lambda: self.verdict(stack), PATIENCE)  # noqa: B023
            assert verdict.endswith("succeeded"), verdict

    def resources(self, stack):
        return {each.name: each for each in trueup.status(stack, state=self.url).resources}

    def close(self):
        for each in self._workers:
            each.kill()
            if each.wire is not None:
                each.wire.close()
