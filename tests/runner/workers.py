"""A worker that is killed at a chosen point."""

import os
import signal
import sys
import traceback
import warnings

# Calls with an effect outside the process. Between two of them, one instant is like any other.
_EFFECTS = frozenset(
    {"mkdir", "rmdir", "open", "write", "flush", "fsync", "fchmod", "link", "symlink", "unlink"}
    | {"rename", "replace", "utime", "fork_exec", "killpg", "read", "posix_spawn", "sendmsg"}
)


def killed_at(point, call, *arguments):
    """Make a call in a process that gets SIGKILL after its `point`th effect, from 0.

    Returns False if the call came to its end before that.
    """
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pid = os.fork()
    if pid == 0:
        _work(point, call, arguments)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


def _work(remaining, call, arguments):
    def count(_frame, event, function):
        nonlocal remaining
        if event == "c_return" and function.__name__ in _EFFECTS:
            remaining -= 1
            if remaining < 0:
                os.kill(os.getpid(), signal.SIGKILL)

    try:
        signal.alarm(30)
        sys.setprofile(count)
        call(*arguments)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)
