"""Text of any length as the value of an indexed column.

PostgreSQL refuses a row whose entry in an index is over 2704 bytes, which leaves room for two.
"""

from __future__ import annotations

import hashlib

_LONGEST = 1000
# ASCII's "substitute". It is in no JSON, and in nothing printable.
_DIGEST = "\x1a"


def fit(text: str) -> str:
    """The text itself, or its digest if it is long."""
    data = text.encode(errors="surrogatepass")
    return text if len(data) <= _LONGEST else _DIGEST + hashlib.sha256(data).hexdigest()


def is_digest(stored: str) -> bool:
    return stored.startswith(_DIGEST)
