"""What a stack file says about a service."""

from __future__ import annotations

from collections import Counter
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, field_validator, model_validator

from trueup.drivers.local.nodes import Address, HostKey
from trueup.drivers.local.scripts import ShellText, Variables
from trueup.model.driver import Spec
from trueup.model.pools import Seconds

_MOST = 100

Name = Annotated[str, Field(pattern=r"^[^\s/]{1,100}$")]
Period = Annotated[Seconds, Field(gt=0)]


class ServiceNode(Spec):
    """A machine that can run the service."""

    name: Name = Field(description="Names it in commands and verdicts, and is `TRUEUP_NODE`.")
    host: Address | None = Field(
        None, description="`user@host:port`, reached over SSH. Without it, this machine."
    )
    host_key: HostKey | None = Field(
        None, description="Its public host key, in place of an entry in `known_hosts`."
    )
    fence: ShellText | None = Field(
        None,
        description="Script, run on the worker's machine, that exits 0 once nothing can be "
        "running on the node. Without it, the service waits for a node that is unreachable.",
    )


class Part(Spec):
    """One of the things that make up a service."""

    name: Name = Field(description="Names it in verdicts, and is `TRUEUP_PART`.")
    start: ShellText | None = Field(None, description="Script that starts it, and returns.")
    stop: ShellText | None = Field(
        None, description="Script that stops it. It is also run after a crash or a failed start."
    )
    status: ShellText | None = Field(
        None,
        description="Script that exits 0 if it is up and 3 if it is down. Any other exit means "
        "unknown. Without it, the word of `start` and `stop` stands, and it is not monitored.",
    )
    restart: int = Field(
        0, ge=0, description="How often it is restarted in place within `restart_window`."
    )
    optional: bool = Field(False, description="The service counts as up without it.")
    standby: bool = Field(
        False, description="It runs on every node, and is restarted at least twice."
    )
    shared: bool = Field(
        False, description="The leader provisions it first, and unprovisions it last."
    )
    provision: ShellText | None = Field(None, description="Script that sets it up on a node.")
    provisioned: ShellText | None = Field(
        None,
        description="Script that exits 0 if it is set up and 3 if it is not. "
        "Without it, Trueup remembers.",
    )
    unprovision: ShellText | None = Field(
        None, description="Script that undoes `provision`, also one that failed halfway."
    )
    timeout: Period | None = Field(
        None, description="For each of its scripts but the checks. Default: the service's."
    )

    @model_validator(mode="after")
    def _hangs_together(self) -> Self:
        needs = {"stop": "start", "status": "start"}
        needs |= {"provisioned": "provision", "unprovision": "provision"}
        for script, needed in needs.items():
            if getattr(self, script) and not getattr(self, needed):
                raise ValueError(f"'{self.name}' has `{script}`, so it needs `{needed}`")
        if not (self.start or self.provision):
            raise ValueError(f"'{self.name}' needs `start` or `provision`")
        return self

    @property
    def essential(self) -> bool:
        """Where it runs, the service runs."""
        return self.start is not None and not (self.optional or self.standby)

    @property
    def restarts(self) -> int:
        return max(self.restart, 2) if self.standby else self.restart


Named = TypeVar("Named", ServiceNode, Part)


class ServiceSpec(Spec):
    """A workload that runs on one of several nodes, or on some of them, and moves if need be."""

    nodes: tuple[ServiceNode, ...] = Field(
        min_length=1, max_length=_MOST, description="Where it can run."
    )
    resources: tuple[Part, ...] = Field(
        min_length=1, max_length=_MOST, description="Started in order, stopped in reverse."
    )
    topology: Literal["failover", "flex"] = Field(
        "failover", description="Up on one node, or on `target` nodes."
    )
    target: int | None = Field(None, ge=1, description="For `flex`: on how many nodes. Default: 1.")
    placement: Literal["order", "spread"] = Field(
        "order",
        description="Which nodes come first: those listed first, or an order drawn from the "
        "service's name, which spreads many services over the same nodes.",
    )
    env: Variables = Field(default_factory=dict, description="Variables for every script.")
    every: Seconds = Field(5.0, ge=0.1, description="How often a daemon runs each `status`.")
    check_timeout: Period = Field(30.0, description="For `status` and `provisioned`.")
    settle: Seconds = Field(
        3.0, ge=0, description="How long `status` may take to agree with `start` or `stop`."
    )
    restart_window: Period = Field(
        300.0, description="How long a restart or a failure counts against a node."
    )
    lost_after: Period = Field(15.0, description="How long a node is silent before it is fenced.")

    @field_validator("nodes", "resources")
    @classmethod
    def _distinct_names(cls, given: tuple[Named, ...]) -> tuple[Named, ...]:
        ((name, times),) = Counter(each.name for each in given).most_common(1)
        if times > 1:
            raise ValueError(f"two are named '{name}'")
        return given

    @model_validator(mode="after")
    def _target_fits(self) -> Self:
        if self.topology == "failover" and self.target not in (None, 1):
            raise ValueError("a `target` needs `topology: flex`")
        if self.copies > len(self.nodes):
            raise ValueError(f"`target` is {self.target}, but there are {len(self.nodes)} node(s)")
        return self

    @property
    def copies(self) -> int:
        return self.target or 1

    def node(self, name: str) -> ServiceNode | None:
        return next((each for each in self.nodes if each.name == name), None)
