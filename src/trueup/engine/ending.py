"""The one rule by which every run ends: as soon as nothing can progress, by how things stand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from trueup.engine.goals import Known
from trueup.engine.view import View
from trueup.model.copying import replace
from trueup.model.definition import NotYetKnown
from trueup.model.driver import Catalog
from trueup.model.errors import TrueupError
from trueup.model.masking import mask_text
from trueup.model.records import Failure
from trueup.model.runs import Ending, Stack, Verdict
from trueup.template import evaluate, references


def verdict(kind: str, *, failures: Sequence[Failure], unfinished: Sequence[Failure]) -> Verdict:
    """It has succeeded if all is as asked.

    `unfinished` says what each resource that is not as asked still waits for. With a failure at
    hand those are only its consequences; without one they are the explanation.
    """
    causes = tuple(failures or unfinished)
    if not causes:
        return Verdict(Ending.SUCCEEDED, f"{kind} succeeded")
    return Verdict(Ending.FAILED, f"{kind} failed: {causes[0]}", causes)


def conclude(view: View, catalog: Catalog, now: float) -> Stack:
    """The stack with its run's verdict and its outputs."""
    stack, run = view.stack, view.stack.run
    assert run is not None
    failures, unfinished = _shortfalls(view)
    outputs = outputs_of(view, catalog, failures)

    def masked(found: list[Failure]) -> list[Failure]:
        return [replace(each, cause=mask_text(each.cause, stack.secrets)) for each in found]

    outcome = verdict(run.kind, failures=masked(failures), unfinished=masked(unfinished))
    stack = replace(stack, run=replace(run, ended=now, verdict=outcome), outputs=outputs)
    if outcome.ending is not Ending.SUCCEEDED:
        return stack
    if run.kind == "destroy":
        return replace(stack, good_revision=0, secrets=())
    return replace(stack, good_revision=run.revision) if run.only is None else stack


def _shortfalls(view: View) -> tuple[list[Failure], list[Failure]]:
    """Failures, earliest first, and what is otherwise not as asked."""
    timed: list[tuple[float, Failure]] = []
    stalled: list[Failure] = []
    behind: list[Failure] = []
    for name in view.names():
        if name in view.problems:
            timed.append((0.0, view.problems[name]))
        for record in view.of(name):
            timed += [(record.since, each) for each in (record.setback, record.failure) if each]
            if record.live and record.retired:
                behind.append(Failure(name, "delete", f"it waits for {record.waiting_for}"))
        if name in view.wanted and name not in view.settled:
            current = view.current(name)
            reason = current.waiting_for if current and current.waiting_for else "a dependency"
            ready = all(each in view.settled for each in view.wanted[name].depends_on)
            reason = view.waits.get(name, reason)
            (stalled if ready else behind).append(Failure(name, "wait", f"it waits for {reason}"))
    return [failure for _, failure in sorted(timed, key=lambda each: each[0])], stalled + behind


def outputs_of(view: View, catalog: Catalog, failures: list[Failure]) -> dict[str, Any]:
    """Those that can be worked out from what is ready. One that does not evaluate is a failure."""
    # Only what they name, since a daemon works them out in every round.
    named = references(view.stack.output_expressions)
    current = (view.current(name) for name in named if name in view.wanted)
    known = Known(catalog, {r.name: r for r in current if r and r.was_ready and not r.broken})
    outputs = {}
    for name, expression in view.stack.output_expressions.items():
        try:
            outputs[name] = evaluate(expression, known)
        except NotYetKnown:
            continue
        except TrueupError as error:
            failures.append(Failure(name, "output", str(error)))
    return outputs
