"""Routes for orphans. Each asks the providers afresh."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, StrictBool

from trueup.app import orphans
from trueup.app.changes import Strict
from trueup.app.serving.replies import Page
from trueup.app.surveys import Named, Survey, Swept, Unrecorded
from trueup.model.errors import TrueupError
from trueup.server.api import shapes
from trueup.server.api.context import OPERATORS, SLOW, VIEWERS, Around, Asked, Server
from trueup.server.api.shapes import Paging

router = shapes.router("orphans", VIEWERS, SLOW)
Seconds = Annotated[float, Field(ge=0, le=1e12, strict=True)]


@dataclass(frozen=True)
class Rules(Strict):
    # For how long an orphan must have been seen. None for its type's settle time.
    grace: Seconds | None = None
    cap: Annotated[int, Field(ge=1, strict=True)] = orphans.SweepPolicy().cap
    allow_data_loss: StrictBool = False
    # Trust a store that is empty or was restored: from now on, or for this once.
    vouched: StrictBool = False
    overruled: StrictBool = False

    def permission(self) -> orphans.Permission:
        return orphans.Permission(**vars(self) | {"overruled": self.overruled or self.vouched})


@dataclass(frozen=True)
class SurveyOrder(Strict):
    all_stores: StrictBool = False
    rules: Rules | None = None
    timeout: Seconds | None = None


@dataclass(frozen=True)
class DeleteOrder(Strict):
    # From a survey's `chosen`.
    objects: tuple[str, ...]
    rules: Rules = Rules()
    timeout: Seconds | None = None


@router.get("/orphans")
def list_orphans(around: Around, paging: Paging) -> Page[Unrecorded]:
    """Marked objects with no record. It fails if a provider cannot be listed."""
    found = orphans.masked(around, orphans.survey(around, False, None, None))
    for cause in orphans.describe_unlisted(found.unlisted):
        raise TrueupError(cause)
    return paging.of(found.findings, lambda finding: finding.object.key)


@router.post("/orphans/surveys")
def survey_orphans(around: Around, order: SurveyOrder) -> Survey:
    """All that was found and could not be listed; with `rules`, what would be deleted."""
    rules = order.rules.permission() if order.rules else None
    return orphans.masked(around, orphans.survey(around, order.all_stores, rules, order.timeout))


@router.post("/orphans/deletions", dependencies=[OPERATORS])
def delete_orphans(served: Server, asking: Asked, order: DeleteOrder) -> Swept:
    """Delete those of these that are still orphans under the rules. Returns when they are gone."""

    def tell(deleted: Named) -> None:
        served.journal.say("info", f"deleted orphan {deleted} for {asking.caller}")

    rules = order.rules.permission()
    return orphans.delete_once(served.around, asking, order.objects, rules, order.timeout, tell)
