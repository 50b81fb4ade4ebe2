"""Keeps a daemon's resident memory near what it uses. Without glibc, only the collector runs."""

from __future__ import annotations

import ctypes
import gc
import os

# From glibc's malloc.h.
_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """For the whole process, before it has threads.

    glibc would give them up to eight heaps a core, each of which creeps up to the most that it
    ever held. Python's threads take turns anyway, so they gain nothing by that.
    """
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None)
    if mallopt is not None and "MALLOC_ARENA_MAX" not in os.environ:
        mallopt(_M_ARENA_MAX, 1)


def free_memory() -> None:
    """Commands have the collector all but off, and glibc keeps what has been freed."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
