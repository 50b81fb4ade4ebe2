"""The server's process. It is told what to serve on standard input, and ends when that does."""

from __future__ import annotations

import asyncio
import functools
import gc
import json
import os
import resource
import signal
import socket
import sys
from contextlib import suppress
from dataclasses import asdict

import uvloop

from trueup.app.background.journal import Entry, Journal
from trueup.app.settings import Settings, surroundings
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import TrueupError
from trueup.server.http import Connection, Service
from trueup.server.listening import BACKLOG, url_of
from trueup.server.resalloc import Resalloc

_MOST_FILES = 65536
# Kept for the store, and for telling further clients that there are too many.
_SPARE_FILES = 128
_LAST_WORDS = 1.0


def main() -> None:
    # A service manager signals every process. Leaving is the daemon's to decide.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    if not (line := sys.stdin.readline()):
        return
    orders = json.loads(line)
    try:
        with surroundings(Settings(**orders["settings"])) as around:
            around.store.pin()
            uvloop.run(_serve(around, socket.socket(fileno=orders["socket"])))
    except TrueupError as error:
        sys.exit(str(error))


async def _serve(around: Surroundings, listener: socket.socket) -> None:
    loop, journal = asyncio.get_running_loop(), Journal(around, _write)
    loop.set_exception_handler(
        lambda _, about: journal.say("error", about["message"], bug=about.get("exception"))
    )
    methods = Resalloc(around, journal)
    most = max(_raise_file_limit() - _SPARE_FILES, 1)
    full = f"clients beyond {most:,} are turned away; raise the hard limit on open files"
    service = Service(methods.answer, most, functools.cache(lambda: journal.say("warning", full)))
    # What was imported never becomes garbage, and a pass over it would delay some answer.
    gc.freeze()
    server = await loop.create_server(lambda: Connection(service), sock=listener, backlog=BACKLOG)
    journal.say("info", f"listening on {url_of(listener)} for up to {most:,} resalloc clients")

    orphaned = asyncio.Event()
    loop.add_reader(sys.stdin, orphaned.set)
    await orphaned.wait()
    loop.remove_reader(sys.stdin)
    server.close()
    with suppress(TimeoutError):
        await asyncio.wait_for(methods.close(), _LAST_WORDS)
    # A thread may be waiting for the store. What is left undone is as safe as a kill.
    os._exit(0)


def _raise_file_limit() -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_FILES)
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        return wanted
    return soft


def _write(entry: Entry) -> None:
    with suppress(OSError):
        os.write(sys.stdout.fileno(), json.dumps(asdict(entry)).encode() + b"\n")


if __name__ == "__main__":
    main()
