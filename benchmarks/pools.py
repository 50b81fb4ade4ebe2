"""Pools over resalloc's protocol, with trivial hooks: Trueup, and resalloc beside it."""

import argparse
import asyncio
import json
import math
import os
import resource
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import xmlrpc.client
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import figures
import psutil

TRUEUP = f"{sys.executable} -m trueup serve --resalloc $CONFIG_DIR"
PEER, PEER_START = "resalloc", "RESALLOC_START"
TAG = "bench"
MEASURES = ("latency", "churn", "fill", "idle", "waiting")
ERRORS = (OSError, xmlrpc.client.Error)


class Server:
    def __init__(self, url, process=None, folder=None):
        self.url, self.process, self.folder = url, process, folder

    def client(self):
        return xmlrpc.client.ServerProxy(self.url, allow_none=True)

    def made(self):
        return (self.folder / "made").stat().st_size

    def until(self, condition, patience):
        give_up = time.monotonic() + patience
        while not condition():
            if self.process.poll() is not None:
                sys.exit(f"the server ended:\n{(self.folder / 'log').read_text()[-2000:]}")
            if time.monotonic() > give_up:
                raise TimeoutError(f"only {self.made():,} machines after {patience:.0f} s")
            time.sleep(0.02)

    def answers(self):
        with suppress(*ERRORS):
            return self.client().system.listMethods()

    def cpu(self):
        """Seconds used by it, its descendants and those that they have waited for."""
        top, total = psutil.Process(self.process.pid), 0
        for each in (top, *top.children(recursive=True)):
            with suppress(psutil.Error):
                total += sum(each.cpu_times()[:4])
        return total

    def share_of_a_core(self, seconds):
        before = self.cpu()
        time.sleep(seconds)
        return (self.cpu() - before) / seconds

    def resize(self, warm, most, options):
        write_pool(self.folder, warm, most, options.starting)
        # resalloc reads its pools again when a ticket is taken or closed.
        with suppress(*ERRORS), self.client() as client:
            client.closeTicket(client.takeTicket(["none"]))

    def fill(self, warm, most, options):
        """Returns the seconds from the first `cmd_new` to the last, once it is at rest."""
        if self.process is None:
            return None
        with ThreadPoolExecutor(1) as aside:
            aside.submit(self.resize, warm, most, options)
            self.until(self.made, options.patience)
            began = time.monotonic()
            self.until(lambda: self.made() >= warm, options.patience)
            took = time.monotonic() - began
        for _ in range(30):
            if self.share_of_a_core(1) < 0.1:
                break
        return took


def is_url(command):
    return command.startswith("http://")


@contextmanager
def started(command, options):
    """A new server with an empty pool, or the one that is running at a URL."""
    if is_url(command):
        yield Server(command)
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        port = configure(folder)
        env = os.environ | {"CONFIG_DIR": name, "TRUEUP_STATE": f"{name}/state"}
        with (folder / "log").open("wb") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            process = subprocess.Popen(command, shell=True, env=env, process_group=0, **streams)
        try:
            server = Server(f"http://127.0.0.1:{port}", process, folder)
            server.until(server.answers, options.patience)
            yield server
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def configure(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "made").touch()
    (folder / "logs").mkdir()
    server = {
        "db_url": f"sqlite:///{folder}/db.sqlite?timeout=60",
        "logdir": f"{folder}/logs",
        "hostname": "127.0.0.1",
        "port": port,
        "loglevel": "warning",
    }
    (folder / "server.yaml").write_text(json.dumps(server))
    write_pool(folder, 0, 0, 1)
    return port


def write_pool(folder, warm, most, starting):
    pool = {
        "max": most,
        "max_prealloc": warm,
        "max_starting": starting,
        "tags": [TAG],
        "cmd_new": f"printf . >> {folder}/made; echo $RESALLOC_NAME",
        "cmd_delete": "true",
    }
    (folder / "draft").write_text(json.dumps({"bench": pool}))
    (folder / "draft").rename(folder / "pools.yaml")


def borrow(client):
    """One ticket from start to end. Returns the seconds until its machine's data had come."""
    began = time.perf_counter()
    ticket = client.takeTicket([TAG])
    client.waitTicket(ticket)
    took = time.perf_counter() - began
    client.closeTicket(ticket)
    return took


def latency(command, options):
    for warm in options.warm if not is_url(command) else options.warm[:1]:
        with started(command, options) as server:
            server.fill(warm, warm + 20, options)
            times = []
            for _ in range(options.takes):
                # A new connection each time, as a build has; then time to replace the machine.
                with server.client() as client:
                    times.append(borrow(client) * 1000)
                time.sleep(options.gap)
        times.sort()
        yield ("median", warm), statistics.median(times)
        yield ("95th percentile", warm), times[len(times) * 95 // 100]


def churn(command, options):
    """Each ticket uses up a machine, which is deleted and made anew."""

    def keep_borrowing(_):
        done = errors = 0
        while time.monotonic() < end:
            try:
                borrow(server.client())
                done += time.monotonic() < end
            except ERRORS:
                errors += 1
        return done, errors

    with started(command, options) as server:
        server.fill(20, 50, options)
        before = server.process and server.cpu()
        end = time.monotonic() + options.seconds
        with ThreadPoolExecutor(options.clients) as clients:
            counts = list(clients.map(keep_borrowing, range(options.clients)))
        used = server.process and server.cpu() - before
    done, errors = map(sum, zip(*counts, strict=True))
    yield "churn", done / options.seconds
    if used and done:
        yield "cost", used * 1000 / done
    yield "errors", errors


def fill_and_idle(command, options):
    with started(command, options) as server:
        took = server.fill(options.fill, options.fill, options)
        yield "fill", took
        if "idle" in options.only:
            share = server.share_of_a_core(options.idle)
            yield "idle", share * 100


async def call(url, method, *arguments, sent=lambda: None):
    host, _, port = url.removeprefix("http://").partition("/")[0].rpartition(":")
    body = xmlrpc.client.dumps(arguments, method).encode()
    reader, writer = await asyncio.open_connection(host, port)
    try:
        writer.write(b"POST / HTTP/1.0\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
        sent()
        head, _, answer = (await reader.read()).partition(b"\r\n\r\n")
    finally:
        writer.close()
    if b" 200 " not in head:
        raise ConnectionError(head)
    return xmlrpc.client.loads(answer)[0][0]


async def crowd(server, options):
    """All connect at once to an empty pool, which is then allowed to grow. Counts the served."""
    count, sent = options.waiting, []
    ids = [await call(server.url, "takeTicket", [TAG]) for _ in range(count)]
    waits = [
        asyncio.create_task(call(server.url, "waitTicket", id, sent=lambda: sent.append(1)))
        for id in ids
    ]
    for _ in range(300):
        await asyncio.sleep(0.1)
        if len(sent) >= count:
            break
    await asyncio.sleep(2)
    if server.folder:
        await asyncio.to_thread(server.resize, count, count, options)
    done, _ = await asyncio.wait(waits, timeout=options.patience)
    for id in ids if not server.folder else ():
        await call(server.url, "closeTicket", id)
    return len({each.result().data for each in done if each.exception() is None})


def waiting(command, options):
    with started(command, options) as server:
        served = asyncio.run(crowd(server, options))
    yield "unserved", options.waiting - served


def measure(name, command, options):
    # Churn goes first: ext4 is slow to make files for a while after a large pool's are deleted.
    chosen = [each for each in (churn, latency, waiting) if each.__name__ in options.only]
    if {"fill", "idle"}.intersection(options.only) and not is_url(command):
        chosen.append(fill_and_idle)
    found = {}
    for each in chosen:
        try:
            found.update(each(command, options))
        except ERRORS as error:
            sys.exit(f"{name}: {each.__name__} failed: {error}")
    return found


def report(ours, theirs, options):
    def compare(key, what, unit, at_least=None):
        if key in ours and key in theirs:
            mine, other = ours[key], theirs[key]
            better, worse = (mine, other) if key == "churn" else (other, mine)
            ratio, sides = better / worse if worse else math.inf, {"Trueup": mine, PEER: other}
            what += f", times better than {PEER}"
            figures.report(what, ratio, "x", at_least=at_least, sides=sides, of=unit)
        elif key in ours:
            figures.report(what, ours[key], unit)

    least = options.warm[0]
    for warm in options.warm:
        what = f"take to machine with {warm:,} warm"
        compare(("median", warm), f"{what}, median", "ms", at_least=10)
        compare(("95th percentile", warm), f"{what}, 95th percentile", "ms")
        if warm != least and ("median", warm) in ours:
            growth = ours["median", warm] / ours["median", least]
            figures.report(f"{what}, median over that with {least:,}", growth, "x", at_most=1.5)
    compare("churn", "churn", "tickets/s", at_least=6)
    compare("cost", "processor time a ticket, hooks included", "ms")
    compare("fill", f"filling {options.fill:,}", "s", at_least=6)
    if "idle" in ours:
        sides = {"Trueup": ours["idle"], PEER: theirs["idle"]} if "idle" in theirs else None
        what = f"share of a core, idle at {options.fill:,}"
        figures.report(what, ours["idle"], "%", under=0.5, sides=sides, of="%")
    if "errors" in ours:
        figures.report("errors in churn", ours["errors"], at_most=0)
    if "unserved" in ours:
        what = f"of {options.waiting:,} waiting clients, those not served"
        figures.report(what, ours["unserved"], at_most=0)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    server = (
        "a shell command that starts a server on the folder $CONFIG_DIR; or the URL of a running"
        f" one, with a pool tagged '{TAG}', for latency, churn and waiting"
    )
    add("--other", metavar="COMMAND|URL", default=os.environ.get(PEER_START), help=server)
    add("--trueup", metavar="COMMAND|URL", default=TRUEUP, help="likewise")
    add("--only", nargs="+", choices=MEASURES, default=MEASURES, help="what to measure")
    add("--warm", nargs="+", type=int, default=[20, 1000, 10000], help="pool sizes for latency")
    add("--other-warm", nargs="+", type=int, default=[20], help="those for the other server")
    add("--takes", type=int, default=60, help="for each latency")
    add("--gap", type=float, default=0.25, help="seconds between those takes")
    add("--clients", type=int, default=8, help="for churn")
    add("--seconds", type=float, default=20, help="of churn")
    add("--fill", type=int, default=1000, help="machines, for fill and idle")
    add("--idle", type=float, default=20, help="seconds")
    add("--waiting", type=int, default=1000, help="clients")
    add("--starting", type=int, default=50, help="the pool's max_starting")
    add("--patience", type=float, default=600, help="seconds, before a wait is given up")
    options = parser.parse_args()
    socket.setdefaulttimeout(min(options.patience, 60))
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 65536) if hard > 0 else 10240, hard))
    ours, theirs = measure("Trueup", options.trueup, options), {}
    if options.other:
        # resalloc takes minutes over a crowd, which has no ratio for a target.
        only = set(options.only) - {"waiting"}
        changes = {"warm": options.other_warm, "only": only}
        theirs = measure(PEER, options.other, argparse.Namespace(**vars(options) | changes))
    else:
        remedy = f"set {PEER_START} to a command that starts its server on $CONFIG_DIR"
        figures.leave_out(f"beside {PEER}", remedy)
    report(ours, theirs, options)
    sys.exit(figures.exit_status())


if __name__ == "__main__":
    main()
