"""The `trueup` command.

Modules here import the engine inside the functions that need it, so that help and usage errors
do not wait for SQLAlchemy, pydantic or an SDK to load.
"""

import sys
from typing import NoReturn


def main() -> NoReturn:
    try:
        from trueup.cli.program import run
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(run(sys.argv[1:]))
