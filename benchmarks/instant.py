"""A provider that answers at once, from memory, so that only Trueup's own work is measured.

Its things are also appended to a file, from which the next process and the census read them.
"""

import os
import threading
from collections import deque
from pathlib import Path

from trueup.driver import Driver, Found, Spec

TYPE = "Instant::Thing"


def install(folder):
    """The environment of a process that is to know the type."""
    about = folder / "instant-1.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: instant\nVersion: 1\n")
    (about / "entry_points.txt").write_text(f"[trueup.drivers]\n{TYPE} = instant:ThingDriver\n")
    (folder / "things").touch()
    path = [str(folder), str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")]
    return {"THINGS": str(folder / "things"), "PYTHONPATH": os.pathsep.join(filter(None, path))}


def things(file):
    found = set()
    with open(file) as lines:
        for line in lines:
            (found.add if line[0] == "+" else found.discard)(line[1:-1])
    return found


class ThingSpec(Spec):
    label: str
    after: str | None = None


class ThingDriver(Driver[ThingSpec]):
    spec_type = ThingSpec
    provider = "instant"
    attributes = {"address": "Where it is."}  # noqa: RUF012
    idempotent = True
    observe_batch = delete_batch = 1000

    def __init__(self, shared):
        super().__init__(shared)
        self._things = things(os.environ["THINGS"])
        self._log = Path(os.environ["THINGS"])
        self._news, self._writing = deque(), threading.Lock()

    def scope(self, folder):
        return {"region": "memory"}

    def observe(self, targets):
        # A look follows every change, so the file ends up complete.
        with self._writing, self._log.open("a") as log:
            log.write("".join(self._news.popleft() for _ in range(len(self._news))))
        return [[_found(each)] if each.uid in self._things else [] for each in targets]

    def create(self, target):
        self._things.add(target.uid)
        self._news.append(f"+{target.uid}\n")
        return _found(target)

    def delete(self, target):
        self._things.discard(target.uid)
        self._news.append(f"-{target.uid}\n")

    def delete_many(self, targets):
        for target in targets:
            self.delete(target)
        return [None] * len(targets)


def _found(target):
    return Found(f"t-{target.uid[:12]}", {"address": f"{target.resource}.example"})
