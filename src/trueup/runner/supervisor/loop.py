"""Waits for orders, output, endings and deadlines, and blocks on none of them."""

from __future__ import annotations

import os
import select
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from trueup.runner.supervisor.job import Job
from trueup.runner.supervisor.orders import FULL, Order
from trueup.runner.supervisor.output import BLOCK
from trueup.runner.supervisor.relay import hand_over

# Bounds what a kill of the supervisor takes with it. The worker starts another for the rest.
_MOST_JOBS = 64
_FILES_A_JOB = 6
# As much as a pipe can be made to hold.
_WHOLE_PIPE = 1 << 20
_LONGEST_WAIT = 3600.0
_CAUGHT = ("CHLD", "HUP", "INT", "QUIT", "TERM", "USR1", "USR2", "ALRM")


class Loop:
    def __init__(self) -> None:
        self._worker = socket.socket(fileno=0)
        self._poll = select.poll()
        self._handlers: dict[int, Callable[[], None]] = {}
        # Until its shell has ended, nothing can write to its pipes and no signal is due.
        self._jobs: set[Job] = set()
        # By the pid of the shell: its job, and the socket on which that was ordered.
        self._running: dict[int, tuple[Job, int]] = {}
        self._most = min(_MOST_JOBS, os.sysconf("SC_OPEN_MAX") // _FILES_A_JOB)

    def serve(self) -> None:
        """Until the worker has let go and every job is over."""
        # A service manager signals every process. Each script gets its own, and its end is noted.
        # They are caught, since a script would inherit what is ignored or blocked.
        for name in _CAUGHT:
            signal.signal(signal.Signals[f"SIG{name}"], lambda *_: None)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        alarm, ringer = os.pipe()
        os.set_blocking(ringer, False)
        signal.set_wakeup_fd(ringer, warn_on_full_buffer=False)
        self._handlers[0] = self._accept
        self._poll.register(0, select.POLLIN)
        self._poll.register(alarm, select.POLLIN)
        while self._handlers or self._jobs:
            due = min((job.due for job in self._jobs if job.due is not None), default=None)
            wait = _LONGEST_WAIT if due is None else min(due - time.monotonic(), _LONGEST_WAIT)
            ready = dict(self._poll.poll(max(wait, 0) * 1000))
            # Taken first, since a descriptor that one handler closes may be given to another.
            for handler in [self._handlers[each] for each in ready if each != alarm]:
                handler()
            if alarm in ready:
                os.read(alarm, BLOCK)
                self._reap()
            if due is not None and due <= time.monotonic():
                self._enforce()

    def _accept(self) -> None:
        try:
            more, callers, _, _ = socket.recv_fds(self._worker, 1, 1)
        except OSError:
            more, callers = b"", []
        if not more:
            self._ignore(0)
        for caller in callers:
            os.set_inheritable(caller, False)
            self._watch(caller, partial(self._hear, caller, bytearray()))

    def _hear(self, caller: int, heard: bytearray) -> None:
        try:
            more = os.read(caller, BLOCK)
        except OSError:
            more = b""
        heard += more
        order = Order.unpack(bytes(heard))
        if more and order is None:
            return
        self._ignore(caller)
        answer = b"" if order is None else self._start(order, caller)
        if answer is not None:
            with suppress(OSError):
                os.write(caller, answer)
            os.close(caller)

    def _start(self, order: Order, caller: int) -> bytes | None:
        """Returns the answer, unless the script runs."""
        if len(self._jobs) >= self._most:
            return FULL
        job = Job(order)
        try:
            if not job.start():
                return b""
        except (OSError, ValueError) as error:
            # One bad order must not take the other scripts with it.
            number, text = getattr(error, "errno", 0), getattr(error, "strerror", error)
            return f"{number or 0} {text}".encode(errors="replace")
        self._jobs.add(job)
        self._running[job.pid] = job, caller
        for pipe in job.streams:
            self._watch(pipe, partial(self._pump, job, pipe, BLOCK))
        return None

    def _pump(self, job: Job, pipe: int, most: int) -> None:
        try:
            block = os.read(pipe, most)
        except BlockingIOError:
            return
        job.streams[pipe].take(block, last=not block)
        if not block:
            self._let_go(job, pipe)

    def _let_go(self, job: Job, pipe: int) -> None:
        self._ignore(pipe)
        os.close(pipe)
        del job.streams[pipe]
        self._drop_if_over(job)

    def _drain(self, job: Job) -> None:
        """One read has all that is the script's own. The next tells whether a child holds on."""
        for _ in range(2):
            for pipe in list(job.streams):
                self._pump(job, pipe, _WHOLE_PIPE)
        if job.streams and hand_over(job.order, job.streams):
            for pipe in list(job.streams):
                self._let_go(job, pipe)

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] in self._running:
                    # It counts as running until it is drained, so that it is not dropped early.
                    self._drain(self._running[ended[0]][0])
                    job, caller = self._running.pop(ended[0])
                    job.finish(os.waitstatus_to_exitcode(ended[1]))
                    os.close(caller)
                    self._drop_if_over(job)

    def _enforce(self) -> None:
        # One that ended while the supervisor was held up is not late.
        self._reap()
        now = time.monotonic()
        for job in [job for job in self._jobs if job.due is not None and job.due <= now]:
            job.enforce()
            self._drop_if_over(job)

    def _drop_if_over(self, job: Job) -> None:
        if not job.streams and job.due is None and job.pid not in self._running:
            self._jobs.discard(job)

    def _watch(self, descriptor: int, handler: Callable[[], None]) -> None:
        self._handlers[descriptor] = handler
        self._poll.register(descriptor, select.POLLIN)

    def _ignore(self, descriptor: int) -> None:
        del self._handlers[descriptor]
        self._poll.unregister(descriptor)
