"""What one script run costs, in CPU time and as a multiple of starting `sh -c` by itself.

    python benchmarks/scripts.py [RUNS]

Each object gets a create that prints and then a delete, as a pool's machine does.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import figures
import psutil

from trueup.drivers.local.command import CommandDriver, CommandSpec
from trueup.model.driver import Shared, Target
from trueup.model.errors import StillRunning
from trueup.runner.processes import await_bell


def finish(call, target):
    while True:
        try:
            return call(target)
        except StillRunning as running:
            if not (running.bell and await_bell(running.bell(), 1)):
                time.sleep(0.005)


def cpu():
    """Seconds of this process, and of its descendants, the supervisor among them."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    own, reaped = (usage.ru_utime + usage.ru_stime for usage in usages)
    return own, reaped + sum(sum(each.cpu_times()[:4]) for each in psutil.Process().children())


def measure(work, runs):
    before = cpu()
    for number in range(runs // 2):
        work(number)
    return [(after - first) * 1000 / runs for first, after in zip(before, cpu(), strict=True)]


def main(runs):
    driver, spec = CommandDriver(Shared()), CommandSpec(create="echo made", delete="true")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).absolute()
        scope = driver.scope(folder)

        def bare(_):
            for text in (spec.create, spec.delete):
                subprocess.run(["/bin/sh", "-c", text], capture_output=True, check=True)

        def wrapped(*secrets):
            def work(_):
                uid = os.urandom(16).hex()
                places = {"workdir": folder / "work" / uid, "log": folder / "logs" / uid}
                for attempt, call in enumerate((driver.create, driver.delete)):
                    known = {"attempt": attempt, "secrets": secrets, **places}
                    finish(call, Target("store", uid, "stack", "thing", spec, scope, **known))

            return work

        floor = sum(measure(bare, runs))
        for label, work in {"no secrets": wrapped(), "a secret": wrapped("hunter2")}.items():
            total = sum(measure(work, runs))
            sides = {"run": total, "sh -c": floor}
            figures.report(f"a script with {label}", total / floor, "x", sides=sides, of="ms")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 400)
    sys.exit(figures.exit_status())
