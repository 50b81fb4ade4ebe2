"""The worker's half of masking: what the wrapper looks for, and undoing what it did."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable

MARK = b"\x1e"


def forms(secrets: Iterable[str]) -> list[bytes]:
    """The ways in which secrets are likely to be printed.

    The wrapper knows each by its place in this list. Secrets that are added at the end while a
    script runs, as a later apply does, move none of them.
    """
    texts = [
        form
        for secret in secrets
        for form in (
            secret,
            secret.strip(),
            json.dumps(secret)[1:-1],
            json.dumps(secret, ensure_ascii=False)[1:-1],
        )
    ]
    # The wrapper drops NULs before it looks.
    encoded = [text.encode(errors="surrogateescape").replace(b"\0", b"") for text in texts]
    return [form for form in dict.fromkeys(encoded) if form]


def unmask(captured: bytes, token: str, secrets: Iterable[str]) -> bytes | None:
    """What the script printed, or None if the capture was cut short."""
    prefix = MARK + token.encode()
    if not captured.endswith(prefix + b"."):
        return None
    output = captured.removesuffix(prefix + b".")
    # The token makes each run's pattern a new one to compile.
    if prefix not in output:
        return output
    known = dict(enumerate(forms(secrets), start=1))
    return re.sub(
        re.escape(prefix) + rb"(\d+)" + MARK, lambda match: known.get(int(match[1]), b"***"), output
    )


def mask(output: bytes, hidden: Iterable[bytes]) -> bytes:
    """For output that no wrapper has masked."""
    # Longest first, so that a secret which contains another does not show in part.
    present = sorted((form for form in hidden if form and form in output), key=len, reverse=True)
    return re.sub(b"|".join(map(re.escape, present)), b"***", output) if present else output


def unfinished(output: bytes, hidden: Collection[bytes]) -> int:
    """Where the longest end begins that more output might complete into a secret."""
    end = len(output)
    for form in filter(None, hidden):
        start = output.find(form[:1], max(len(output) - len(form) + 1, 0))
        while start >= 0 and not form.startswith(output[start:]):
            start = output.find(form[:1], start + 1)
        end = min(end, start) if start >= 0 else end
    return end


def settled(output: bytes, hidden: Collection[bytes]) -> bytes:
    """Output less any end that more of it might complete into a secret."""
    end = unfinished(output, hidden)
    # The cut must not fall inside a whole one either.
    while inside := [
        start
        for form in filter(None, hidden)
        if (start := output.find(form, max(end - len(form) + 1, 0), end + len(form) - 1)) >= 0
    ]:
        end = min(inside)
    return output[:end]
