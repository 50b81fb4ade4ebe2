"""An explanation, as lines."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence

from trueup.app.status import ResourceStatus
from trueup.app.why import Cause, Explanation
from trueup.cli import status_text
from trueup.cli.text import Line, Part, Styled, clock_time, listed, one_line, table
from trueup.model.durations import format_duration

_MOST_CAUSES = 20


def whole(explanation: Explanation) -> list[Line]:
    state, causes = explanation.stack.state, explanation.causes
    lines = [status_text.headline(explanation.stack), [explanation.summary]]
    if len(chain := explanation.chain) > 1:
        lines += [[], *_incarnations(explanation.incarnations, state)]
        lines += [[], [f"It comes down to {chain[-1]}: ", Styled(" -> ".join(chain), "dim")]]
    for cause in causes[:_MOST_CAUSES]:
        lines += [[], *_cause(cause, state)]
    if more := len(causes[_MOST_CAUSES:]):
        lines += [[], [f"And {more:,} more; name one as STACK/RES, or use --json."]]
    if explanation.advice:
        lines += [[], [Styled("What you can do:", "bold")]]
        rows: Iterator[Line] = (
            [each.text, Styled(each.command or "", "cyan")] for each in explanation.advice
        )
        lines += table(rows, indent="  ")
    return lines


def _cause(cause: Cause, state: str) -> Iterator[Line]:
    errors = {each.error for each in cause.incarnations}
    facts: list[Line] = [
        [_key("failure"), Styled(one_line(text), "red")]
        for each in cause.failures
        if (text := f"{each.step} failed: {each.cause}") not in errors
    ]
    if cause.holds_up:
        facts.append([_key("holds up"), listed(cause.holds_up)])
    if not cause.incarnations:
        yield [Styled(cause.name, "bold")]
    yield from _incarnations(cause.incarnations, state)
    yield from facts


def _incarnations(incarnations: Sequence[ResourceStatus], state: str) -> Iterator[Line]:
    for each in incarnations:
        name = Styled(status_text.label(each), "bold")
        yield [name, Styled(f" ({each.type})", "dim"), ": ", status_text.phase(each)]
        yield from ([_key(key), value] for key, value in _facts(each, state))


def _facts(each: ResourceStatus, state: str) -> Iterator[tuple[str, Part]]:
    attended = state == "running"
    if each.id:
        yield "id", each.id
    if each.step:
        yield "step", each.step if attended else f"{each.step} (begun; a rerun finds how it went)"
    if each.waiting_for:
        yield "waiting for", one_line(each.waiting_for)
    if each.since:
        yield "since", _moment(each.since)
    if each.error:
        yield "last error", Styled(one_line(each.error), "red")
    if not attended and (each.next_attempt or each.error):
        yield "next attempt", "when it is rerun"
    elif each.next_attempt:
        yield "next attempt", _moment(each.next_attempt)
    if each.deadline and state in ("running", "interrupted"):
        yield "deadline", _moment(each.deadline) + ("" if attended else "; a rerun renews it")


def _key(text: str) -> Styled:
    return Styled(f"  {text:<14}", "dim")


def _moment(at: float) -> str:
    ahead = at - time.time()
    relative = f"in {format_duration(max(round(ahead), 1))}" if ahead > 0 else status_text.ago(at)
    return f"{clock_time(at, with_date=abs(ahead) > 12 * 3600)} ({relative})"
