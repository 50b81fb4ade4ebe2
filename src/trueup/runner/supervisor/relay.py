"""Logs what a script's background children print, from a process of its own.

They may live for months, and would get SIGPIPE if the supervisor that they shared were killed.
"""

from __future__ import annotations

import os
import select
import signal
from collections.abc import Collection
from contextlib import suppress

from trueup.runner.supervisor.orders import Order
from trueup.runner.supervisor.output import BLOCK, Stream


def hand_over(order: Order, pipes: Collection[int]) -> bool:
    """False if no process can be made."""
    try:
        if os.fork():
            return True
    except OSError:
        return False
    try:
        _relay(order, pipes)
    finally:
        os._exit(0)


def _relay(order: Order, pipes: Collection[int]) -> None:
    os.setsid()
    signal.set_wakeup_fd(-1)
    for descriptor in set(map(int, os.listdir("/dev/fd"))).difference(pipes):
        with suppress(OSError):
            os.close(descriptor)
    streams, poll = {pipe: Stream(order) for pipe in pipes}, select.poll()
    for pipe in pipes:
        poll.register(pipe, select.POLLIN)
    while streams:
        for pipe, _ in poll.poll():
            block = os.read(pipe, BLOCK)
            streams[pipe].take(block, last=not block)
            if not block:
                poll.unregister(pipe)
                del streams[pipe]
