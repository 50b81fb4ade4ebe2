"""The backend that asks a server."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict
from typing import Any

from trueup.app.addresses import check_stack_name
from trueup.app.changes import Change, Draft, Rollback
from trueup.app.missing import NotFound
from trueup.app.operations import Forgotten
from trueup.app.orphans import Permission
from trueup.app.planning import FileRequest
from trueup.app.pools.ticket_status import TicketStatus
from trueup.app.pools.tickets import NoSuchTicket
from trueup.app.reading.graphs import Node
from trueup.app.reading.listing import Addressed, PoolMachine
from trueup.app.reading.service_status import OrchestrationStatus, ServiceStatus
from trueup.app.reading.status import StackStatus
from trueup.app.reading.why import Explanation
from trueup.app.remote.client import Client, path
from trueup.app.remote.following import TURN, follow
from trueup.app.remote.packing import pack
from trueup.app.running import Audience, Result, RunOptions
from trueup.app.serving import keys, replies
from trueup.app.surveys import Named, Survey, Swept
from trueup.model.errors import InputError
from trueup.model.keys import Key, Role
from trueup.model.runs import Event


def _of(stack: str, *rest: object) -> str:
    return path("stacks", check_stack_name(stack), *rest)


def _of_resource(stack: str, resource: str, *rest: str, among: str = "resources") -> str:
    if "/" in resource or not resource.isprintable():
        raise NotFound(f"no resource '{resource}' in '{stack}'")
    return _of(stack, among, resource, *rest)


def _of_ticket(id: int, *rest: str) -> str:
    if not 0 < id < 2**63:
        raise NoSuchTicket(id)
    return path("tickets", id, *rest)


class _Events:
    def __init__(self, client: Client, stack: str, after: int) -> None:
        self._client = client
        self._where = _of(stack, "events")
        self._cursor = str(after)

    def read(self, last: int | None = None) -> list[Event]:
        events: list[Event] = []
        # For more than a page of the latest, all are read.
        latest = last if last is not None and last <= replies.MOST_ITEMS else None
        while True:
            query: dict[str, Any] = {"after": self._cursor, "limit": replies.MOST_ITEMS}
            page = self._client.get(replies.EventPage, self._where, last=latest, **query)
            events, self._cursor = events + page.items, page.cursor
            if page.next is None:
                return events[-last if last else 0 :]


class _Service:
    def __init__(self, client: Client, stack: str, name: str) -> None:
        self._client = client
        self._where = _of_resource(stack, name, among="services")

    def status(self) -> ServiceStatus:
        return self._client.get(ServiceStatus, self._where)

    def ask(
        self, kind: str, to: str | None, *, attended: bool, allow_data_loss: bool
    ) -> OrchestrationStatus:
        order = {"kind": kind, "to": to, "attended": attended, "allow_data_loss": allow_data_loss}
        return self._client.post(OrchestrationStatus, f"{self._where}/orchestrations", order)

    def advance(self, number: int) -> OrchestrationStatus:
        where = f"{self._where}/orchestrations/{number}"
        return self._client.get(OrchestrationStatus, where, wait=TURN)

    def abort(self) -> str:
        return self._client.post(replies.Done, f"{self._where}/abort").verdict

    def set_frozen(self, frozen: bool) -> str:
        where = f"{self._where}/{'freeze' if frozen else 'unfreeze'}"
        return self._client.post(replies.Done, where).verdict


class RemoteBackend:
    def __init__(self, client: Client, parallel: int | None) -> None:
        self._client = client
        self._parallel = parallel

    def clock(self) -> float:
        return time.monotonic()

    def stacks(self) -> list[StackStatus]:
        return list(self._client.every(StackStatus, "stacks"))

    def stack(self, name: str) -> StackStatus:
        return self._client.get(StackStatus, _of(name), resources=True)

    def outputs(self, stack: str, *, reveal: bool) -> Mapping[str, Any]:
        if reveal:
            raise InputError("a server gives out no hidden value; use --reveal on the store itself")
        return self._client.get(replies.Outputs, _of(stack, "outputs")).outputs

    def why(self, stack: str, resource: str | None) -> Explanation:
        return self._client.get(Explanation, _of(stack, "why"), resource=resource)

    def graph(self, stack: str) -> Sequence[Node]:
        return self._client.get(replies.Graph, _of(stack, "graph")).resources

    def addressed(self, stack: str, resource: str) -> Addressed:
        return self._client.get(Addressed, _of_resource(stack, resource))

    def events(self, stack: str, after: int) -> _Events:
        return _Events(self._client, stack, after)

    @contextmanager
    def logs(self, stack: str, resource: str, *, follow: bool) -> Iterator[Callable[[], list[str]]]:
        where, cursor = _of_resource(stack, resource, "logs"), None

        def read() -> list[str]:
            nonlocal cursor
            lines: list[str] = []
            # It may be deleted, and made again, while it is followed.
            with suppress(*(() if cursor is None else (InputError,))):
                while True:
                    page = self._client.get(replies.LogPage, where, after=cursor, follow=follow)
                    lines, cursor = lines + page.items, page.cursor
                    if page.next is None:
                        break
            return lines

        yield read

    def pools_note(self, stack: str) -> str | None:
        return self._client.get(replies.PoolsNote, _of(stack, "pools-note")).note

    def check_writable(self) -> None:
        """The server sees to that."""

    def plan(self, stack: str, change: Change) -> Draft:
        sent = pack(change) if isinstance(change, FileRequest) else change
        order: dict[str, Any] = {"change": sent, "parallel": self._parallel}
        found = self._client.post(replies.Planned, _of(stack, "plans"), order)
        return Draft(found.kind, found.plan, found.guarded, found.notes, order | {"plan": found.id})

    def plan_rollback(self, stack: str) -> Draft:
        return self.plan(stack, Rollback())

    def run(
        self, proposal: Draft, options: RunOptions, audience: Audience, deadline: float
    ) -> Result:
        order = proposal.basis | {"yes": options.yes, "allow_data_loss": options.allow_data_loss}
        started = self._client.post(replies.Started, _of(proposal.plan.stack, "runs"), order)
        return follow(self._client, proposal, started, audience, deadline)

    def cancel(self, stack: str) -> int | None:
        return self._client.post(replies.Cancelled, _of(stack, "cancel")).run

    def set_paused(self, stack: str, paused: bool) -> bool:
        where = _of(stack, "pause" if paused else "resume")
        return self._client.post(replies.Paused, where).changed

    def forget(self, stack: str, resource: str) -> Forgotten:
        return self._client.post(Forgotten, _of_resource(stack, resource, "forget"))

    def import_object(
        self, stack: str, resource: str, id: str, request: FileRequest | None
    ) -> None:
        order = {"id": id, "upload": request and pack(request)}
        self._client.post(replies.Done, _of_resource(stack, resource, "import"), order)

    def retry_machine(self, machine: PoolMachine) -> str:
        where = _of(machine.stack, "machines", machine.name, "retry")
        return self._client.post(replies.Done, where).verdict

    def replace_machine(self, machine: PoolMachine) -> str:
        where = _of(machine.stack, "machines", machine.name, "replace")
        return self._client.post(replies.Done, where).verdict

    def service(self, stack: str, name: str) -> nullcontext[_Service]:
        return nullcontext(_Service(self._client, stack, name))

    def orphans(self, all_stores: bool, rules: Permission | None, timeout: float | None) -> Survey:
        order = {"all_stores": all_stores, "rules": rules and asdict(rules), "timeout": timeout}
        return self._client.post(Survey, "orphans/surveys", order)

    def delete_orphans(
        self,
        found: Survey,
        rules: Permission,
        deadline: float | None,
        tell: Callable[[Named], None],
    ) -> Swept:
        order = {
            "objects": found.chosen,
            "rules": asdict(rules),
            "timeout": None if deadline is None else max(deadline - self.clock(), 0),
        }
        removal = self._client.post(Swept, "orphans/deletions", order)
        for each in removal.deleted:
            tell(each)
        return removal

    def take_ticket(
        self, tags: Collection[str], sandbox: str | None, ttl: float | None, key: str | None
    ) -> TicketStatus:
        order = {"tags": list(tags), "sandbox": sandbox, "ttl": ttl, "key": key}
        return self._client.post(TicketStatus, "tickets", order)

    def ticket(self, id: int, wait: float = 0.0) -> TicketStatus:
        return self._client.get(TicketStatus, _of_ticket(id), wait=wait)

    def renew_ticket(self, id: int, ttl: float | None = None) -> TicketStatus:
        return self._client.post(TicketStatus, _of_ticket(id, "renew"), {"ttl": ttl})

    def close_ticket(self, id: int) -> TicketStatus:
        return self._client.post(TicketStatus, _of_ticket(id, "close"))

    def tickets(self, *, closed: bool = False) -> list[TicketStatus]:
        return list(self._client.every(TicketStatus, "tickets", closed=closed))

    def offered_tags(self) -> Collection[str]:
        return list(self._client.every(str, "tags"))

    def add_key(self, name: str, role: Role, digest: str) -> Key:
        order = {"name": keys.check_name(name), "role": role, "digest": digest}
        return self._client.post(Key, "keys", order)

    def revoke_key(self, name: str) -> Key:
        return self._client.post(Key, path("keys", keys.check_name(name), "revoke"))

    def keys(self) -> list[Key]:
        return list(self._client.every(Key, "keys"))
