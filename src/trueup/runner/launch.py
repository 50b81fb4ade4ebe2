"""Starts the wrapper on this machine, and reaps it when it ends."""

from __future__ import annotations

import errno
import math
import os
import secrets
import selectors
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

from trueup.model.errors import DriverError, ErrorClass
from trueup.runner import masking
from trueup.runner.script import LOG_LIMIT, OUTPUT_LIMIT, Script, last_lines

WRAPPER = Path(__file__).absolute().with_name("wrapper.sh")

_CLAIM_PATIENCE = 5.0
_STOP_SIGNALS = (
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
)


def launch(script: Script, folder: Path, fence: Path, attempt: int) -> str:
    """Start a wrapper and let it try for the claim. Returns its complaint, if it has one."""
    if script.log:
        _prepare_log(script.log)
    try:
        wrapper = subprocess.Popen(
            ["/bin/sh", WRAPPER, secrets.token_hex(8)],
            env=_environment(script, folder, fence, attempt),
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=_default_signals if _is_deaf() else None,
        )
    except ValueError:
        raise DriverError(
            ErrorClass.PERMANENT, "the script or one of its variables holds a NUL or is not text"
        ) from None
    except OSError as error:
        if error.errno != errno.E2BIG:
            raise
        raise DriverError(
            ErrorClass.PERMANENT,
            "the script or its variables are too large for the environment; use a file",
        ) from None
    assert wrapper.stderr is not None
    _reaper.adopt(wrapper)
    with wrapper.stderr as pipe, selectors.DefaultSelector() as selector:
        selector.register(pipe, selectors.EVENT_READ)
        complaint = b""
        while selector.select(_CLAIM_PATIENCE) and (more := os.read(pipe.fileno(), 4096)):
            complaint += more
    return last_lines(complaint)


def _environment(script: Script, folder: Path, fence: Path, attempt: int) -> dict[bytes, bytes]:
    hidden = masking.forms(script.secrets)
    settings = {
        "DIR": folder,
        "FENCE": fence,
        "ATTEMPT": attempt,
        "SCRIPT": script.text,
        "CWD": script.folder.absolute(),
        "TIMEOUT": 0 if script.timeout is None else _seconds(script.timeout),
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
        return os.fsencode(text)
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


def _is_deaf() -> bool:
    """Under nohup or `&` some signals are ignored, and a shell cannot undo what it inherits."""
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    return any(
        each in blocked or signal.getsignal(each) == signal.SIG_IGN for each in _STOP_SIGNALS
    )


def _default_signals() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    for each in _STOP_SIGNALS:
        signal.signal(each, signal.SIG_DFL)


class _Reaper:
    """One thread for all wrappers, which lasts only while there are some."""

    def __init__(self) -> None:
        self._reset()
        # A fork inherits neither the thread nor the children, and perhaps a held lock.
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._children: list[subprocess.Popen[bytes]] = []
        self._lock = threading.Lock()

    def adopt(self, child: subprocess.Popen[bytes]) -> None:
        with self._lock:
            if not self._children:
                threading.Thread(target=self._reap, name="trueup-reaper", daemon=True).start()
            self._children.append(child)

    def _reap(self) -> None:
        while True:
            time.sleep(0.5)
            with self._lock:
                self._children = [child for child in self._children if child.poll() is None]
                if not self._children:
                    return


_reaper = _Reaper()
