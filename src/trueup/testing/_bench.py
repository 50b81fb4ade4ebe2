"""Stands in for the worker: holds the driver, waits for it, and cleans up after it."""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

from trueup.model.driver import Driver, Scope, Shared, Spec, Target
from trueup.model.errors import DriverError, ErrorClass, StillRunning
from trueup.model.specs import BadSpec, parse_spec
from trueup.testing._rules import Breach, ConformanceError, require

T = TypeVar("T")
# What the engine gives an accepted action to show, where `settle` is less.
_LEAST_PATIENCE = 3.0
_FINAL = (ErrorClass.PERMANENT, ErrorClass.CREDENTIALS, ErrorClass.GONE)


class Bench:
    def __init__(
        self, driver_type: type[Driver[Any]], folder: Path, state: Path, timeout: float | None
    ) -> None:
        self.folder = folder
        self.store = new_store()
        self.scope: Scope = {}
        self.timeout = driver_type.timeout if timeout is None else timeout
        self.settle = min(driver_type.settle, self.timeout)
        self.patience = min(max(driver_type.settle, _LEAST_PATIENCE), self.timeout)
        self.checked: set[str] = set()
        # How to delete what each uid may have left, oldest first.
        self.cleanups: dict[str, Callable[[], None]] = {}
        # The uid and id of each object that has been seen to go.
        self.gone: set[tuple[str, str]] = set()
        self._state = state
        with self.rule("traits", driver_type):
            self.driver = driver_type(Shared())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, failure: BaseException | None, _trace: object) -> None:
        left = []
        for uid, clean_up in reversed([*self.cleanups.items()]):
            try:
                clean_up()
            except Exception as error:
                left.append(f"the object with uid {uid} may be left behind: {error}")
        if failure is not None:
            for note in left:
                failure.add_note(note)
        elif left:
            raise ConformanceError(type(self.driver).__name__, "delete", "; ".join(left))

    def restart(self) -> None:
        """As after a kill: nothing is left but the records and the state folder."""
        self.driver = type(self.driver)(Shared())

    def spec(self, properties: Mapping[str, Any]) -> Spec:
        try:
            return parse_spec(self.driver.spec_type, properties)
        except BadSpec as error:
            raise ValueError(f"the sample properties are not valid: {error}") from None

    def target(self, spec: Spec, *, store: str = "", uid: str = "") -> Target[Any]:
        store, uid = store or self.store, uid or uuid.uuid4().hex
        return Target(
            store=store,
            uid=uid,
            stack="conformance",
            resource="sample",
            spec=spec,
            scope=self.scope,
            timeout=self.timeout,
            workdir=self._state / store / "work" / uid,
            log=self._state / store / "logs" / f"{uid}.log",
        )

    @contextmanager
    def rule(self, name: str, driver_type: type[Driver[Any]] | None = None) -> Iterator[None]:
        """Whatever goes wrong inside is a breach of this rule."""
        driver = (driver_type or type(self.driver)).__name__
        try:
            yield
        except ConformanceError:
            raise
        except Breach as error:
            raise ConformanceError(driver, name, str(error)) from error.__cause__
        except DriverError as error:
            finding = f"it failed with {error.kind.name}: {error}"
            raise ConformanceError(driver, name, finding) from error
        except Exception as error:
            finding = f"it raised {error!r}, which is not a DriverError"
            raise ConformanceError(driver, name, finding) from error
        self.checked.add(name)

    def finish(self, call: Callable[[], T]) -> T:
        """One call, re-attached to until it has an answer."""
        for _ in rounds(self.timeout):
            try:
                return call()
            except StillRunning:
                require(self.driver.detached, "it raised StillRunning, but is not `detached`")
        raise Breach(f"a call was still running after {self.timeout:g}s")

    def insist(self, call: Callable[[], T], *, naming_new: bool = False) -> T:
        """A call, made again after each error that the engine would wait out.

        With `naming_new`, it refers to objects so new that the provider may not know them yet.
        """
        stale_until = time.monotonic() + (self.settle if naming_new else 0.0)
        for _ in rounds(self.timeout):
            try:
                return call()
            except DriverError as error:
                last = error
                stale = error.kind is ErrorClass.GONE and time.monotonic() < stale_until
                if error.kind in _FINAL and not stale:
                    break
        raise last

    def until(self, holds: Callable[[], object], seconds: float, finding: str) -> None:
        require(any(holds() for _ in rounds(seconds)), finding)


def new_store() -> str:
    return uuid.uuid4().hex[:16]


def rounds(seconds: float) -> Iterator[None]:
    """Ever more slowly. The last round begins after the time is up, however slow the others."""
    deadline, pause = time.monotonic() + seconds, 0.002
    while time.monotonic() < deadline:
        yield
        time.sleep(pause)
        pause = min(pause * 1.4, 2.0)
    yield
