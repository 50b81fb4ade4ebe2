"""A small apply, `status` and a ticket, in a crowded store beside an empty one."""

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import figures

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.store.crowd import SMALL, crowd, settle_in, write_small
from trueup.app.settings import Settings, surroundings
from trueup.cli.program import run

TARGET = 1.5
_serial = itertools.count()


def as_process(arguments):
    command = [sys.executable, "-m", "trueup", *arguments]
    subprocess.run(command, check=True, capture_output=True)


def in_process(arguments):
    """All that the command does, from opening the store on, but its imports."""
    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):
        code = run(arguments)
    if code:
        sys.exit(f"trueup {' '.join(arguments)} exited {code}")


COMMANDS = {
    "a small apply": lambda at: ["apply", "--yes", str(write_small(at, str(next(_serial))))],
    "status of a small stack": lambda _: ["status", SMALL],
    "a ticket": lambda _: ["ticket", "take", "--tag", "x", "--wait"],
    "ticket list": lambda _: ["ticket", "list"],
    "status of all stacks": lambda _: ["status"],
}


def timed(how, arguments, folder, clock):
    began = clock()
    how([*arguments, "--state", str(folder / "state")])
    return (clock() - began) * 1000


def cpu_time():
    return time.process_time() + sum(os.times()[2:4])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000, help="and ten events for each")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    asked = parser.parse_args()
    clock = cpu_time if asked.cpu else time.perf_counter
    with tempfile.TemporaryDirectory() as scratch:
        sides = {name: Path(scratch, name) for name in ("crowded", "empty")}
        for name, folder in sides.items():
            folder.mkdir()
            with surroundings(Settings(folder / "state")) as around:
                settle_in(around, folder, machines=4 * asked.repeats)
                if name == "crowded":
                    crowd(around.store, asked.records, asked.records * 10, stacks=100)
        # Three times as many of the short ones, whose times vary more.
        ways = (as_process, "", asked.repeats), (in_process, ", less start-up", 3 * asked.repeats)
        for (what, command), (how, less, repeats) in itertools.product(COMMANDS.items(), ways):
            took = {name: [] for name in sides}
            for _, (name, folder) in itertools.product(range(repeats), sides.items()):
                took[name].append(timed(how, command(folder), folder, clock))
            medians = {name: statistics.median(each) for name, each in took.items()}
            # The list of all stacks has a hundred times the lines, so only its whole is held to it.
            bound = None if what == "status of all stacks" and less else TARGET
            ratio = medians["crowded"] / medians["empty"]
            figures.report(what + less, ratio, "x", at_most=bound, sides=medians, of="ms")
        large = ["status", "large"]
        took = min(timed(as_process, large, sides["crowded"], clock) for _ in range(3))
        figures.report(f"status of a stack of {asked.records * 3 // 10:,}", took, "ms")
    sys.exit(figures.exit_status())


if __name__ == "__main__":
    main()
