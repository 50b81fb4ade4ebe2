"""The command that finds, and deletes, objects that have no record."""

from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Option

from trueup.cli import options
from trueup.cli.invocation import Command, Exit, Invocation
from trueup.cli.text import Styled, count, one_line
from trueup.model.durations import format_duration, parse_duration
from trueup.model.errors import InputError, StoreError

if TYPE_CHECKING:
    from trueup.app.orphans import Permission
    from trueup.cli.orphan_text import Report
    from trueup.engine.surroundings import Surroundings
    from trueup.model.orphans import Marked

# A longer grace is for a later run to find over, as from cron.
_LONGEST_WAIT = 120.0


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
    try:
        seconds = None if grace is None else parse_duration(grace)
    except ValueError as error:
        raise InputError(f"--grace: {error}") from None
    limit = options.parse_timeout(timeout)
    with ExitStack() as opened:
        try:
            around = opened.enter_context(call.open())
            deadline = None if limit is None else around.clock() + limit
            report = Report(call, app.survey(around, all_stores=all_stores))
        except StoreError as error:
            return Report(call, app.survey_without_store(call.settings())).end(str(error))
        if not delete:
            return report.end()
        rules = app.Permission(seconds, cap or app.SweepPolicy().cap, allow_data_loss, trust_store)
        return _delete(call, around, report, rules, yes, deadline)


def _delete(
    call: Invocation,
    around: "Surroundings",
    report: "Report",
    rules: "Permission",
    yes: bool,
    deadline: float | None,
) -> Exit:
    from trueup.app import orphans as app

    asking = call.can_ask and not yes
    # Somebody who is there to answer can overrule the doubts; --yes may be a cron job's.
    rules = replace(rules, overruled=rules.vouched or asking)
    wait = _LONGEST_WAIT if deadline is None else min(_LONGEST_WAIT, deadline - around.clock())
    choice = app.choose(around, report.survey.found, rules, wait)
    report.held = {each.object.key: why for each, why in choice.held}
    doubts = [each.doubt for each, why in choice.held if each.doubt == why]
    if choice.chosen and choice.exposed > rules.cap:
        return report.refuse(
            f"there are {choice.exposed} orphans, more than the cap of {rules.cap}; if the store"
            f" has not lost records, pass --cap {choice.exposed}"
        )
    if doubts and not choice.chosen:
        return report.refuse(
            f"{doubts[0]}, so these may be wanted; import what is, then pass --trust-store"
        )
    what = count(len(choice.chosen), "orphan")
    if choice.chosen and not yes:
        if not asking:
            return report.refuse(f"this would delete {what}; pass --yes to go ahead")
        report.show()
        call.ask(f"Delete {what}?")
    report.show(deleting=bool(choice.chosen))
    if (left := choice.at - around.clock()) > 0:
        call.err.line(f"waiting {format_duration(left)} to see them a second time")

    def tell(marked: "Marked") -> None:
        if not call.json:
            call.out.line(Styled("deleted ", "red"), one_line(str(marked)))

    report.removal = app.delete(around, report.survey.found, choice, rules, deadline, tell)
    return report.end()


COMMANDS: dict[str, Command] = {"orphans": orphans}
