"""Trueup::Command: whatever a user's scripts can make, find and delete."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar, cast

from pydantic import Field, field_validator, model_validator

from trueup.drivers.local.nodes import Address, HostKey, Node
from trueup.drivers.local.place import LocalDriver
from trueup.drivers.local.scripts import ShellText, Variables
from trueup.model.driver import Claim, Found, Scope, Sighting, Spec, Step, Target
from trueup.model.errors import DriverError, ErrorClass
from trueup.runner import Outcome
from trueup.runner.hosts import Refused, Unreachable
from trueup.runner.launch import prepare_log

ABSENT = 3
# The names by which verdicts and logs know the other scripts.
_RESERVED = ("create", "check", "update", "delete")
# Seconds that one look waits for a new host. The engine repeats it until the resource's timeout.
_BOOT_WAIT = 30.0
# Levels of JSON. Storing or showing many more would run out of stack.
_DEEPEST = 100


class CommandStep(Spec):
    """Something that must be done before the object is ready."""

    name: str = Field(
        min_length=1, max_length=100, description="Names the step in progress and verdicts."
    )
    run: ShellText = Field(description="Script that does the step. It must be safe to repeat.")
    check: ShellText | None = Field(
        None,
        description="Script that exits 0 if the step is done. Without it, the step runs once, "
        "and again when `run` or `env` changes.",
    )


class CommandSpec(Spec):
    """Anything that shell scripts can make, find and delete."""

    create: ShellText = Field(
        description="Script that makes the object. What it prints becomes the attributes."
    )
    check: ShellText | None = Field(
        None,
        description="Script that exits 0 if the object exists and 3 if it is absent. "
        "Any other exit means that it could not tell.",
    )
    steps: tuple[CommandStep, ...] = Field(
        (), description="What must be done, in order, before it is ready."
    )
    update: ShellText | None = Field(
        None,
        description="Script that applies a changed `env` or `create` in place. "
        "Without it, such a change replaces the object.",
    )
    delete: ShellText | None = Field(
        None,
        description="Script that deletes the object. It must succeed when there is nothing "
        "to delete.",
    )
    env: Variables = Field(default_factory=dict, description="Variables for every script.")
    claims: tuple[Annotated[str, Field(min_length=1)], ...] = Field(
        (),
        description="Names of things that only one object can hold, such as `ip:192.0.2.7`. "
        "A replacement that shares one deletes the old object first.",
    )
    host: Address | None = Field(
        None,
        description="Where the scripts run, over SSH: `HOST`, `USER@HOST:PORT` or a name from the "
        "ssh config. By default they run on this machine.",
    )
    host_key: HostKey | None = Field(
        None, description="The host's public key, which is then trusted in place of known_hosts."
    )

    @model_validator(mode="after")
    def _key_needs_host(self) -> CommandSpec:
        if self.host_key is not None and self.host is None:
            raise ValueError("host_key needs a host")
        return self

    @property
    def node(self) -> Node:
        return Node(self.host, self.host_key, booting=True, enduring=True)

    @field_validator("steps")
    @classmethod
    def _distinct_names(cls, steps: tuple[CommandStep, ...]) -> tuple[CommandStep, ...]:
        seen = set()
        for step in steps:
            if step.name in _RESERVED:
                raise ValueError(f"a step cannot be named '{step.name}'")
            if step.name in seen:
                raise ValueError(f"two steps are named '{step.name}'")
            seen.add(step.name)
        return steps


class CommandDriver(LocalDriver[CommandSpec]):
    """Anything that shell scripts can make, find and delete."""

    spec_type = CommandSpec
    portable = True
    attributes: ClassVar[Mapping[str, str]] = {
        "id": "The `id` of the JSON object that `create` printed, or else the uid.",
        "output": "What `create` printed, less trailing newlines. If that is a JSON object, "
        "its keys are attributes too.",
    }
    open_attributes = True
    in_place = ("check", "steps", "update", "delete", "host_key")
    # Not `host_key`: an incarnation on its way out may be on another host.
    refreshed = ("check", "delete")
    verbatim = ("create", "check", "steps", "update", "delete", "env", "claims")
    detached = True
    host_property = "host"

    def changeable(self, spec: CommandSpec) -> Collection[str]:
        return (*self.in_place, "env", "create") if spec.update else self.in_place

    def claims(self, spec: CommandSpec, scope: Scope) -> Sequence[Claim]:
        return [Claim(key) for key in dict.fromkeys(spec.claims)]

    def rescope(self, spec: CommandSpec, old: Scope, new: Scope) -> Scope | None:
        return old if spec.host else super().rescope(spec, old, new)

    def observe(self, targets: Sequence[Target[CommandSpec]]) -> Sequence[Sighting]:
        sightings: list[Sighting] = []
        for target in targets:
            sightings += (
                [self._look_afar(target)] if target.spec.host else super().observe([target])
            )
        return sightings

    def _look_afar(self, target: Target[CommandSpec]) -> Sighting:
        try:
            if target.id is None and not target.deleting and target.attempt is not None:
                # The look before a create, which is only to see the host answer.
                replace(target.spec.node, patience=min(_BOOT_WAIT, target.timeout)).enter(target)
                return []
            return self.look(target)
        except (Unreachable, Refused) as error:
            if _goes_with_its_host(target, error):
                return []
            # One host must not hold up a plan, which may be the one that mends its address or key.
            planning = target.attempt is None
            return DriverError(ErrorClass.PERMANENT, str(error)) if planning else error
        except DriverError as error:
            return error

    def look(self, target: Target[CommandSpec]) -> Sighting:
        node = _node(target)
        if target.spec.check is None:
            # Even a look that runs no script must not overlap an earlier attempt.
            if target.attempt is not None:
                node.enter(target)
            return None
        outcome = node.run(target, "check", target.spec.check, capture=True)
        if outcome.code == ABSENT:
            return []
        if outcome.code != 0:
            raise DriverError(ErrorClass.PERMANENT, _could_not_tell(outcome))
        if "output" in target.attributes:
            return [Found(target.id or target.uid)]
        # Imported, or left by a create that failed: the check's word is all there is.
        return [_found(outcome.output, target.id, target.uid)]

    def create(self, target: Target[CommandSpec]) -> Found:
        # Giving up on the host would mean deleting whatever the script has made.
        node = replace(target.spec.node, patience=target.timeout)
        outcome = node.run(target, "create", target.spec.create, heading="create", capture=True)
        return _found(_succeeded(outcome).output, None, target.uid)

    def steps(self, target: Target[CommandSpec]) -> Sequence[Step]:
        spec = target.spec
        steps = []
        inputs = [(each.create, each.env) for each in (*target.earlier, spec)]
        if spec.update and any(each != inputs[-1] for each in inputs):
            # Keyed by the whole way here, so that going back from a failed update runs it too.
            run = partial(_run_step, target, "update", spec.update)
            steps.append(Step("update", run=run, key=_digest(target.uid, inputs)))
        for step in spec.steps:
            steps.append(
                Step(
                    step.name,
                    done=partial(_is_done, target, step.name, step.check) if step.check else None,
                    run=partial(_run_step, target, step.name, step.run),
                    key=_digest(target.uid, step.run, spec.env),
                )
            )
        return steps

    def delete(self, target: Target[CommandSpec]) -> None:
        try:
            self._delete(target)
        except (Unreachable, Refused) as error:
            if not _goes_with_its_host(target, error):
                raise
            with suppress(OSError):
                prepare_log(target.log)
                with target.log.open("a") as log:
                    log.write(f"--- delete: left to go with its host, since {error} ---\n")

    def _delete(self, target: Target[CommandSpec]) -> None:
        if target.spec.delete:
            _succeeded(_node(target).run(target, "delete", target.spec.delete, heading="delete"))
        elif self.look(target):
            raise DriverError(
                ErrorClass.PERMANENT,
                "`check` says that it exists, and there is no `delete` script; "
                "add one and apply, or forget the resource",
            )

    def mismatches(self, target: Target[CommandSpec], found: Found) -> Sequence[str]:
        return () if target.spec.check else ["it has no `check` to say that the object exists"]


def _node(target: Target[CommandSpec]) -> Node:
    node = target.spec.node
    return replace(
        node, patience=min(node.patience, target.timeout), enduring=not target.container_leaving
    )


def _goes_with_its_host(target: Target[CommandSpec], error: Unreachable | Refused) -> bool:
    """Or a machine that hangs could never be replaced. A refused login can be mended."""
    return target.container_leaving and (isinstance(error, Unreachable) or error.stranger)


def _succeeded(outcome: Outcome) -> Outcome:
    if outcome.code != 0:
        raise DriverError(ErrorClass.PERMANENT, outcome.cause)
    return outcome


def _run_step(target: Target[CommandSpec], name: str, text: str, _found: Found) -> None:
    _succeeded(_node(target).run(target, f"step-{_digest(name)}", text, heading=name))


def _is_done(target: Target[CommandSpec], name: str, text: str, _found: Found) -> bool:
    return _node(target).run(target, f"done-{_digest(name)}", text).code == 0


def _could_not_tell(outcome: Outcome) -> str:
    message = f"the check could not tell: {outcome.cause}"
    if outcome.code == 1:
        message += " (only exit 3 means absent; if that is meant, end the check with `|| exit 3`)"
    return message


def _found(printed: str, known_id: str | None, uid: str) -> Found:
    output = printed.rstrip("\n")
    keys = _json_object(output)
    printed_id = keys.get("id")
    usable = isinstance(printed_id, str | int) and not isinstance(printed_id, bool)
    id_ = known_id or (str(printed_id) if usable else "") or uid
    return Found(id_, {**keys, "id": id_, "output": output})


def _json_object(text: str) -> Mapping[str, Any]:
    try:
        value = json.loads(text)
        # What could not be stored and shown again is only text: NaN, half a surrogate pair.
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) and not _is_too_deep(value) else {}


def _is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(_DEEPEST):
        groups = (each.values() if isinstance(each, dict) else each for each in level)
        level = [
            inner
            for group in groups
            for inner in cast(Iterable[object], group)
            if isinstance(inner, dict | list)
        ]
    return bool(level)


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]
