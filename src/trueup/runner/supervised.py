"""Hands scripts to this process's supervisor, and starts one when there is none that will do."""

from __future__ import annotations

import array
import os
import secrets
import socket
import sys
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from trueup.runner import launch, masking, spawn
from trueup.runner.processes import is_readable
from trueup.runner.script import LOG_LIMIT, OUTPUT_LIMIT, Script, last_lines
from trueup.runner.supervisor.orders import FULL, Order

_PROGRAM = Path(__file__).absolute().with_name("supervisor") / "__main__.py"
# All of the worker's environment that it gets: what Python may need in order to start.
_NEEDED = (b"PYTHONHOME", b"LD_LIBRARY_PATH", b"DYLD_LIBRARY_PATH")
# So many in a row may die or stay silent before a script is given up.
_TRIES = 3
# A script that ends this soon is answered by the call that started it, which saves a second one.
_QUICK = 0.1


def supervise(
    script: Script, folder: Path, fence: Path, attempt: int, is_claimed: Callable[[], bool]
) -> str:
    """Have a supervisor try for the claim, and give the script a moment to end.

    Returns why it is not claimed, if so. To ask another does no harm: only one can get the claim.
    """
    order, failures = _order(script, folder, fence, attempt).pack(), 0
    with launch.within_limits():
        while failures < _TRIES:
            supervisor = _current.get()
            answer = supervisor.ask(order, is_claimed)
            if answer and answer != FULL:
                number, _, text = answer.decode().partition(" ")
                raise OSError(int(number), text)
            if answer != FULL and is_claimed():
                return ""
            complaint = _current.retire(supervisor)
            failures += answer != FULL
    trouble = "does not answer" if answer is None else "has ended"
    return f"the supervisor {trouble}" + (complaint and f": {complaint}")


def _order(script: Script, folder: Path, fence: Path, attempt: int) -> Order:
    order = Order()
    order.folder, order.fence, order.attempt = bytes(folder), bytes(fence), attempt
    order.token = secrets.token_hex(8)
    order.env = launch.variables(script, {"SCRIPT": script.text, "CWD": script.folder.absolute()})
    order.env[b"TRUEUP_RUN"] = order.token.encode()
    order.timeout, order.grace = float(launch.seconds(script.timeout or 0)), float(script.grace)
    order.capture = OUTPUT_LIMIT if script.capture else 0
    order.log = bytes(script.log.absolute()) if script.log else None
    order.log_limit = LOG_LIMIT
    order.heading = script.heading.encode(errors="replace")
    order.hidden = masking.forms(script.secrets)
    return order


class _Supervisor:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        # Only once no thread is using it, or its number could be another file's by then.
        weakref.finalize(self, self._socket.close)
        with theirs:
            self._socket.setblocking(False)
            theirs.setblocking(True)
            env = {name: value for name, value in os.environb.items() if name in _NEEDED}
            argv = [sys.executable, "-S", "-P", str(_PROGRAM)]
            self._poll = spawn.detach(argv, env, theirs.fileno(), theirs.fileno())

    def ask(self, order: bytes, is_claimed: Callable[[], bool]) -> bytes | None:
        """Its answer, which is empty too if it has died. None if it has yet to give one."""
        ours, theirs = socket.socketpair()
        with ours:
            try:
                with theirs:
                    # As much as fits goes ahead, so that the supervisor need not wait for it.
                    rest = order[ours.send(order, socket.MSG_DONTWAIT) :]
                    passed = (
                        socket.SOL_SOCKET,
                        socket.SCM_RIGHTS,
                        array.array("i", [theirs.fileno()]),
                    )
                    self._socket.sendmsg([b"."], [passed])
                if rest:
                    ours.settimeout(launch.CLAIM_PATIENCE)
                    ours.sendall(rest)
                give_up = time.monotonic() + launch.CLAIM_PATIENCE
                while not is_readable(ours.fileno(), _QUICK):
                    if is_claimed() or time.monotonic() > give_up:
                        return None
                return ours.recv(4096)
            except (BlockingIOError, TimeoutError):
                return None
            except ConnectionError:
                return b""

    def release(self) -> None:
        """It ends once its scripts have."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
        spawn.reaper.adopt(self._poll)

    def complaint(self) -> str:
        with suppress(OSError):
            return last_lines(self._socket.recv(1 << 16, socket.MSG_PEEK))
        return ""


class _Current:
    def __init__(self) -> None:
        self._reset()
        # A fork must not keep its parent's supervisor from ending.
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._supervisor: _Supervisor | None = None
        self._lock = threading.Lock()

    def get(self) -> _Supervisor:
        with self._lock:
            self._supervisor = self._supervisor or _Supervisor()
            return self._supervisor

    def retire(self, supervisor: _Supervisor) -> str:
        """It is full, frozen or dead. Returns its last words, if any."""
        with self._lock:
            if self._supervisor is supervisor:
                self._supervisor = None
                supervisor.release()
        return supervisor.complaint()


_current = _Current()
