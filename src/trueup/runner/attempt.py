"""Keeps the scripts of one incarnation from overlapping.

WORKDIR/NUMBER/NAME/    one run; the highest NUMBER is the fence, and is never removed
WORKDIR/lasting/        the run that outlives attempts, if there is one
WORKDIR/boot.*          for each run, the boot in which it was started
"""

from __future__ import annotations

import os
import shutil
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from trueup.model.errors import DriverError, ErrorClass, StillRunning
from trueup.runner.processes import await_bell
from trueup.runner.run import BOOT, Run
from trueup.runner.script import Outcome, Script

_LONGEST_WAIT = 60.0


@dataclass(frozen=True, slots=True)
class Attempt:
    """Each method raises StillRunning until it is through, and is then called again."""

    workdir: Path
    number: int

    def enter(self) -> None:
        """Revoke every lower attempt, and see its scripts dead."""
        with self._plain_errors():
            self.workdir.mkdir(mode=0o700, parents=True, exist_ok=True)
            names = self._refuse_if_superseded()
            if str(self.number) not in names:
                # From here on no lower wrapper gets past its claim, so the claims below are all.
                self._folder.mkdir(exist_ok=True)
                names = os.listdir(self.workdir)
            lower = [self._folder.with_name(str(n)) for n in _numbers(names) if n < self.number]
            runs = (Run(folder) for attempt in lower for folder in _entries(attempt))
            # What one that exited by itself has left running is its work.
            dead = [run.stop() for run in runs if not run.has_exited()]
            if not all(dead):
                raise StillRunning
            # One that ended well may stay: many objects have only a create and a delete.
            if dead or len(lower) > 1:
                self._discard(lower)

    def run(self, name: str, script: Script) -> Outcome:
        """Start the script of this name, or re-attach to it."""
        self.enter()
        with self._plain_errors():
            run = self._run(name)
            run.start(script, self.workdir.absolute(), self.number)
            outcome = run.result(script)
            # A later attempt may have been clearing the folder while it was read.
            self._refuse_if_superseded()
            return outcome

    def has_begun(self, name: str) -> bool:
        """It may have been started, by whichever worker."""
        return self._run(name).is_claimed()

    @staticmethod
    def lasting(workdir: Path) -> Run:
        """The one run of an incarnation that later attempts leave alone."""
        return Run(workdir.absolute() / "lasting")

    def start_lasting(self, script: Script) -> None:
        self.enter()
        with self._plain_errors():
            self.lasting(self.workdir).start(script, self.workdir.absolute(), self.number)

    def end_lasting(self, first: int, grace: float) -> None:
        self.enter()
        with self._plain_errors():
            run = self.lasting(self.workdir)
            run.bar()
            if not run.stop(first, grace):
                raise StillRunning

    def _run(self, name: str) -> Run:
        return Run(self._folder / f"{quote(name, safe='')}.run")

    @property
    def _folder(self) -> Path:
        return self.workdir.absolute() / str(self.number)

    def _discard(self, attempts: list[Path]) -> None:
        # Moved away whole first. A run that had lost its status and not yet its claim would look
        # unfinished, and the daemon that it left would be killed.
        for attempt in attempts:
            with suppress(OSError):
                attempt.rename(f"{attempt}.old")
        names = os.listdir(self.workdir)
        for name in names:
            number = name.removeprefix(BOOT).partition(".")[0]
            if name.endswith(".old"):
                shutil.rmtree(f"{self.workdir}/{name}", ignore_errors=True)
            elif number.isdecimal() and int(number) < self.number and number not in names:
                with suppress(OSError):
                    os.unlink(f"{self.workdir}/{name}")

    def _refuse_if_superseded(self) -> list[str]:
        """Returns what is in the folder."""
        names = os.listdir(self.workdir)
        if max(_numbers(names), default=self.number) > self.number:
            raise DriverError(ErrorClass.CONFLICT, "a later attempt has taken over")
        return names

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            with suppress(OSError):
                self._refuse_if_superseded()
            raise DriverError(ErrorClass.TRANSIENT, f"cannot run scripts: {error}") from error


def run_once(script: Script) -> Outcome:
    """Run a script that is nobody's to re-attach to, wait for it, and leave no trace."""
    with tempfile.TemporaryDirectory(prefix="trueup-", ignore_cleanup_errors=True) as folder:
        return run_in(Path(folder), script)


def run_in(folder: Path, script: Script) -> Outcome:
    """Run a script in a folder of its own, or re-attach to the one there, and wait for it."""
    script = replace(script, log=None, read_only=True)
    attempt, pause = Attempt(folder, 0), 0.002
    try:
        while True:
            try:
                return attempt.run("once", script)
            except StillRunning as running:
                bell, within = running.bell, min(running.within, _LONGEST_WAIT)
            if not (bell and await_bell(bell(), within)):
                time.sleep(pause)
                pause = min(pause * 1.5, 0.1)
    except KeyboardInterrupt:
        for run in _entries(folder / "0"):
            Run(run).stop(signal.SIGKILL)
        raise


def _numbers(names: list[str]) -> list[int]:
    return [int(name) for name in names if name.isdecimal()]


def _entries(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except FileNotFoundError:
        return []
