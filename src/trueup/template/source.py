"""Reads a text file as editors on any system save it."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from urllib.parse import unquote

from trueup.model.errors import InputError, Mistake
from trueup.template.limits import MAX_FILE_BYTES, MIB
from trueup.template.values import BadValue

_CONTROL = re.compile("[\x01-\x08\x0e-\x1f]")
_reader: ContextVar[Callable[[Path], bytes] | None] = ContextVar("reader", default=None)


@contextmanager
def reading_with(read: Callable[[Path], bytes]) -> Iterator[None]:
    """Meanwhile every file comes from `read`, which raises InputError, and none from the disk."""
    token = _reader.set(read)
    try:
        yield
    finally:
        _reader.reset(token)


def local_path(name: str, folder: Path) -> Path:
    """The file that a template or an environment file in `folder` names. Raises BadValue."""
    if name.startswith("file://"):
        name = unquote(name.removeprefix("file://"))
    elif "://" in name:
        raise BadValue("{} is a URL; only local files are supported", name)
    if "\0" in name:
        raise BadValue("{} is not a valid file name", name)
    # Heat's client joins names as URLs, so `..` does not follow a link.
    return Path(os.path.normpath(folder / name))


def read_source(path: Path) -> str:
    """The file's text, with no byte order mark and with plain newlines. Raises InputError."""
    data = (_reader.get() or read_bytes)(path)
    # Knows UTF-8, 16 and 32 by their marks or, lacking one, by where the zero bytes fall.
    encoding = json.detect_encoding(data)
    guessed = encoding.endswith(("-le", "-be"))
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        if guessed or (encoding.startswith("utf-8") and b"\0" in data):
            raise _refusal(path, "this is a binary file, not text") from None
        line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
        name = encoding.upper().removesuffix("-SIG")
        raise _refusal(path, f"the text is not valid {name}; save it as UTF-8", line) from None
    if "\0" in text or (guessed and _CONTROL.search(text)):
        raise _refusal(path, "this is a binary file, not text")
    # Beside other line ends, a lone CR is part of a line, as in a progress bar.
    return text.lstrip("\ufeff").replace("\r\n" if "\n" in text else "\r", "\n")


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        raise _refusal(path, "no such file") from None
    except IsADirectoryError:
        raise _refusal(path, "this is a folder, not a file") from None
    except OSError as error:
        raise _refusal(path, f"cannot read it: {error.strerror}") from None
    except ValueError:
        raise InputError(f"{str(path)!r} is not a valid file name") from None
    if len(data) > MAX_FILE_BYTES:
        raise _refusal(path, f"the file is larger than the limit of {MAX_FILE_BYTES // MIB} MiB")
    return data


def _refusal(path: Path, message: str, line: int | None = None) -> InputError:
    return InputError(Mistake(message, str(path), line))
