"""Notices a resalloc server that still runs on this machine."""

from __future__ import annotations

import errno
import socket
from contextlib import suppress
from pathlib import Path

import psutil

from trueup.app.resalloc.config import Server, read_server
from trueup.model.errors import InputError

_DEFAULT_FOLDER = "/etc/resallocserver"


def sign_of_resalloc(server: Server) -> str | None:
    for process in psutil.process_iter(["cmdline"]):
        if _is_server(process.info["cmdline"] or []) and _may_use(process, server.db_url):
            return f"pid {process.pid}"
    try:
        # Like resalloc, on IPv4.
        socket.create_server((server.hostname, server.port)).close()
    except (OSError, UnicodeError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            return f"port {server.port} is in use"
    return None


def _is_server(command: list[str]) -> bool:
    words = [Path(word).name for word in command if not word.startswith("-")]
    program = words[1:2] if words and "python" in words[0] else words[:1]
    return program in (["resalloc-server"], ["resallocserver.main"])


def _may_use(process: psutil.Process, db_url: str) -> bool:
    with suppress(psutil.AccessDenied, InputError):
        try:
            folder = Path(process.cwd(), process.environ().get("CONFIG_DIR", _DEFAULT_FOLDER))
        except psutil.NoSuchProcess:
            return False
        return read_server(folder).db_url == db_url
    return True
