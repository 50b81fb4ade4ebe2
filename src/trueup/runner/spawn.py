"""Starts a process that shares nothing with this one, and reaps it when it ends."""

from __future__ import annotations

import functools
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress

_STOP_SIGNALS = (
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
)


# Reaps a child if it has ended. None says that it has not.
Poll = Callable[[], int | None]


def spawn(argv: list[str], env: dict[bytes, bytes], stderr: int) -> None:
    """It gets a new session, default signal handling, and no descriptor of ours but this one."""
    if not _is_deaf():
        reaper.adopt(detach(argv, env, stderr))
        return
    try:
        reaper.adopt(_spawn_with_default_signals(argv, env, stderr))
    except NotImplementedError:
        # A Python that was built for an old C library, as portable ones are.
        reaper.adopt(detach(argv, env, stderr, prepare=_restore_signals))


def detach(
    argv: list[str],
    env: dict[bytes, bytes],
    stderr: int,
    stdin: int = subprocess.DEVNULL,
    prepare: Callable[[], None] | None = None,
) -> Poll:
    return subprocess.Popen(
        argv,
        env=env,
        cwd="/",
        stdin=stdin,
        stdout=subprocess.DEVNULL,
        stderr=stderr,
        start_new_session=True,
        preexec_fn=prepare,
    ).poll


def _restore_signals() -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())


def _spawn_with_default_signals(argv: list[str], env: dict[bytes, bytes], stderr: int) -> Poll:
    """Popen can do this only by copying the whole process, which costs more than a script."""
    actions = [
        (os.POSIX_SPAWN_DUP2, stderr, 2),
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
        *((os.POSIX_SPAWN_CLOSE, descriptor) for descriptor in _inheritable()),
    ]
    # Python itself ignores the last two.
    defaults = (*_STOP_SIGNALS, signal.SIGPIPE, signal.SIGXFSZ)
    pid = os.posix_spawn(
        argv[0], argv, env, file_actions=actions, setsid=True, setsigmask=(), setsigdef=defaults
    )
    return functools.partial(_poll, pid)


def _inheritable() -> list[int]:
    found = []
    for descriptor in map(int, os.listdir("/dev/fd")):
        try:
            if descriptor > 2 and os.get_inheritable(descriptor):
                found.append(descriptor)
        except OSError:
            # It has been closed since, as the listing's own always is.
            continue
    return found


def _poll(pid: int) -> int | None:
    with suppress(ChildProcessError):
        return os.waitpid(pid, os.WNOHANG)[0] or None
    return pid


def _is_deaf() -> bool:
    """Under nohup or `&` some signals are ignored, and a shell cannot undo what it inherits."""
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    return any(
        each in blocked or signal.getsignal(each) == signal.SIG_IGN for each in _STOP_SIGNALS
    )


class _Reaper:
    """One thread for all children, which lasts only while there are some."""

    def __init__(self) -> None:
        self._reset()
        # A fork inherits neither the thread nor the children, and perhaps a held lock.
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._children: list[Poll] = []
        self._lock = threading.Lock()

    def adopt(self, child: Poll) -> None:
        with self._lock:
            if not self._children:
                threading.Thread(target=self._reap, name="trueup-reaper", daemon=True).start()
            self._children.append(child)

    def _reap(self) -> None:
        while True:
            time.sleep(0.5)
            with self._lock:
                self._children = [poll for poll in self._children if poll() is None]
                if not self._children:
                    return


reaper = _Reaper()
