"""Times Trueup beside Heat on the OpenStack lab: `lab/openstack-lab up --heat`, and then

    python benchmarks/heat.py

Requests are counted alike for both, in the logs of Nova, Neutron, Cinder and Glance. Keystone's
log names no project, so logins and token checks are left out. Exits 1 if a target is missed.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import figures
import yaml

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from tests.heat.real_heat import HeatStack, why_absent  # noqa: E402
from tests.support.openstack.client import NoLab, find_lab  # noqa: E402
from tests.support.openstack.project import Project  # noqa: E402

TEMPLATE = ROOT / "lab" / "templates" / "twenty-servers.yaml"
LOGS = Path(os.environ.get("OPENSTACK_LAB_DIR") or "/var/tmp/openstack-lab") / "log"
SERVICES = ("nova-api", "neutron-server", "cinder-api", "glance-api")
# The ids of the request on whose behalf it was made and of itself, of its user, and of its project.
REQUEST = re.compile(
    r'wsgi\S* \[(None|req-\S+) (req-\S+) \S+ (\S+) .*"(?:GET|HEAD|POST|PUT|PATCH|DELETE) /'
)
# A service writes its line after it has answered.
LOG_DELAY = 1.0
SERVERS = 20
PHASES = ("create", "no-op", "delete")
MOST_REQUEST_SHARE = 1 / 5
LEAST_NO_OP_SPEEDUP = 10


@dataclass(frozen=True)
class Cost:
    seconds: float
    requests: int
    # Those that the services then made of each other for the project.
    knock_on: int


def measure(project, action):
    starts = {name: (LOGS / f"{name}.log").stat().st_size for name in SERVICES}
    began = time.perf_counter()
    action()
    seconds = time.perf_counter() - began
    time.sleep(LOG_DELAY)
    lines = []
    for name, start in starts.items():
        with (LOGS / f"{name}.log").open("rb") as log:
            log.seek(start)
            found = REQUEST.findall(log.read().decode(errors="replace"))
        lines += [(name, cause, own) for cause, own, owner in found if owner == project.id]
    # Glance logs a request from Nova under Nova's id, where the others give that as the cause.
    novas = {own for name, _, own in lines if name == "nova-api"}
    direct = sum(
        cause == "None" and (name == "nova-api" or own not in novas) for name, cause, own in lines
    )
    return Cost(seconds, direct, len(lines) - direct)


def life(project, actions, count):
    costs = {}
    for phase, action in zip(PHASES, actions, strict=True):
        costs[phase] = measure(project, action)
        census = project.census("servers", "ports")
        active = sum(server["status"] == "ACTIVE" for server in census.servers)
        wanted = 0 if phase == "delete" else count
        if {active, len(census.servers), len(census.ports)} != {wanted}:
            sys.exit(f"after {phase} there should be {wanted} servers and ports, not:\n{census}")
        time.sleep(LOG_DELAY)
    return costs


def with_heat(project, file, count):
    with HeatStack(project.api, file, poll=0.25) as stack:
        return life(project, (stack.create, stack.update, stack.delete), count)


def with_trueup(project, file, count):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("OS_", "TRUEUP_"))}
    # Straight to the services, as Heat goes, and not through the tests' proxy.
    environment |= project.variables | {"OS_AUTH_URL": project.admin.auth_url}
    environment |= {"TRUEUP_STATE": str(file.parent / "state")}
    # An installed package has its bytecode. A checkout without it is compiled at each start.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    environment["PYTHONPYCACHEPREFIX"] = str(file.parent / "bytecode")

    def trueup(*arguments):
        command = [Path(sys.executable).with_name("trueup"), *arguments]
        ended = subprocess.run(command, env=environment, capture_output=True, text=True)
        if ended.returncode:
            sys.exit(f"trueup {arguments[0]} exited {ended.returncode}:\n{ended.stderr}")

    # Unmeasured: it compiles that bytecode.
    trueup("plan", file)
    time.sleep(LOG_DELAY)
    actions = (
        lambda: trueup("apply", file),
        lambda: trueup("apply", file),
        lambda: trueup("destroy", file.stem, "--yes"),
    )
    return life(project, actions, count)


def first_servers(count):
    template = yaml.safe_load(TEMPLATE.read_text())
    resources = template["resources"].items()
    template["resources"] = {name: each for name, each in resources if int(name[-2:]) <= count}
    return yaml.safe_dump(template)


def print_table(costs):
    print(f"{'':15} {'seconds':>8} {'requests':>9} {'knock-on':>9}")
    for phase in PHASES:
        for name, own in costs.items():
            cost = own[phase]
            print(f"{phase:7} {name:7} {cost.seconds:8.1f} {cost.requests:9} {cost.knock_on:9}")
    print()


def judge(heat, ours):
    def sides(measure, *phases):
        both = {"Trueup": ours, "Heat": heat}.items()
        return {name: sum(getattr(own[each], measure) for each in phases) for name, own in both}

    def share(both):
        return both["Trueup"] / both["Heat"]

    for phase in "create", "delete":
        times = sides("seconds", phase)
        figures.report(f"{phase} time, over Heat's", share(times), "x", at_most=1, sides=times)
        figures.report(f"{phase} requests, over Heat's", share(sides("requests", phase)), "x")
    sent = sides("requests", "create", "delete")
    what = "create and delete requests, over Heat's"
    figures.report(what, share(sent), "x", at_most=MOST_REQUEST_SHARE, sides=sent, of="")
    times = sides("seconds", "no-op")
    what = "Heat's no-op time, over Trueup's"
    figures.report(what, 1 / share(times), "x", at_least=LEAST_NO_OP_SPEEDUP, sides=times)
    figures.report("no-op requests", ours["no-op"].requests)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0].partition(":")[0])
    parser.add_argument("--servers", type=int, default=SERVERS, help=f"1 to {SERVERS}")
    count = parser.parse_args().servers
    if not 1 <= count <= SERVERS:
        parser.error(f"servers should be between 1 and {SERVERS}")
    try:
        lab = find_lab()
        absent = why_absent(lab)
    except NoLab as error:
        absent = str(error)
    if absent:
        figures.leave_out("beside Heat", absent)
        return 0
    print(f"{count} servers, each on its own port; one run (the targets are for {SERVERS})")
    costs = {}
    for name, contender in {"heat": with_heat, "trueup": with_trueup}.items():
        with Project(lab) as project, tempfile.TemporaryDirectory() as folder:
            project.private_network(routed=False)
            file = Path(folder) / "servers.yaml"
            file.write_text(first_servers(count))
            time.sleep(LOG_DELAY)
            costs[name] = contender(project, file, count)
    print_table(costs)
    judge(costs["heat"], costs["trueup"])
    return figures.exit_status()


if __name__ == "__main__":
    sys.exit(main())
