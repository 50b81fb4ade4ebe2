import itertools
import uuid
from dataclasses import replace

import pytest

from tests.runner.support import end_runs, finish
from trueup.drivers.catalog import DriverCatalog
from trueup.model.driver import Target
from trueup.model.specs import parse_spec


class Thing:
    """One incarnation, called as the engine calls it: each call under a new attempt."""

    def __init__(self, type_name, properties, folder, state):
        uid = uuid.uuid4().hex
        self.driver = DriverCatalog().driver(f"Trueup::{type_name}")
        self.attempts = itertools.count(1)
        self.target = Target(
            store="store",
            uid=uid,
            stack="shop",
            resource="thing",
            spec=parse_spec(self.driver.spec_type, properties),
            scope=self.driver.scope(folder),
            workdir=state / "work" / uid,
            log=state / "logs" / uid,
        )

    def set(self, **fields):
        self.target = replace(self.target, **fields)
        return self

    def edit(self, **properties):
        old = self.target.spec
        spec = parse_spec(self.driver.spec_type, {**old.model_dump(), **properties})
        return self.set(spec=spec, earlier=(*self.target.earlier, old))

    def next(self):
        return replace(self.target, attempt=next(self.attempts))

    def create(self):
        found = finish(self.driver.create, self.next())
        self.set(id=found.id, attributes=found.attributes)
        return found

    def look(self, target=None):
        (sighting,) = finish(self.driver.observe, [target or self.next()])
        return sighting

    def undone(self):
        """The names of the steps whose `done` does not hold."""
        target = self.next()
        (found,) = self.look(target) or [None]
        steps = self.driver.steps(target)
        return [step.name for step in steps if step.done and not finish(step.done, found)]

    def step(self, name):
        return next(step for step in self.driver.steps(self.next()) if step.name == name)

    def delete(self):
        finish(self.driver.delete, self.set(deleting=True).next())

    @property
    def claims(self):
        return self.driver.claims(self.target.spec, self.target.scope)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my stack").mkdir()
    return tmp_path / "my stack"


@pytest.fixture
def state(tmp_path):
    yield tmp_path / "state"
    end_runs(tmp_path / "state")


@pytest.fixture
def thing(folder, state):
    return lambda type_name, **properties: Thing(type_name, properties, folder, state)
