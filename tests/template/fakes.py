"""Stand-ins for drivers, AWS and the engine, and a way to compile text."""

import json
import textwrap
from pathlib import Path
from typing import Any, ClassVar

import pytest
from pydantic import field_validator

from trueup.drivers.pools import PoolDriver
from trueup.model.definition import NotYetKnown
from trueup.model.driver import Driver, Shared, Spec
from trueup.model.errors import InputError, did_you_mean
from trueup.template import evaluate
from trueup.template.stack import compile_stack


class Rule(Spec):
    port: int
    label: str = ""


class ThingSpec(Spec):
    value: Any = None
    size: int = 1
    name: str = ""
    rules: tuple[Rule, ...] = ()
    ports: list[int] | Rule | None = None
    script: str = ""
    env: dict[str, str] = {}  # noqa: RUF012

    @field_validator("name")
    @classmethod
    def _no_spaces(cls, name):
        if " " in name:
            raise ValueError(f"{name.upper()!r} has a space")
        return name


class Thing(Driver):
    spec_type = ThingSpec
    attributes: ClassVar = {"address": "", "details": "", "unset": ""}
    verbatim = ("script", "env")
    provider = "test"
    scope = observe = create = delete = None


class OpenThing(Thing):
    open_attributes = True


class Strict(Thing):
    spec_type = Rule


class Catalog:
    drivers: ClassVar = {
        **dict.fromkeys(("Test::Thing", "AWS::Test::Thing", "OS::Test::Thing"), Thing(Shared())),
        "Test::Open": OpenThing(Shared()),
        "Test::Strict": Strict(Shared()),
        "Trueup::Pool": PoolDriver(Shared()),
    }

    def names(self):
        return self.drivers

    def driver(self, type_name):
        if type_name not in self.drivers:
            hint = did_you_mean(type_name, self.drivers)
            raise InputError(f"unsupported resource type '{type_name}'{hint}")
        return self.drivers[type_name]


class Aws:
    def __init__(self, region="eu-west-1"):
        self.asked = []
        self._region = region

    def region(self):
        self.asked.append("region")
        return self._region

    def account(self):
        self.asked.append("account")
        return "123456789012"

    def zones(self, region):
        self.asked.append("zones")
        return [f"{region}a", f"{region}b"]

    def ssm_parameter(self, name):
        self.asked.append(name)
        return "ami-1"


class World:
    def reference(self, resource):
        return f"id-{resource}"

    def attributes(self, resource, wanted):
        return {"address": "192.0.2.1", "details": {"ips": ["a", "b"]}, "show": "all"}


class NothingYet:
    def reference(self, resource):
        raise NotYetKnown

    def attributes(self, resource, wanted):
        raise NotYetKnown


def value_of(expression):
    """Evaluate it as it comes back from a store that reorders keys."""
    stored = json.dumps(expression, sort_keys=True, allow_nan=False)
    return evaluate(json.loads(stored), World())


class Files:
    def __init__(self, folder: Path, catalog=None):
        self.folder = folder
        self.catalog = catalog or Catalog()

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(textwrap.dedent(content).encode() if isinstance(content, str) else content)
        return path

    def compile(self, text, name="stack.yaml", **options):
        return compile_stack(self.write(name, text), stack="demo", catalog=self.catalog, **options)

    def definition(self, text, **options):
        return self.compile(text, **options).definition

    def output(self, text, **options):
        """The value of the output called `out`."""
        return value_of(self.definition(text, **options).outputs["out"])

    def mistakes(self, text, **options):
        with pytest.raises(InputError) as caught:
            self.compile(text, **options)
        return caught.value.mistakes

    def mistake(self, text, **options):
        """The only mistake, as `LINE: message`."""
        (mistake,) = self.mistakes(text, **options)
        return f"{mistake.line}: {mistake.message}"
