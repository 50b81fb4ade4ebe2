"""Times Trueup beside a bare boto3 script and OpenTofu, on a stand-in for EC2.

See docs/speed.md. Exits 1 if a target is missed.
"""

import argparse
import functools
import json
import os
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import figures
import footprint
import opentofu

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support.aws.account import Aws
from tests.support.aws.server import MotoServer

PHASES = ("apply", "plan", "destroy")
PARALLEL = 50
MOST_TIME = 1.5
MOST_REQUESTS, SPARE_REQUESTS = 1.25, 10
# How many times Trueup's figures OpenTofu's must be.
LEAST_LEAD = {"time": 8, "requests": 20, "memory": 5}


@dataclass(frozen=True)
class Fleet:
    count: int
    image: str = Aws.image
    instance_type: str = "t3.micro"


@dataclass(frozen=True)
class Trial:
    phases: dict[str, footprint.Footprint]
    actions: Counter[str]

    @property
    def time(self):
        return sum(each.seconds for each in self.phases.values())

    @property
    def requests(self):
        return self.actions.total()

    @property
    def memory(self):
        return max(each.resident for each in self.phases.values())

    @property
    def private_memory(self):
        return max(each.private for each in self.phases.values())


def template(fleet):
    def node(index):
        tags = [{"Key": "Name", "Value": f"node-{index}"}]
        properties = {"ImageId": fleet.image, "InstanceType": fleet.instance_type, "Tags": tags}
        return {"Type": "AWS::EC2::Instance", "Properties": properties}

    return json.dumps({"Resources": {f"Node{n}": node(n) for n in range(fleet.count)}}, indent=1)


def prepare_trueup(folder, fleet, environment):
    file = folder / "fleet.json"
    file.write_text(template(fleet))
    environment["TRUEUP_STATE"] = str(folder / "state")
    trueup = Path(sys.executable).with_name("trueup")
    return {
        "apply": [trueup, "apply", file, "--parallel", PARALLEL],
        "plan": [trueup, "plan", file, "--check"],
        "destroy": [trueup, "destroy", "fleet", "--yes", "--parallel", PARALLEL],
    }


def prepare_boto3(folder, fleet, environment):
    script = Path(__file__).with_name("bare_boto3.py")
    arguments = [folder / "ids.json", fleet.count, fleet.image, PARALLEL]
    return {phase: [sys.executable, script, phase, *arguments] for phase in PHASES}


def environment_for(aws, bytecode):
    inherited = aws.child_environment().items()
    environment = {name: value for name, value in inherited if not name.startswith("TRUEUP_")}
    # An installed package has its bytecode. A checkout without it is compiled at each start.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    return environment | {"PYTHONPYCACHEPREFIX": bytecode}


def run_trial(server, bytecode, prepare, fleet, latency):
    """One life of the fleet, in a clean account and with no state."""
    phases = {}
    with Aws(server, strict=False) as aws, tempfile.TemporaryDirectory() as folder:
        aws.proxy.latency = latency
        environment = environment_for(aws, bytecode)
        for phase, command in prepare(Path(folder), fleet, environment).items():
            phases[phase] = ended = footprint.measure(command, environment)
            alive = len(aws.census()["Instance"])
            if ended.status or alive != (0 if phase == "destroy" else fleet.count):
                sys.exit(f"{phase} exited {ended.status} with {alive} alive:\n{ended.errors}")
        return Trial(phases, Counter(aws.proxy.actions()))


def print_table(trials):
    print(f"{'median':8}", *(f"{each:>8}" for each in (*PHASES, "total")), "  MiB  private")
    for name, own in trials.items():
        phases = [median(trial.phases[phase].seconds for trial in own) for phase in PHASES]
        cells = (f"{seconds:7.2f}s" for seconds in (*phases, median(t.time for t in own)))
        memory = (median(t.memory for t in own), median(t.private_memory for t in own))
        print(f"{name:8}", *cells, "{:5.0f} {:8.0f}".format(*memory))
    print()
    for name, own in trials.items():
        most = max((trial.actions for trial in own), key=Counter.total)
        listed = ", ".join(f"{times} {action}" for action, times in most.most_common())
        print(f"{name:8} at most {most.total()} requests: {listed}")
    print()


def judge_beside_boto3(ours, bare):
    # Neighbouring trials share the machine's mood, so their ratio is steadier than either time.
    ratios = [mine.time / theirs.time for mine, theirs in zip(ours, bare, strict=True)]
    print("each pair's ratio of times:", *(f"{ratio:.2f}" for ratio in ratios))
    times = {"Trueup": median(t.time for t in ours), "boto3": median(t.time for t in bare)}
    figures.report("time, over boto3's", median(ratios), "x", at_most=MOST_TIME, sides=times)
    sent = {"Trueup": max(t.requests for t in ours), "boto3": min(t.requests for t in bare)}
    allowed = int(MOST_REQUESTS * sent["boto3"] + SPARE_REQUESTS)
    figures.report("requests, beside boto3", sent["Trueup"], at_most=allowed, sides=sent, of="")


def judge_beside_opentofu(ours, theirs):
    measures = {"time": (median, "s"), "requests": (max, ""), "memory": (max, "MiB")}
    for measure, (choose, unit) in measures.items():
        mine = choose(getattr(trial, measure) for trial in ours)
        sides = {"Trueup": mine, "OpenTofu": getattr(theirs, measure)}
        what, lead = f"OpenTofu's {measure}, over Trueup's", sides["OpenTofu"] / mine
        figures.report(what, lead, "x", at_least=LEAST_LEAD[measure], sides=sides, of=unit)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add, variable = parser.add_argument, os.environ.get
    add("--instances", type=int, default=100)
    add("--latency", type=float, default=0.1, help="seconds added to a request")
    add("--repeats", type=int, default=5, help="of Trueup and boto3; OpenTofu runs once")
    add("--tofu", default=variable("TOFU"), help="the program; default: $TOFU, or on PATH")
    add("--plugins", default=variable("TOFU_PLUGINS"), help="default: $TOFU_PLUGINS, or beside bin")
    add("--no-tofu", action="store_true", help="leave OpenTofu out")
    options = parser.parse_args()
    if options.instances < 1 or options.repeats < 1 or options.latency < 0:
        parser.error("instances and repeats should be at least 1, and latency at least 0")
    tofu = None if options.no_tofu else opentofu.OpenTofu.find(options.tofu, options.plugins)
    print(f"{options.instances} instances, {options.latency * 1000:.0f} ms added to a request")
    sides = {"boto3": prepare_boto3, "Trueup": prepare_trueup}
    fleet, trials = Fleet(options.instances), {name: [] for name in sides}
    with MotoServer() as server, tempfile.TemporaryDirectory() as bytecode:
        run = functools.partial(run_trial, server, bytecode)
        # Unmeasured: it compiles bytecode, and has the stand-in load what it loads lazily.
        for prepare in sides.values():
            run(prepare, Fleet(1), 0)
        for repeat in range(options.repeats):
            for name in sorted(sides, reverse=bool(repeat % 2)):
                trials[name].append(run(sides[name], fleet, options.latency))
        if tofu:
            trials["OpenTofu"] = [run(tofu.prepare, fleet, options.latency)]
    print_table(trials)
    judge_beside_boto3(trials["Trueup"], trials["boto3"])
    if tofu:
        judge_beside_opentofu(trials["Trueup"], *trials["OpenTofu"])
    elif not options.no_tofu:
        figures.leave_out("beside OpenTofu", opentofu.REMEDY)
    return figures.exit_status()


if __name__ == "__main__":
    sys.exit(main())
