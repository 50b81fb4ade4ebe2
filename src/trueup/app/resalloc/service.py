"""Keeps the stack `resalloc` as pools.yaml last said while it was in order."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from trueup.app.background.journal import Journal
from trueup.app.background.keepers import Chore
from trueup.app.resalloc import takeover
from trueup.app.resalloc.config import POOLS_FILE, Pools, parse_pools, read_config, read_server
from trueup.app.resalloc.cuts import refuse_if_cut
from trueup.app.resalloc.settings import STACK, definition_of, hooks_place
from trueup.controllers.proposals import Snapshot, propose, read_snapshot
from trueup.controllers.stack import end_run, submit
from trueup.drivers.local.resalloc import MACHINE_TYPE
from trueup.engine.leases import reserve
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import InputError
from trueup.model.pools import POOL_TYPE
from trueup.model.runs import Ending, Event, Revision, Run, Stack, Verdict
from trueup.template import read_source

# An edit is taken up once two readings this far apart agree.
_PAUSE = 0.5
_RELOAD = "reload"


class Service:
    """Making one reads server.yaml, and raises InputError."""

    def __init__(
        self, around: Surroundings, folder: Path, journal: Journal, *, take_over: bool = True
    ) -> None:
        self._around = around
        self._journal = journal
        self._take_over = take_over
        self._file = folder.absolute() / POOLS_FILE
        try:
            self.server = read_server(folder)
        except InputError:
            # For the mistakes of both files.
            self.server = read_config(folder).server
        self._place = hooks_place(around.catalog, self._hooks_folder())
        self._reunited = True
        # The latest reading, and the last one that was dealt with.
        self._seen: str | tuple[str] | None = None
        self._settled: str | tuple[str] | None = None

    def start(self) -> None:
        """Call it before the port is bound and the daemon starts. Raises InputError.

        A broken pools.yaml stops only a server that has no good one to go on with.
        """
        self._around.store.check_writable()
        snapshot = self._snapshot()
        for warning in self.server.warnings:
            self._journal.say("warning", str(warning), STACK)
        self._seen = self._settled = reading = self._read()
        try:
            pools = self._checked(reading, snapshot)
        except InputError as error:
            if not snapshot.revision.definition.resources:
                raise
            # The daemon's log has only the events that come after its start.
            self._journal.say("error", self._refuse(error), STACK)
        else:
            if self._take_over:
                wanted = definition_of(pools.pools, self._place)
                takeover.take_over(self._around, self.server, wanted, self._journal)
            else:
                takeover.decline(self._around)
            self._apply(pools, snapshot)

    def chore(self) -> Chore:
        return Chore(self._journal, f"reloading {POOLS_FILE}", self._reload, _PAUSE)

    def _hooks_folder(self) -> Path:
        """Where they ran before. From elsewhere, `./check` would fail on every machine."""
        if self.server.hooks_directory is not None:
            return self.server.hooks_directory
        pools = self._snapshot().revision.definition.resources.values()
        before = next((each.properties["place"]["folder"] for each in pools), "")
        try:
            return Path(before) if os.path.isdir(before) else Path.cwd()
        except FileNotFoundError:
            raise InputError("the current folder, in which hooks would run, is gone") from None

    def _reload(self) -> None:
        self._reunited = self._reunited or takeover.reunite(self._around)
        before, self._seen = self._seen, self._read()
        if self._seen != before or self._seen == self._settled:
            return
        try:
            snapshot = self._snapshot()
            self._apply(self._checked(self._seen, snapshot), snapshot)
        except InputError as error:
            self._refuse(error)
        self._settled = self._seen

    def _read(self) -> str | tuple[str]:
        """The text, or in a tuple why there is none."""
        try:
            return read_source(self._file)
        except InputError as error:
            return (str(error),)

    def _snapshot(self) -> Snapshot:
        snapshot = read_snapshot(self._around, STACK) or Snapshot(Stack(name=STACK))
        for each in snapshot.revision.definition.resources.values():
            if each.type != POOL_TYPE or each.properties["member"]["type"] != MACHINE_TYPE:
                raise InputError(
                    f"the stack '{STACK}' was applied from {snapshot.revision.file};"
                    " destroy it, or use another state folder"
                )
        return snapshot

    def _checked(self, reading: str | tuple[str], snapshot: Snapshot) -> Pools:
        if not isinstance(reading, str):
            raise InputError(*reading)
        pools, old = parse_pools(self._file, reading), snapshot.revision
        if old.source:
            refuse_if_cut(pools, old.source, list(parse_pools(self._file, old.source).pools))
        return pools

    def _apply(self, pools: Pools, snapshot: Snapshot) -> None:
        run = snapshot.stack.run
        for warning in pools.warnings:
            self._journal.say("warning", str(warning), STACK)
        definition = definition_of(pools.pools, self._place)
        revision = Revision(definition=definition, file=str(self._file), source=pools.text)
        well = run is not None and (run.verdict is None or run.verdict.ending is Ending.SUCCEEDED)
        self._reunited = False
        folder = self._place["folder"]
        text = f"loaded {len(pools.pools)} pool(s) from {self._file}; hooks run in {folder}"
        if revision != snapshot.revision or not well:
            self._submit(revision)
        self._journal.say("info", text, STACK)

    def _submit(self, revision: Revision) -> None:
        around = self._around
        # Read again: an import has just given its pools their records.
        proposal = propose(around, self._snapshot(), "apply", revision)
        submit(around, proposal, unattended=True, allow_data_loss=False)
        with around.store.write() as transaction:
            # No command is going to work this run, so the daemon need not wait for one.
            reserve(transaction, STACK, around.process, 0.0)

    def _refuse(self, error: InputError) -> str:
        """As a run that failed, so that `status` tells of it until a good edit follows."""
        first, *others = error.mistakes
        more = f" (and {len(others)} more; see `trueup validate --resalloc`)" if others else ""
        text = f"{_RELOAD} failed: {first}{more}; the last good configuration stays in force"
        with self._around.store.write() as transaction:
            transaction.lock(STACK)
            stack, now = transaction.stack(STACK), self._around.clock()
            if stack is None or stack.run is None or stack.run.kind == "destroy":
                self._journal.say("error", text, STACK)
                return text
            run = Run(
                number=stack.run.number + 1,
                kind=_RELOAD,
                revision=stack.revision,
                started=now,
                ended=now,
                verdict=Verdict(Ending.FAILED, text),
            )
            end_run(transaction, stack, Ending.SUPERSEDED, "the daemon sees to the rest", now)
            transaction.save_stack(replace(stack, run=run))
            transaction.add_events(STACK, [Event(now, run.number, None, "error", text)])
        return text
