"""A stack file sent to a server, with the files that it and its scripts need."""

from __future__ import annotations

import base64
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from pydantic import StrictBool

from trueup.app.changes import Strict
from trueup.app.planning import FileRequest
from trueup.model.errors import InputError, Mistake
from trueup.template.limits import MAX_FILE_BYTES, MIB
from trueup.template.source import reading_with

MOST_FILES, MOST_BYTES = 2000, MAX_FILE_BYTES
TOO_MUCH = f"more than the limit of {MOST_FILES:,} files or {MOST_BYTES // MIB} MiB"
_LONGEST_PATH, _LONGEST_PART = 1024, 255
# Not all that is unprintable: ordinary names have no-break spaces, joiners and the like.
_UNFIT = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True)
class File(Strict):
    content: str = field(repr=False)
    encoding: Literal["text", "base64"] = "text"
    executable: StrictBool = False


@dataclass(frozen=True, slots=True)
class Content:
    data: bytes = field(repr=False)
    executable: bool


@dataclass(frozen=True, kw_only=True)
class Upload(Strict):
    """Paths are as the sender sees them, and `file` and `environments` name some of `files`."""

    kind: Literal["apply"] = "apply"
    file: str
    # A name that ends in a slash is an empty folder's.
    files: dict[str, File]
    environments: tuple[str, ...] = ()
    parameters: dict[str, Any] = field(default_factory=dict, repr=False)
    reset_parameters: StrictBool = False
    only: tuple[str, ...] = ()
    allow_mass_delete: StrictBool = False
    # False leaves the stack's folder on the server as it is.
    whole_folder: StrictBool = True
    # Where the file really is. A stack that is named after it is not taken from another's.
    origin: str | None = None
    named_after_file: StrictBool = False


class Unpacked:
    """Making it checks the upload."""

    def __init__(self, upload: Upload) -> None:
        self._upload = upload
        if len(upload.files) > MOST_FILES:
            raise InputError(f"the upload has {TOO_MUCH}")
        for name in (upload.file, upload.origin or ".", *upload.environments):
            _normal(name)
        self._files = {_normal(name): _decoded(name, each) for name, each in upload.files.items()}
        if sum(len(each.data) for each in self._files.values()) > MOST_BYTES:
            raise InputError(f"the upload has {TOO_MUCH}")
        for name in self._files:
            for parent in map(str, PurePosixPath(name).parents):
                if parent in self._files:
                    raise InputError(f"the upload has {parent!r} both as a file and as a folder")

    @contextmanager
    def request(self, stack: str, folder: Path) -> Iterator[FileRequest]:
        """Meanwhile templates are read from memory, so no path or link can lead to the disk."""
        upload, file = self._upload, Path(self._upload.file)
        with reading_with(self._read):
            yield FileRequest(
                file,
                None if upload.named_after_file and file.stem == stack else stack,
                upload.parameters,
                [Path(each) for each in upload.environments],
                upload.reset_parameters,
                upload.only,
                upload.allow_mass_delete,
                origin=upload.origin or upload.file,
                folder=folder,
            )

    def for_scripts(self) -> Mapping[str, Content] | None:
        """What belongs in the stack's folder, by its path in there. None to leave it as it is."""
        upload = self._upload
        if not upload.whole_folder:
            return None
        folder = os.path.join(os.path.dirname(_normal(upload.file)), "")
        # These may hold hidden values, which are not to lie on the disk.
        withheld = {_normal(each) for each in (upload.file, *upload.environments)}
        inside = {
            name.removeprefix(folder): content
            for name, content in self._files.items()
            if name.startswith(folder) and name not in withheld
        }
        return {n: c for n, c in inside.items() if n.partition("/")[0] not in ("", ".", "..")}

    def _read(self, path: Path) -> bytes:
        if (found := self._files.get(os.path.normpath(path))) is None:
            raise InputError(Mistake("no such file", str(path)))
        return found.data


def _normal(name: str) -> str:
    if not name or _UNFIT.search(name) or len(name) > _LONGEST_PATH:
        raise InputError(f"{name[:100]!r} cannot name an uploaded file")
    if any(len(part.encode()) > _LONGEST_PART for part in name.split("/")):
        raise InputError(f"{name[:100]!r} cannot name an uploaded file: a part is too long")
    return os.path.normpath(name) + ("/" if name.endswith("/") else "")


def _decoded(name: str, file: File) -> Content:
    try:
        if file.encoding == "base64":
            return Content(base64.b64decode(file.content, validate=True), file.executable)
        return Content(file.content.encode(), file.executable)
    except ValueError:
        raise InputError(Mistake(f"its content is not valid {file.encoding}", name)) from None
