"""What a large group costs: 100 and 1,000 files are made and rolled, and a daemon watches 1,000
instances on a local stand-in for EC2.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median

import figures
import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support.aws.account import Aws
from tests.support.aws.server import MotoServer

TRUEUP = [sys.executable, "-m", "trueup"]
MOST_REQUESTS, MOST_IDLE = 10, 1
# For ten times as many members.
MOST_GROWTH = 15


def apply(folder, environment, **properties):
    """The CPU seconds that the command took."""
    group = {"Type": "Trueup::Group", "Properties": properties}
    file = Path(folder, "fleet.json")
    file.write_text(json.dumps({"Resources": {"Nodes": group}}))
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    ended = subprocess.run(
        [*TRUEUP, "apply", file, "--yes"], env=environment, capture_output=True, text=True
    )
    if ended.returncode:
        sys.exit(ended.stderr[-2000:])
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def cpu(process):
    return sum(process.cpu_times()[:4])


def settle(process):
    """Until two seconds go by in which it uses no CPU to speak of."""
    while True:
        before = cpu(process)
        time.sleep(2)
        if cpu(process) - before < 0.05:
            return


def await_look(aws, process):
    """Returns its requests, and when and at what CPU time the quiet before it ended."""
    start = len(aws.proxy.log)
    samples = [(time.monotonic(), cpu(process))]
    while len(aws.proxy.log) == start:
        time.sleep(1)
        samples.append((time.monotonic(), cpu(process)))
    while True:
        seen = len(aws.proxy.log)
        aws.proxy.drain()
        settle(process)
        if len(aws.proxy.log) == seen and all(each.reply for each in aws.proxy.log[start:]):
            break
    # A look is prepared for a moment before its first request leaves.
    return Counter(each.action for each in aws.proxy.log[start:]), samples[max(len(samples) - 4, 0)]


def watch(options):
    member = {
        "Type": "AWS::EC2::Instance",
        "Properties": {"ImageId": Aws.image, "InstanceType": "t3.micro", "SourceDestCheck": False},
    }
    with (
        MotoServer() as server,
        Aws(server, strict=False) as aws,
        tempfile.TemporaryDirectory() as folder,
    ):
        environment = aws.child_environment() | {"TRUEUP_STATE": f"{folder}/state"}
        apply(folder, environment, Size=options.size, Member=member)
        command = [*TRUEUP, "worker", "--period", str(options.period), "--log-level", "warning"]
        with subprocess.Popen(command, env=environment) as daemon:
            try:
                measure(aws, psutil.Process(daemon.pid), options.periods)
            finally:
                daemon.terminate()


def measure(aws, process, periods):
    await_look(aws, process)
    idle, looks, counts = [], [], []
    for _ in range(periods):
        began, used = time.monotonic(), cpu(process)
        requests, (ended, used_by_then) = await_look(aws, process)
        if ended - began < 5:
            sys.exit("a look takes most of the period; raise --period")
        idle.append(100 * (used_by_then - used) / (ended - began))
        looks.append(cpu(process) - used_by_then)
        counts.append(requests.total())
    figures.report("watching: requests a period", max(counts), at_most=MOST_REQUESTS)
    figures.report("watching: share of a core between periods", max(idle), "%", under=MOST_IDLE)
    figures.report("watching: processor time a period", max(looks), "s")


def make_and_roll(size, surge):
    """The members are files, so that nearly all the time is the engine's and the store's."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"TRUEUP_STATE": f"{folder}/state"}
        files = ({"path": f"{version}-%index%", "content": "x"} for version in ("old", "new"))
        members = ({"Type": "Trueup::File", "Properties": each} for each in files)
        return [apply(folder, environment, Size=size, Member=m, MaxSurge=surge) for m in members]


def growth(options):
    costs = []
    for size in (1, options.size // 10, options.size):
        trials = [make_and_roll(size, options.surge) for _ in range(options.trials)]
        create, roll = map(median, zip(*trials, strict=True))
        costs.append((create, roll))
        print(f"{size:5} members: create {create:.2f}, roll {roll:.2f} CPU s", flush=True)
    ratios = [(large - none) / (small - none) for none, small, large in zip(*costs, strict=True)]
    for doing, ratio in zip(("making", "rolling"), ratios, strict=True):
        what = f"{doing} ten times as many members, less start-up"
        figures.report(what, ratio, "x", at_most=MOST_GROWTH)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, default=1000)
    parser.add_argument("--period", type=int, default=30, help="seconds")
    parser.add_argument("--periods", type=int, default=1, help="how many to measure")
    parser.add_argument("--surge", default="25%", help="of the rollouts")
    parser.add_argument("--trials", type=int, default=3, help="of the rollouts")
    options = parser.parse_args()
    growth(options)
    watch(options)
    sys.exit(figures.exit_status())


if __name__ == "__main__":
    main()
