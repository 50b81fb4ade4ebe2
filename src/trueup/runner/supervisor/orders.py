"""What a worker and its supervisor say to each other.

For each script the worker passes a new socket, and writes one order to it. The answer is `FULL`,
an error's number and text, or nothing. The socket is closed when the script has ended.
"""

from __future__ import annotations

import marshal

FULL = b"full"
_HEAD = 8


class Order:
    """`wrapper.sh` explains these."""

    folder: bytes
    fence: bytes
    attempt: int
    env: dict[bytes, bytes]
    token: str
    timeout: float
    grace: float
    capture: int
    log: bytes | None
    log_limit: int
    heading: bytes
    hidden: list[bytes]

    def pack(self) -> bytes:
        body = marshal.dumps(vars(self))
        return len(body).to_bytes(_HEAD) + body

    @classmethod
    def unpack(cls, data: bytes) -> Order | None:
        """None until all of it is there."""
        if len(data) < _HEAD + int.from_bytes(data[:_HEAD]):
            return None
        order = cls()
        vars(order).update(marshal.loads(data[_HEAD:]))
        return order
