"""OS::Heat::SoftwareConfig and OS::Heat::CloudConfig: text for a server's user data."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import yaml
from pydantic import Field

from trueup.drivers.heat.base import Item, RecordDriver
from trueup.model.driver import S, Scope, Spec

UNGROUPED = "Heat::Ungrouped"
FOR_AGENT = "For an agent in the guest; it has no effect on the text."


class ConfigDriver(RecordDriver[S]):
    """Heat gives an id that its server and MIME types trade for the text. This gives the text."""

    attributes: ClassVar[Mapping[str, str]] = {"config": "The text."}
    reference = "config"

    def foresee(self, spec: S, scope: Scope) -> Mapping[str, Any]:
        return {"config": self.text(spec)}

    @abstractmethod
    def text(self, spec: S) -> str:
        """Always the same for the same spec, since new user data replaces a server."""


class _Variable(Item):
    name: str = Field(description="Its name.")
    description: str | None = Field(None, description="What it is for.")
    type: Literal["String", "Number", "CommaDelimitedList", "Json", "Boolean"] = Field(
        "String", description="The type of its value."
    )


class Input(_Variable):
    default: Any = Field(None, description="Its value if a deployment gives none.")
    replace_on_change: bool = Field(
        False, description="Whether a new value means a new deployment."
    )


class Output(_Variable):
    error_output: bool = Field(False, description="Whether a value means a failed deployment.")


class SoftwareConfigSpec(Spec):
    config: str = Field("", description="The text.")
    group: str = Field(UNGROUPED, description=FOR_AGENT)
    options: dict[str, Any] = Field({}, description=FOR_AGENT)
    inputs: list[Input] = Field([], description=FOR_AGENT)
    outputs: list[Output] = Field([], description=FOR_AGENT)


class SoftwareConfigDriver(ConfigDriver[SoftwareConfigSpec]):
    """A script or any other text."""

    spec_type = SoftwareConfigSpec

    def text(self, spec: SoftwareConfigSpec) -> str:
        return spec.config


class CloudConfigSpec(Spec):
    cloud_config: dict[str, Any] = Field({}, description="Settings for cloud-init.")


class _Dumper(yaml.SafeDumper):
    """Not the C one, which only some machines have and which folds lines differently."""

    def ignore_aliases(self, data: Any) -> bool:
        # Whether equal values are one object depends on whether they came through the store.
        return True


class CloudConfigDriver(ConfigDriver[CloudConfigSpec]):
    """A `#cloud-config` document."""

    spec_type = CloudConfigSpec

    def text(self, spec: CloudConfigSpec) -> str:
        return "#cloud-config\n" + yaml.dump(spec.cloud_config, Dumper=_Dumper, sort_keys=True)
