"""Copies the ends of script logs into the store and out again, for other machines to read.

A log is written on the machine that runs the script, already masked.
"""

from __future__ import annotations

import fcntl
import os
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from trueup.store import schema as t
from trueup.store.database import Store
from trueup.store.inserts import insert_new

# Of each object's log on each machine.
KEPT = 1 << 20
_CHUNK = 200
# File times can be as coarse as this.
_SLACK = 2.0
_L = t.logs.c
_OF_ONE = sa.and_(_L.uid == sa.bindparam("one"), _L.station == sa.bindparam("at_station"))


def publish(store: Store, station: str) -> None:
    """Store what this machine's logs have gained. Any number of processes may do it at once."""
    folder, began = store.folder / "logs", time.time()
    mark = store.folder / f"logs-published-{store.id}"
    if uids := sorted(_changed_since(folder, _modified(mark) - _SLACK)):
        for first in range(0, len(uids), _CHUNK):
            _publish(store, station, folder, uids[first : first + _CHUNK])
        mark.touch()
        os.utime(mark, (began, began))


def fetch(store: Store, station: str, uid: str, own: Path) -> list[Path]:
    """An object's logs, oldest first: `own`, and fresh copies of other machines'."""
    with store.connect(write=False) as connection:
        query = sa.select(_L.station).where(_L.uid == uid).group_by(_L.station)
        stations: list[str] = list(connection.scalars(query.order_by(sa.func.min(_L.at))))
        copies = {each: own.with_name(f"{uid}.{each}.copy") for each in stations if each != station}
        for each, copy in copies.items():
            _bring_up_to_date(connection, uid, each, copy)
    return [copies.get(each, own) for each in dict.fromkeys((*stations, station))]


def ended(store: Store, uids: Collection[str]) -> list[str]:
    """Those of them that were this store's, and whose records have been pruned."""
    found: list[str] = []
    recorded = sa.exists().where(t.incarnations.c.uid == t.endings.c.uid)
    ordered = sorted(uids)
    with store.connect(write=False) as connection:
        for first in range(0, len(ordered), _CHUNK):
            among = t.endings.c.uid.in_(ordered[first : first + _CHUNK])
            found += connection.scalars(sa.select(t.endings.c.uid).where(among, ~recorded))
    return found


def _modified(path: Path | os.DirEntry[str]) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return 0.0


def _changed_since(folder: Path, since: float) -> Iterator[str]:
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith(".log") and _modified(entry) >= since:
                yield entry.name.removesuffix(".log")


def _publish(store: Store, station: str, folder: Path, uids: list[str]) -> None:
    end = (_L.start + sa.func.length(_L.data)).label("end")
    with store.connect(write=False) as connection:
        # Several stores may keep their files in one folder.
        table = t.incarnations.c
        ours = list(connection.scalars(sa.select(table.uid).where(table.uid.in_(uids))))
        here = sa.and_(_L.uid.in_(ours), _L.station == station)
        starts = sa.select(_L.uid, sa.func.max(_L.start)).where(here).group_by(_L.uid)
        is_newest = sa.tuple_(_L.uid, _L.start).in_(starts.correlate(None))
        newest = sa.select(_L.uid, end, _L.inode, _L.upto).where(here, is_newest)
        last = {row.uid: row for row in connection.execute(newest)}
    rows = [
        {"uid": uid, "station": station, "at": store.clock(), **piece}
        for uid in sorted(ours)
        if (piece := _next_piece(folder / f"{uid}.log", last.get(uid)))
    ]
    if not rows:
        return
    with store.write() as transaction:
        # Of two that go on from the same piece, the first wins, and the next pass brings the rest.
        insert_new(transaction.connection, t.logs, rows)
        old = sa.delete(t.logs).where(_OF_ONE, end <= sa.bindparam("before"))
        for row in rows:
            if (before := row["start"] + len(row["data"]) - KEPT) > 0:
                which = {"one": row["uid"], "at_station": station, "before": before}
                transaction.connection.execute(old, which)


def _next_piece(log: Path, last: Any) -> dict[str, Any] | None:
    data, piece = b"", {}
    # When a log is full it becomes the older of two.
    for path in Path(f"{log}.1"), log:
        with suppress(FileNotFoundError), path.open("rb") as file:
            stat = os.fstat(file.fileno())
            offset = 0
            if last is not None and last.inode == str(stat.st_ino) and last.upto <= stat.st_size:
                data, offset = b"", last.upto
            file.seek(max(offset, stat.st_size - KEPT))
            data += file.read(KEPT)
            piece = {"inode": str(stat.st_ino), "upto": file.tell()}
    if not data:
        return None
    return {"start": last.end if last else 0, "data": data[-KEPT:], **piece}


def _bring_up_to_date(connection: sa.Connection, uid: str, station: str, copy: Path) -> None:
    """The copy only grows, so that it can be followed like any log."""
    copy.parent.mkdir(mode=0o700, exist_ok=True)
    with open(os.open(f"{copy}.upto", os.O_RDWR | os.O_CREAT, 0o600), "r+") as note:
        fcntl.flock(note, fcntl.LOCK_EX)
        upto = int(note.read() or 0) if copy.exists() else 0
        query = sa.select(_L.start, _L.data).where(_OF_ONE, _L.start >= upto).order_by(_L.start)
        pieces = connection.execute(query, {"one": uid, "at_station": station}).all()
        if not pieces:
            return
        if _size(copy) > 8 * KEPT:
            copy.replace(f"{copy}.1")
        with open(os.open(copy, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab") as file:
            file.writelines(piece.data for piece in pieces)
        note.seek(0)
        note.write(f"{pieces[-1].start + len(pieces[-1].data):020}")


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
