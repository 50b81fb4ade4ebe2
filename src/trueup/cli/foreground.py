"""A run as the operator sees it: the plan, the question, the progress and the verdict."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import replace

from trueup.app.changes import Change, Draft
from trueup.app.running import Audience, Progress, Result, RunOptions, conduct
from trueup.cli import documents, folding, plan_text, resource_text, status_text
from trueup.cli.invocation import Exit, Invocation
from trueup.cli.options import Run, duration
from trueup.cli.progress import EventLines, LiveBoard
from trueup.cli.signals import Interrupted
from trueup.cli.text import Line, Styled, count, one_line, table
from trueup.model.errors import InputError
from trueup.model.plans import Plan
from trueup.model.records import Failure

_EXITS = {"succeeded": Exit.OK, "timed out": Exit.TIMED_OUT, "interrupted": Exit.STOPPED}
_MOST_LISTED = 100


class Foreground(Audience):
    def __init__(self, call: Invocation, run: Run, rollback_on_failure: bool = False) -> None:
        self._call = call
        timeout = duration("--timeout", run.timeout)
        self._options = RunOptions(run.yes, run.allow_data_loss, timeout, rollback_on_failure)
        self._parallel = run.parallel
        self._verbose = run.verbose
        self._display = (
            LiveBoard(call.err, self._stays) if call.err.can_redraw else EventLines(call.err)
        )
        call.before_warning = self._display.clear
        self._plan_stream = call.err if call.json else call.out
        self._started = False
        self._stopping = False
        self._warned: set[str] = set()
        self._notes: list[str] = []
        self._leaving: set[str] = set()

    def carry_out(self, stack: str, change: Change) -> Exit:
        signals = self._call.signals
        with self._call.backend(self._parallel) as backend:
            backend.check_writable()

            def planned() -> Draft:
                signals.patient = False
                with signals.limit(self._options.timeout):
                    draft = backend.plan(stack, change)
                self._notes = list(draft.notes)
                return draft

            try:
                result = conduct(backend, planned, self._options, self)
            finally:
                self._display.clear()
            if result.ok and (note := backend.pools_note(result.plan.stack)):
                self._call.err.line(f"note: {note}")
        return self._conclude(result)

    def show(self, plan: Plan) -> None:
        call = self._call
        if call.signals.received:
            raise Interrupted
        self._display.clear()
        if self._started:
            call.err.lines([[], [Styled("Rolling back.", "bold yellow")]])
        else:
            call.plan = plan
        deletes = (each for each in plan.actions if each.action == "delete" and not each.debris)
        self._leaving = {each.resource for each in deletes}
        self._plan_stream.lines(plan_text.whole(plan, verbose=self._verbose))
        call.err.lines([Styled(f"warning: {one_line(str(f))}", "yellow")] for f in plan.failures)
        call.err.lines([Styled(f"note: {each}", "yellow")] for each in self._notes)
        self._notes = []
        call.signals.patient = True

    def confirm(self, plan: Plan) -> None:
        call = self._call
        if not call.can_ask:
            raise InputError(
                "this deletes or replaces resources, and there is no terminal to ask on;"
                " pass --yes to go ahead"
            )
        call.signals.patient = False
        if call.signals.received:
            raise Interrupted
        if not self._plan_stream.is_terminal:
            # Nobody should agree to a plan that went into a file.
            call.err.lines(plan_text.whole(plan, verbose=self._verbose))
        call.ask(f"Go ahead with this {call.command} of {plan.stack}?")
        call.signals.patient = True

    def progress(self, progress: Progress) -> None:
        self._started = True
        self._warned |= {f"{e.resource}: {e.text}" for e in progress.events if e.level == "warning"}
        if self._call.signals.received and not self._stopping:
            self._stopping = True
            self._display.clear()
            self._call.err.line("Stopping: saving the answers in flight. Ctrl-C again to quit now.")
        self._display.update(progress)

    def interrupted(self) -> bool:
        return self._call.signals.received

    def _stays(self, resource: str) -> bool:
        return resource not in self._leaving

    def _conclude(self, result: Result) -> Exit:
        call = self._call
        call.answer(documents.of_result(result))
        for warning in result.warnings:
            if warning not in self._warned:
                call.err.line(Styled(f"warning: {one_line(warning)}", "yellow"))
        if result.ok:
            self._plan_stream.line(Styled(one_line(result.verdict), "bold green"))
            if not call.json:
                call.out.lines(status_text.outputs_section(result.outputs))
            return Exit.OK
        if rollback := result.rollback:
            self._list_shortfalls(rollback)
            call.err.line(Styled(one_line(rollback.verdict), "green" if rollback.ok else "red"))
        self._list_shortfalls(result)
        call.fail(result.verdict)
        if rollback and rollback.ending == "interrupted":
            return Exit.STOPPED
        return _EXITS.get(result.ending, Exit.FAILED)

    def _list_shortfalls(self, result: Result) -> None:
        err = self._call.err
        # After a rollback, what the failed run left unfinished is no longer so.
        if result.unfinished and not result.rollback:
            most = max(err.size().lines // 2, 5) if err.is_terminal else _MOST_LISTED
            err.lines(_unfinished(result, most, self._stays))
        err.lines(_further_failures(result))


def _unfinished(result: Result, most: int, staying: Callable[[str], bool]) -> list[Line]:
    # A failure is spelled out afterwards, so its row need not repeat it.
    explained = {failure.resource for failure in result.failures}
    folds = resource_text.folded(sorted(result.unfinished, key=resource_text.urgency))[:most]
    rows: list[Line] = [
        [
            resource_text.label(alike, staying),
            resource_text.phase(alike[0]),
            "" if alike[0].name in explained else resource_text.detail(alike[0], timed=False),
        ]
        for alike in folds
    ]
    lines = [[Styled("Unfinished:", "bold")], *table(rows, indent="  ")]
    if more := len(result.unfinished) - sum(map(len, folds)):
        lines.append([f"  and {count(more, 'other')}; `trueup status` lists them all"])
    return lines


def _further_failures(result: Result) -> list[Line]:
    """All but the verdict's own. Members that failed alike share a line."""
    members = {each.name: each for each in result.unfinished if each.group is not None}

    def likeness(failure: Failure) -> Hashable | None:
        member = members.get(failure.resource)
        return member and (folding.role(member), failure.step, failure.cause, failure.node)

    lines: list[Line] = []
    for first, *others in folding.fold(result.failures[1:], likeness):
        if others:
            names = folding.names([members[each.resource] for each in (first, *others)])
            first = replace(first, resource=names)
        lines.append([Styled(f"also: {one_line(str(first))}", "red")])
    return lines
