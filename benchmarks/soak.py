"""Runs `trueup serve` under churn, faults and kills, and checks that nothing grows or leaks.

A kill resets memory, so the kills end before half time, and the last daemon is the one measured.
"""

import argparse
import json
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import figures
import psutil
import soak_gauges as gauges
from soak_site import FAULTS, Site
from soak_users import LASTING, PATIENCE, SERVICES, Broken, Users

from trueup.app.backend import Afar, open_backend
from trueup.app.settings import Settings
from trueup.store.pruning import MOST_REVISIONS

# As shares of the run. In between, the last daemon warms up.
LAST_KILL, MEASURED_FROM = 0.4, 0.5
# Chances in each second.
KILL, FAULT, MEND, VANISH, CRASH = 1 / 20, 1 / 10, 1 / 3, 1 / 15, 1 / 15
MOST_SAMPLES = 200


class Server:
    def __init__(self, folder, site, keep):
        self.state, self.log = folder / "state", folder / "daemon.log"
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"127.0.0.1:{free.getsockname()[1]}"
        self._site = site
        self._options = ["--listen", self.address, "--keep", keep, "--log-format", "json"]
        self.start()

    def start(self):
        env = {name: value for name, value in os.environ.items() if not name.startswith("TRUEUP_")}
        env |= {"TRUEUP_STATE": str(self.state), "SOAK_SITE": str(self._site.folder)}
        command = [sys.executable, "-m", "trueup", "serve", "--period", "30s", *self._options]
        with self.log.open("ab") as log:
            self.process = psutil.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=log)

    def kill(self):
        self.check()
        self.process.kill()
        self.process.wait()

    def check(self):
        if self.process.poll() is not None:
            raise Broken(f"the daemon has exited: {self.log.read_text()[-2000:]}")

    def afar(self):
        def has_started():
            self.check()
            return '"started: ' in self.log.read_text()

        wait_for(has_started, lambda: "the daemon does not start")
        key = (self.state / "api-key").read_text()
        return Afar(f"http://{self.address}", key, patience=PATIENCE)

    def internal_errors(self):
        """A kill may have cut a line short."""
        return [line for line in self.log.read_text().splitlines() if '"traceback"' in line]

    def close(self):
        for process in gauges.processes_of(self._site):
            with suppress(psutil.Error):
                process.kill()
        self.process.wait()


def wait_for(condition, complaint):
    give_up = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > give_up:
            raise Broken(complaint())
        time.sleep(0.2)


def storm(server, site, users, seconds, dice):
    """Returns the blows that were dealt, the samples, and the daemon's share of a core."""
    blows, samples, began = Counter(), [], time.monotonic()
    last_kill, measured_from = int(seconds * LAST_KILL), int(seconds * MEASURED_FROM)
    every, fault = max((seconds - measured_from) // MOST_SAMPLES, 1), None
    for second in range(seconds):
        time.sleep(max(began + second + dice.random() - time.monotonic(), 0))
        server.check()
        users.check()
        if second == last_kill or (dice.random() < KILL and second < last_kill):
            server.kill()
            server.start()
            blows["kills"] += 1
        if dice.random() < (MEND if fault else FAULT):
            fault = None if fault else dice.choice(FAULTS)
            site.set_fault(fault)
            blows["spells of failing or hanging scripts"] += fault is not None
        # With dice of their own, since what there is to lose differs from run to run.
        if dice.random() < VANISH:
            blows["vanished machines"] += site.lose_one("machines", random.Random(second))
        if dice.random() < CRASH:
            blows["dead services"] += site.lose_one("up", random.Random(second))
        if second == measured_from:
            since, used = time.monotonic(), gauges.cpu_seconds(server.process)
        if second >= measured_from and second % every == 0:
            samples.append(gauges.read(server.process, site, server.state))
    site.set_fault(None)
    return blows, samples, (gauges.cpu_seconds(server.process) - used) / (time.monotonic() - since)


def recorded(server, backend):
    """What the store says there is, in the shape of a census."""
    rows = gauges.query(server.state, "SELECT uid, body FROM incarnations WHERE phase != 'gone'")
    found = {"up": set(), "disks": set()}
    found["machines"] = {uid for uid, body in rows if json.loads(body)["type"] == "Trueup::Command"}
    for service in backend.stack("shop").services:
        found["up"] |= {f"shop.{service.name}.{node}" for node in service.up_on}
        made = (node for node in service.nodes if node.provisioned == "true")
        found["disks"] |= {f"shop.{service.name}.{node.name}" for node in made}
    return found


def settle_accounts(server, site, users, backend):
    """Returns how many objects the census found."""
    users.stop()
    users.join()
    users.start_services()
    seen = []

    def agree():
        seen[:] = site.census(), recorded(server, backend)
        return seen[0] == seen[1] and len(seen[0]["up"]) == len(SERVICES)

    wait_for(agree, lambda: f"the provider has {seen[0]}, and the records say {seen[1]}")
    for stack in LASTING:
        users.destroy(stack)
    if any((left := site.census()).values()):
        raise Broken(f"after destroying all, the provider has {left}")
    server.process.terminate()
    if server.process.wait(PATIENCE) != 0:
        raise Broken("the daemon does not stop cleanly")
    wait_for(lambda: not any(gauges.processes_of(site)), lambda: "processes are left")
    for each in *site.broken_promises(), *server.internal_errors():
        raise Broken(each)
    return sum(map(len, seen[0].values()))


def soak(folder, seconds, seed, keep):
    site = Site(folder / "site")
    with ExitStack() as stack:
        server = stack.enter_context(closing(Server(folder, site, keep)))
        backend = stack.enter_context(open_backend(Settings(), server.afar()))
        users = Users(backend, site, seed)
        stack.callback(users.stop)
        users.start(revisions=min(MOST_REVISIONS, seconds // 20 + 1))
        blows, samples, share = storm(server, site, users, seconds, random.Random(seed))
        (folder / "samples.json").write_text(json.dumps(samples))
        found = settle_accounts(server, site, users, backend)
    for what in sorted({what for what, _ in users.done}):
        sides = {"succeeded": users.done[what, True], "failed": users.done[what, False]}
        figures.report(f"soak: {what}", sum(sides.values()), sides=sides, of="")
    for what, count in sorted(blows.items()):
        figures.report(f"soak: {what}", count)
    figures.report("soak: share of a core, with scripts", 100 * share, "%")
    figures.report("soak: objects in the census, each with its record", found)
    for what, gauge in gauges.GAUGES.items():
        first, last = gauges.levels([each[what] for each in samples])
        limit, sides = gauges.allowance(gauge, first), {"first": first, "last": last}
        figures.report(
            f"soak: rise of {what}", last - first, gauge.unit, at_most=limit, sides=sides, of=""
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=1200, help="of churn")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", default="60s", help="for the daemon")
    parser.add_argument("--folder", type=Path, help="a new one, to keep the log and store in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)).absolute()
        try:
            soak(folder, options.seconds, options.seed, options.keep)
        except Broken as broken:
            sys.exit(f"soak failed: {broken}")
    return figures.exit_status()


if __name__ == "__main__":
    sys.exit(main())
