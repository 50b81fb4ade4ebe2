"""What the soak measures, and its test of whether that levels off."""

import os
import sqlite3
import statistics
import time
from contextlib import closing, suppress
from typing import NamedTuple

import psutil


class Gauge(NamedTuple):
    unit: str
    # It may rise by this share of its first level, or by this many, whichever is more.
    share: float = 0.0
    many: float = 0.0


GAUGES = {
    "memory": Gauge("MiB", share=0.02),
    "file descriptors": Gauge("", many=5),
    "threads": Gauge("", many=5),
    "processes": Gauge("", many=3),
    "the store": Gauge("KiB", share=0.1),
    "the store's files": Gauge("KiB", share=0.1),
    "the rest of the state folder": Gauge("entries", share=0.2),
    "the size of that rest": Gauge("KiB", share=0.2),
}
# No script lasts this long, so an older child of the daemon is part of it.
_LONGEST_SCRIPT = 20.0


def levels(values):
    """The medians of the first third and of the last."""
    third = max(len(values) // 3, 1)
    return statistics.median(values[:third]), statistics.median(values[-third:])


def allowance(gauge, first):
    return max(gauge.share * first, gauge.many)


def read(daemon, site, state):
    own = [daemon]
    for child in daemon.children():
        with suppress(psutil.Error):
            own += [child] * (child.create_time() < time.time() - _LONGEST_SCRIPT)
    memory = descriptors = threads = 0
    for process in own:
        with suppress(psutil.Error):
            memory += process.memory_info().rss
            descriptors += process.num_fds()
            threads += process.num_threads()
    database = _database(state)
    sizes = dict(_sizes(state))
    stored = sum(sizes.pop(f"{database}{end}", 0) for end in ("", "-wal", "-shm"))
    ((used,),) = query(
        state,
        "SELECT (page_count - freelist_count) * page_size"
        " FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
    )
    values = (
        memory / 2**20,
        descriptors,
        threads,
        len({*processes_of(site), *daemon.children()}),
        used / 1024,
        stored / 1024,
        len(sizes),
        sum(sizes.values()) / 1024,
    )
    return dict(zip(GAUGES, values, strict=True))


def processes_of(site):
    """Whatever any of the daemons has started, however detached: nothing else has this variable."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get("SOAK_SITE") == str(site.folder):
                yield process


def cpu_seconds(daemon):
    """Of the daemon and of all that it has started, but for scripts that outlive their parent."""
    total = 0.0
    for process in daemon, *daemon.children():
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def query(state, sql):
    with closing(sqlite3.connect(f"{_database(state).as_uri()}?mode=ro", uri=True)) as connection:
        return connection.execute(sql).fetchall()


def _database(state):
    return state / "trueup.db"


def _sizes(folder):
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                yield entry.path, entry.stat(follow_symlinks=False).st_size
                if entry.is_dir(follow_symlinks=False):
                    yield from _sizes(entry.path)
