"""The daemon's log on standard error: one line for each entry, whatever its text holds."""

from __future__ import annotations

import json
import logging
import os
import queue
import re
import select
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from trueup.app.background.journal import Entry, Journal
from trueup.cli.text import spelled_out

_LEVELS = ("debug", "info", "warning", "error")
_BARE = re.compile(r"[\w.:/@+-]+", re.ASCII)
_MOST_QUEUED = 50_000
_LAST_WORDS = 1.0


def as_json(entry: Entry) -> str:
    return json.dumps(_fields(entry))


def as_logfmt(entry: Entry) -> str:
    fields = _fields(entry).items()
    return " ".join(f"{key}={_quoted(str(value))}" for key, value in fields if value is not None)


def _fields(entry: Entry) -> dict[str, Any]:
    at = datetime.fromtimestamp(entry.at, UTC).isoformat(timespec="milliseconds")
    fields = {"time": at.replace("+00:00", "Z"), "level": entry.level}
    fields |= {key: getattr(entry, key) for key in ("stack", "resource", "run", "event", "text")}
    return fields | ({"traceback": entry.traceback} if entry.traceback else {})


def _quoted(text: str) -> str:
    if _BARE.fullmatch(text):
        return text
    quoted = json.dumps(text, ensure_ascii=False)
    if spelled_out(quoted) == quoted:
        return quoted
    return "".join(each if spelled_out(each) == each else json.dumps(each)[1:-1] for each in quoted)


class Log:
    """It writes on a thread of its own, so that a reader that stalls holds up no work."""

    def __init__(self, descriptor: int, level: str, *, in_json: bool) -> None:
        self._descriptor = descriptor
        self._hidden = _LEVELS[: _LEVELS.index(level)]
        self._format = as_json if in_json else as_logfmt
        self._queue: queue.SimpleQueue[Entry | None] = queue.SimpleQueue()
        self._dropped = 0
        self._thread = threading.Thread(target=self._pour, name="trueup log", daemon=True)
        self._thread.start()

    def write(self, entry: Entry) -> None:
        if entry.level in self._hidden:
            return
        if self._queue.qsize() < _MOST_QUEUED:
            self._queue.put(entry)
        else:
            self._dropped += 1

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join(_LAST_WORDS)

    def _pour(self) -> None:
        while (entry := self._queue.get()) is not None:
            self._put(entry)
            if self._dropped and self._queue.empty():
                dropped, self._dropped = self._dropped, 0
                text = f"{dropped:,} lines were dropped, since nothing was reading the log"
                self._put(Entry(time.time(), "warning", text))

    def _put(self, entry: Entry) -> None:
        # Not through sys.stderr, whose lock a stalled write would hold against Python's exit.
        line = f"{self._format(entry)}\n".encode()
        while line:
            try:
                line = line[os.write(self._descriptor, line) :]
            except BlockingIOError:
                select.select([], [self._descriptor], [])
            except OSError:
                # The reader has left, or its disk is full. The events are in the store.
                return


class _Relay(logging.Handler):
    def __init__(self, journal: Journal) -> None:
        super().__init__()
        self._journal = journal

    def emit(self, record: logging.LogRecord) -> None:
        level = _LEVELS[min(max(record.levelno // 10 - 1, 0), len(_LEVELS) - 1)]
        # Below a warning, an SDK's messages quote requests, credentials and all.
        if record.name == "trueup" or record.levelno >= logging.WARNING:
            bug = record.exc_info[1] if record.exc_info else None
            try:
                self._journal.say(level, f"{record.name}: {record.getMessage()}", bug=bug)
            except (TypeError, ValueError):
                self._journal.say(level, f"{record.name}: {record.msg}", bug=bug)


@contextmanager
def relayed(journal: Journal) -> Iterator[None]:
    """What libraries and dying threads would print goes to the journal instead."""
    root, ours, relay = logging.getLogger(), logging.getLogger("trueup"), _Relay(journal)
    level, hook = ours.level, threading.excepthook
    root.addHandler(relay)
    ours.setLevel(logging.DEBUG)
    logging.captureWarnings(True)
    threading.excepthook = lambda died: journal.say("error", "a thread died", bug=died.exc_value)
    try:
        yield
    finally:
        threading.excepthook = hook
        logging.captureWarnings(False)
        ours.setLevel(level)
        root.removeHandler(relay)
