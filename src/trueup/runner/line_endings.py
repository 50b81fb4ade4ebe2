"""Finds a script file that was saved with Windows line endings.

The system answers `not found` for one, or a shell runs it with a carriage return glued to the last
word of each line. It is the user's file, so it is refused by name rather than rewritten.
"""

from __future__ import annotations

import functools
import os
import re
from contextlib import suppress

from trueup.model.errors import DriverError, ErrorClass
from trueup.runner.script import Script

# A word in the place of a command, or handed to a shell. The last line passes over quoted text.
_COMMAND = re.compile(
    r"""(?:^|[;&|(`])[ \t]*(?:(?:if|then|else|do|exec|!|\w+=[^\s;&|]*)[ \t]+){0,20}
    (?P<shell>(?:\.|source|(?:/bin/)?(?:ba|da)?sh(?:[ \t]+-[a-z]+){0,9})[ \t]+)?
    (?:"(?P<double>[^"$\n]+)"|'(?P<single>[^'\n]+)'|(?P<bare>[^\s;&|()<>"'`$]+))
    |\\.|'[^']*'?|"(?:\\.|[^"\\])*"?""",
    re.MULTILINE | re.VERBOSE,
)
# The carriage return then follows an option, which such as perl put up with.
_TOLERANT = re.compile(rb"#!\s*\S+(?<!sh) -")
_LONGEST_LINE = 512


def refuse_crlf(script: Script) -> None:
    for name, by_shell in _files_run(script.text):
        line = _first_line(os.path.join(script.folder, name))
        is_script = by_shell or (line.startswith(b"#!") and not _TOLERANT.match(line))
        if is_script and line.endswith(b"\r"):
            raise DriverError(
                ErrorClass.PERMANENT,
                f"{name} has Windows line endings (CRLF); save it with LF, or run dos2unix on it",
            )


@functools.lru_cache(maxsize=64)
def _files_run(text: str) -> list[tuple[str, bool]]:
    if "dos2unix" in text or "\\r" in text or "\0" in text:
        # It may mend the file before it runs it.
        return []
    # From a here-document on, a line may be anything.
    commands = text.partition("<<")[0].replace("\\\n", " ")
    found = (
        (match["double"] or match["single"] or match["bare"] or "", bool(match["shell"]))
        for match in _COMMAND.finditer(commands)
    )
    return [(name, by_shell) for name, by_shell in dict.fromkeys(found) if by_shell or "/" in name]


def _first_line(path: str) -> bytes:
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                line = file.readline(_LONGEST_LINE)
            return line[:-1] if line.endswith(b"\n") else b""
    return b""
