"""Makes driver calls, and turns whatever happens into outcomes. Only this runs on threads."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from trueup.engine.care import DRAIN
from trueup.engine.orders import Accepted, Created, Failed, Outcome, Ran, Seen
from trueup.model.care import Hook, Hooks
from trueup.model.copying import replace
from trueup.model.driver import Driver, Found, Sighting, Step, Target
from trueup.model.errors import DriverError, ErrorClass, StillRunning, StoreError, TrueupError
from trueup.model.masking import mask_text
from trueup.model.records import Intent, Record, Verb
from trueup.model.specs import parse_spec

log = logging.getLogger("trueup")
_LONGEST_CAUSE = 2000


class Site:
    """Whose objects these are, and where their files go."""

    def __init__(self, store: str, stack: str, folder: Path, hooks: Hooks) -> None:
        self.store, self.stack, self.folder, self.hooks = store, stack, folder, hooks
        self._work, self._logs = folder / "work", folder / "logs"

    def workdir(self, uid: str) -> Path:
        return self._work / uid

    def log(self, uid: str) -> Path:
        return self._logs / f"{uid}.log"


class Call(Struct, frozen=True, eq=False):
    """A record as it was committed, intent included."""

    site: Site
    driver: Driver[Any]
    record: Record
    at: float
    found: Found | None = None
    releasing: bool = False
    leaving: frozenset[str] = frozenset()
    container_leaving: bool = False
    # A survey's look or probe, for which nothing was committed.
    planning: bool = False
    probing: bool = False
    unattended: bool = False

    @property
    def intent(self) -> Intent | None:
        return None if self.planning else self.record.intent

    @property
    def verb(self) -> Verb:
        if self.intent is not None:
            return self.intent.verb
        return Verb.PROBE if self.probing else Verb.LOOK

    @property
    def key(self) -> str:
        """A record has one call open at a time, but a watch may probe it while it looks."""
        return f"{self.record.uid} probe" if self.probing else self.record.uid

    @property
    def hooked(self) -> bool:
        """It runs a command of the record's `Care`, and does not reach the driver."""
        return self.verb in (Verb.PROBE, Verb.HOOK)

    @property
    def detached(self) -> bool:
        return self.driver.detached or self.hooked

    def target(self) -> Target[Any]:
        record, spec_type = self.record, self.driver.spec_type
        return Target(
            store=self.site.store,
            uid=record.marker,
            stack=self.site.stack,
            resource=record.name,
            spec=spec_type.model_construct()
            if record.external
            else parse_spec(spec_type, record.spec),
            scope=record.scope,
            id=record.id,
            attributes=record.attributes,
            checkpoint=record.checkpoint,
            inherited=record.inherited,
            external=record.external,
            earlier=tuple(parse_spec(spec_type, spec) for spec in record.earlier),
            doubted=record.doubted,
            deleting=record.dying or not record.live,
            leaving=self.leaving,
            unattended=self.unattended,
            container_leaving=self.container_leaving,
            attempt=self.intent.attempt if self.intent else None,
            index=record.member.index if record.member else None,
            variables=record.care.variables,
            timeout=record.timeout,
            secrets=record.secrets,
            workdir=self.site.workdir(record.uid),
            log=self.site.log(record.uid),
        )


def perform(calls: Sequence[Call]) -> list[Outcome]:
    """Make calls of one verb, type and scope together. Raises StillRunning if they go on."""
    first = calls[0]
    try:
        targets = [call.target() for call in calls]
        if first.verb is Verb.LOOK:
            sightings = first.driver.observe(targets)
            return [_judge(*each) for each in zip(calls, targets, sightings, strict=True)]
        if first.hooked:
            return [_run_hook(first, targets[0])]
        if first.verb is Verb.DELETE:
            for call, target in zip(calls, targets, strict=True):
                if call.record.care.scripted or call.record.errand:
                    # A repair must not bring back what is being deleted.
                    call.site.hooks.end(target)
            errors = first.driver.delete_many(targets)
            return [
                Accepted() if error is None else _failure(call, error)
                for call, error in zip(calls, errors, strict=True)
            ]
        if first.verb is Verb.CREATE:
            return [Created(_storable(first.driver.create(targets[0])))]
        return [_run_step(first, targets[0])]
    except StillRunning:
        raise
    except Exception as error:
        return [_failure(call, error) for call in calls]


def _judge(call: Call, target: Target[Any], sighting: Sighting) -> Outcome:
    record = call.record
    if isinstance(sighting, DriverError):
        return _failure(call, sighting)
    objects = None if sighting is None else tuple(map(_storable, sighting))
    own = _own(record, objects)
    seen = Seen(call.at, objects, own)
    if own is None or own.gone or own.going or own.broken or target.deleting or target.external:
        return seen
    passed: list[str] = []
    try:
        for step in _steps(call, target if target.id == own.id else replace(target, id=own.id)):
            done = step.done(own) if step.done else record.done.get(step.name) == step.key
            if not done:
                return replace(seen, passed=tuple(passed), step=step)
            passed.append(step.name)
    except StillRunning:
        raise
    except Exception as error:
        return _failure(call, error)
    return replace(seen, passed=tuple(passed)) if passed else seen


def _own(record: Record, objects: Sequence[Found] | None) -> Found | None:
    if objects is None:
        return None if record.id is None else Found(record.id)
    if record.id is not None:
        return next((found for found in objects if found.id == record.id), None)
    return min(objects, key=lambda found: (found.gone, found.going, found.id), default=None)


def _steps(call: Call, target: Target[Any]) -> Sequence[Step]:
    if call.releasing:
        return call.driver.release(target, call.record.yielding)
    return call.driver.steps(target)


def _run_step(call: Call, target: Target[Any]) -> Outcome:
    record = call.record
    assert record.intent is not None
    assert record.id is not None
    run: dict[str, Callable[[Found], Mapping[str, Any] | None] | None] = {
        step.name: step.run for step in _steps(call, target)
    }
    action = run[record.intent.step]
    assert action is not None
    checkpoint = action(call.found or Found(record.id, record.attributes))
    if checkpoint and not isinstance(checkpoint, Mapping):
        raise TypeError(f"`run` should return a mapping or None, not {type(checkpoint).__name__}")
    return Accepted(_plain(checkpoint) if checkpoint else None)


def _run_hook(call: Call, target: Target[Any]) -> Outcome:
    record, intent = call.record, call.intent
    health, drain, place = record.care.health, record.care.drain, record.care.place
    hook: Hook | None = None
    if call.verb is Verb.PROBE:
        hook = Hook("health", health.run, health.timeout, place, reads=True) if health else None
    elif intent is not None and record.errand is not None and intent.step == record.errand.name:
        hook = record.errand
    elif intent is not None and intent.step == DRAIN:
        left = (record.drain_until or 0.0) - intent.at
        hook = Hook(DRAIN, drain.run, left, place) if drain else None
    elif intent is not None and health is not None and health.repair is not None:
        hook = Hook(intent.step, health.repair, record.timeout, place)
    # With none, an apply has taken it away since the call was decided on.
    cause = call.site.hooks.run(hook, target) if hook else None
    return Ran(None if cause is None else _fit_to_show(cause, record))


def _storable(found: Found) -> Found:
    # A value that the store refused would lose the id of an object that now exists.
    id, attributes = _plain(found.id), _plain(found.attributes)
    # The store checks types only as it reads, and would then take itself for damaged.
    if type(id) is not str or type(attributes) is not dict:
        raise TypeError("a Found's `id` should be text, and its `attributes` should be a mapping")
    return Found(
        id,
        attributes,
        str(found.broken) if found.broken else None,
        found.going,
        found.gone,
        found.raw,
    )


def _is_plain(value: object) -> bool:
    return value is None or type(value) in (bool, int) or (type(value) is str and value.isascii())


def _plain(value: Any) -> Any:
    if _is_plain(value):
        return value
    if type(value) is dict and all(type(key) is str and key.isascii() for key in value):
        return {key: _plain(item) for key, item in value.items()}

    def fallback(odd: object) -> object:
        return dict(odd) if isinstance(odd, Mapping) else str(odd)

    text = json.dumps(value, default=fallback, ensure_ascii=False)
    return json.loads(text.encode(errors="replace"), parse_constant=str)


def _failure(call: Call, error: Exception) -> Failed:
    if isinstance(error, DriverError):
        cause = _fit_to_show(str(error), call.record)
        return Failed(error.kind, cause, error.in_doubt, error.origin)
    if isinstance(error, StoreError):
        kind, cause, in_doubt = ErrorClass.TRANSIENT, str(error), True
    elif isinstance(error, TrueupError):
        kind, cause, in_doubt = ErrorClass.PERMANENT, str(error), False
    else:
        # Nobody knows how far a driver got before it fell over.
        log.debug("the driver of %s raised", call.record.type, exc_info=error)
        kind, cause, in_doubt = ErrorClass.PERMANENT, f"{type(error).__name__}: {error}", True
    return Failed(kind, _fit_to_show(cause, call.record), in_doubt)


def _fit_to_show(cause: str, record: Record) -> str:
    # Masked before it is cut or joined up, either of which could hide a secret from the mask.
    cause = " ".join(_plain(mask_text(cause, record.secrets)).replace("\0", "").split())
    return cause[:_LONGEST_CAUSE]
