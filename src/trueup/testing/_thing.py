"""One incarnation, taken through its driver's calls in the way that the engine would."""

from __future__ import annotations

import itertools
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from trueup.model.copying import replace
from trueup.model.driver import Found, Spec, Step, Target
from trueup.model.errors import DriverError, ErrorClass
from trueup.testing._bench import Bench, rounds
from trueup.testing._rules import Breach, require

_attempts = itertools.count(1)


class Thing:
    """`target` stands for the record: the driver is told nothing that is not in it."""

    def __init__(self, bench: Bench, target: Target[Any]) -> None:
        self.bench = bench
        self.target = target
        # The keys of finished steps that have no check of their own.
        self.done: dict[str, str] = {}
        # Every id that a create has given, whether or not the record got to hear of it.
        self.made: list[str] = []

    def but(self, **fields: Any) -> Thing:
        """The same object, under a record that differs."""
        other = Thing(self.bench, replace(self.target, **fields))
        other.done = dict(self.done)
        return other

    def note(self, **fields: Any) -> None:
        self.target = replace(self.target, **fields)

    def want(self, spec: Spec) -> None:
        self.note(spec=spec, earlier=(*self.target.earlier, self.target.spec))

    def next_call(self) -> Target[Any]:
        return replace(self.target, attempt=next(_attempts))

    def look(self, *, planning: bool = False) -> Sequence[Found] | None:
        def once() -> Sequence[Found] | None:
            target = self.target if planning else self.next_call()
            return self.bench.finish(partial(self._observe, target))

        return self.bench.insist(once)

    def living(self) -> set[str]:
        return living(self.look())

    def is_gone(self) -> bool:
        mine = [found for found in self.look() or () if self.target.id in (None, found.id)]
        return all(found.gone for found in mine)

    def enrol(self) -> None:
        """Before its first create. From here on, whatever has its marker is the suite's."""
        with self.bench.rule("ownership"):
            there = sorted(self.living())
            finding = "it reported" if self.bench.driver.marked else "the sample already exists as"
            require(not there, f"before anything was made for a new uid, {finding} {there}")
        self.bench.cleanups[self.target.uid] = self._clean_up

    def send_create(self, target: Target[Any] | None = None) -> Found:
        """One create. Its answer goes on no record."""
        target = target or replace(self.next_call(), id=None, attributes={})
        found = self.bench.finish(partial(self.bench.driver.create, target))
        named = isinstance(found, Found) and isinstance(found.id, str) and found.id
        require(named, f"`create` returned {found!r}, not a Found with an id")
        self.made.append(found.id)
        return found

    def first_create(self) -> Found:
        self.enrol()

        def once() -> Found:
            try:
                return self.send_create()
            except DriverError as error:
                if error.in_doubt and not self.bench.driver.idempotent:
                    raise Breach(f"a create went unanswered: {error}") from error
                raise

        return self.bench.insist(once, naming_new=True)

    def adopt(self, found: Found) -> None:
        self.note(id=found.id, attributes=found.attributes)

    def await_visible(self) -> None:
        self.bench.until(
            lambda: (seen := self.look()) is None or self.target.id in living(seen),
            self.bench.settle,
            f"{self.target.id} did not show in `observe`; if reads lag, declare `settle`",
        )

    def pending(
        self, release: Collection[str] = (), *, planning: bool = False
    ) -> tuple[Step | None, Found]:
        """From one look: the first step that is not done, and the object."""

        def judge(target: Target[Any]) -> tuple[Step | None, Found]:
            found = self._own(self._observe(target))
            for step in self._steps(target, release):
                if not (step.done(found) if step.done else self.done.get(step.name) == step.key):
                    return step, found
            return None, found

        def once() -> tuple[Step | None, Found]:
            return self.bench.finish(partial(judge, self.target if planning else self.next_call()))

        return self.bench.insist(once)

    def converge(self, release: Collection[str] = (), *, lossy: bool = False) -> None:
        """With `lossy`, no step's first answer arrives."""
        lost: set[str] = set()
        for _ in rounds(self.bench.timeout):
            step, found = self.pending(release)
            # Each step runs once a round, so that two which undo each other run out of time.
            ran: set[str] = set()
            while step is not None and step.run is not None and step.name not in ran:
                if lossy and step.name not in lost:
                    lost.add(step.name)
                    self._lose_answer(step, found, release)
                    step, found = self.pending(release)
                else:
                    ran.add(step.name)
                    self._take(step, found, release)
                    step, found = self._await_effect(step, release)
            self.note(attributes={**self.target.attributes, **found.attributes})
            if step is None:
                self.note(earlier=())
                return
        assert step is not None
        raise Breach(f"step '{step.name}' was not done after {self.bench.timeout:g}s")

    def send_delete(self) -> None:
        """One delete, through `delete_many` as the engine does it."""
        self.note(deleting=True)
        with tolerating(ErrorClass.GONE):
            (error,) = self.bench.finish(partial(self.bench.driver.delete_many, [self.next_call()]))
            if error is not None:
                raise error

    def await_gone(self) -> None:
        finding = f"{self.target.id or self.target.uid} is still there after `delete`"
        self.bench.until(
            lambda: self.target.id not in self.living() if self.target.id else not self.living(),
            self.bench.patience,
            finding,
        )
        self.bench.until(self.is_gone, self.bench.timeout, finding)
        if self.target.id is not None:
            self.bench.gone.add((self.target.uid, self.target.id))

    def delete(self) -> None:
        self.bench.insist(self.send_delete)
        self.await_gone()

    def _observe(self, target: Target[Any]) -> Sequence[Found] | None:
        answers = self.bench.driver.observe([target])
        require(len(answers) == 1, f"`observe` gave {len(answers)} answers for one target")
        if isinstance(sighting := answers[0], DriverError):
            raise sighting
        require(
            sighting is None
            or (isinstance(sighting, Sequence) and all(isinstance(f, Found) for f in sighting)),
            f"`observe` answered {sighting!r}, not a list of Found, a DriverError or None",
        )
        return sighting

    def _own(self, sighting: Sequence[Found] | None) -> Found:
        id_ = str(self.target.id)
        if sighting is None:
            return Found(id_)
        for found in sighting:
            if found.id == id_:
                ended = found.broken or found.gone or found.going
                require(not ended, f"{id_} is reported as broken or gone: {found.broken}")
                return found
        raise Breach(f"{id_} is no longer reported by `observe`")

    def _steps(self, target: Target[Any], release: Collection[str]) -> Sequence[Step]:
        driver = self.bench.driver
        steps = driver.release(target, release) if release else driver.steps(target)
        names = [step.name for step in steps]
        require(len(set(names)) == len(names), f"two steps share a name: {names}")
        for step in steps:
            require(step.done or step.run, f"step '{step.name}' has neither `done` nor `run`")
        return steps

    def _run(self, name: str, found: Found, release: Collection[str]) -> Mapping[str, Any]:
        # Steps are built anew for each call, and are known only by name in between.
        runs = {step.name: step.run for step in self._steps(self.next_call(), release)}
        run = runs.get(name)
        if run is None:
            raise Breach(f"step '{name}' was not there when it was to be run")
        checkpoint = self.bench.finish(partial(run, found)) or {}
        require(
            isinstance(checkpoint, Mapping) and is_plain(dict(checkpoint)),
            f"step '{name}' returned {checkpoint!r}, which cannot be stored as a checkpoint",
        )
        return checkpoint

    def _insist_on(self, step: Step, found: Found, release: Collection[str]) -> Mapping[str, Any]:
        tries = itertools.count()

        def attempt() -> Mapping[str, Any]:
            latest = found
            if next(tries) and step.done:
                # As the engine does, since a request that failed may still have taken effect.
                following, latest = self.pending(release)
                if following is None or following.name != step.name:
                    return {}
            return self._run(step.name, latest, release)

        return self.bench.insist(attempt, naming_new=True)

    def _take(self, step: Step, found: Found, release: Collection[str]) -> None:
        checkpoint = self._insist_on(step, found, release)
        self.note(checkpoint={**self.target.checkpoint, **checkpoint})
        self.done[step.name] = step.key

    def _lose_answer(self, step: Step, found: Found, release: Collection[str]) -> None:
        self.done.pop(step.name, None)
        self._insist_on(step, found, release)
        if self.bench.driver.detached:
            found = replace(found, raw=None)
        # A stale look has it sent again. A refusal is harmless where a check can overrule it.
        with tolerating(*ErrorClass if step.done else ()):
            self._run(step.name, found, release)

    def _await_effect(self, step: Step, release: Collection[str]) -> tuple[Step | None, Found]:
        for _ in rounds(self.bench.patience):
            following, found = self.pending(release)
            if following is None or following.name != step.name:
                return following, found
        raise Breach(f"step '{step.name}' ran, but its `done` does not hold")

    def _clean_up(self) -> None:
        unknown = self.but(id=None, doubted=True, deleting=True)
        ids = set(self.made)
        if self.bench.driver.detached and not ids:
            unknown.delete()
        # A fault in `observe` must not keep the objects whose ids are known from being deleted.
        failures = [_failure_of(lambda: ids.update(unknown.living()))]
        # Nor is one deleted again, once seen gone: its name may be somebody else's by now.
        left = [each for each in sorted(ids) if (self.target.uid, each) not in self.bench.gone]
        failures += [_failure_of(self.but(id=each).delete) for each in left]
        for failure in filter(None, failures):
            raise failure


def living(sighting: Sequence[Found] | None) -> set[str]:
    return {found.id for found in sighting or () if not (found.gone or found.going)}


def is_plain(value: object) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return True


@contextmanager
def tolerating(*kinds: ErrorClass) -> Iterator[None]:
    try:
        yield
    except DriverError as error:
        if error.kind not in kinds:
            raise


def _failure_of(call: Callable[[], object]) -> Exception | None:
    try:
        call()
    except Exception as error:
        return error
    return None
