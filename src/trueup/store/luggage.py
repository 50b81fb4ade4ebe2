"""Carries uploaded stacks' files in a backup, since their records cannot be deleted without them.

Each stack has a home under `uploads`, whose manifest tells what was uploaded from what its scripts
have made. Only the former is carried.
"""

from __future__ import annotations

import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path, PurePosixPath

import sqlalchemy as sa

from trueup.model.durability import sync_folder
from trueup.model.errors import InputError

UPLOADS = "uploads"
_MANIFEST = "manifest.json"

# Only a backup has this table. `data` is null for a folder.
_FILES = sa.Table(
    "uploaded_files",
    sa.MetaData(),
    sa.Column("home", sa.Text, primary_key=True),
    sa.Column("path", sa.Text, primary_key=True),
    sa.Column("mode", sa.Integer, nullable=False),
    sa.Column("data", sa.LargeBinary),
)


def pack(folder: Path, backup: sa.Connection) -> None:
    _FILES.create(backup)
    for manifest in (folder / UPLOADS).glob(f"*/{_MANIFEST}"):
        home, names = manifest.parent, []
        with suppress(FileNotFoundError, ValueError):
            names = list(json.loads(manifest.read_bytes()))
        for path in _MANIFEST, "files", *(f"files/{name}" for name in names):
            file = home / path
            # A script may have removed it, or put something else in its place.
            if not file.is_symlink() and (file.is_file() or file.is_dir()):
                with suppress(FileNotFoundError):
                    data = file.read_bytes() if file.is_file() else None
                    row = {"home": home.name, "path": path, "mode": file.stat().st_mode & 0o777}
                    backup.execute(sa.insert(_FILES), row | {"data": data})


def unpack(backup: sa.Connection, folder: Path) -> None:
    """Only the homes that are missing: one that is there has what its scripts last ran on."""
    if not sa.inspect(backup).has_table(_FILES.name):
        return
    root = folder / UPLOADS
    for home in backup.scalars(sa.select(_FILES.c.home).distinct()).all():
        if os.path.lexists(root / _inner(home)):
            continue
        root.mkdir(mode=0o700, exist_ok=True)
        # It appears whole, so after a kill the rerun does not take half of it for all.
        with tempfile.TemporaryDirectory(prefix=".restoring-", dir=folder) as scratch:
            (draft := Path(scratch, "home")).mkdir(mode=0o700)
            for row in backup.execute(sa.select(_FILES).where(_FILES.c.home == home)):
                file = draft / _inner(row.path)
                (file if row.data is None else file.parent).mkdir(parents=True, exist_ok=True)
                if row.data is not None:
                    with file.open("wb") as opened:
                        opened.write(row.data)
                        opened.flush()
                        os.fsync(opened.fileno())
                    file.chmod(row.mode & 0o777)
            draft.rename(root / home)
        sync_folder(root)


def _inner(path: str) -> PurePosixPath:
    if (inner := PurePosixPath(path)).is_absolute() or ".." in inner.parts:
        raise InputError(f"the backup is damaged: {path!r} is outside the folder of uploads")
    return inner
