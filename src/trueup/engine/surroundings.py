"""All that the engine touches. The simulator hands in its own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from trueup.engine.calls import Site
from trueup.engine.dispatcher import Dispatcher, Executor
from trueup.engine.meter import Meter
from trueup.engine.orders import Rules
from trueup.engine.reach import Reach
from trueup.model.care import Hooks
from trueup.model.driver import Catalog
from trueup.model.pools import owner_of
from trueup.store import Store


@dataclass(frozen=True, slots=True)
class Surroundings:
    store: Store
    catalog: Catalog
    hooks: Hooks
    executor: Callable[[], Executor]
    clock: Callable[[], float]
    new_uid: Callable[[], str]
    # Names this process, and tells whether a process so named is known to have died.
    process: str
    has_died: Callable[[str], bool]
    parallel: int = 50
    settle: float | None = None
    # Seconds after which a call stops counting against `parallel`.
    overtake: float | None = None
    meter: Meter = field(default_factory=Meter)
    reach: Reach = field(default_factory=Reach)
    # Names this machine, user and state folder: processes at one station see each other's scripts.
    station: str = ""

    def rules(self, type_name: str) -> Rules:
        return Rules.of(self.catalog.driver(type_name), self.settle)

    def site(self, stack: str) -> Site:
        return Site(self.store.id, owner_of(stack), self.store.folder, self.hooks)

    def dispatcher(self, *, patient: bool = False) -> Dispatcher:
        return Dispatcher(
            self.executor(),
            self.clock,
            self.parallel,
            patient=patient,
            overtake=self.overtake,
            meter=self.meter,
        )
