"""Starts the wrapper on this machine."""

from __future__ import annotations

import errno
import math
import os
import secrets
import sys
from contextlib import suppress
from pathlib import Path

from trueup.model.errors import DriverError, ErrorClass
from trueup.runner import masking
from trueup.runner.processes import is_readable
from trueup.runner.script import LOG_LIMIT, OUTPUT_LIMIT, Script, last_lines
from trueup.runner.spawn import spawn

WRAPPER = Path(__file__).absolute().with_name("wrapper.sh")

_ENCODING = sys.getfilesystemencoding()
_CLAIM_PATIENCE = 5.0
# For this long the wrapper gathers output, which for a quick script saves it several processes.
_GATHER = 0.2


def launch(script: Script, folder: Path, fence: Path, attempt: int) -> str:
    """Start a wrapper and let it try for the claim. Returns its complaint, if it has one."""
    if script.log:
        _prepare_log(script.log)
    reading, writing = os.pipe()
    with open(reading, "rb", buffering=0) as pipe:
        try:
            argv = ["/bin/sh", str(WRAPPER), secrets.token_hex(8)]
            spawn(argv, _environment(script, folder, fence, attempt), writing)
        except ValueError:
            raise DriverError(
                ErrorClass.PERMANENT,
                "the script or one of its variables holds a NUL or is not text",
            ) from None
        except OSError as error:
            if error.errno != errno.E2BIG:
                raise
            raise DriverError(
                ErrorClass.PERMANENT,
                "the script or its variables are too large for the environment; use a file",
            ) from None
        finally:
            os.close(writing)
        complaint = b""
        while is_readable(reading, _CLAIM_PATIENCE) and (more := pipe.read(4096)):
            complaint += more
    return last_lines(complaint)


def _environment(script: Script, folder: Path, fence: Path, attempt: int) -> dict[bytes, bytes]:
    hidden = masking.forms(script.secrets)
    timeout = script.timeout or 0.0
    gather = _GATHER if timeout > 5 * _GATHER else 0
    settings = {
        "DIR": folder,
        "FENCE": fence,
        "ATTEMPT": attempt,
        "SCRIPT": script.text,
        "CWD": script.folder.absolute(),
        "TIMEOUT": 0 if script.timeout is None else _seconds(script.timeout),
        "GATHER": gather,
        "LEFT": _seconds(timeout - gather),
        "GRACE": _seconds(script.grace),
        "CAPTURE": OUTPUT_LIMIT if script.capture else 0,
        "LOG": script.log.absolute() if script.log else os.devnull,
        "LOG_LIMIT": LOG_LIMIT,
        "HEADING": script.heading,
        "SECRETS": len(hidden),
        **{f"SECRET_{n}": os.fsdecode(form) for n, form in enumerate(hidden, start=1)},
        "INITIALS": os.fsdecode(bytes(form[0] for form in hidden)),
        "MARK": masking.MARK.decode(),
        "PATH": os.pathsep.join([os.defpath, os.environ.get("PATH", os.defpath)]),
    }
    ours = {f"TRUEUP_RUN_{name}": str(each) for name, each in settings.items()}
    return {_encode(name): _encode(value) for name, value in {**script.env, **ours}.items()}


def _encode(text: str) -> bytes:
    try:
        return text.encode(_ENCODING, "surrogateescape")
    except UnicodeEncodeError:
        # A stack file's text is UTF-8, even where the locale is ASCII.
        return text.encode(errors="surrogateescape")


def _seconds(seconds: float) -> str:
    bounded = min(max(seconds, 0.001), 2**31 - 2)
    return str(int(bounded)) if bounded == math.floor(bounded) else f"{bounded:.3f}"


def _prepare_log(log: Path) -> None:
    log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A wrapper rotates only when its own script prints a lot.
    with suppress(FileNotFoundError):
        if log.stat().st_size > LOG_LIMIT:
            log.replace(f"{log}.1")
    os.close(os.open(log, os.O_WRONLY | os.O_CREAT, 0o600))
