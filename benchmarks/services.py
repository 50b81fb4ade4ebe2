"""What Trueup adds to a failover, how soon a verdict comes, and what watching costs. Needs root."""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import figures
import psutil

sys.path.insert(0, str(Path(__file__).parent.parent))

from tests.support.cli import TRUEUP, wait_until
from tests.support.netns import running_cluster
from tests.support.sshd import SSHD

NODES = ("n1", "n2", "n3")
EVERY, LOST_AFTER = 1.0, 4.0
PID = "run/$TRUEUP_RESOURCE"
WEB = {
    "name": "web",
    "start": f"sleep 86400 >/dev/null 2>&1 & echo $! > {PID}",
    "stop": f"[ ! -e {PID} ] || kill $(cat {PID}); rm -f {PID}",
    "status": f"read pid < {PID} && kill -0 $pid || exit 3",
}


def trueup(*arguments, check=True):
    return subprocess.run([*TRUEUP, *arguments], check=check, capture_output=True, text=True)


def apply(cluster, count, part=WEB, *, check=True, **properties):
    nodes = [{"name": name, "host": name, "fence": cluster.fence(name)} for name in NODES]
    service = {"nodes": nodes, "resources": [part], "lost_after": LOST_AFTER, **properties}
    resources = {f"s{n}": {"type": "Trueup::Service", "properties": service} for n in range(count)}
    Path("b.json").write_text(json.dumps({"resources": resources}))
    trueup("apply", "b.json", check=check)


@contextmanager
def daemon():
    with subprocess.Popen([*TRUEUP, "worker"], stderr=subprocess.DEVNULL) as process:
        try:
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


def failovers(cluster, trials, blow):
    """Seconds from each blow until the service has written its pid on another node."""
    for _ in range(trials):
        # At rest, and at any point of the check period.
        time.sleep(2 + random.uniform(0, EVERY))
        (node,) = cluster.running("86400")
        others = [cluster.home(name) / "run" / "s0" for name in NODES if name != node]
        began = blow(node)
        wait_until(lambda others=others: any(each.exists() for each in others))
        yield max(each.stat().st_mtime for each in others if each.exists()) - began
        if not cluster.is_on(node):
            cluster.boot(node)


def report(what, times, allowed=0.0):
    sides = {"median": statistics.median(times), "worst": max(times)}
    figures.report(what, max(times) - allowed, "s", under=1, sides=sides)


def measure_failover(cluster, trials):
    def crash(node):
        (process,) = (each for each in cluster.processes(node) if "86400" in each.cmdline())
        process.kill()
        return time.time()

    def cut_power(node):
        cluster.kill(node)
        return time.time()

    apply(cluster, 1, every=EVERY, restart_window=1)
    with daemon():
        crashes = list(failovers(cluster, trials, crash))
        cuts = list(failovers(cluster, max(trials // 2, 1), cut_power))
    trueup("destroy", "b", "--yes")
    report("failover of a killed service, worst less `every`", crashes, EVERY)
    report(
        "failover of a killed node, worst less `every` and `lost_after`", cuts, EVERY + LOST_AFTER
    )


def measure_verdict(cluster, trials):
    apply(cluster, 1, WEB | {"start": "touch failed; exit 1"}, check=False)
    times = []
    for _ in range(trials):
        ran = trueup("service", "provision", "b/s0", "--wait", check=False)
        times.append(time.time() - (cluster.home("n1") / "failed").stat().st_mtime)
        assert "provision failed: start failed on n1" in ran.stderr.splitlines()[-1]
    trueup("destroy", "b", "--yes")
    report("from a failed start to the command's exit, worst", times)


def measure_watching(cluster, count, seconds):
    began = time.monotonic()
    apply(cluster, count, placement="spread")
    figures.report(f"applying {count} services on 3 nodes", time.monotonic() - began, "s")
    before = {name: cluster.logins(name) for name in NODES}
    with daemon() as process:
        time.sleep(15)
        used = sum(process.cpu_times()[:2])
        time.sleep(seconds)
        share = (sum(process.cpu_times()[:2]) - used) / seconds
        logins = [cluster.logins(name) - before[name] for name in NODES]
    trueup("destroy", "b", "--yes")
    figures.report(f"watching {count} services, share of a core", 100 * share, "%")
    figures.report(f"watching {count} services, most logins on a node", max(logins), at_most=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=6)
    parser.add_argument("--services", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=20, help="of watching")
    options = parser.parse_args()
    if os.geteuid() != 0 or not (SSHD and shutil.which("ip")):
        figures.leave_out("services", "run it as root, with sshd and iproute2")
        return 0
    with (
        tempfile.TemporaryDirectory() as folder,
        running_cluster() as cluster,
        cluster.inside("w1"),
    ):
        os.chdir(folder)
        os.environ.update(TRUEUP_STATE=f"{folder}/state", TRUEUP_SSH_CONFIG=str(cluster.config))
        measure_failover(cluster, options.trials)
        measure_verdict(cluster, options.trials)
        measure_watching(cluster, options.services, options.seconds)
    return figures.exit_status()


if __name__ == "__main__":
    sys.exit(main())
