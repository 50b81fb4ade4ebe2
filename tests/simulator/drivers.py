"""One driver for each way in which a provider can treat a create."""

from dataclasses import dataclass

from tests.simulator.cloud import LAG
from trueup.driver import Claim, Driver, DriverError, ErrorClass, Found, Spec, Step, StillRunning


class ThingSpec(Spec):
    # These replace it. `name` is unique, and `parent` cannot be deleted while it exists.
    size: int = 1
    name: str | None = None
    parent: str | None = None
    # Steps set these. `port` is exclusive, but can be handed over.
    label: str = "plain"
    link: str | None = None
    port: str | None = None


class Tokenless(Driver):
    spec_type = ThingSpec
    provider = "sim"
    in_place = ("label", "link")
    settle = LAG
    timeout = 90.0
    observe_batch = 50
    # How late a create may land, and how long it may then stay out of sight. Both can be longer
    # than the settle time: that is what tombstones and strays are for.
    latest, hidden = 3 * LAG, 2 * LAG

    def __init__(self, cloud):
        self.cloud = cloud
        self.kind = type(self).__name__.lower()

    def scope(self, folder):
        return {"region": "sim"}

    def claims(self, spec, scope):
        names = [Claim(f"name:{spec.name}")] if spec.name else []
        return names + ([Claim(f"port:{spec.port}", movable=True)] if spec.port else [])

    def observe(self, targets):
        listing = self.cloud.request(lambda: self.cloud.list(self.kind))
        return [self.pick(listing, target) for target in targets]

    def pick(self, listing, target):
        # Clones come back too, as from a provider that is only asked by tag.
        return [
            Found(
                thing.id,
                broken="it is in ERROR" if thing.error and at >= thing.up_at else None,
                going=at >= thing.deleted_at,
                raw={**settings, "up": at >= thing.up_at},
            )
            for thing, at, settings in listing
            if thing.id == target.id or self.matches(thing, target)
        ]

    def matches(self, thing, target):
        return (thing.store, thing.uid) == (target.store, target.uid)

    def make(self, target, lag):
        return self.cloud.create(
            self.kind, target, token=self.idempotent, marked=self.marked, lag=lag
        )

    def create(self, target):
        return Found(
            self.cloud.request(lambda: self.make(target, self.hidden), latest=self.latest).id
        )

    def steps(self, target):
        wanted = [(name, getattr(target.spec, name)) for name in ("label", "link", "port")]
        up = Step("boot", done=lambda found: found.raw["up"])
        return [up, *(self.setting(target, name, value) for name, value in wanted)]

    def release(self, target, keys):
        return [self.setting(target, "port", None)]

    def setting(self, target, name, value):
        def run(found):
            self.act(target, lambda: self.cloud.change(found.id, **{name: value}))

        return Step(f"set {name}", done=lambda found: found.raw[name] == value, run=run)

    def act(self, target, effect):
        self.cloud.request(effect)

    def delete(self, target):
        self.act(target, lambda: self.cloud.delete(target.id))


class Token(Tokenless):
    idempotent = True


class Data(Token):
    holds_data = True


class Rebooting(Token):
    disruptive = ("label",)


class Unmarked(Tokenless):
    marked = False
    # With no marker, nothing can be promised about what comes after the settle time.
    latest, hidden = LAG / 4, LAG / 4

    def matches(self, thing, target):
        return thing.name == target.spec.name


@dataclass
class Execution:
    attempt: int
    ended: bool = False
    error: DriverError | None = None


class Script(Tokenless):
    """Work that outlives the worker, takes effect part-way, and is fenced by attempt."""

    detached = True
    settle = 0.0
    observe_batch = 1

    def __init__(self, cloud):
        super().__init__(cloud)
        self.latest_of = {}

    def observe(self, targets):
        (target,) = targets
        if target.attempt is not None:
            self.act(target, lambda: None)
        return [self.pick(self.cloud.list(self.kind, lagging=False), target)]

    def create(self, target):
        def begin():
            self.make(target, 0).half_made = True

        def finish():
            self.mine(target)[0].half_made = False

        self.act(target, begin, finish)
        return Found(self.mine(target)[0].id)

    def delete(self, target):
        def remove():
            for thing in self.mine(target):
                if thing in self.cloud.living():
                    self.cloud.delete(thing.id)

        self.act(target, remove)

    def mine(self, target):
        return [t for t in self.cloud.things.values() if self.matches(t, target) and not t.foreign]

    def act(self, target, *effects):
        execution = self.latest_of.get(target.uid)
        if execution is None or execution.attempt < target.attempt:
            execution = self.latest_of[target.uid] = Execution(target.attempt)
            self.proceed(target, execution, effects)
        if execution.attempt > target.attempt:
            raise DriverError(ErrorClass.PERMANENT, "this attempt was revoked")
        if not execution.ended:
            raise StillRunning
        if execution.error:
            raise execution.error

    def proceed(self, target, execution, effects):
        def go_on():
            if self.latest_of.get(target.uid) is not execution:
                return
            try:
                effects[0]()
                if self.cloud.chance(self.cloud.weather.botched):
                    raise DriverError(ErrorClass.PERMANENT, "the script vanished")
            except DriverError as error:
                execution.ended, execution.error = True, error
            else:
                self.proceed(target, execution, effects[1:])

        if effects:
            self.cloud.clock.after(self.cloud.random.choice([0.01, 0.01, 0.3, 2]), go_on)
        else:
            execution.ended = True


def drivers(cloud):
    kinds = (Tokenless, Token, Data, Rebooting, Unmarked, Script)
    return {f"Sim::{each.__name__}": each(cloud) for each in kinds}
