"""A sound driver over an in-memory cloud, for faulty ones to be derived from."""

import itertools
from typing import ClassVar

from trueup.driver import Driver, DriverError, ErrorClass, Found, Owned, Spec, Step


class Cloud:
    def __init__(self):
        self.boxes = {}
        self.losing = False
        self._numbers = itertools.count(1)

    def make(self, store, uid):
        box_id = f"box-{next(self._numbers)}"
        self.boxes[box_id] = {"store": store, "uid": uid, "colour": None}
        if self.losing:
            self.losing = False
            raise DriverError(ErrorClass.TRANSIENT, "no answer")
        return box_id

    def lose_reply(self):
        self.losing = True


class BoxSpec(Spec):
    colour: str
    size: int = 1


class Box(Driver[BoxSpec]):
    cloud: ClassVar[Cloud]
    spec_type = BoxSpec
    provider = "toy"
    attributes: ClassVar = {"name": "Its name."}
    in_place = ("colour",)
    observe_batch = 10

    def scope(self, folder):
        return {"region": "here"}

    def observe(self, targets):
        boxes = self.cloud.boxes
        return [
            [self.found(i) for i, box in boxes.items() if self.owns(t, i, box)] for t in targets
        ]

    def owns(self, target, box_id, box):
        by_marker = target.doubted or not target.id
        return box_id == target.id or (by_marker and self.is_marked(target, box))

    def is_marked(self, target, box):
        return (box["store"], box["uid"]) == (target.store, target.uid)

    def found(self, box_id):
        return Found(box_id, {"name": box_id}, raw=dict(self.cloud.boxes[box_id]))

    def create(self, target):
        return self.found(self.cloud.make(target.store, target.uid))

    def steps(self, target):
        colour = target.spec.colour
        return [Step("paint", lambda f: f.raw["colour"] == colour, lambda f: self.paint(f, colour))]

    def paint(self, found, colour):
        self.cloud.boxes[found.id]["colour"] = colour

    def delete(self, target):
        if self.cloud.boxes.pop(target.id, None) is None:
            raise DriverError(ErrorClass.GONE, f"there is no {target.id}")

    def list_owned(self, scope, store):
        boxes = self.cloud.boxes.items()
        return [
            Owned(i, b["uid"], store=b["store"]) for i, b in boxes if store in (None, b["store"])
        ]
