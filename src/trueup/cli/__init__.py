"""The `trueup` command.

Modules here import the engine inside the functions that need it, so that help and usage errors
do not wait for SQLAlchemy, pydantic or an SDK to load.
"""

import gc
import sys
from typing import NoReturn


def main() -> NoReturn:
    try:
        from trueup.cli.startup import tune

        tune()
        from trueup.cli.program import run
    except KeyboardInterrupt:
        sys.exit(130)
    status = run(sys.argv[1:])
    # Everything is committed and closed, so the collection at exit would only cost time.
    gc.freeze()
    sys.exit(status)
