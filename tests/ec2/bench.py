"""Drives single EC2 drivers the way the engine does, with no store, clock or planner."""

import uuid
from dataclasses import replace
from pathlib import Path

import pytest

from trueup.drivers.catalog import DriverCatalog
from trueup.model.driver import Target
from trueup.model.errors import DriverError, ErrorClass
from trueup.model.specs import changed_properties, parse_spec

STORE = "5" * 32
ZONE = "us-east-1a"
ROUNDS = 60
PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g test"
_PASSING = (ErrorClass.CONFLICT, ErrorClass.GONE)


class Thing:
    """One incarnation and its record."""

    def __init__(self, driver, target):
        self.driver = driver
        self.target = target
        self.remembered = {}

    @property
    def id(self):
        return self.target.id

    def __getitem__(self, attribute):
        return self.target.attributes[attribute]

    def note(self, **fields):
        self.target = replace(self.target, **fields)
        return self

    def look(self, **fields):
        (sighting,) = self.driver.observe([replace(self.target, **fields)])
        if isinstance(sighting, DriverError):
            raise sighting
        return sighting

    def create(self):
        for _ in range(ROUNDS):
            if found := _unless_passing(self.driver.create, self.target):
                return self.note(id=found.id, attributes=found.attributes)
        raise AssertionError("the create was never accepted")

    def next_step(self, found, releasing=None):
        target = self.target
        steps = self.driver.release(target, releasing) if releasing else self.driver.steps(target)
        assert len({step.name for step in steps}) == len(steps)
        for step in steps:
            if not (step.done(found) if step.done else self.remembered.get(step.name) == step.key):
                return step
        return None

    def converge(self, *, releasing=None, stop_after=None):
        """Run steps until all are done, or `stop_after` have run. Returns those that ran."""
        ran = []
        for _ in range(ROUNDS):
            if len(ran) == stop_after:
                return ran
            if not (sighting := self.look()):
                continue
            (found,) = sighting
            assert not (found.gone or found.going or found.broken)
            self.note(attributes=found.attributes)
            step = self.next_step(found, releasing)
            if step is None:
                self.note(earlier=())
                return ran
            if step.run and _unless_passing(self._run, step, found):
                ran.append(step.name)
        raise AssertionError(f"never got ready; ran {ran}")

    def _run(self, step, found):
        self.note(checkpoint={**self.target.checkpoint, **(step.run(found) or {})})
        self.remembered[step.name] = step.key
        return True

    def want(self, **changes):
        """Begin an update in place."""
        old = self.target.spec
        new = parse_spec(type(old), old.model_dump() | changes)
        assert not self.driver.forces_replacement(old, new, changed_properties(old, new))
        return self.note(spec=new, earlier=(*self.target.earlier, old))

    def update(self, **changes):
        return self.want(**changes).converge()

    def delete(self, leaving=()):
        self.note(deleting=True, leaving=frozenset(leaving))
        accepted = False
        for _ in range(ROUNDS):
            accepted = accepted or _unless_passing(self._delete)
            if all(found.gone for found in self.look()):
                return
        raise AssertionError(f"{self.id} never went")

    def _delete(self):
        self.driver.delete(self.target)
        return True

    def claims(self):
        return set(self.driver.claims(self.target.spec, self.target.scope))

    def mismatches(self):
        return self.driver.mismatches(self.target, *self.look())


def _unless_passing(call, *arguments):
    try:
        return call(*arguments)
    except DriverError as error:
        if error.kind not in _PASSING:
            raise
        return None


class Bench:
    def __init__(self, aws):
        self.aws = aws
        self.catalog = DriverCatalog()
        self.made = []

    def plan(self, kind, **properties):
        driver = self.catalog.driver(f"AWS::EC2::{kind}")
        spec = parse_spec(driver.spec_type, properties)
        scope = driver.scope(Path())
        return Thing(driver, Target(STORE, uuid.uuid4().hex, "shop", kind, spec, scope))

    def make(self, kind, **properties):
        thing = self.plan(kind, **properties).create()
        thing.converge()
        self.made.append(thing)
        return thing

    def network(self):
        vpc = self.make("VPC", CidrBlock="10.0.0.0/16")
        subnet = self.make("Subnet", VpcId=vpc.id, CidrBlock="10.0.1.0/24", AvailabilityZone=ZONE)
        return vpc, subnet

    def instance(self, **properties):
        basics = {"ImageId": self.aws.image, "InstanceType": "t3.micro"}
        if not properties.keys() & {"SubnetId", "NetworkInterfaces"}:
            basics["AvailabilityZone"] = ZONE
        return self.make("Instance", **basics | properties)

    def group(self, **properties):
        return self.make("SecurityGroup", GroupDescription="test", **properties)

    def volume(self, **properties):
        return self.make("Volume", **{"AvailabilityZone": ZONE, "Size": 8} | properties)

    def destroy(self):
        leaving = {thing.id for thing in self.made}
        for thing in reversed(self.made):
            thing.delete(leaving)


@pytest.fixture
def bench(aws):
    return Bench(aws)
