"""The real command, which sends itself a signal at a chosen commit.

DIE_AT=N        SIGKILL just before the Nth commit, or with N.5 just after it
DIE_AT="create vm", FREEZE_AT="create vm"
                once that intent is committed, and before its call leaves
"""

import contextlib
import itertools
import os
import signal

from trueup.cli import main
from trueup.engine import leases
from trueup.engine.dispatcher import Dispatcher
from trueup.store import Store

commits = itertools.count(1)
real_write, real_start = Store.write, Dispatcher._start


def reached(point):
    if point == os.environ.get("DIE_AT"):
        os.kill(os.getpid(), signal.SIGKILL)
    if point == os.environ.get("FREEZE_AT"):
        del os.environ["FREEZE_AT"]
        os.kill(os.getpid(), signal.SIGSTOP)


@contextlib.contextmanager
def write(store):
    number = next(commits)
    with real_write(store) as transaction:
        yield transaction
        reached(f"{number}")
    reached(f"{number}.5")


def start(dispatcher, job, now):
    reached(f"{job.calls[0].verb} {job.calls[0].record.name}")
    real_start(dispatcher, job, now)


if __name__ == "__main__":
    Store.write, Dispatcher._start = write, start
    if "FREEZE_AT" in os.environ:
        leases.LEASE_TIME, leases._RENEW_EVERY = 1.5, 0.5
    main()
