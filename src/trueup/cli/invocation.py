"""What every command is handed: where to print, whom to ask, and which store to open."""

from __future__ import annotations

import select
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from enum import IntEnum
from typing import TYPE_CHECKING, Any

from trueup.cli import documents
from trueup.cli.signals import INTERRUPTED, Signals
from trueup.cli.streams import Stream
from trueup.cli.text import Styled, one_line
from trueup.model.errors import InputError

if TYPE_CHECKING:
    from trueup.app.backend import Afar, Backend
    from trueup.app.settings import Settings
    from trueup.engine.surroundings import Surroundings
    from trueup.model.plans import Plan

_GLANCE = 0.1


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    TIMED_OUT = 3
    CHANGES = 4
    STOPPED = INTERRUPTED


Command = Callable[..., Exit | None]


class Invocation:
    def __init__(self) -> None:
        self.out = Stream(sys.stdout)
        self.err = Stream(sys.stderr)
        self.signals = Signals()
        self.command = "trueup"
        self.json = False
        # --state, --server and their like, from either side of the command's name.
        self.store_options: dict[str, Any] = {}
        self.plan: Plan | None = None
        # A live board has to be cleared away first.
        self.before_warning: Callable[[], None] = lambda: None
        self._answered = False

    def will_plan(self, stack: str) -> Plan:
        """From here on the document has a plan's keys, however early the command ends."""
        from trueup.model.plans import Plan

        self.plan = Plan(stack)
        return self.plan

    def settings(self, parallel: int | None = None) -> Settings:
        """For a command that no server can do."""
        if self.afar().url is not None:
            raise InputError(
                f"{self.command} works on the store itself, not through a server;"
                " unset TRUEUP_SERVER, or drop --server"
            )
        return self._settings(parallel)

    def _settings(self, parallel: int | None) -> Settings:
        from trueup.app.settings import Settings

        given = self.store_options.get
        return Settings(given("state"), given("key_file"), given("settle"), parallel)

    def afar(self) -> Afar:
        from trueup.app.backend import Afar

        given = self.store_options.get
        return Afar(given("server"), given("api_key"), self.warn)

    def backend(self, parallel: int | None = None) -> AbstractContextManager[Backend]:
        """The store, or the server if one is named."""
        from trueup.app.backend import open_backend

        return open_backend(self._settings(parallel), self.afar())

    def open(self, parallel: int | None = None) -> AbstractContextManager[Surroundings]:
        from trueup.app.settings import surroundings

        return surroundings(self.settings(parallel))

    def warn(self, text: str) -> None:
        self.before_warning()
        self.err.line(Styled(f"warning: {one_line(text)}", "yellow"))

    def answer(self, document: Any) -> None:
        """Print the one JSON document, if it was asked for and has not been printed."""
        if self.json and not self._answered:
            self._answered = True
            self.out.write(documents.encode(document) + "\n")

    def done(self, verdict: str, **details: Any) -> None:
        """The ending of a command that has one thing to say."""
        self.answer({"ok": True, "verdict": verdict, **details})
        if not self.json:
            self.out.line(verdict)

    def answer_failure(self, verdict: str, **details: Any) -> None:
        whole = documents.of_plan(self.plan, False, verdict) if self.plan else {}
        self.answer({**whole, "ok": False, "verdict": verdict, **details})

    def fail(self, verdict: str, **details: Any) -> None:
        verdict = one_line(verdict)
        self.answer_failure(verdict, **details)
        self.err.line(Styled(verdict, "bold red"))

    @property
    def can_ask(self) -> bool:
        return sys.stdin is not None and sys.stdin.isatty() and self.err.is_terminal

    def ask(self, question: str) -> None:
        """Returns only on a yes."""
        self.err.write(self.err.render([Styled(question, "bold"), " [y/N] "]))
        try:
            # A signal that comes just before a read begins is not handled until the read ends.
            while not select.select([sys.stdin], [], [], _GLANCE)[0]:
                pass
            reply = sys.stdin.buffer.readline()
        except OSError:
            reply = b""
        if not reply.endswith(b"\n"):
            self.err.line()
        if reply.strip().lower() not in (b"y", b"yes"):
            raise InputError("not confirmed; nothing was changed")
