"""Run by its path, with a socket to the worker as standard input."""

import os
import sys

if __name__ == "__main__":
    # Empty stand-ins for the two packages above, whose own imports would take a tenth of a second.
    folder = os.path.dirname(__file__)
    for name in ("trueup.runner", "trueup"):
        folder = os.path.dirname(folder)
        sys.modules[name] = type(sys)(name)
        sys.modules[name].__path__ = [folder]

    from trueup.runner.supervisor.loop import Loop

    Loop().serve()
