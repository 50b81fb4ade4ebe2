"""Keeps a shell on a host at hand, and tells those who wait for it when it has gone silent."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from trueup.model.durations import format_duration
from trueup.model.errors import DriverError, ErrorClass
from trueup.runner.hosts import Host, Refused, Unreachable
from trueup.runner.remote.dial import Route, TurnedAway, cause
from trueup.runner.remote.shell import Dropped, Shell

T = TypeVar("T")

_TICK = 0.1
# A tick that is later than this shows that it was this process which stood still.
_LONGEST_TICK = 0.3
_LONGEST_QUIET = 2.0
_FIRST_REDIAL, _STEADY_REDIAL = 0.05, 0.5
# A host that was given up on is dialled for this long after it was last asked for.
_LINGER = 60.0
_LONGEST_IDLE = 300.0
_SHELL_TIME = 60.0
# How often a refused login is tried again, and for how long if the host has only just come up.
# From OpenSSH 9.8 each refusal costs this address 5 s of penalty, which must not add up to a ban.
_REFUSAL_PAUSE, _BOOT_TIME = 6.0, 60.0
_MOST_DROPS = 8


@dataclass(eq=False, slots=True)
class _Waiter:
    patience: float
    # On the link's clock, as are all times here.
    since: float
    booting: bool
    failure: asyncio.Future[DriverError] = field(default_factory=asyncio.Future)

    def fail(self, error: DriverError) -> None:
        if not self.failure.done():
            self.failure.set_result(error)


class Link:
    def __init__(self, host: Host, config_file: str) -> None:
        self.host = host
        self._config_file = config_file
        self._route: Route | None = None
        self._shell: Shell | None = None
        self._up = asyncio.Event()
        self._waiters: set[_Waiter] = set()
        self._keeper: asyncio.Task[None] | None = None
        self._ticker: asyncio.Task[None] | None = None
        self._idle: asyncio.TimerHandle | None = None
        self._ping: asyncio.Future[list[bytes]] | None = None
        # Seconds for which the host has been listened to, and readings of that.
        self._clock = self._heard = self._asked = 0.0
        # Somebody has been told that it is unreachable, and it has not been heard from since.
        self._lost = False
        self._why = ""
        # When its sshd last turned a connection away.
        self._turned_away = -math.inf
        self._was_down = -math.inf
        self._refusal: tuple[Refused, float] | None = None
        self.locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def hold(
        self,
        work: Callable[[Shell], Awaitable[T]],
        patience: float,
        *,
        fresh: bool = True,
        booting: bool = False,
    ) -> T:
        """Do some work, which begins again on each new connection.

        Raises Unreachable after `patience` seconds of silence. Unless it is to be `fresh`, what is
        already known of the host counts. A `booting` host may refuse logins for a while.
        """
        self._asked = self._clock
        waiter = _Waiter(patience, self._clock if fresh else -math.inf, booting)
        if not fresh and self._refusal and time.monotonic() < self._refusal[1]:
            raise self._refusal[0].anew()
        if not fresh and self._lost and self._clock - self._heard >= patience:
            raise self._unreachable(patience)
        if not self._waiters and not self._lost:
            self._heard = self._clock
        self._waiters.add(waiter)
        self._wake()
        task = asyncio.ensure_future(self._persist(work))
        either: list[asyncio.Future[Any]] = [task, waiter.failure]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if task.done():
                return task.result()
            raise waiter.failure.result()
        finally:
            task.cancel()
            self._waiters.remove(waiter)
            self._asked = self._clock

    def is_in_use(self) -> bool:
        busy = any(task and not task.done() for task in (self._keeper, self._ticker))
        return busy or self._keeper is None or time.monotonic() - self._was_down < _BOOT_TIME

    def close(self) -> None:
        if self._route is not None:
            self._route.close()

    async def _persist(self, work: Callable[[Shell], Awaitable[T]]) -> T:
        drops = 0
        while drops < _MOST_DROPS:
            while self._shell is None or self._shell.closed.is_set():
                self._up.clear()
                await self._up.wait()
            began = time.monotonic()
            try:
                self._shell.tidy()
                return await work(self._shell)
            except Dropped:
                drops = drops + 1 if time.monotonic() - began < 1 else 0
        raise DriverError(ErrorClass.TRANSIENT, f"the connection to {self.host} keeps dropping")

    def _wake(self) -> None:
        if self._idle is not None:
            self._idle.cancel()
        if self._keeper is None or self._keeper.done():
            self._keeper = asyncio.ensure_future(self._keep())
        if self._ticker is None or self._ticker.done():
            self._ticker = asyncio.ensure_future(self._tick())

    def _is_wanted(self) -> bool:
        if any(not waiter.failure.done() for waiter in self._waiters):
            return True
        return self._lost and self._clock - self._asked < _LINGER

    def _hear(self) -> None:
        self._heard, self._lost, self._why = self._clock, False, ""

    async def _keep(self) -> None:
        pause = _FIRST_REDIAL
        while self._is_wanted():
            try:
                await self._connect()
                pause = _FIRST_REDIAL
            except Refused as refusal:
                self._refuse(refusal)
                if not self._is_wanted():
                    return
                pause = _REFUSAL_PAUSE
            except (OSError, Dropped) as error:
                self._why = cause(error) if isinstance(error, OSError) else "the connection ended"
                self._was_down = time.monotonic()
                if isinstance(error, TurnedAway):
                    self._turned_away = self._clock
                pause = min(pause * 2, _STEADY_REDIAL)
            except Exception as error:
                # Left to end this task, it would look like silence, and a live node be fenced.
                self._refuse(Refused(f"cannot log in to {self.host}: {error!r}"))
                return
            await asyncio.sleep(pause)

    async def _connect(self) -> None:
        """Returns when the connection has ended."""
        route = self._route = Route(self._config_file, self._hear)
        shell = Shell(self._hear)
        try:
            connection = await route.dial(self.host)
            # However slow its login scripts are, a host whose sshd answers is not silent.
            probing = asyncio.ensure_future(route.probe())
            try:
                async with asyncio.timeout(_SHELL_TIME):
                    await shell.open(connection, self.host)
            except TimeoutError:
                raise Refused(f"{self.host} let us in, but gave no shell in a minute") from None
            finally:
                probing.cancel()
            self._shell, self._refusal = shell, None
            self._up.set()
            await shell.closed.wait()
        finally:
            self._shell = self._route = self._ping = None
            route.abort()

    def _refuse(self, refusal: Refused) -> None:
        self._hear()
        # Hundreds of looks must not become hundreds of failed logins.
        self._refusal = refusal, time.monotonic() + _REFUSAL_PAUSE
        early = refusal.login and time.monotonic() - self._was_down < _BOOT_TIME
        for waiter in self._waiters:
            if not (early and waiter.booting) or self._clock - waiter.since >= waiter.patience:
                waiter.fail(refusal.anew())

    async def _tick(self) -> None:
        while self._is_wanted():
            before = time.monotonic()
            await asyncio.sleep(_TICK)
            self._clock += min(time.monotonic() - before, _LONGEST_TICK)
            self._judge()
        self._lost = False
        self._idle = asyncio.get_running_loop().call_later(_LONGEST_IDLE, self.close)

    def _judge(self) -> None:
        quiet = _LONGEST_QUIET
        for waiter in self._waiters:
            quiet = min(quiet, waiter.patience / 4)
            silent = self._clock - max(self._heard, waiter.since)
            if silent < waiter.patience or waiter.failure.done():
                continue
            if self._refusal is not None and time.monotonic() < self._refusal[1] + _REFUSAL_PAUSE:
                # It has not been asked since it last said no.
                waiter.fail(self._refusal[0].anew())
            else:
                waiter.fail(self._unreachable(waiter.patience))
                self._lost = True
                # What was sent and has not arrived must never arrive. A login under way goes on.
                if self._shell is not None and self._route is not None:
                    self._route.abort()
        pinged = self._ping is not None and not self._ping.done()
        if self._shell is not None and not pinged and self._clock - self._heard >= quiet:
            self._ping = self._shell.ping()

    def _unreachable(self, patience: float) -> DriverError:
        why = f" ({self._why})" if self._why and self._why != "no answer" else ""
        if self._clock - self._turned_away <= max(patience, 2 * _STEADY_REDIAL):
            # It is not silent, so it must not be fenced or given up for gone.
            return DriverError(ErrorClass.TRANSIENT, f"{self.host} takes no connections{why}")
        return Unreachable(f"{self.host} has not answered for {format_duration(patience)}{why}")
