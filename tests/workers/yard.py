"""A provider that lives in a folder, so that any number of processes can call it, and be counted.

Like most clouds it has no idempotency tokens: a create that is sent twice makes two objects.
"""

import json
import os
import time
import uuid
from collections import namedtuple
from pathlib import Path

from trueup.driver import Driver, DriverError, ErrorClass, Found, Spec, Step

TYPE = "Yard::Crate"
Request = namedtuple("Request", "at caller verb about")


class Yard:
    def __init__(self, folder):
        self.folder = Path(folder)

    def open(self):
        """Also makes its driver known to whoever has the folder on the module path."""
        for name in "crates", "sealed", "yard-1.dist-info":
            (self.folder / name).mkdir(parents=True)
        about = self.folder / "yard-1.dist-info"
        (about / "METADATA").write_text("Metadata-Version: 2.1\nName: yard\nVersion: 1\n")
        points = f"[trueup.drivers]\n{TYPE} = {__name__}:CrateDriver\n"
        (about / "entry_points.txt").write_text(points)
        (self.folder / "requests").touch()
        return self

    def crates(self):
        """Each id is RESOURCE@UID@ANYTHING."""
        return sorted(os.listdir(self.folder / "crates"))

    def names(self):
        return sorted(each.partition("@")[0] for each in self.crates())

    def is_sealed(self, id):
        return (self.folder / "sealed" / id).exists()

    def requests(self, verb=None, caller=None):
        lines = (self.folder / "requests").read_text().split("\n")[:-1]
        found = (Request(*json.loads(line)) for line in lines)
        return [r for r in found if verb in (None, r.verb) and caller in (None, r.caller)]

    def set(self, rule, on=True):
        """`throttle`, `refuse`, `refuse CALLER`, or `hold`, which keeps creates on their way."""
        (self.folder / rule).touch() if on else (self.folder / rule).unlink()

    def take(self, verb, about, seconds=0.0):
        caller = os.environ.get("YARD_CALLER", "command")
        with (self.folder / "requests").open("a") as log:
            log.write(json.dumps([time.monotonic(), caller, verb, about]) + "\n")
        if any((self.folder / rule).exists() for rule in ("refuse", f"refuse {caller}")):
            raise DriverError(ErrorClass.CREDENTIALS, "the key has expired")
        if (self.folder / "throttle").exists():
            raise DriverError(ErrorClass.THROTTLED, "slow down")
        time.sleep(seconds)
        while verb == "create" and (self.folder / "hold").exists():
            time.sleep(0.05)


class CrateSpec(Spec):
    seconds: float = 0.0


def crate(seconds=0.0):
    return {"type": TYPE, "properties": {"seconds": seconds}}


class CrateDriver(Driver[CrateSpec]):
    spec_type = CrateSpec
    provider = "yard"
    settle = 1.0
    observe_batch = 1000

    @property
    def _yard(self):
        return Yard(os.environ["YARD"])

    def scope(self, folder):
        return {"account": os.environ.get("YARD_ACCOUNT", "ours")}

    def out_of_reach(self, scope):
        return None if scope == self.scope(None) else f"it is in the account {scope['account']}"

    def observe(self, targets):
        self._yard.take("list", targets[0].stack)
        by_uid = {}
        for id in self._yard.crates():
            by_uid.setdefault(id.split("@")[1], []).append(Found(id, raw=self._yard.is_sealed(id)))
        return [by_uid.get(target.uid, []) for target in targets]

    def create(self, target):
        name = f"{target.stack}.{target.resource}"
        self._yard.take("create", name, target.spec.seconds)
        id = f"{name}@{target.uid}@{uuid.uuid4().hex[:8]}"
        (self._yard.folder / "crates" / id).touch()
        return Found(id)

    def steps(self, target):
        def seal(found):
            self._yard.take("seal", found.id)
            (self._yard.folder / "sealed" / found.id).touch()

        return [Step("sealed", lambda found: found.raw, seal)]

    def list_owned(self, scope, store):
        self._yard.take("search", "")
        return ()

    def delete(self, target):
        self._yard.take("delete", target.id, target.spec.seconds)
        try:
            (self._yard.folder / "crates" / target.id).unlink()
        except FileNotFoundError:
            raise DriverError(ErrorClass.GONE, "no such crate") from None
