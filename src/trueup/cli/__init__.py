"""The `trueup` command.

Modules here import the engine inside the functions that need it, so that help and usage errors
do not wait for SQLAlchemy, pydantic or an SDK to load.
"""

import gc
import sys
from typing import NoReturn


def main() -> NoReturn:
    gc.set_threshold(200_000)
    gc.callbacks.append(_spare_the_start)
    try:
        from trueup.cli.program import run
    except KeyboardInterrupt:
        sys.exit(130)
    status = run(sys.argv[1:])
    # Everything is committed and closed, so the collection at exit would only cost time.
    gc.freeze()
    sys.exit(status)


def _spare_the_start(phase: str, _: object) -> None:
    """Loading libraries makes a great many objects and next to no garbage, so none is examined."""
    gc.callbacks.remove(_spare_the_start)
    gc.freeze()
