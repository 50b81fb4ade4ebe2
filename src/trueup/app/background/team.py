"""A daemon's place among the others on its store: what it takes on, and what it leaves to them.

Nothing here keeps workers apart; leases do. If two daemons see the team differently for a moment,
the worst that follows is a look too many, or a call that waits.
"""

from __future__ import annotations

import hashlib
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from trueup.engine.reach import SSH, Place, Reach
from trueup.model.driver import Catalog
from trueup.model.errors import InputError
from trueup.model.pools import owner_of
from trueup.store.daemons import Presence

# Credentials and folders come and go.
_ASK_EVERY = 30.0
_LONGEST_ANSWER = 20.0
# Stacks come and go too, and each may have had a folder of its own.
_UNUSED_KEPT = 3600.0


@dataclass(slots=True)
class _Finding:
    # It works there; or it does not, and why; or, with neither, it could not tell.
    sure: bool = False
    refusal: str | None = None
    # On the monotonic clock; None while it is being asked.
    ask_at: float | None = None
    used: float = field(default_factory=time.monotonic)
    known: threading.Event = field(default_factory=threading.Event)


class Team(Reach):
    """`on_change` is called, on any thread, when `version` rises."""

    def __init__(
        self,
        id: str,
        started: float,
        catalog: Catalog,
        on_change: Callable[[], None],
        keep: float = _UNUSED_KEPT,
    ) -> None:
        self.chores: list[str] = []
        self._id = id
        self._started = started
        self._catalog = catalog
        self._on_change = on_change
        self._unused_kept = min(keep, _UNUSED_KEPT)
        self._findings: dict[Place, _Finding] = {}
        self._peers: Sequence[Presence] = ()
        self._lock = threading.Lock()

    def allows(self, stack: str, places: Sequence[Place]) -> bool:
        findings = [self._finding(place) for place in places]
        if all(each.sure for each in findings):
            return True
        if any(each.refusal or not each.known.is_set() for each in findings):
            return False
        # Somebody has to try, or nobody would learn what is wrong.
        return not any(_is_sure(peer, places) for peer in self._on(stack))

    def watches(self, stack: str, places: Sequence[Place]) -> bool:
        for place in places:
            self._finding(place).known.wait(_LONGEST_ANSWER)
        if not self.allows(stack, places):
            return False
        if all(self._finding(place).sure for place in places):
            rivals = [peer.id for peer in self._on(stack) if _is_sure(peer, places)]
        else:
            names = {place.name for place in places}
            rivals = [p.id for p in self._on(stack) if names <= {*p.reaches, *p.doubts}]
        # Each stack ranks the daemons in an order of its own, which spreads stacks over them.
        return not rivals or self._id == min(self._id, *rivals, key=lambda id: _rank(stack, id))

    def is_shared(self, stack: str) -> bool:
        return bool(self._on(stack))

    def note_refusal(self, place: Place) -> None:
        finding = self._finding(place)
        if finding.ask_at is not None:
            self._settle(finding, sure=False, refusal=finding.refusal)

    def leads(self, chore: str) -> bool:
        """Unless an older daemon does it too, and reaches all that this one does."""
        if chore not in self.chores:
            self.chores = sorted({*self.chores, chore})
            self._changed()
        reaches = set(self.findings()[0])
        return not any(
            chore in peer.chores
            and (peer.started, peer.id) < (self._started, self._id)
            and reaches <= set(peer.reaches)
            for peer in self._peers
        )

    def meet(self, present: Sequence[Presence]) -> None:
        """Take in who runs now, and ask again about the places that are due."""
        before, self._peers = self._peers, [each for each in present if each.id != self._id]
        if [each.abilities for each in before] != [each.abilities for each in self._peers]:
            self._changed()
        for place, finding in self._findings.copy().items():
            if finding.ask_at is None or time.monotonic() < finding.ask_at:
                continue
            if time.monotonic() < finding.used + self._unused_kept:
                self._ask(place, finding)
            else:
                # Whoever waits for it is woken by this, and asks anew.
                del self._findings[place]
                self._changed()

    def findings(self) -> tuple[list[str], list[str], dict[str, str]]:
        """The places that it reaches, that it is in doubt of, and that it does not reach."""
        known = {p.name: f for p, f in self._findings.copy().items() if f.known.is_set()}
        return (
            sorted(name for name, each in known.items() if each.sure),
            sorted(name for name, each in known.items() if not (each.sure or each.refusal)),
            {name: each.refusal for name, each in known.items() if each.refusal},
        )

    def _on(self, stack: str) -> list[Presence]:
        return [p for p in self._peers if p.covers(owner_of(stack)) and stack not in p.failing]

    def _finding(self, place: Place) -> _Finding:
        if (finding := self._findings.get(place)) is None:
            finding = self._findings.setdefault(place, new := _Finding())
            if finding is new:
                self._ask(place, finding)
        finding.used = time.monotonic()
        return finding

    def _ask(self, place: Place, finding: _Finding) -> None:
        """On a thread: it may take a request, and the caller may hold a stack's lock."""

        def ask() -> None:
            try:
                refusal = self._refusal(place)
            except Exception:
                self._settle(finding, sure=False, refusal=None)
            else:
                self._settle(finding, sure=refusal is None, refusal=refusal)

        finding.ask_at = None
        threading.Thread(target=ask, name="trueup reach", daemon=True).start()

    def _refusal(self, place: Place) -> str | None:
        if place.provider == SSH:
            return _lack_of_ssh()
        try:
            return self._catalog.driver(place.type).out_of_reach(place.scope)
        except InputError as error:
            return str(error)

    def _settle(self, finding: _Finding, *, sure: bool, refusal: str | None) -> None:
        news = not finding.known.is_set() or (sure, refusal) != (finding.sure, finding.refusal)
        finding.sure, finding.refusal = sure, refusal
        finding.ask_at = time.monotonic() + _ASK_EVERY
        finding.known.set()
        if news:
            self._changed()

    def _changed(self) -> None:
        with self._lock:
            self.version += 1
        self._on_change()


def _is_sure(peer: Presence, places: Sequence[Place]) -> bool:
    return all(place.name in peer.reaches for place in places)


def _rank(stack: str, id: str) -> bytes:
    return hashlib.sha256(f"{stack} {id}".encode()).digest()


def _lack_of_ssh() -> str | None:
    from importlib.util import find_spec

    return None if find_spec("asyncssh") else "it lacks the 'ssh' extra"
