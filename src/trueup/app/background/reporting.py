"""A daemon's chores for the dashboard, the metrics and the webhook. None writes without news."""

from __future__ import annotations

from dataclasses import dataclass, field

from trueup.app.background.journal import Journal
from trueup.app.background.keepers import Chore
from trueup.app.pools.pool_history import Sampler
from trueup.controllers.orphans import search
from trueup.engine.surroundings import Surroundings
from trueup.store import Transaction, notices, reports

_EVERY = 5.0
_PRUNE_EVERY = 3600.0


@dataclass(frozen=True, slots=True)
class ReportOptions:
    webhook: str | None = field(default=None, repr=False)
    # How often to look for orphans; None for never.
    find_orphans: float | None = None

    def __post_init__(self) -> None:
        if self.webhook:
            from trueup.app.monitoring.posting import Poster

            Poster(self.webhook)


class _WebhookChore(Chore):
    def __init__(self, around: Surroundings, journal: Journal, url: str) -> None:
        from trueup.app.monitoring.posting import Poster
        from trueup.app.monitoring.webhook import Webhook

        webhook = Webhook(around, journal, Poster(url))
        # It is told of a stop, so that a backlog does not hold that up.
        super().__init__(journal, "the webhook", lambda: webhook.tick(self._stopping), _EVERY)


class Reporter:
    def __init__(self, around: Surroundings, journal: Journal, options: ReportOptions) -> None:
        self._around = around
        self._journal = journal
        self._options = options
        self._sampler = Sampler(around)

    def chores(self) -> list[Chore]:
        around, journal, options = self._around, self._journal, self._options
        chores = [
            Chore(journal, "keeping figures", self.keep_figures, _EVERY),
            Chore(journal, "pruning figures", self.prune, _PRUNE_EVERY),
        ]
        if options.webhook:
            chores.append(_WebhookChore(around, journal, options.webhook))
        if options.find_orphans:
            chores.append(Chore(journal, "looking for orphans", self._search, options.find_orphans))
        return chores

    def save_counts(self, transaction: Transaction) -> None:
        """If the commit fails they are lost, which is better than counting them twice."""
        reports.add_tallies(transaction, dict(self._around.meter.take().items()))

    def keep_figures(self) -> None:
        self._sampler.tick()
        if self._around.meter.has_news:
            with self._around.store.write() as transaction:
                self.save_counts(transaction)

    def _search(self) -> None:
        if self._around.reach.leads("finding orphans"):
            search(self._around)

    def prune(self) -> None:
        store, now = self._around.store, self._around.clock()
        with store.read() as transaction:
            if not (reports.has_old_samples(transaction, now) or notices.has_old(transaction, now)):
                return
        with store.write() as transaction:
            transaction.lock_store()
            reports.drop_old_samples(transaction, now)
            lost = notices.drop_old(transaction, now)
        if lost:
            self._journal.say("error", f"gave up on {lost} notice(s) that the webhook never took")
