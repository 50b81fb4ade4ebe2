"""Times Trueup beside a bare boto3 script, on a local stand-in for EC2. See docs/speed.md.

    python benchmarks/ec2.py

Exits 1 if a target is missed.
"""

import argparse
import functools
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support.aws.account import Aws
from tests.support.aws.server import MotoServer

PHASES = ("apply", "plan", "destroy")
PARALLEL = 50
MOST_TIME = 1.5
MOST_REQUESTS, SPARE_REQUESTS = 1.25, 10


@dataclass
class Trial:
    seconds: dict[str, float] = field(default_factory=dict)
    requests: Counter[str] = field(default_factory=Counter)

    @property
    def total(self):
        return sum(self.seconds.values())


def template(count):
    def node(index):
        tags = [{"Key": "Name", "Value": f"node-{index}"}]
        properties = {"ImageId": Aws.image, "InstanceType": "t3.micro", "Tags": tags}
        return {"Type": "AWS::EC2::Instance", "Properties": properties}

    return json.dumps({"Resources": {f"Node{n}": node(n) for n in range(count)}}, indent=1)


def trueup_commands(folder, count):
    file = folder / "fleet.json"
    file.write_text(template(count))
    trueup = Path(sys.executable).with_name("trueup")
    return {
        "apply": [trueup, "apply", file, "--parallel", PARALLEL],
        "plan": [trueup, "plan", file, "--check"],
        "destroy": [trueup, "destroy", "fleet", "--yes", "--parallel", PARALLEL],
    }


def bare_commands(folder, count):
    script = Path(__file__).with_name("bare_boto3.py")
    arguments = [folder / "ids.json", count, Aws.image, PARALLEL]
    return {phase: [sys.executable, script, phase, *arguments] for phase in PHASES}


CONTENDERS = {"boto3": bare_commands, "trueup": trueup_commands}


def environment_for(aws, folder, bytecode):
    inherited = aws.child_environment().items()
    environment = {name: value for name, value in inherited if not name.startswith("TRUEUP_")}
    # An installed package has its bytecode. A checkout without it is compiled at each start.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    return environment | {"PYTHONPYCACHEPREFIX": bytecode, "TRUEUP_STATE": f"{folder}/state"}


def run_trial(server, bytecode, commands, count, latency):
    """One life of the fleet, in a clean account and with a new store."""
    trial = Trial()
    with Aws(server, strict=False) as aws, tempfile.TemporaryDirectory() as folder:
        aws.proxy.latency = latency
        environment = environment_for(aws, folder, bytecode)
        for phase, command in commands(Path(folder), count).items():
            started = time.perf_counter()
            ended = subprocess.run(
                list(map(str, command)), env=environment, capture_output=True, text=True
            )
            trial.seconds[phase] = time.perf_counter() - started
            alive = len(aws.census()["Instance"])
            if ended.returncode or alive != (0 if phase == "destroy" else count):
                sys.exit(f"{phase} exited {ended.returncode} with {alive} alive:\n{ended.stderr}")
        trial.requests.update(aws.proxy.actions())
    return trial


def print_table(trials):
    print(f"{'median':8}", *(f"{phase:>8}" for phase in PHASES), f"{'total':>8}  range")
    for name, own in trials.items():
        totals = [trial.total for trial in own]
        phases = (median(trial.seconds[phase] for trial in own) for phase in PHASES)
        cells = (f"{seconds:7.2f}s" for seconds in (*phases, median(totals)))
        print(f"{name:8}", *cells, f" {min(totals):.2f}s to {max(totals):.2f}s")
    print()
    for name, own in trials.items():
        most = max((trial.requests for trial in own), key=Counter.total)
        listed = ", ".join(f"{times} {action}" for action, times in most.most_common())
        print(f"{name:8} at most {most.total()} requests: {listed}")
    print()


def judge(bare, ours):
    """Print how the targets stand, and return whether both are met."""
    # Neighbouring trials share the machine's mood, so their ratio is steadier than either time.
    ratios = [mine.total / theirs.total for mine, theirs in zip(ours, bare, strict=True)]
    requests = max(trial.requests.total() for trial in ours)
    yardstick = min(trial.requests.total() for trial in bare)
    allowed = int(MOST_REQUESTS * yardstick + SPARE_REQUESTS)
    quick, frugal = median(ratios) <= MOST_TIME, requests <= allowed
    print(
        f"time:     {median(ratios):.2f} times boto3's ({min(ratios):.2f} to {max(ratios):.2f});"
        f" the target is at most {MOST_TIME}: {'met' if quick else 'MISSED'}"
    )
    print(
        f"requests: {requests}, {requests / yardstick:.2f} times boto3's;"
        f" the target is at most {allowed}: {'met' if frugal else 'MISSED'}"
    )
    return quick and frugal


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--instances", type=int, default=100)
    parser.add_argument("--latency", type=float, default=0.1, help="seconds added to a request")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    if options.instances < 1 or options.repeats < 1 or options.latency < 0:
        parser.error("instances and repeats should be at least 1, and latency at least 0")
    print(
        f"{options.instances} instances, {options.latency * 1000:.0f} ms added per request,"
        f" {PARALLEL} at a time, {options.repeats} repeats\n"
        f"Python {platform.python_version()} on {platform.system()} {platform.machine()},"
        f" {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}\n",
        flush=True,
    )
    trials = {name: [] for name in CONTENDERS}
    with MotoServer() as server, tempfile.TemporaryDirectory() as bytecode:
        run = functools.partial(run_trial, server, bytecode)
        # Unmeasured: it compiles bytecode, and has the stand-in load what it loads lazily.
        for commands in CONTENDERS.values():
            run(commands, 1, 0)
        for repeat in range(options.repeats):
            for name in sorted(CONTENDERS, reverse=bool(repeat % 2)):
                trials[name].append(run(CONTENDERS[name], options.instances, options.latency))
    print_table(trials)
    return 0 if judge(trials["boto3"], trials["trueup"]) else 1


if __name__ == "__main__":
    sys.exit(main())
