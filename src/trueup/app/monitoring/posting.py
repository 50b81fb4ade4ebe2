"""Posts JSON to a URL that may itself be a secret, and so is in no message."""

from __future__ import annotations

import base64
import http.client
import queue
import threading
import urllib.error
import urllib.parse
import urllib.request
from typing import Any

from trueup.model.durations import format_duration
from trueup.model.errors import InputError

TIMEOUT = 10.0


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would follow one with a GET, which drops the body and then passes for success."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class Poster:
    def __init__(self, url: str, timeout: float = TIMEOUT) -> None:
        try:
            parts = urllib.parse.urlsplit(url)
            sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            sound = False
        if not (sound and url.isascii() and url.isprintable() and " " not in url):
            raise InputError("the webhook should be an http:// or https:// URL")
        self._timeout = timeout
        self._headers = {"Content-Type": "application/json", "User-Agent": "trueup"}
        if parts.username is not None:
            login = urllib.parse.unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
            self._headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"
        self._url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()

    def __call__(self, body: str) -> str | None:
        """Why it was not accepted; None if it was."""
        # A socket's timeout bounds neither a name's lookup nor an answer that comes drop by drop.
        answers: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        threading.Thread(target=lambda: answers.put(self._send(body)), daemon=True).start()
        try:
            return answers.get(timeout=self._timeout)
        except queue.Empty:
            return f"no answer in {format_duration(self._timeout)}"

    def _send(self, body: str) -> str | None:
        request = urllib.request.Request(self._url, body.encode(), self._headers)
        try:
            opener = urllib.request.build_opener(_NoRedirects)
            opener.open(request, timeout=2 * self._timeout).close()
        except urllib.error.HTTPError as error:
            error.close()
            return f"it answered {error.code}"
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = getattr(error, "reason", error)
            return getattr(cause, "strerror", None) or f"no valid answer ({type(cause).__name__})"
        return None
