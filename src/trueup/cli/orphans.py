"""The command that finds, and deletes, objects that have no record."""

from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

from typer import Option

from trueup.cli import options
from trueup.cli.invocation import Command, Exit, Invocation
from trueup.cli.text import Styled, count, one_line
from trueup.model.durations import format_duration
from trueup.model.errors import InputError, StoreError

if TYPE_CHECKING:
    from trueup.app.backend import Backend
    from trueup.app.orphans import Permission
    from trueup.app.surveys import Named
    from trueup.cli.orphan_text import Report


def orphans(
    call: Invocation,
    delete: Annotated[bool, Option("--delete", help="Delete the orphans.")] = False,
    grace: Annotated[
        str | None,
        Option(
            metavar="DURATION",
            help="How long an orphan must have been seen. Default: its type's settle time.",
        ),
    ] = None,
    cap: Annotated[
        int | None,
        Option(metavar="N", min=1, help="With more orphans than this, delete none. Default: 10."),
    ] = None,
    trust_store: Annotated[
        bool, Option("--trust-store", help="Delete though the store is empty or was restored.")
    ] = False,
    all_stores: Annotated[
        bool, Option("--all-stores", help="Also list what has another store's marker.")
    ] = False,
    allow_data_loss: options.AllowDataLoss = False,
    yes: options.Yes = False,
    timeout: options.Timeout = None,
) -> Exit:
    """List objects with this store's marker and no record, or delete them."""
    from trueup.app import orphans as app
    from trueup.cli.orphan_text import Report

    if not delete and (grace or cap or trust_store or allow_data_loss):
        raise InputError("--grace, --cap, --trust-store and --allow-data-loss need --delete")
    seconds = options.duration("--grace", grace)
    limit = options.duration("--timeout", timeout)
    rules = None
    if delete:
        # Somebody who is there to answer can overrule the doubts; --yes may be a cron job's.
        overruled = trust_store or (call.can_ask and not yes)
        most = cap or app.SweepPolicy().cap
        rules = app.Permission(seconds, most, allow_data_loss, trust_store, overruled)
    with ExitStack() as opened:
        try:
            backend = opened.enter_context(call.backend())
            deadline = None if limit is None else backend.clock() + limit
            report = Report(call, backend.orphans(all_stores, rules, limit))
        except StoreError as error:
            if call.afar().url is not None:
                raise
            return Report(call, app.survey_without_store(call.settings())).end(str(error))
        return (
            report.end() if rules is None else _delete(call, backend, report, rules, yes, deadline)
        )


def _delete(
    call: Invocation,
    backend: "Backend",
    report: "Report",
    rules: "Permission",
    yes: bool,
    deadline: float | None,
) -> Exit:
    survey = report.survey
    ripe = backend.clock() + survey.wait
    if objection := survey.objection(rules.cap):
        return report.refuse(objection)
    what = count(len(survey.chosen), "orphan")
    if survey.chosen and not yes:
        if not call.can_ask:
            return report.refuse(f"this would delete {what}; pass --yes to go ahead")
        report.show()
        call.ask(f"Delete {what}?")
    report.show(deleting=bool(survey.chosen))
    if (left := ripe - backend.clock()) > 0:
        call.err.line(f"waiting {format_duration(left)} to see them a second time")

    def tell(marked: "Named") -> None:
        if not call.json:
            call.out.line(Styled("deleted ", "red"), one_line(str(marked)))

    report.removal = backend.delete_orphans(survey, rules, deadline, tell)
    return report.end()


COMMANDS: dict[str, Command] = {"orphans": orphans}
