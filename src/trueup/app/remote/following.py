"""Follows a run that a server's daemon carries out, through restarts, to its verdict."""

from __future__ import annotations

import time
from contextlib import suppress

from trueup.app.changes import Draft
from trueup.app.reading.runs import RunNews
from trueup.app.reading.status import ResourceStatus
from trueup.app.remote.client import Client, NoAnswer, path
from trueup.app.running import Audience, How, Progress, Result
from trueup.app.serving.replies import Started, Unfinished
from trueup.model.copying import replace
from trueup.model.runs import Event

# The longest between two looks at the deadline and at Ctrl-C, and the least between two requests.
TURN, _BREATH = 0.25, 0.05


class _Progress(Progress):
    def __init__(self, client: Client, where: str) -> None:
        self._client = client
        self._where = f"{where}/unfinished"
        self._known: list[ResourceStatus] = []
        self.events: list[Event] = []

    def has_groups(self) -> bool:
        """Only asking would tell."""
        return True

    def unfinished(self) -> list[ResourceStatus]:
        """While the server is away, as it last said."""
        with suppress(NoAnswer):
            self._known = self._client.get(Unfinished, self._where, patient=False).resources
        return list(self._known)


def follow(
    client: Client, draft: Draft, started: Started, audience: Audience, deadline: float
) -> Result:
    where, after = path("stacks", started.stack, "runs", started.run), started.after
    progress, lost = _Progress(client, where), None
    warnings: list[str] = []
    while True:
        began, news = time.monotonic(), None
        try:
            news = client.get(RunNews, f"{where}/news", patient=False, after=after, wait=TURN)
            after, lost = news.after, None
        except NoAnswer as error:
            if began - (lost := lost or began) > client.patience:
                raise NoAnswer(f"{error}; the run is on record, so rerun it to go on") from None
            time.sleep(TURN)
        progress.events = list(news.events) if news else []
        warnings += [f"{e.resource}: {e.text}" for e in progress.events if e.level == "warning"]
        audience.progress(progress)
        if news and news.run.ending and not news.more:
            run = news.run
            ended = Result(draft.plan, news.run.ending.value, run.verdict or "", run.failures)
            unfinished = tuple(progress.unfinished()) if run.failures else ()
            return replace(
                ended, warnings=tuple(warnings), outputs=run.outputs, unfinished=unfinished
            )
        if (interrupted := audience.interrupted()) or time.monotonic() >= deadline:
            how: How = "interrupted" if interrupted else "timed out"
            verdict = f"{draft.kind} {how}; rerun it to continue"
            unfinished = tuple(progress.unfinished())
            return Result(draft.plan, how, verdict, warnings=tuple(warnings), unfinished=unfinished)
        time.sleep(max(began + _BREATH - time.monotonic(), 0))
