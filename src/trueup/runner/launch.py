"""Starts the wrapper on this machine."""

from __future__ import annotations

import errno
import math
import os
import secrets
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from trueup.model.errors import DriverError, ErrorClass
from trueup.runner import masking
from trueup.runner.processes import is_readable
from trueup.runner.script import LOG_LIMIT, OUTPUT_LIMIT, Script, last_lines
from trueup.runner.spawn import spawn

WRAPPER = Path(__file__).absolute().with_name("wrapper.sh")

_ENCODING = sys.getfilesystemencoding()
# Seconds for which a run is expected to be claimed.
CLAIM_PATIENCE = 5.0
# For this long the wrapper gathers output, which for a quick script saves it several processes.
_GATHER = 0.2


def launch(script: Script, folder: Path, fence: Path, attempt: int) -> str:
    """Start a wrapper and let it try for the claim. Returns its complaint, if it has one."""
    if script.log:
        prepare_log(script.log)
    settings = {
        **wrapper_settings(script, masking.forms(script.secrets)),
        "DIR": folder,
        "FENCE": fence,
        "ATTEMPT": attempt,
        "CWD": script.folder.absolute(),
        "LOG": script.log.absolute() if script.log else os.devnull,
        "PATH": tool_path(),
    }
    reading, writing = os.pipe()
    with open(reading, "rb", buffering=0) as pipe:
        try:
            start_shell([str(WRAPPER), secrets.token_hex(8)], script, settings, writing)
        finally:
            os.close(writing)
        complaint = b""
        while is_readable(reading, CLAIM_PATIENCE) and (more := pipe.read(4096)):
            complaint += more
    return last_lines(complaint)


def wrapper_settings(script: Script, hidden: Sequence[bytes]) -> dict[str, object]:
    """Those that are the same on any machine."""
    timeout = script.timeout or 0.0
    gather = _GATHER if timeout > 5 * _GATHER else 0
    return {
        "SCRIPT": script.text,
        "TIMEOUT": 0 if script.timeout is None else seconds(script.timeout),
        "GATHER": gather,
        "LEFT": seconds(timeout - gather),
        "GRACE": seconds(script.grace),
        "CAPTURE": OUTPUT_LIMIT if script.capture else 0,
        "LOG_LIMIT": LOG_LIMIT,
        "HEADING": script.heading,
        "SECRETS": len(hidden),
        **{f"SECRET_{n}": os.fsdecode(form) for n, form in enumerate(hidden, start=1)},
        "INITIALS": os.fsdecode(bytes(form[0] for form in hidden)),
        "MARK": masking.MARK.decode(),
    }


def tool_path() -> str:
    return os.pathsep.join([os.defpath, os.environ.get("PATH", os.defpath)])


def variables(script: Script, settings: Mapping[str, object]) -> dict[bytes, bytes]:
    """The script's own, and the settings as TRUEUP_RUN_*."""
    merged = {**script.env, **{f"TRUEUP_RUN_{name}": str(each) for name, each in settings.items()}}
    with suppress(ValueError):
        # In one go, which is several times quicker.
        parts = _encode("\0".join([*merged, *merged.values()])).split(b"\0")
        return dict(zip(parts[: len(merged)], parts[len(merged) :], strict=True))
    raise DriverError(
        ErrorClass.PERMANENT, "the script or one of its variables holds a NUL or is not text"
    )


def start_shell(
    arguments: Sequence[str], script: Script, settings: Mapping[str, object], stderr: int
) -> None:
    with within_limits():
        spawn(["/bin/sh", *arguments], variables(script, settings), stderr)


@contextmanager
def within_limits() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno != errno.E2BIG:
            raise
        raise DriverError(
            ErrorClass.PERMANENT,
            "the script or its variables are too large for the environment; use a file",
        ) from None


def _encode(text: str) -> bytes:
    try:
        return text.encode(_ENCODING, "surrogateescape")
    except UnicodeEncodeError:
        # A stack file's text is UTF-8, even where the locale is ASCII.
        return text.encode(errors="surrogateescape")


def seconds(duration: float) -> str:
    """As `sleep` takes them."""
    bounded = min(max(duration, 0.001), 2**31 - 2)
    return str(int(bounded)) if bounded == math.floor(bounded) else f"{bounded:.3f}"


def prepare_log(log: Path) -> None:
    try:
        # A wrapper rotates only when its own script prints a lot.
        if log.stat().st_size <= LOG_LIMIT:
            return
        log.replace(f"{log}.1")
    except FileNotFoundError:
        log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    os.close(os.open(log, os.O_WRONLY | os.O_CREAT, 0o600))
