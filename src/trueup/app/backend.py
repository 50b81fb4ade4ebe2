"""The one seam between commands and what they act on: the store itself, or a server."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from trueup.model.errors import InputError

if TYPE_CHECKING:
    from trueup.app.changes import Change, Draft
    from trueup.app.operations import Forgotten
    from trueup.app.orphans import Permission
    from trueup.app.planning import FileRequest
    from trueup.app.pools.ticket_status import TicketStatus
    from trueup.app.reading.graphs import Node
    from trueup.app.reading.listing import Addressed, PoolMachine
    from trueup.app.reading.service_status import OrchestrationStatus, ServiceStatus
    from trueup.app.reading.status import StackStatus
    from trueup.app.reading.why import Explanation
    from trueup.app.running import Audience, Result, RunOptions
    from trueup.app.settings import Settings
    from trueup.app.surveys import Named, Survey, Swept
    from trueup.model.keys import Key, Role
    from trueup.model.runs import Event


class Events(Protocol):
    def read(self, last: int | None = None) -> list[Event]:
        """What is new since the last time, oldest first."""


class Service(Protocol):
    def status(self) -> ServiceStatus: ...

    def ask(
        self, kind: str, to: str | None, *, attended: bool, allow_data_loss: bool
    ) -> OrchestrationStatus:
        """If `attended`, it is carried out even where no daemon would."""

    def advance(self, number: int) -> OrchestrationStatus:
        """How the orchestration stands a moment later."""

    def abort(self) -> str: ...

    def set_frozen(self, frozen: bool) -> str: ...


class Backend(Protocol):
    """Both kinds return the same plain data and raise the same errors."""

    def clock(self) -> float: ...

    def stacks(self) -> list[StackStatus]: ...

    def stack(self, name: str) -> StackStatus: ...

    def outputs(self, stack: str, *, reveal: bool) -> Mapping[str, Any]: ...

    def why(self, stack: str, resource: str | None) -> Explanation: ...

    def graph(self, stack: str) -> Sequence[Node]: ...

    def addressed(self, stack: str, resource: str) -> Addressed: ...

    def events(self, stack: str, after: int) -> Events: ...

    def logs(
        self, stack: str, resource: str, *, follow: bool
    ) -> AbstractContextManager[Callable[[], list[str]]]:
        """Each call gives the lines that are new."""

    def pools_note(self, stack: str) -> str | None:
        """Why its pools do nothing for now."""

    def check_writable(self) -> None: ...

    def plan(self, stack: str, change: Change) -> Draft: ...

    def plan_rollback(self, stack: str) -> Draft: ...

    def run(
        self, proposal: Draft, options: RunOptions, audience: Audience, deadline: float
    ) -> Result: ...

    def cancel(self, stack: str) -> int | None: ...

    def set_paused(self, stack: str, paused: bool) -> bool: ...

    def forget(self, stack: str, resource: str) -> Forgotten: ...

    def import_object(
        self, stack: str, resource: str, id: str, request: FileRequest | None
    ) -> None: ...

    def retry_machine(self, machine: PoolMachine) -> str: ...

    def replace_machine(self, machine: PoolMachine) -> str: ...

    def service(self, stack: str, name: str) -> AbstractContextManager[Service]: ...

    def orphans(self, all_stores: bool, rules: Permission | None, timeout: float | None) -> Survey:
        """With `rules`, it also says which of them would be deleted."""

    def delete_orphans(
        self,
        found: Survey,
        rules: Permission,
        deadline: float | None,
        tell: Callable[[Named], None],
    ) -> Swept: ...

    def take_ticket(
        self, tags: Collection[str], sandbox: str | None, ttl: float | None, key: str | None
    ) -> TicketStatus: ...

    def ticket(self, id: int, wait: float = 0.0) -> TicketStatus:
        """While it has no machine, it is given up to `wait` seconds to get one."""

    def renew_ticket(self, id: int, ttl: float | None = None) -> TicketStatus: ...

    def close_ticket(self, id: int) -> TicketStatus: ...

    def tickets(self, *, closed: bool = False) -> list[TicketStatus]: ...

    def offered_tags(self) -> Collection[str]: ...

    def add_key(self, name: str, role: Role, digest: str) -> Key: ...

    def revoke_key(self, name: str) -> Key: ...

    def keys(self) -> list[Key]: ...


@dataclass(frozen=True, slots=True)
class Afar:
    """What is left out is read from the TRUEUP_* variables."""

    server: str | None = None
    api_key: str | None = field(default=None, repr=False)
    # Told when the server stops answering; and for how long it is then tried again.
    tell: Callable[[str], None] = lambda _: None
    patience: float = 60.0

    @property
    def url(self) -> str | None:
        return self.server or os.environ.get("TRUEUP_SERVER") or None


@contextmanager
def open_backend(settings: Settings, afar: Afar | None = None) -> Iterator[Backend]:
    afar = afar or Afar()
    if (url := afar.url) is None:
        from trueup.app.local_backend import LocalBackend
        from trueup.app.settings import surroundings

        with surroundings(settings) as around, closing(LocalBackend(around)) as backend:
            yield backend
        return
    from trueup.app.remote.backend import RemoteBackend
    from trueup.app.remote.client import Client

    for name in "state", "key_file", "settle":
        if getattr(settings, name) is not None:
            option = name.replace("_", "-")
            raise InputError(f"a server has its own {option}: drop that option, or TRUEUP_SERVER")
    if settings.parallel is not None and settings.parallel < 1:
        raise InputError("parallel should be at least 1")
    key = afar.api_key or os.environ.get("TRUEUP_API_KEY", "")
    with closing(Client(url, key.strip(), afar.tell, afar.patience)) as client:
        yield RemoteBackend(client, settings.parallel)
