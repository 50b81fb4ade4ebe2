"""The changes of course that a record can be given, and whether the operator has allowed them."""

from __future__ import annotations

from trueup.engine.budget import renew
from trueup.engine.goals import fallout, guarded
from trueup.engine.stewards import Steward
from trueup.engine.view import View
from trueup.model.copying import replace
from trueup.model.driver import Catalog
from trueup.model.errors import TrueupError
from trueup.model.groups import SUMMARY_TYPES
from trueup.model.phases import Phase
from trueup.model.records import Record


class Refused(TrueupError):
    def __init__(self, step: str, cause: str) -> None:
        super().__init__(cause)
        self.step = step


class Waiting(Exception):
    """It is not this resource's turn. Those with the same `queue` are tried one by one."""

    def __init__(self, reason: str, circle: str, queue: object) -> None:
        super().__init__(reason)
        self.circle = circle
        self.queue = queue


class Moves:
    """Lives for one transaction."""

    def __init__(
        self, view: View, catalog: Catalog, now: float, steward: Steward | None = None
    ) -> None:
        self.steward = steward
        self.view = view
        self.catalog = catalog
        self.now = now
        self.round = view.stack.round
        assert view.stack.run is not None
        self.run = view.stack.run
        # The run is over, and a daemon keeps things as they were asked for.
        self.upkeep = self.run.verdict is not None

    def restarted(self, record: Record, *, mend: bool = True) -> Record:
        """The same record with a new goal: a fresh budget, and older answers void."""
        record = renew(record, self.round, self.now)
        record = replace(record, edition=record.edition + 1, verified=0, steady_since=None)
        if mend and record.phase in (Phase.READY, Phase.DELETING):
            return record.moved(Phase.UPDATING, self.now)
        return record

    def renewed(self, record: Record) -> Record:
        if record.round >= self.round:
            return record
        if record.broken and record.was_ready and not record.retired:
            # It was left standing, so it gets another look before it is given up on.
            record = replace(record, broken=None, vanished=False, healing=False)
        return self.view.put(renew(record, self.round, self.now))

    def retire(self, record: Record, *, evicted: bool = False) -> None:
        if record.retired:
            self.view.put(replace(self.renewed(record), evicted=evicted))
        else:
            restarted = self.restarted(record, mend=False)
            self.view.put(replace(restarted, retired=True, evicted=evicted))

    def revive(self, record: Record) -> Record:
        revived = replace(self.restarted(record), retired=False, yielding=(), successor=None)
        return self.view.put(revived)

    def evict(self, record: Record, reason: str, *, foreseeable: bool = True) -> None:
        """Have it deleted before its replacement is made, with whatever pins it."""
        doomed = fallout(record, self.view.users)
        self.check_consent(doomed, reason, foreseeable=foreseeable and not record.healing)
        for each in doomed:
            if not each.evicted or each.round < self.round:
                self.retire(each, evicted=True)

    def check_consent(
        self, records: list[Record], reason: str, *, foreseeable: bool = True
    ) -> None:
        """The plan asked already. This is for what it did not show.

        No plan can show what a health check will lead to. Declaring one is the leave for that.
        """
        run = self.run
        for record in records:
            if record.retired or record.external or not record.was_ready:
                continue
            what = f"{record.name} would be made anew ({reason})"
            if guarded(record, self.catalog) and (self.upkeep or not run.allow_data_loss):
                how = "apply" if self.upkeep else "rerun"
                raise Refused("replace", f"{what}, losing its data; {how} with --allow-data-loss")
            if self.upkeep or not foreseeable or record.type in SUMMARY_TYPES:
                continue
            shown = run.consent is None or record.name in run.consent or record.vanished
            if not (shown and self.view.in_scope(record.name)):
                raise Refused("replace", f"{what}, which the plan did not show; apply again")
