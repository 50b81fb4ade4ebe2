"""What the frozen stores were made against: a cloud of boxes, and a machine for scripts.

Their records name this type and its properties, so nothing here may be renamed.
"""

import os
import threading
from contextlib import contextmanager
from types import SimpleNamespace
from typing import ClassVar

import pytest

from trueup.driver import Claim, Driver, DriverError, ErrorClass, Found, Owned, Spec, Step
from trueup.drivers import catalog
from trueup.drivers.local import place

BOX = "Frozen::Box"
# For tests only: it seals the hidden parameter in the frozen stores.
KEY = "dGhlIGtleSBvZiB0aGUgZnJvemVuIHRlc3Qgc3RvcmU="
PASSWORD = "open-sesame-1234"
API_KEY = "trueup_the-frozen-stores-test-key"


class Cloud:
    def __init__(self, boxes=None, made=0):
        self.boxes = boxes or {}
        self.made = made
        # By verb and resource: calls that take effect, or not, and then never return.
        self.stalls = set()
        self.stalled = set()
        self.refusals = {}
        self.lock = threading.RLock()

    def add(self, store, uid, resource, **fields):
        with self.lock:
            self.made += 1
            id = f"box-{self.made}"
            blank = {"size": 1, "colour": None, "plug": None, "password": None}
            self.boxes[id] = {"store": store, "uid": uid, "resource": resource} | blank | fields
            return id

    def listed(self):
        with self.lock:
            return [(id, dict(box)) for id, box in self.boxes.items()]

    def stall(self, verb, target):
        if (verb, target.resource) in self.stalls:
            self.stalled.add((verb, target.resource))
            threading.Event().wait()


class BoxSpec(Spec):
    size: int = 1
    colour: str = "grey"
    plug: str | None = None
    password: str | None = None


class Box(Driver[BoxSpec]):
    """Its creates are not idempotent, so one that is sent again shows in the count."""

    cloud: ClassVar[Cloud]
    spec_type = BoxSpec
    provider = "frozen"
    in_place = ("colour",)
    observe_batch = 100

    def scope(self, folder):
        return {"region": "one"}

    def observe(self, targets):
        def is_its(target, id, box):
            marked = (box["store"], box["uid"]) == (target.store, target.uid)
            return id == target.id or (marked and (target.doubted or not target.id))

        boxes = self.cloud.listed()
        return [[Found(id, raw=box) for id, box in boxes if is_its(t, id, box)] for t in targets]

    def create(self, target):
        if refusal := self.cloud.refusals.get(target.resource):
            raise refusal
        fields = {"size": target.spec.size, "password": target.spec.password}
        id = self.cloud.add(target.store, target.uid, target.resource, **fields)
        self.cloud.stall("create", target)
        return Found(id)

    def steps(self, target):
        return [
            self._set(target, "colour", target.spec.colour),
            self._set(target, "plug", target.spec.plug),
        ]

    def claims(self, spec, scope):
        return [Claim(f"plug:{spec.plug}", movable=True)] if spec.plug else []

    def release(self, target, keys):
        return [self._set(target, "plug", None)]

    def delete(self, target):
        self.cloud.stall("delete", target)
        with self.cloud.lock:
            if self.cloud.boxes.pop(target.id, None) is None:
                raise DriverError(ErrorClass.GONE, f"there is no {target.id}")

    def list_owned(self, scope, store):
        boxes = [(id, box) for id, box in self.cloud.listed() if store in (None, box["store"])]
        return [Owned(id, box["uid"], store=box["store"]) for id, box in boxes]

    def _set(self, target, field, value):
        def run(found):
            self.cloud.stall(field, target)
            if field == "plug" and value and value in (b["plug"] for _, b in self.cloud.listed()):
                raise DriverError(ErrorClass.PERMANENT, f"{value} is in another box")
            self.cloud.boxes[found.id][field] = value

        return Step(field, lambda found: found.raw[field] == value, run)


@contextmanager
def frozen_machine(folder, cloud):
    """Whoever runs this, and wherever, is user 1000 of one machine, whose store is in `folder`.

    Scripts run in `/`, and keep what they make in `$WORLD`, which is yielded.
    """
    (world := folder / "world").mkdir()
    (folder / "key").write_text(KEY)
    with pytest.MonkeyPatch.context() as patch:
        for name in {*place.CLOUD_VARIABLES, *(n for n in os.environ if n.startswith("TRUEUP_"))}:
            patch.delenv(name, raising=False)
        patch.setenv("WORLD", str(world))
        patch.setenv("TRUEUP_STATE", str(folder / "state"))
        patch.setenv("TRUEUP_KEY_FILE", str(folder / "key"))
        # So that a search for orphans asks no real cloud, whatever is configured here.
        for name in [each for each in catalog.BUILT_IN if not each.startswith("Trueup::")]:
            patch.delitem(catalog.BUILT_IN, name)
        patch.setitem(catalog.BUILT_IN, BOX, f"{__name__}:Box")
        patch.setattr(Box, "cloud", cloud, raising=False)
        patch.setattr(place, "_system_id", lambda: b"frozen")
        patch.setattr(place, "os", SimpleNamespace(**vars(os) | {"geteuid": lambda: 1000}))
        place.machine_id.cache_clear()
        try:
            yield world
        finally:
            place.machine_id.cache_clear()
