"""Whether the owner of a call is still there to bring its answer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from trueup.model.runs import Lease
from trueup.store import Transaction

LEASE_TIME = 15.0
_RENEW_EVERY = LEASE_TIME / 3


def is_live(lease: Lease, has_died: Callable[[str], bool], now: float) -> bool:
    return now < lease.expires and not has_died(lease.process)


def reserve(transaction: Transaction, stack: str, process: str, until: float) -> None:
    """Keep daemons off a run until the worker of the command that asked for it has begun."""
    transaction.save_lease(Lease(f"start of {stack}", stack, process, until))


class Leases:
    """One worker's own lease, and its knowledge of the others on its stack."""

    def __init__(
        self,
        worker: str,
        stack: str,
        process: str,
        has_died: Callable[[str], bool],
        *,
        foreground: bool,
    ) -> None:
        self._foreground = foreground
        self._worker = worker
        self._stack = stack
        self._process = process
        self._has_died = has_died
        self._expires = 0.0
        self._excused_until = 0.0
        self._others: dict[str, Lease] = {}
        self._live: set[str] = set()
        # The resources that wait on each live owner.
        self._awaited: dict[str, dict[str, None]] = {}

    def is_held(self, now: float) -> bool:
        return now < self._expires

    def needs_renewal(self, now: float) -> bool:
        return now >= self._expires - LEASE_TIME + _RENEW_EVERY

    def renew(self, transaction: Transaction, now: float) -> None:
        if self.needs_renewal(now):
            self._write(transaction, now + LEASE_TIME)

    def resign(self, transaction: Transaction, now: float) -> None:
        self._write(transaction, now)

    def doubt(self) -> None:
        """Its last renewal may not have been stored."""
        self._expires = 0.0

    def excuse_others(self, now: float) -> None:
        """The store was out of reach, and no less so for them: give them the time to renew."""
        self._excused_until = now + _RENEW_EVERY

    def expiry(self, owner: str | None) -> float:
        lease = self._others.get(owner or "")
        return lease.expires if lease else 0.0

    def take_lapsed(self, transaction: Transaction, now: float) -> list[str]:
        """Read the others' leases afresh. Returns the resources whose owners have just lapsed."""
        leases = transaction.leases(self._stack)
        self._others = {each.worker: each for each in leases if each.worker != self._worker}
        for worker in self._live.intersection(self._others):
            if self._others[worker].expires < self._excused_until:
                self._others[worker] = replace(self._others[worker], expires=self._excused_until)
        self._live = {w for w, each in self._others.items() if is_live(each, self._has_died, now)}
        lapsed = [worker for worker in self._awaited if worker not in self._live]
        return [name for worker in lapsed for name in self._awaited.pop(worker)]

    @property
    def awaits_any(self) -> bool:
        return bool(self._awaited)

    def command_is_running(self, transaction: Transaction, now: float) -> bool:
        leases = transaction.leases(self._stack)
        return any(each.foreground and is_live(each, self._has_died, now) for each in leases)

    def awaited_has_lapsed(self, now: float) -> bool:
        """A hint, from what was last read: the lease may have been renewed since."""
        return not all(is_live(self._others[w], self._has_died, now) for w in self._awaited)

    def lapsed(self, owner: str | None, name: str, now: float) -> float | None:
        """By when the owner stopped; None, and `name` is woken when it does, if it has not."""
        if owner == self._worker:
            return None
        if owner in self._live:
            self._awaited.setdefault(owner, {})[name] = None
            return None
        lease = self._others.get(owner or "")
        return min(lease.expires, now) if lease else now

    def _write(self, transaction: Transaction, expires: float) -> None:
        self._expires = expires
        lease = Lease(self._worker, self._stack, self._process, expires, self._foreground)
        transaction.save_lease(lease)
