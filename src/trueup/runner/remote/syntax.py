"""Reads ssh config files as ssh_config(5) says.

asyncssh knows the options, and how to match a host. It differs from `ssh` on comments, backslashes,
times, `Include` and `Match exec`, so those are done here. A test compares the result with `ssh -G`.
"""

from __future__ import annotations

import glob
import os
import re
from pathlib import Path
from typing import Any

from asyncssh.config import SSHClientConfig

SYSTEM_FOLDER = Path("/etc/ssh")

_LINE = re.compile(r"\s*(\w+)\s*=?\s*(.*?)\s*")
_QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_WORD = re.compile(rf"""#.*|(?:\\.|{_QUOTED}|[^\s"'])++|\S""")
_TIME = re.compile(r"(\d+)([smhdw]?)")
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_DEEPEST = 16
# What `Match` can ask of a session, since OpenSSH 10.
_SESSION = {"sessiontype": "exec", "command": "exec /bin/sh", "version": "Trueup"}


class Parser(SSHClientConfig):
    _includers: tuple[Path, ...] = ()
    # Values stay as written until `expand`, so that none is expanded twice.
    _percent_expand: set[str] = set()  # noqa: RUF012

    def parse(self, path: Path) -> None:
        lines = path.read_text(errors="surrogateescape").splitlines()
        self._matching = True
        for number, line in enumerate(lines, 1):
            self._path, self._line_no, self._tokens = path, number, {"%": "%"}
            if parts := _LINE.fullmatch(line):
                self._take(parts[1].lower(), parts[2])

    def expand(self, value: str, *, variables: bool = True) -> str:
        """Fill in `%h` and the like. A command's `${NAME}` is left to the shell."""
        self._tokens["%"] = "%"
        self._set_tokens()
        if variables:
            return self._expand_val(value)
        return re.sub("%.", lambda token: self._expand_val(token[0]), value)

    def first_of(self, *options: str) -> str | None:
        """Which of them was given first."""
        return next((each for each in self._options if each in options), None)

    def _take(self, keyword: str, rest: str) -> None:
        if keyword not in self._handlers or not (self._matching or keyword in self._conditionals):
            return
        option, handler = self._handlers[keyword]
        try:
            words = [rest] if keyword in self._no_split else _split(rest)
        except ValueError as error:
            self._error(str(error))
        if not (words and words[0]):
            self._error(f"Missing {option} value")
        handler(self, option, words)
        if words:
            self._error(f"Extra data at end: {' '.join(words)}")

    def _take_include(self, option: str, patterns: list[str]) -> None:
        outer = self._includers
        if len(outer) >= _DEEPEST:
            self._error("Include goes round in a circle")
        self._includers = (*outer, self._path)
        is_systems = self._includers[0].parent == SYSTEM_FOLDER
        base = SYSTEM_FOLDER if is_systems else self._default_path
        while patterns:
            pattern = base / os.path.expanduser(self.expand(patterns.pop(0)))
            for file in filter(os.path.isfile, sorted(glob.glob(str(pattern)))):
                self.parse(Path(file))
        self._includers, self._matching = outer, True

    def _take_match(self, option: str, words: list[str]) -> None:
        criteria = []
        while words:
            name, joined, value = words.pop(0).partition("=")
            criteria.append(name)
            if (kind := name.lower().lstrip("!")) not in ("all", "canonical", "final"):
                value = value if joined or not words else words.pop(0)
                criteria.append(self.expand(value, variables=False) if kind == "exec" else value)
        self._match(option, criteria)

    def _match_val(self, match: str) -> object:
        return _SESSION.get(match) or super()._match_val(match)

    def _take_time(self, option: str, words: list[str]) -> None:
        text = words.pop(0).lower()
        if text == "none":
            return
        if _TIME.sub("", text):
            self._error(f"Invalid {option} time: {text}")
        seconds = sum(int(count) * _SECONDS[unit] for count, unit in _TIME.findall(text))
        self._options.setdefault(option, seconds)

    _handlers: dict[str, Any] = SSHClientConfig._handlers | {
        option.lower(): (option, handler)
        for option, handler in (
            ("Include", _take_include),
            ("Match", _take_match),
            ("ConnectTimeout", _take_time),
            ("ServerAliveInterval", _take_time),
            ("ProxyCommand", SSHClientConfig._set_string),
            ("StrictHostKeyChecking", SSHClientConfig._set_string),
            ("HashKnownHosts", SSHClientConfig._set_bool),
        )
    }


def _split(text: str) -> list[str]:
    words = [word for word in _WORD.findall(text) if not word.startswith("#")]
    if {"'", '"'}.intersection(words):
        raise ValueError("No closing quotation")
    return [re.sub(rf"""\\([\\"' ])|{_QUOTED}""", _unquoted, word) for word in words]


def _unquoted(part: re.Match[str]) -> str:
    return part[1] or re.sub(r"""\\([\\"'])""", r"\1", part[0][1:-1])
