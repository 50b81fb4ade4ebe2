"""An explanation, as lines."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from trueup.app.reading.status import ResourceStatus, StackStatus
from trueup.app.reading.why import Cause, Explanation
from trueup.cli import folding, pool_text, resource_text, service_text, status_text
from trueup.cli.text import Line, Part, Styled, clock_time, count, listed, one_line, table

_MOST_CAUSES = 20
_MOST_OF_A_GROUP = 5


def whole(explanation: Explanation) -> list[Line]:
    stack = explanation.stack
    lines = [status_text.headline(stack), [explanation.summary], *status_text.care(stack)]
    lines += ([f"{each.name}: ", resource_text.readiness(each)] for each in explanation.groups)
    for pool in explanation.pools:
        lines += [[f"{pool.name}: ", pool_text.fill(pool)], *pool_text.trouble(pool, stack)]
    for service in explanation.services:
        lines += [
            [f"{service.name}: ", service_text.standing(service)],
            *service_text.waits(service),
        ]
    if len(chain := explanation.chain) > 1 and not explanation.groups:
        lines += [[], *_incarnations(explanation.incarnations, stack)]
        lines += [[], [f"It comes down to {chain[-1]}: ", Styled(" -> ".join(chain), "dim")]]
    elif not explanation.causes and any(r.drift or r.machine for r in explanation.incarnations):
        lines += [[], *_incarnations(explanation.incarnations, stack)]
    shown = list(_foremost(explanation.causes))[:_MOST_CAUSES]
    for first, *alike in shown:
        lines += [[], *_cause(first, stack)]
        if alike:
            names = folding.names([each.incarnations[0] for each in alike])
            lines.append([_key("likewise"), f"{count(len(alike), 'other')}: {names}"])
    if more := len(explanation.causes) - sum(map(len, shown)):
        lines += [[], [f"And {more:,} more; name one as STACK/RES, or use --json."]]
    if explanation.advice:
        lines += [[], [Styled("What you can do:", "bold")]]
        rows: Iterator[Line] = (
            [each.text, Styled(each.command or "", "cyan")] for each in explanation.advice
        )
        lines += table(rows, indent="  ")
    return lines


def _foremost(causes: Sequence[Cause]) -> Iterator[list[Cause]]:
    """Alike members together, the commonest first. One group leaves room for the rest."""
    taken: Counter[str | None] = Counter()
    for alike in sorted(folding.fold(causes, _likeness), key=len, reverse=True):
        group = next((each.group for each in alike[0].incarnations), None)
        taken[group] += 1
        if group is None or taken[group] <= _MOST_OF_A_GROUP:
            yield alike


def _likeness(cause: Cause) -> Hashable | None:
    each = tuple(map(resource_text.likeness, cause.incarnations))
    return (each, tuple(f.cause for f in cause.failures)) if each and all(each) else None


def _cause(cause: Cause, stack: StackStatus) -> Iterator[Line]:
    errors = {each.error for each in cause.incarnations}
    facts: list[Line] = [
        [_key("failure"), Styled(one_line(each.brief), "red")]
        for each in cause.failures
        if each.brief not in errors
    ]
    if cause.holds_up:
        facts.append([_key("holds up"), listed(cause.holds_up)])
    if not cause.incarnations:
        yield [Styled(cause.name, "bold")]
    yield from _incarnations(cause.incarnations, stack)
    yield from facts


def _incarnations(incarnations: Sequence[ResourceStatus], stack: StackStatus) -> Iterator[Line]:
    for each in incarnations:
        name = Styled(
            resource_text.label([each], resource_text.staying_among(incarnations)), "bold"
        )
        yield [name, Styled(f" ({each.type})", "dim"), ": ", resource_text.phase(each)]
        yield from ([_key(key), value] for key, value in _facts(each, stack))


def _facts(each: ResourceStatus, stack: StackStatus) -> Iterator[tuple[str, Part]]:
    attended = stack.attended
    if machine := each.machine:
        yield "machine", machine.name
        yield "in its pool", f"{resource_text.use(machine)}, since {_moment(machine.since)}"
    if each.id:
        yield "id", each.id
    if each.step:
        yield "step", each.step if attended else f"{each.step} (begun; a rerun finds how it went)"
    if each.waiting_for:
        yield "waiting for", one_line(each.waiting_for)
    if each.since:
        yield "since", _moment(each.since)
    yield from _care(each)
    if each.error:
        yield "last error", Styled(one_line(each.error), "red")
    if not attended and (each.next_attempt or each.error):
        yield "next attempt", "when it is rerun"
    elif each.next_attempt:
        yield "next attempt", _moment(each.next_attempt)
    if each.deadline and (attended or stack.state == "interrupted"):
        yield "deadline", _moment(each.deadline) + ("" if attended else "; a rerun renews it")


def _care(each: ResourceStatus) -> Iterator[tuple[str, Part]]:
    if illness := each.illness:
        yield "unhealthy", Styled(one_line(illness.cause), "yellow")
        yield "grace began", _moment(illness.since) + "; repair has run" * illness.mended
    if drift := each.drift:
        words = "drift mended" if drift.mended else "drifted"
        yield words, f"{one_line(drift.cause)}; seen {_moment(drift.since)}"
    if each.healing:
        yield "healing", "a daemon is replacing it"
    if each.cordoned:
        yield "cordoned", "out of service while it changes"
    if each.drain_until:
        yield "drain ends", f"by {_moment(each.drain_until)}"
    if each.steady_until:
        yield "min_ready", f"over at {_moment(each.steady_until)}"


def _key(text: str) -> Styled:
    return Styled(f"  {text:<14}", "dim")


def _moment(at: float) -> str:
    ahead = at - time.time()
    relative = resource_text.ahead(at) if ahead > 0 else resource_text.ago(at)
    return f"{clock_time(at, with_date=abs(ahead) > 12 * 3600)} ({relative})"
