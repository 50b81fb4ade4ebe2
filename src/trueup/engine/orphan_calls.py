"""The driver calls of a sweep, which have no record behind them."""

from __future__ import annotations

import functools
import logging
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from trueup.engine.calls import Site
from trueup.model.copying import replace
from trueup.model.driver import Catalog, Driver, Owned, Scope, Target
from trueup.model.errors import DriverError, ErrorClass, StillRunning, TrueupError
from trueup.model.orphans import Listing, Marked, Place, Unlisted

T = TypeVar("T")
log = logging.getLogger("trueup")
PASSING = (ErrorClass.TRANSIENT, ErrorClass.THROTTLED)
_PAUSES = {ErrorClass.TRANSIENT: (0.1, 0.3), ErrorClass.THROTTLED: (0.2, 0.5, 1, 2, 4, 8)}
_AT_ONCE = 8


def can_list(driver: Driver[Any]) -> bool:
    return type(driver).list_owned is not Driver.list_owned


def unsearchable(catalog: Catalog, types: Iterable[str]) -> list[str]:
    found = []
    for name in sorted(types):
        with suppress(TrueupError):
            if catalog.driver(name).detached and not can_list(catalog.driver(name)):
                found.append(name)
    return found


def find_places(
    catalog: Catalog, used: Sequence[tuple[str, Scope]], folder: Path
) -> tuple[list[Place], list[Unlisted]]:
    """Each type of a provider, in each scope: a store that lost records may not know the type."""
    types: dict[str, list[str]] = defaultdict(list)
    providers: dict[str, str] = {}
    unlisted = []
    for name in sorted({*catalog.names(), *(name for name, _ in used)}):
        try:
            driver = catalog.driver(name)
        except TrueupError as error:
            unlisted.append(Unlisted(Place(name, name, {}), str(error)))
            continue
        providers[name] = driver.provider
        if can_list(driver):
            types[driver.provider].append(name)

    def here(provider: str) -> Scope | None:
        driver = catalog.driver(types[provider][0])
        return _insisting(lambda: driver.scope(folder) if driver.is_configured() else None)

    places: dict[str, Place] = {}
    for provider, names in types.items():
        # One at a time: this imports the SDKs, which share modules that threads would race for.
        answer = _caught(functools.partial(here, provider))
        scopes = [(scope, True) for name, scope in used if providers.get(name) == provider]
        if isinstance(answer, DriverError):
            place = Place(provider, "any type", {}, used=False)
            unlisted.append(Unlisted(place, str(answer), answer.kind in PASSING))
        elif answer is not None:
            scopes.append((answer, False))
        for place in (Place(provider, name, *scope) for scope in scopes for name in names):
            places.setdefault(place.key, place)
    return list(places.values()), unlisted


def list_places(
    catalog: Catalog, places: Sequence[Place], store: str | None, now: float
) -> Listing:
    """With no `store`, the objects of every store."""

    def ask(place: Place) -> Sequence[Owned]:
        return _insisting(lambda: list(catalog.driver(place.type).list_owned(place.scope, store)))

    objects: dict[str, Marked] = {}
    listed, unlisted = [], []
    answers = _together([functools.partial(ask, place) for place in places])
    for place, answer in zip(places, answers, strict=True):
        if isinstance(answer, DriverError):
            unlisted.append(Unlisted(place, str(answer), answer.kind in PASSING))
            continue
        listed.append(place)
        for owned in answer:
            marked = Marked(place, replace(owned, store=owned.store or store or "unknown"))
            objects.setdefault(marked.key, marked)
    return Listing(now, list(objects.values()), listed, unlisted)


def delete_all(
    catalog: Catalog, site: Site, objects: Iterable[Marked], attempt: int
) -> list[DriverError | None]:
    """Ask for each one's deletion. Detached work is followed to its end."""

    def delete(marked: Marked) -> None:
        driver, owned = catalog.driver(marked.place.type), marked.owned
        stack, _, resource = (owned.address or "").partition("/")
        target = Target(
            store=site.store,
            uid=owned.uid,
            stack=stack,
            resource=resource,
            spec=driver.spec_type.model_construct(),
            scope=marked.place.scope,
            id=owned.id,
            deleting=True,
            attempt=attempt,
            timeout=driver.timeout,
            workdir=site.workdir(owned.uid),
            log=site.log(owned.uid),
        )
        deadline = time.monotonic() + driver.timeout
        while time.monotonic() < deadline:
            with suppress(StillRunning):
                return driver.delete_orphan(target)
            time.sleep(0.05)
        raise DriverError(ErrorClass.PERMANENT, "its deletion did not end", in_doubt=True)

    return _together([functools.partial(delete, each) for each in objects])


def _insisting(ask: Callable[[], T]) -> T:
    tries = 0
    while True:
        try:
            return ask()
        except DriverError as error:
            pauses = _PAUSES.get(error.kind, ())
            if tries >= len(pauses):
                raise
        time.sleep(pauses[tries])
        tries += 1


def _together(calls: Sequence[Callable[[], T]]) -> list[T | DriverError]:
    """On daemon threads, so that a hung call cannot keep the process from exiting."""
    waiting = deque(enumerate(calls))
    answers: dict[int, T | DriverError] = {}

    def work() -> None:
        with suppress(IndexError):
            while True:
                number, call = waiting.popleft()
                answers[number] = _caught(call)

    threads = [threading.Thread(target=work, daemon=True) for _ in calls[:_AT_ONCE]]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        waiting.clear()
    return [answers[number] for number in range(len(calls))]


def _caught(call: Callable[[], T]) -> T | DriverError:
    try:
        return call()
    except DriverError as error:
        return error
    except TrueupError as error:
        return DriverError(ErrorClass.PERMANENT, str(error))
    except Exception as error:
        log.debug("a driver raised", exc_info=error)
        return DriverError(ErrorClass.PERMANENT, f"{type(error).__name__}: {error}", in_doubt=True)
