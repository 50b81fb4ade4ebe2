"""Trueup::Process: a program that keeps running after the command has returned."""

from __future__ import annotations

import signal
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from trueup.drivers.local.marked import marker, running
from trueup.drivers.local.place import LocalDriver, require_here, resolve
from trueup.drivers.local.probes import Endpoint, answers_http
from trueup.drivers.local.scripts import (
    ShellText,
    Text,
    Variables,
    ask,
    attempt_of,
    begin_look,
    environment,
)
from trueup.model.driver import Claim, Found, Owned, Scope, Sighting, Spec, Step, Target
from trueup.model.durations import parse_duration
from trueup.model.errors import DriverError, ErrorClass, StillRunning
from trueup.runner import Attempt, Ending, Outcome, Script

# Seconds for one run of a readiness script. A hung one must not hide that the process has exited.
_PROBE_TIMEOUT = 30.0


class Ready(Spec):
    """How to tell that the process is ready. Give exactly one."""

    tcp: str | None = Field(None, description="`PORT` or `HOST:PORT` that accepts a connection.")
    http: str | None = Field(None, description="URL that answers a GET with 2xx or 3xx.")
    command: ShellText | None = Field(None, description="Script that exits 0.")
    run: ShellText | None = Field(None, description="Another name for `command`.")

    @field_validator("tcp")
    @classmethod
    def _is_address(cls, address: str | None) -> str | None:
        if address is not None:
            Endpoint.of_address(address)
        return address

    @field_validator("http")
    @classmethod
    def _is_url(cls, url: str | None) -> str | None:
        if url is not None:
            Endpoint.of_url(url)
        return url

    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if sum(each is not None for each in (self.tcp, self.http, self.command, self.run)) != 1:
            raise ValueError("should have exactly one of tcp, http and command")
        return self


class ProcessSpec(Spec):
    """A program that keeps running on this machine after the command has returned."""

    command: ShellText = Field(description="Script that runs the program, in the foreground.")
    env: Variables = Field(default_factory=dict, description="Variables for the program.")
    cwd: Text = Field(".", description="Folder to run in, relative to the stack file's.")
    ready: Ready | None = Field(
        None, description="How to tell that it is ready. Without it, it is ready once started."
    )
    stop_signal: Annotated[
        Literal["TERM", "INT", "HUP", "QUIT", "USR1", "USR2", "KILL"],
        BeforeValidator(lambda name: str(name).upper().removeprefix("SIG")),
    ] = Field("TERM", description="Signal that asks it to stop.")
    stop_grace: Annotated[float, BeforeValidator(parse_duration)] = Field(
        10.0, description="How long it has to stop before it is killed."
    )

    @property
    def endpoint(self) -> Endpoint | None:
        if self.ready and self.ready.tcp:
            return Endpoint.of_address(self.ready.tcp)
        if self.ready and self.ready.http:
            return Endpoint.of_url(self.ready.http)
        return None


class ProcessDriver(LocalDriver[ProcessSpec]):
    """A program that keeps running on this machine after the command has returned."""

    spec_type = ProcessSpec
    attributes: ClassVar[Mapping[str, str]] = {
        "pid": "The pid of the shell that runs `command`; the program's own after `exec`.",
        "log": "The file that its output goes to.",
        "port": "The port of a `tcp` or `http` readiness probe, or else null.",
    }
    in_place = ("ready", "stop_signal", "stop_grace")
    refreshed = ("stop_signal", "stop_grace")
    verbatim = ("command", "env", "cwd", "ready")
    idempotent = True
    detached = True

    def claims(self, spec: ProcessSpec, scope: Scope) -> Sequence[Claim]:
        return [Claim(f"tcp:{scope['machine']}:{spec.endpoint}")] if spec.endpoint else []

    def forces_replacement(
        self, old: ProcessSpec, new: ProcessSpec, changed: Collection[str]
    ) -> Collection[str]:
        forcing = [*super().forces_replacement(old, new, changed)]
        # Only before a start can an answer on the new port be told from a stranger's.
        if "ready" in changed and str(old.endpoint) != str(new.endpoint):
            forcing.append("ready")
        return forcing

    def rescope(self, spec: ProcessSpec, old: Scope, new: Scope) -> Scope | None:
        kept = super().rescope(spec, old, new)
        return kept if resolve(old, spec.cwd) == resolve(new, spec.cwd) else None

    def look(self, target: Target[ProcessSpec]) -> Sighting:
        begin_look(target)
        run = Attempt.lasting(target.workdir)
        return [_describe(target)] if run.is_claimed() else []

    def create(self, target: Target[ProcessSpec]) -> Found:
        attempt, run = attempt_of(target), Attempt.lasting(target.workdir)
        attempt.enter()
        endpoint = target.spec.endpoint
        # Asked again after the probe: a racing worker may have started what has just answered.
        if endpoint and not run.is_claimed() and endpoint.accepts() and not run.is_claimed():
            raise DriverError(
                ErrorClass.PERMANENT, f"port {endpoint} is already in use by another process"
            )
        attempt.start_lasting(_script(target, target.spec.command))
        found = _describe(target)
        if found.attributes["pid"] is None:
            raise DriverError(ErrorClass.PERMANENT, f"it did not start: {found.broken}")
        # Even if it has exited by now: the answer must not depend on when it is asked for.
        return Found(found.id, found.attributes)

    def steps(self, target: Target[ProcessSpec]) -> Sequence[Step]:
        ready = target.spec.ready
        return [Step("ready", done=partial(_is_ready, target, ready))] if ready else []

    def delete(self, target: Target[ProcessSpec]) -> None:
        first = signal.Signals[f"SIG{target.spec.stop_signal}"]
        attempt_of(target).end_lasting(first, target.spec.stop_grace)

    def list_owned(self, scope: Scope, store: str | None) -> Sequence[Owned]:
        require_here(scope)
        return [each.owned for each in running(store)]

    def delete_orphan(self, target: Target[ProcessSpec]) -> None:
        # A store that was restored into another folder does not have the run's files.
        for each in running(target.store):
            if each.owned.uid == target.uid:
                if not Attempt.lasting(each.workdir).is_claimed():
                    message = f"its files in {each.workdir} are lost; end pid {each.pid} by hand"
                    raise DriverError(ErrorClass.PERMANENT, message)
                self.delete(replace(target, workdir=each.workdir))


def _script(target: Target[ProcessSpec], text: str) -> Script:
    folder = resolve(target.scope, target.spec.cwd)
    variables = environment(target) | marker(target)
    return Script(text, folder, variables, None, target.secrets, log=target.log)


def _describe(target: Target[ProcessSpec]) -> Found:
    run = Attempt.lasting(target.workdir)
    outcome, pid = run.outcome(), run.pid()
    if outcome is None and pid is None and target.attempt is not None:
        raise StillRunning
    endpoint = target.spec.endpoint
    attributes: dict[str, Any] = {
        "pid": pid,
        "log": str(target.log.absolute()),
        "port": endpoint.port if endpoint else None,
    }
    if outcome is None:
        return Found(target.uid, attributes)
    # The record must outlast the last of its children, or nothing would be left to end them.
    gone = not (target.deleting and run.processes())
    return Found(target.uid, attributes, broken=_why_ended(outcome), gone=gone)


def _why_ended(outcome: Outcome) -> str:
    if outcome.ending is Ending.EXITED:
        return outcome.with_last_lines(f"exited with {outcome.code}")
    if outcome.ending is Ending.STOPPED:
        return "it was stopped"
    return outcome.with_last_lines("it vanished (killed, or the machine restarted)")


def _is_ready(target: Target[ProcessSpec], ready: Ready, _found: Found) -> bool:
    if ready.tcp:
        answered = Endpoint.of_address(ready.tcp).accepts()
    elif ready.http:
        answered = answers_http(ready.http)
    else:
        probe = replace(
            _script(target, ready.command or ready.run or ""),
            timeout=min(target.timeout, _PROBE_TIMEOUT),
            log=None,
            read_only=True,
        )
        answered = ask(target, "ready", probe).code == 0
    # If it has ended since it was looked at, the answer was somebody else's.
    return answered and Attempt.lasting(target.workdir).outcome() is None
