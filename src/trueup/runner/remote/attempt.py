"""`Attempt`, on a host. The fence is kept there, by `agent.sh`."""

from __future__ import annotations

import os
import secrets
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

from trueup.model.errors import StillRunning
from trueup.runner.hosts import Host, Patience
from trueup.runner.remote.link import Link
from trueup.runner.remote.loop import loop
from trueup.runner.remote.run import Again, Errand, Place
from trueup.runner.script import Outcome, Script

T = TypeVar("T")

# Work that ends this soon is answered by the call that began it.
_QUICK = 0.1
# Seconds for which an answer waits to be fetched. After that, the host is asked anew.
_KEPT = 30.0


@dataclass(frozen=True, slots=True)
class RemoteAttempt:
    """Each method raises StillRunning until it is through, and is then called again."""

    host: Host
    place: Place
    patience: Patience

    def enter(self) -> None:
        self._follow("", lambda errand, link: errand.enter(link))

    def run(self, name: str, script: Script) -> Outcome:
        return self._follow(name + ".run", lambda errand, link: errand.run(link, name, script))

    def _follow(self, name: str, work: Callable[[Errand, Link], Awaitable[T]]) -> T:
        key = self.host, self.place.key, self.place.number, name
        with _calls.lock:
            call = _calls.open.get(key)
            begun = call is None
            if call is None:
                errand = Errand(self.place, self.patience)
                call = _Call(errand, loop.submit(self.host, lambda link: work(errand, link)))
                _calls.add(key, call)
            call.errand.renew()
        if begun:
            call.future.add_done_callback(lambda _: call.ring())
            wait([call.future], _QUICK)
        if not call.future.done():
            raise StillRunning(call.bell)
        with _calls.lock:
            if _calls.open.get(key) is call:
                del _calls.open[key]
        if call.future.cancelled() or isinstance(call.future.exception(), Again):
            raise StillRunning
        return cast(T, call.future.result())


def run_once(host: Host, script: Script, patience: Patience) -> Outcome:
    """Run a script that is nobody's to re-attach to, wait for it, and leave no trace."""
    script = replace(script, log=None, read_only=True)
    errand = Errand(Place(f"once-{secrets.token_hex(12)}", 0, going=True), patience, aside=True)
    return loop.submit(host, lambda link: errand.run(link, "once", script)).result()


@dataclass(eq=False, slots=True)
class _Call:
    errand: Errand
    future: Future[Any]
    ended: float | None = None
    _pipe: tuple[int, int] | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def bell(self) -> int | None:
        with self._lock:
            if self.ended is not None:
                return None
            try:
                self._pipe = self._pipe or os.pipe()
                return os.dup(self._pipe[0])
            except OSError:
                return None

    def ring(self) -> None:
        with self._lock:
            self.ended = time.monotonic()
            if self._pipe is not None:
                os.write(self._pipe[1], b"\0")
                for descriptor in self._pipe:
                    os.close(descriptor)


class _Calls:
    def __init__(self) -> None:
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self.open: dict[object, _Call] = {}
        self.lock = threading.Lock()

    def add(self, key: object, call: _Call) -> None:
        stale = time.monotonic() - _KEPT
        self.open = {k: c for k, c in self.open.items() if c.ended is None or c.ended > stale}
        self.open[key] = call


_calls = _Calls()
