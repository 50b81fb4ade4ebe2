"""What a daemon costs while nothing happens, and how soon it hears of a change."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import figures
import psutil

import trueup
from trueup.app.pausing import set_paused
from trueup.app.settings import Settings, surroundings

WAKES = 20


def apply_stacks(folder, stacks, files):
    for number in range(stacks):
        resources = {
            f"f{n}": {
                "type": "Trueup::File",
                "properties": {"path": f"{number}-{n}", "content": "x"},
            }
            for n in range(files)
        }
        path = folder / f"s{number}.json"
        path.write_text(json.dumps({"resources": resources}))
        assert trueup.apply(path).ok


def share_of_a_core(process, seconds):
    before = sum(process.cpu_times()[:4])
    time.sleep(seconds)
    return (sum(process.cpu_times()[:4]) - before) / seconds


def wake_times(log):
    """From before a commit in this process to its line in the daemon's log."""
    with surroundings(Settings()) as around:
        for turn in range(WAKES):
            time.sleep(0.2)
            pausing, began = turn % 2 == 0, time.monotonic()
            set_paused(around, "s0", pausing)
            next(line for line in log if ("paused:" if pausing else "resumed:") in line)
            yield time.monotonic() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stacks", type=int, default=10)
    parser.add_argument("--files", type=int, default=100, help="in each stack")
    parser.add_argument("--period", default="1h")
    parser.add_argument("--seconds", type=float, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TRUEUP_STATE"] = f"{folder}/state"
        apply_stacks(Path(folder), options.stacks, options.files)
        command = [sys.executable, "-m", "trueup", "worker", "--period", options.period]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
            try:
                process = psutil.Process(daemon.pid)
                # Until it has started up and had its first look.
                while share_of_a_core(process, 3) > 0.05:
                    pass
                share = share_of_a_core(process, options.seconds)
                memory = process.memory_info().rss / 2**20
                times = [each * 1000 for each in wake_times(daemon.stderr)]
            finally:
                daemon.terminate()
    idle = f"a daemon idle over {options.stacks * options.files:,} files"
    figures.report(f"{idle}, share of a core", 100 * share, "%")
    figures.report(f"{idle}, memory", memory, "MiB")
    figures.report("from a commit to the daemon's log, median", statistics.median(times), "ms")
    figures.report("from a commit to the daemon's log, worst", max(times), "ms")
    return figures.exit_status()


if __name__ == "__main__":
    sys.exit(main())
