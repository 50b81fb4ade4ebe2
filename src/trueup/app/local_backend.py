"""The backend that opens the store itself. A server's routes use it too.

What only some commands need is imported as they need it, so that the others start sooner.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from trueup.app import pausing
from trueup.app.pools import pool_notes, pool_status, tickets
from trueup.app.pools.ticket_status import TicketStatus, explained
from trueup.app.reading import graphs, listing, status
from trueup.app.reading.history import History, log_files
from trueup.app.reading.logs import LogReader
from trueup.app.serving import keys
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import InputError
from trueup.model.keys import Key, Role
from trueup.model.pools import Ticket, TicketState
from trueup.store.bells import Bell
from trueup.store.ledger import LEDGER

if TYPE_CHECKING:
    from trueup.app.changes import Change, Draft
    from trueup.app.local_service import LocalService
    from trueup.app.operations import Forgotten
    from trueup.app.orphans import Permission
    from trueup.app.planning import FileRequest
    from trueup.app.reading.why import Explanation
    from trueup.app.running import Audience, Result, RunOptions
    from trueup.app.surveys import Named, Survey, Swept

# For what rings no bell: an expiry, or a commit whose process was killed.
_POLL, _POLL_UNRUNG = 1.0, 0.2


class LocalBackend:
    def __init__(self, around: Surroundings) -> None:
        self._around = around
        self._bell: Bell | None = None

    def close(self) -> None:
        if self._bell is not None:
            self._bell.close()

    def clock(self) -> float:
        return self._around.clock()

    def stacks(self) -> list[status.StackStatus]:
        return status.list_stacks(self._around)

    def stack(self, name: str) -> status.StackStatus:
        return status.stack_status(self._around, name)

    def outputs(self, stack: str, *, reveal: bool) -> Mapping[str, Any]:
        return status.outputs(self._around, stack, reveal=reveal)

    def why(self, stack: str, resource: str | None) -> Explanation:
        from trueup.app.reading.why import why

        return why(self._around, stack, resource)

    def graph(self, stack: str) -> Sequence[graphs.Node]:
        return graphs.nodes(self._around, stack)

    def addressed(self, stack: str, resource: str) -> listing.Addressed:
        return listing.addressed(self._around, stack, resource)

    def events(self, stack: str, after: int) -> History:
        return History(self._around, stack, after)

    @contextmanager
    def logs(self, stack: str, resource: str, *, follow: bool) -> Iterator[Callable[[], list[str]]]:
        files, asked = log_files(self._around, stack, resource), False

        def read() -> list[str]:
            nonlocal files, asked
            # It may be deleted, and made again, while it is followed.
            with suppress(InputError):
                files = log_files(self._around, stack, resource) if asked else files
            asked = True
            return list(reader.read(files, to_the_end=not follow))

        with closing(LogReader()) as reader:
            yield read

    def pools_note(self, stack: str) -> str | None:
        return pool_notes.unattended(self._around, stack)

    def check_writable(self) -> None:
        self._around.store.check_writable()

    def plan(self, stack: str, change: Change) -> Draft:
        from trueup.app.changes import Draft, kept_note, propose

        proposal = propose(self._around, stack, change)
        notes = (*kept_note(change, proposal), *pool_notes.before(self._around, proposal))
        return Draft(proposal.kind, proposal.plan, proposal.guarded, notes, proposal)

    def plan_rollback(self, stack: str) -> Draft:
        from trueup.app.changes import Rollback

        return self.plan(stack, Rollback())

    def run(
        self, proposal: Draft, options: RunOptions, audience: Audience, deadline: float
    ) -> Result:
        from trueup.app.running import Here

        return Here(self._around).run(proposal.basis, options, audience, deadline)

    def cancel(self, stack: str) -> int | None:
        from trueup.app import operations

        return operations.cancel(self._around, stack)

    def set_paused(self, stack: str, paused: bool) -> bool:
        return pausing.set_paused(self._around, stack, paused)

    def forget(self, stack: str, resource: str) -> Forgotten:
        from trueup.app import operations

        return operations.forget_address(self._around, stack, resource)

    def import_object(
        self, stack: str, resource: str, id: str, request: FileRequest | None
    ) -> None:
        from trueup.app import operations

        operations.import_object(self._around, stack, resource, id, request)

    def retry_machine(self, machine: listing.PoolMachine) -> str:
        from trueup.app import operations

        return operations.retry_machine(self._around, machine.stack, machine.name)

    def replace_machine(self, machine: listing.PoolMachine) -> str:
        from trueup.app import operations

        return operations.replace_machine(self._around, machine.stack, machine.name)

    def service(self, stack: str, name: str) -> closing[LocalService]:
        from trueup.app.local_service import LocalService

        return closing(LocalService(self._around, stack, name))

    def orphans(self, all_stores: bool, rules: Permission | None, timeout: float | None) -> Survey:
        from trueup.app import orphans

        return orphans.survey(self._around, all_stores, rules, timeout)

    def delete_orphans(
        self,
        found: Survey,
        rules: Permission,
        deadline: float | None,
        tell: Callable[[Named], None],
    ) -> Swept:
        from trueup.app import orphans

        return orphans.delete(self._around, found, rules, deadline, tell)

    def take_ticket(
        self, tags: Collection[str], sandbox: str | None, ttl: float | None, key: str | None
    ) -> TicketStatus:
        return self._status(tickets.take(self._around, tags, sandbox, ttl=ttl, key=key))

    def ticket(self, id: int, wait: float = 0.0) -> TicketStatus:
        until = time.monotonic() + min(wait, _POLL)
        if wait and self._bell is None:
            with suppress(OSError):
                self._bell = self._around.store.bell()
        while True:
            found = tickets.check(self._around, id)
            if found.state is not TicketState.WAITING or not self._await_news(until):
                return self._status(found)

    def renew_ticket(self, id: int, ttl: float | None = None) -> TicketStatus:
        return self._status(tickets.renew(self._around, id, ttl))

    def close_ticket(self, id: int) -> TicketStatus:
        return self._status(tickets.close(self._around, id))

    def tickets(self, *, closed: bool = False) -> list[TicketStatus]:
        return explained(self._around, tickets.list_tickets(self._around, closed=closed))

    def offered_tags(self) -> Collection[str]:
        return pool_status.offered_tags(self._around)

    def add_key(self, name: str, role: Role, digest: str) -> Key:
        return keys.add(self._around, name, role, digest)

    def revoke_key(self, name: str) -> Key:
        return keys.revoke(self._around, name)

    def keys(self) -> list[Key]:
        return keys.list_keys(self._around)

    def _status(self, ticket: Ticket) -> TicketStatus:
        return explained(self._around, [ticket])[0]

    def _await_news(self, until: float) -> bool:
        """False if the time was up already."""
        had_time = until > time.monotonic()
        while (left := until - time.monotonic()) > 0:
            if self._bell is None:
                time.sleep(min(left, _POLL_UNRUNG))
                break
            if LEDGER in self._bell.wait(left):
                break
        return had_time
