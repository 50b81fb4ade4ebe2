"""The end of a resource's script logs, read without the rest."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from trueup.app.addresses import stored_stack
from trueup.app.reading.history import log_files
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import InputError
from trueup.model.masking import mask_text

MOST_BYTES = 64 << 10


@dataclass(frozen=True, slots=True)
class LogTail:
    text: str = ""
    # There is more before it.
    cut: bool = False


def log_tail(around: Surroundings, stack: str, resource: str) -> LogTail:
    try:
        logs = log_files(around, stack, resource)
    except InputError:
        return LogTail()
    with around.store.read() as transaction:
        secrets = stored_stack(transaction, stack).secrets
    data = b""
    for path in [each for log in logs for each in (Path(f"{log}.1"), log)][::-1]:
        if (room := MOST_BYTES + 1 - len(data)) > 0:
            with suppress(FileNotFoundError), path.open("rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - room, 0))
                data = file.read(room) + data
    text, cut = mask_text(data.decode(errors="replace"), secrets), len(data) > MOST_BYTES
    if cut:
        # The cut may have left the end of a value that became hidden after it was logged.
        text = text[max(map(len, secrets), default=0) :]
        text = text.partition("\n")[2] or text
    return LogTail(text, cut)
