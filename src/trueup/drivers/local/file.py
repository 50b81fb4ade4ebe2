"""Trueup::File: a file that readers see whole or not at all."""

from __future__ import annotations

import errno
import hashlib
import os
import re
import secrets
import stat
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field, field_validator

from trueup.drivers.local.folders import MadeFolders
from trueup.drivers.local.place import LocalDriver, require_here, resolve
from trueup.model.driver import Claim, Found, Scope, Sighting, Spec, Step, Target
from trueup.model.durability import sync_folder
from trueup.model.errors import DriverError, ErrorClass

# Keeps one file's delete from pruning the folder that another has just made and not yet used.
_folders_lock = threading.Lock()


class FileSpec(Spec):
    """A file on this machine, written atomically."""

    path: str = Field(
        description="Where it is, relative to the stack file's folder. Missing folders are made."
    )
    content: str = Field("", description="Its text, written as UTF-8.")
    mode: str = Field("0644", description="Its permissions, in octal.")

    @field_validator("path")
    @classmethod
    def _names_a_file(cls, path: str) -> str:
        if "\0" in path:
            raise ValueError("should not hold a NUL character")
        if os.path.basename(path) in ("", ".", ".."):
            raise ValueError("should name a file, not a folder")
        if path.startswith("~/"):
            raise ValueError("should be absolute or relative: ~ is not expanded")
        return os.path.normpath(path)

    @field_validator("mode")
    @classmethod
    def _is_octal(cls, mode: str) -> str:
        if not re.fullmatch(r"(0o?)?[0-7]{3,4}", mode):
            raise ValueError("should be octal, like 0644")
        if not int(mode, 8) & stat.S_IRUSR:
            raise ValueError("should let the owner read the file, or it could not be compared")
        return f"{int(mode, 8):04o}"


@dataclass(frozen=True, slots=True)
class _Seen:
    mode: int
    # None for what is not a plain file, or cannot be read.
    sha256: str | None


class FileDriver(LocalDriver[FileSpec]):
    """A file on this machine, written atomically."""

    spec_type = FileSpec
    attributes: ClassVar[Mapping[str, str]] = {
        "path": "Its absolute path.",
        "sha256": "The SHA-256 of its content, in hex.",
    }
    in_place = ("content", "mode")
    affects: ClassVar[Mapping[str, Collection[str]]] = {"content": ("sha256",)}
    verbatim = ("path", "content", "mode")
    marked = False

    def claims(self, spec: FileSpec, scope: Scope) -> Sequence[Claim]:
        return [Claim(f"file:{scope['machine']}:{resolve(scope, spec.path)}")]

    def rescope(self, spec: FileSpec, old: Scope, new: Scope) -> Scope | None:
        kept = super().rescope(spec, old, new)
        return kept if resolve(old, spec.path) == resolve(new, spec.path) else None

    def foresee(self, spec: FileSpec, scope: Scope) -> Mapping[str, Any]:
        path = str(resolve(scope, spec.path))
        return {"id": path, "path": path, "sha256": _sha256(spec)}

    def look(self, target: Target[FileSpec]) -> Sighting:
        with _working_on(target, "read") as path:
            seen = None if _is_foreign(target, path) else _see(path)
            # After a kill in mid-write a look may be the only call: if the file is as it should
            # be, or absent and unwanted, there is nothing else to do.
            if target.attempt is not None and _writing(target).exists():
                _tidy(target, path)
            return [_found(path, seen)] if seen else []

    def create(self, target: Target[FileSpec]) -> Found:
        with _working_on(target, "write") as path:
            with _draft(target, path) as draft:
                _made(target, draft).touch()
                try:
                    _publish(draft, path)
                except FileExistsError:
                    if not _made(target, path).exists():
                        _refused(target).touch()
                        raise DriverError(
                            ErrorClass.PERMANENT, f"{path} already exists; remove or import it"
                        ) from None
            return _found(path, _Seen(stat.S_IFREG | _mode(target), _sha256(target.spec)))

    def steps(self, target: Target[FileSpec]) -> Sequence[Step]:
        # Both write anew: chmod would follow a link put in the file's place since the look.
        rewrite = partial(_rewrite, target)
        return [
            Step("content", lambda found: found.raw.sha256 == _sha256(target.spec), rewrite),
            Step("mode", lambda found: stat.S_IMODE(found.raw.mode) == _mode(target), rewrite),
        ]

    def delete(self, target: Target[FileSpec]) -> None:
        with _working_on(target, "delete") as path:
            _begin_writing(target)
            if not _is_foreign(target, path):
                with suppress(FileNotFoundError, NotADirectoryError):
                    path.unlink()
                sync_folder(path.parent)
            _tidy(target, path)

    def mismatches(self, target: Target[FileSpec], found: Found) -> Sequence[str]:
        wanted = resolve(target.scope, target.spec.path)
        if found.id != str(wanted):
            return [f"`path` is {wanted}, not {found.id}"]
        return [] if stat.S_ISREG(found.raw.mode) else [f"{wanted} is not a plain file"]


@contextmanager
def _working_on(target: Target[FileSpec], verb: str) -> Iterator[Path]:
    require_here(target.scope)
    path = resolve(target.scope, target.id or target.spec.path)
    try:
        yield path
    except OSError as error:
        # Another worker has tidied the draft away from under this one.
        raced = isinstance(error, FileNotFoundError) and error.filename2 is not None
        raise DriverError(
            ErrorClass.TRANSIENT if raced else ErrorClass.PERMANENT,
            f"cannot {verb} {path}: {error.strerror}",
        ) from error


def _see(path: Path) -> _Seen | None:
    try:
        mode = path.lstat().st_mode
        if stat.S_ISREG(mode) and mode & stat.S_IRUSR:
            with path.open("rb") as file:
                return _Seen(mode, hashlib.file_digest(file, "sha256").hexdigest())
    except (FileNotFoundError, NotADirectoryError):
        return None
    return _Seen(mode, None)


def _found(path: Path, seen: _Seen) -> Found:
    broken = f"{path} is a folder" if stat.S_ISDIR(seen.mode) else None
    return Found(str(path), {"path": str(path), "sha256": seen.sha256}, broken, raw=seen)


def _rewrite(target: Target[FileSpec], _found: Found) -> None:
    with _working_on(target, "write") as path, _draft(target, path) as draft:
        draft.replace(path)


def _publish(draft: Path, path: Path) -> None:
    """Unlike a rename, a link fails if the name is taken."""
    try:
        os.link(draft, path)
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.ENOTSUP):
            raise
        # This file system has no hard links, so a moment between look and rename remains.
        if os.path.lexists(path):
            raise FileExistsError from None
        draft.rename(path)


@contextmanager
def _draft(target: Target[FileSpec], path: Path) -> Iterator[Path]:
    """The wanted file, whole and on disk, under a temporary name beside its own."""
    _begin_writing(target)
    # A name of its own, so that a worker that thaws cannot publish another's half-written draft.
    draft = path.with_name(_draft_prefix(target) + secrets.token_hex(4))
    try:
        with _folders_lock:
            _folders(target).make(path.parent)
            descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, _mode(target) & 0o600)
        with open(descriptor, "wb") as file:
            file.write(target.spec.content.encode())
            file.flush()
            with suppress(FileNotFoundError, PermissionError):
                old = path.lstat()
                if stat.S_ISREG(old.st_mode):
                    os.fchown(descriptor, old.st_uid, old.st_gid)
            os.fchmod(descriptor, _mode(target))
            os.fsync(descriptor)
        yield draft
        sync_folder(path.parent)
    finally:
        _tidy(target, path)


def _tidy(target: Target[FileSpec], path: Path) -> None:
    """Remove this incarnation's drafts, and the folders made for a file that is not there."""
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        for name in os.listdir(path.parent):
            if name.startswith(_draft_prefix(target)):
                path.with_name(name).unlink(missing_ok=True)
    with _folders_lock:
        _folders(target).prune(path.parent)
    _writing(target).unlink(missing_ok=True)


def _begin_writing(target: Target[FileSpec]) -> None:
    target.workdir.mkdir(mode=0o700, parents=True, exist_ok=True)
    _writing(target).touch()


def _is_foreign(target: Target[FileSpec], path: Path) -> bool:
    """The path was taken when `create` came to it, so what is there is not ours to touch."""
    if target.id is not None or not _refused(target).exists():
        return False
    return os.path.lexists(path) and not _made(target, path).exists()


def _writing(target: Target[FileSpec]) -> Path:
    return target.workdir / "writing"


def _refused(target: Target[FileSpec]) -> Path:
    return target.workdir / "refused"


def _made(target: Target[FileSpec], file: Path) -> Path:
    """The note that this very file, under whichever name, is one that `create` wrote."""
    status = file.lstat()
    return target.workdir / f"made-{status.st_ino}-{status.st_mtime_ns}"


def _folders(target: Target[FileSpec]) -> MadeFolders:
    return MadeFolders(target.workdir.parent / "folders")


def _draft_prefix(target: Target[FileSpec]) -> str:
    return f".trueup-{target.uid}-"


def _mode(target: Target[FileSpec]) -> int:
    return int(target.spec.mode, 8)


def _sha256(spec: FileSpec) -> str:
    return hashlib.sha256(spec.content.encode()).hexdigest()
