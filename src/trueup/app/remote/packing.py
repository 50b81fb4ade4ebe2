"""Chooses the files to upload: those that the templates read, and the folder for the scripts."""

from __future__ import annotations

import base64
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from trueup.app import planning
from trueup.app.serving.uploads import MOST_BYTES, MOST_FILES, TOO_MUCH, File, Upload
from trueup.model.errors import InputError
from trueup.store.database import WITNESS_FILE
from trueup.template.source import read_bytes, read_source, reading_with

IGNORE_FILE = ".trueupignore"
_IGNORED = (".*", "__pycache__")
# By the text, since a condition that only the server can settle may hide a resource from here.
_SCRIPTED = re.compile(rb"Trueup::|\b(health|drain)\b|\0", re.IGNORECASE)


def pack(request: planning.FileRequest) -> Upload:
    read: dict[str, bytes] = {}

    def recording(path: Path) -> bytes:
        data = read[os.path.normpath(path)] = read_bytes(path)
        return data

    for path in request.file, *request.environments:
        recording(path)
    types: set[str] = set()
    # The server says what is wrong, since it knows more. It is never asked which files to send.
    with reading_with(recording), suppress(InputError):
        types = {each.type for each in planning.validate(request).resources.values()}
    whole = any(map(_SCRIPTED.search, read.values()))
    whole = whole or not all(each.startswith(("OS::", "AWS::")) for each in types)
    folder = Path(os.path.normpath(request.file)).parent
    found = _sized(folder) if whole else []
    files = {name: File("") if name.endswith("/") else _file(name, None) for name in found}
    absolute = request.file.absolute()
    return Upload(
        file=str(request.file),
        files=files | {name: _file(name, data) for name, data in read.items()},
        environments=tuple(map(str, request.environments)),
        parameters=dict(request.parameters),
        reset_parameters=request.reset_parameters,
        only=tuple(request.only),
        allow_mass_delete=request.allow_mass_delete,
        whole_folder=whole,
        origin=str(absolute.parent.resolve() / absolute.name),
        named_after_file=request.stack is None,
    )


def _file(name: str, data: bytes | None) -> File:
    content = base64.b64encode(read_bytes(Path(name)) if data is None else data).decode()
    return File(content, "base64", os.access(name, os.X_OK))


def _sized(folder: Path) -> list[str]:
    """It gives up at the limit, so a stack file in a vast folder is refused at once."""
    patterns = list(_IGNORED)
    if (folder / IGNORE_FILE).exists():
        lines = read_source(folder / IGNORE_FILE).splitlines()
        patterns += [each.strip() for each in lines if each.strip() and not each.startswith("#")]
    names, total = [], 0
    for name, size in _walk(folder, "", patterns, ()):
        names.append(os.path.normpath(folder / name) + ("/" if name.endswith("/") else ""))
        total += size
        if len(names) > MOST_FILES or total > MOST_BYTES:
            raise InputError(
                f"{folder.absolute()} is uploaded for the stack's scripts, and has {TOO_MUCH};"
                f" give the stack a folder of its own, or list what to leave out in {IGNORE_FILE}"
            )
    return names


def _walk(
    top: Path, prefix: str, patterns: Sequence[str], above: tuple[Path, ...]
) -> Iterator[tuple[str, int]]:
    """Links are followed. Each path from `top`, with its size."""
    here = (top / prefix).resolve()
    if here in above or (prefix and (here / WITNESS_FILE).exists()):
        return
    entries = [each for each in os.scandir(here) if not _is_ignored(prefix, each.name, patterns)]
    if prefix and not entries:
        yield prefix, 0
    for entry in entries:
        if os.path.isdir(entry):
            yield from _walk(top, f"{prefix}{entry.name}/", patterns, (*above, here))
        elif os.path.isfile(entry):
            yield prefix + entry.name, entry.stat().st_size


def _is_ignored(prefix: str, name: str, patterns: Sequence[str]) -> bool:
    """The last pattern that fits decides, and one with `!` brings back."""
    for pattern in reversed(patterns):
        bare = pattern.removeprefix("!").rstrip("/")
        if fnmatchcase(prefix + name if "/" in bare else name, bare.lstrip("/")):
            return not pattern.startswith("!")
    return False
