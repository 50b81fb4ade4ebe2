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
    # Wrappers count once they are reaped.
    time.sleep(0.7)
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return [usage.ru_utime + usage.ru_stime for usage in usages]


def measure(work, runs):
    before = cpu()
    for number in range(runs // 2):
        work(number)
    return [(after - first) * 1000 / runs for first, after in zip(before, cpu(), strict=True)]


def main(runs):
    driver, spec = CommandDriver(Shared()), CommandSpec(create="echo made", delete="true")
    with tempfile.TemporaryDirectory(dir=".") as name:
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

        print(f"{'ms of CPU a run':16} worker children  total  ratio")
        floor = None
        cases = {"sh -c": bare, "no secrets": wrapped(), "with a secret": wrapped("hunter2")}
        for label, work in cases.items():
            own, children = measure(work, runs)
            floor = floor or own + children
            total = own + children
            print(f"{label:16} {own:6.2f} {children:8.2f} {total:6.2f} {total / floor:6.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
