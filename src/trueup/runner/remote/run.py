"""Sees one call on a host through to its end, over however many connections that takes."""

from __future__ import annotations

import asyncio
import math
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote

from trueup.model.errors import DriverError, ErrorClass
from trueup.runner import masking
from trueup.runner.hosts import Patience, Unreachable
from trueup.runner.launch import prepare_log, variables, wrapper_settings
from trueup.runner.remote.link import Link
from trueup.runner.remote.shell import Dropped, Shell
from trueup.runner.run import OVERDUE, interpret
from trueup.runner.script import GRACE, Ending, Outcome, Script, last_lines

# A caller that has lost interest does not say so. So nothing is begun later than this after a
# call: the caller is rung, and shows by calling again that it still wants it.
_MANDATE = 2.0
_FIRST_LOG_PAUSE, _LONGEST_LOG_PAUSE = 0.25, 1.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.01, 0.25
# Seconds after KILL within which a process is dead, if it can be killed at all.
_DYING = 30.0
_FILES = ("complaint", "err.tail", "out.tail", "output")


class Again(Exception):
    """The caller must call again before this can go on."""


@dataclass(frozen=True, slots=True)
class Place:
    """An attempt's folder on the host."""

    # Letters, digits and hyphens that name the incarnation.
    key: str
    number: int
    # The incarnation is being deleted, so its folder need not be kept long.
    going: bool = False


class Errand:
    def __init__(self, place: Place, patience: Patience, *, aside: bool = False) -> None:
        self._place = place
        self._patience = patience
        # Its caller waits for it, and its folder is removed afterwards.
        self._aside = aside
        self._called = time.monotonic()
        # When the host said that it had the run.
        self._watched: float | None = None

    def renew(self) -> None:
        self._called = time.monotonic()

    async def enter(self, link: Link) -> None:
        async def work(shell: Shell) -> None:
            self._check_mandate()
            await self._insist(link, lambda: shell.ask("enter", *self._entering()), GRACE)

        await link.hold(work, self._patience.silence, booting=self._patience.booting)

    async def run(self, link: Link, name: str, script: Script) -> Outcome:
        def work(shell: Shell) -> Awaitable[Outcome]:
            return self._run(link, shell, f"{quote(name, safe='')}.run", script)

        try:
            return await link.hold(work, self._patience.silence, booting=self._patience.booting)
        except Unreachable:
            if self._watched is None or not self._patience.enduring:
                raise
            left = self._watched + (script.timeout or math.inf) - time.monotonic()
            if left < 1:
                raise
        return await link.hold(work, math.ceil(min(left, 1e9)), booting=self._patience.booting)

    async def _run(self, link: Link, shell: Shell, folder: str, script: Script) -> Outcome:
        key, number = self._place.key, self._place.number
        entering = self._entering()
        with shell.listen() as (tag, ended):
            while True:
                given = self._variables(script) if self._watched is None else []
                logged = "yes" if script.log else ""
                words = (*entering, folder, tag, secrets.token_hex(8), logged, *given)
                state = self._state(link, await shell.ask("start", *words))
                if state != b"busy":
                    break
                await self._insist(link, lambda: shell.ask("enter", *entering), GRACE)
            if state == b"lost":
                return Outcome(Ending.VANISHED)
            self._watched = self._watched or time.monotonic()
            overdue = "" if await self._await_end(link, shell, script, ended) else "yes"
        grace = round(script.grace * 100)
        answer, _ = await asyncio.gather(
            self._insist(
                link, lambda: shell.ask("result", key, number, folder, grace, overdue), script.grace
            ),
            self._copy_log(link, shell, script, last=True),
        )
        if self._aside:
            await shell.ask("discard", key)
        return _outcome(answer, script)

    async def _await_end(
        self, link: Link, shell: Shell, script: Script, ended: asyncio.Queue[bytes | None]
    ) -> bool:
        """False if the wrapper has outlasted its deadline, and so must be frozen."""
        assert self._watched is not None
        deadline = self._watched + (script.timeout or math.inf) + script.grace + OVERDUE
        pause = _FIRST_LOG_PAUSE
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    if await ended.get() is None:
                        raise Dropped
                    return True
            if time.monotonic() > deadline:
                # Word of its end may have been held up.
                await shell.ping()
                if ended.empty():
                    return False
            copied = await self._copy_log(link, shell, script, last=False)
            pause = _FIRST_LOG_PAUSE if copied else min(pause * 2, _LONGEST_LOG_PAUSE)

    async def _copy_log(self, link: Link, shell: Shell, script: Script, *, last: bool) -> bool:
        if script.log is None:
            return False
        key, hidden = self._place.key, masking.forms(script.secrets)
        async with link.locks.setdefault(key, asyncio.Lock()):
            while True:
                answer = await shell.ask("unsent", key)
                if len(answer) != 3:
                    return False
                name, offset, more = answer
                rotated = name != b"log"
                if not last and not rotated:
                    more = masking.settled(more, hidden)
                if more:
                    # As for a script that runs here, a full disk costs only the log.
                    with suppress(OSError):
                        prepare_log(script.log)
                        with script.log.open("ab") as log:
                            log.write(masking.mask(more, hidden))
                if more or rotated:
                    # Said only afterwards: a crash in between repeats some lines, and loses none.
                    await shell.ask("taken", key, name, int(offset) + len(more))
                if not rotated:
                    return bool(more)

    async def _insist(
        self, link: Link, ask: Callable[[], Awaitable[list[bytes]]], grace: float
    ) -> list[bytes]:
        """Repeat a request until the processes that it is ending are dead."""
        pause, left = _FIRST_PAUSE, grace + _DYING
        while self._state(link, answer := await ask()) == b"busy":
            if left <= 0:
                raise DriverError(
                    ErrorClass.TRANSIENT, f"the processes of a script on {link.host} do not end"
                )
            await asyncio.sleep(pause)
            left -= pause
            pause = min(pause * 1.5, _LONGEST_PAUSE)
        return answer

    def _state(self, link: Link, answer: list[bytes]) -> bytes:
        state = answer[0] if answer else b"failed"
        if state == b"superseded" or (state == b"ended" and answer[8:] == [b"superseded"]):
            raise DriverError(ErrorClass.CONFLICT, "a later attempt has taken over")
        if state == b"failed" or (state == b"ended" and answer[8:] != [b"whole"]):
            why = last_lines(answer[1]) if state == b"failed" and answer else "its shell failed"
            raise DriverError(ErrorClass.TRANSIENT, f"cannot run scripts on {link.host}: {why}")
        return state

    def _entering(self) -> tuple[str | int, ...]:
        place = self._place
        return place.key, place.number, "yes" if place.going else "", round(GRACE * 100)

    def _check_mandate(self) -> None:
        if not self._aside and time.monotonic() - self._called > _MANDATE:
            raise Again

    def _variables(self, script: Script) -> list[bytes]:
        self._check_mandate()
        settings = wrapper_settings(script, _secrets_given(script))
        settings["SYNC"] = "" if script.read_only else "yes"
        return [b"%b=%b" % each for each in variables(script, settings).items()]


def _secrets_given(script: Script) -> list[bytes]:
    """A host learns no secret that the script does not bring there anyway.

    The others are masked here. Their places are kept, since the wrapper knows each by its place.
    """
    sent = b"\0".join(variables(script, {"SCRIPT": script.text}).values())
    known = {
        form
        for secret in script.secrets
        if any(form in sent for form in masking.forms([secret]))
        for form in masking.forms([secret])
    }
    blank = masking.MARK + secrets.token_hex(8).encode()
    return [form if form in known else blank for form in masking.forms(script.secrets)]


def _outcome(answer: list[bytes], script: Script) -> Outcome:
    claim, status, late = (part.decode(errors="replace") for part in answer[1:4])
    files = dict(zip(_FILES, answer[4:8], strict=True))
    hidden = masking.forms(script.secrets)
    for name in ("complaint", "err.tail", "out.tail"):
        files[name] = masking.mask(files[name], hidden)
    if not claim and files["complaint"]:
        complaint = last_lines(files["complaint"])
        raise DriverError(ErrorClass.PERMANENT, f"the script could not start: {complaint}")
    return interpret(claim, status, bool(late), files.__getitem__, script)
