"""A provider with every vice: slow, stale, forgetful, throttled, and strict about order."""

import itertools
import math
from dataclasses import dataclass, field

from trueup.driver import DriverError, ErrorClass

# What the drivers declare as their settle time.
LAG = 8.0


@dataclass
class Weather:
    """The chance of each fault, per request."""

    refused: float = 0.0
    throttled: float = 0.0
    lost_reply: float = 0.0
    late: float = 0.0
    stale: float = 0.0
    no_capacity: float = 0.0
    botched: float = 0.0


@dataclass(eq=False)
class Thing:
    id: str
    kind: str
    store: str | None
    uid: str | None
    resource: str
    size: int
    name: str | None
    parent: str | None
    born: float
    visible_at: float
    up_at: float
    error: bool = False
    # What steps change. The history is what stale reads are served from.
    settings: dict = field(default_factory=lambda: {"label": None, "link": None, "port": None})
    history: list = field(default_factory=list)
    deleted_at: float = math.inf
    gone_at: float = math.inf
    # Made by somebody else, whatever its tags say.
    foreign: bool = False
    # A script made it, and did not get to its end.
    half_made: bool = False
    # What makes its health check fail: "passing" until it is repaired, or "lasting".
    sickness: str | None = None


class Cloud:
    def __init__(self, clock, random, log):
        self.clock, self.random, self.log = clock, random, log
        self.weather = Weather()
        self.things = {}
        self.locked_out_until = 0.0
        self.down_until = 0.0
        # Whether there is no room for a create, whatever the weather.
        self.is_full = lambda target: False
        self.on_create = self.on_delete = lambda thing: None
        self.on_change = lambda thing, settings: None
        self._ids = itertools.count(1)

    def chance(self, probability):
        return self.random.random() < probability

    def living(self):
        return [thing for thing in self.things.values() if self.clock.now < thing.gone_at]

    def request(self, effect, *, latest=LAG / 2):
        """Carries a request through the weather. `effect` may happen after the caller gave up."""
        if self.clock.now < self.locked_out_until:
            raise DriverError(ErrorClass.CREDENTIALS, "the token has expired")
        if self.clock.now < self.down_until or self.chance(self.weather.refused):
            raise DriverError(ErrorClass.TRANSIENT, "connection reset")
        if self.chance(self.weather.throttled):
            raise DriverError(ErrorClass.THROTTLED, "slow down")
        if self.chance(self.weather.late):
            self.clock.after(self.random.uniform(0, latest), lambda: self._unheard(effect))
            raise DriverError(ErrorClass.TRANSIENT, "timed out")
        if self.chance(self.weather.lost_reply):
            self._unheard(effect)
            raise DriverError(ErrorClass.TRANSIENT, "the reply was lost")
        return effect()

    def _unheard(self, effect):
        try:
            effect()
        except DriverError as error:
            self.log(f"cloud: an unheard request failed: {error}")

    def create(self, kind, target, *, token, marked, lag):
        spec, now = target.spec, self.clock.now
        if token and (same := [t for t in self.things.values() if self._bears(t, target)]):
            if (same[0].size, same[0].parent, same[0].name) != (spec.size, spec.parent, spec.name):
                raise AssertionError(f"the token of {same[0].id} came with other arguments")
            return same[0]
        if self.chance(self.weather.no_capacity) or self.is_full(target):
            raise DriverError(ErrorClass.CAPACITY, "quota exceeded")
        self._need(spec.parent)
        if spec.name and any(t.name == spec.name for t in self.living()):
            raise DriverError(ErrorClass.PERMANENT, f"the name {spec.name} is taken")
        thing = self.add(
            kind=kind,
            store=target.store if marked else None,
            uid=target.uid if marked else None,
            resource=target.resource,
            size=spec.size,
            name=spec.name,
            parent=spec.parent,
            visible_at=now
            + (self.random.uniform(0, lag) if self.chance(self.weather.stale) else 0),
            up_at=now + self.random.choice([0, 0, 0.5, 3]),
            error=self.chance(self.weather.botched),
        )
        self.on_create(thing)
        return thing

    def add(self, **facts):
        thing = Thing(id=f"{facts['kind']}-{next(self._ids)}", born=self.clock.now, **facts)
        thing.history.append((thing.born, dict(thing.settings)))
        self.things[thing.id] = thing
        self.log(f"cloud: made {thing.id} for {thing.resource} ({thing.uid})")
        return thing

    def change(self, id, **settings):
        thing = self._need(id)
        self._need(settings.get("link"))
        port = settings.get("port")
        if port and any(t is not thing and t.settings["port"] == port for t in self.living()):
            raise DriverError(ErrorClass.CONFLICT, f"port {port} is still in use")
        self.on_change(thing, settings)
        self.set(thing, **settings)

    def set(self, thing, **settings):
        thing.settings.update(settings)
        thing.history.append((self.clock.now, dict(thing.settings)))
        self.log(f"cloud: {thing.id} now has {settings}")

    def delete(self, id):
        thing = self.things.get(id)
        if thing is None or not thing.visible_at <= self.clock.now < thing.gone_at:
            raise DriverError(ErrorClass.GONE, f"no such object {id}")
        if thing.deleted_at <= self.clock.now:
            return
        if user := next((t for t in self.living() if t.parent == id), None):
            raise DriverError(ErrorClass.CONFLICT, f"{id} is in use by {user.id}")
        self.on_delete(thing)
        self.end(thing, self.random.choice([0, 0, 1, 4]))

    def end(self, thing, delay=0):
        thing.deleted_at, thing.gone_at = self.clock.now, self.clock.now + delay
        self.log(f"cloud: {thing.id} goes in {delay}s")

    def list(self, kind, *, lagging=True):
        """Each object of a kind with its settings, perhaps as they were a moment ago."""
        at = self.clock.now
        if lagging and self.chance(self.weather.stale):
            at -= self.random.uniform(0, LAG / 4)
        return [
            (thing, at, next(settings for t, settings in reversed(thing.history) if t <= at))
            for thing in self.things.values()
            if thing.kind == kind and thing.visible_at <= at < thing.gone_at
        ]

    def _bears(self, thing, target):
        return (thing.store, thing.uid) == (target.store, target.uid) and not thing.foreign

    def _need(self, id):
        thing = self.things.get(id)
        if id and not (thing and thing.visible_at <= self.clock.now < thing.deleted_at):
            raise DriverError(ErrorClass.GONE, f"no such object {id}")
        return thing
