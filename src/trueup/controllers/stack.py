"""Commits requests about a stack: starts, joins, supersedes and cancels its runs."""

from __future__ import annotations

from trueup.controllers.annexes import open_annex
from trueup.controllers.proposals import Proposal, prepare
from trueup.engine.budget import renew
from trueup.engine.leases import LEASE_TIME, reserve
from trueup.engine.surroundings import Surroundings
from trueup.model.copying import replace
from trueup.model.errors import TrueupError
from trueup.model.phases import Phase
from trueup.model.pools import POOL_TYPE, annex_of
from trueup.model.records import Record, merged
from trueup.model.runs import Ending, Event, Revision, Run, Stack, Verdict
from trueup.store import Transaction
from trueup.template import is_hidden

# What a plan saw this recently is not looked at again by its run.
_FRESH = 30.0


class StalePlan(TrueupError):
    """Another request changed the stack after this one was planned."""


def submit(
    around: Surroundings, proposal: Proposal, *, unattended: bool, allow_data_loss: bool
) -> int:
    """Commit a proposal, and return the number of the run to follow.

    Unless it is `unattended`, the run may replace only what the plan showed.
    """
    name = proposal.plan.stack
    shown = tuple(a.resource for a in proposal.plan.actions if a.action != "update")
    consent = None if unattended else shown
    with around.store.write() as transaction:
        transaction.lock(name, create=True)
        stack, now = transaction.stack(name), around.clock()
        assert stack is not None
        previous = transaction.revision(name, stack.revision)
        if (run := _joinable(stack, previous, proposal)) is not None:
            either = None if run.consent is None or unattended else (*run.consent, *shown)
            leave = run.allow_data_loss or allow_data_loss
            stack = replace(stack, run=replace(run, consent=either, allow_data_loss=leave))
            event = f"{proposal.kind} joined run {run.number}"
        else:
            if stack.generation != proposal.generation:
                raise StalePlan(f"stack '{name}' changed while this {proposal.kind} was planned")
            number = stack.run.number + 1 if stack.run else 1
            why = f"superseded by run {number} ({proposal.kind})"
            end_run(transaction, stack, Ending.SUPERSEDED, why, now)
            stack = _want(transaction, stack, previous, proposal.revision)
            run = Run(
                number=number,
                kind=proposal.kind,
                revision=stack.revision,
                started=now,
                only=proposal.only,
                consent=consent,
                allow_data_loss=allow_data_loss,
            )
            stack = replace(stack, run=run, generation=stack.generation + 1)
            event = f"{proposal.kind} started: run {number}, revision {stack.revision}"
        stack = replace(stack, round=stack.round + 1, forgotten=())
        transaction.save_stack(stack)
        transaction.save_records(name, _restate(around, transaction, stack, proposal, now))
        transaction.add_events(name, [Event(now, run.number, None, "info", event)])
        if any(each.type == POOL_TYPE for each in proposal.revision.definition.resources.values()):
            open_annex(transaction, stack, annex_of(name), now)
        reserve(transaction, name, around.process, now + LEASE_TIME)
    return run.number


def end_run(transaction: Transaction, stack: Stack, ending: Ending, why: str, now: float) -> None:
    """Give the open run, if there is one, a verdict from outside. Its worker stops on seeing it."""
    if (run := stack.open_run) is not None:
        verdict = Verdict(ending, f"{run.kind} failed: {why}")
        transaction.save_stack(replace(stack, run=replace(run, ended=now, verdict=verdict)))
        transaction.add_events(stack.name, [Event(now, run.number, None, "error", verdict.text)])


def _joinable(stack: Stack, previous: Revision | None, proposal: Proposal) -> Run | None:
    run = stack.open_run
    if run is None or previous is None or proposal.remake:
        return None
    same = previous.definition == proposal.revision.definition
    return run if same and (run.kind, run.only) == (proposal.kind, proposal.only) else None


def _want(
    transaction: Transaction, stack: Stack, previous: Revision | None, revision: Revision
) -> Stack:
    if revision == previous:
        return stack
    definition = revision.definition
    old = previous.definition.resources if previous else {}
    changes = {name: new for name, new in definition.resources.items() if new != old.get(name)}
    removed = dict.fromkeys(name for name in old if name not in definition.resources)
    # A value that was hidden once may live on in some attribute, so it stays masked.
    secrets = merged(stack.secrets, definition.secrets)
    transaction.save_wanted(stack.name, {**changes, **removed}, secret=bool(secrets))
    transaction.save_revision(stack.name, stack.revision + 1, revision)
    hidden = tuple(name for name, value in definition.outputs.items() if is_hidden(value))
    return replace(
        stack,
        revision=stack.revision + 1,
        secrets=secrets,
        output_expressions=definition.outputs,
        hidden_outputs=hidden,
        outputs={},
    )


def _restate(
    around: Surroundings, transaction: Transaction, stack: Stack, proposal: Proposal, now: float
) -> list[Record]:
    """The records that the commit changes."""
    stored = transaction.records(stack.name)
    prepared = prepare(stored, proposal.revision.definition, around.catalog, proposal.remake)
    fresh = now - proposal.at < _FRESH
    changed = []
    for old, record in zip(stored, prepared, strict=True):
        attempt, attributes = proposal.sound.get(record.uid, (None, {}))
        untouched = attempt == record.attempt and record.intent is None
        if fresh and untouched and _only_needs_a_look(record):
            record = renew(record, stack.round, now)
            record = replace(record, verified=stack.round, attributes=attributes, illness=None)
        if record != old:
            changed.append(record)
    return changed


def _only_needs_a_look(record: Record) -> bool:
    """A run that was cut short may have left it more, which only the engine's own look clears."""
    loose_ends = record.proving or record.used or record.cordoned or record.holds != record.claims
    return record.phase is Phase.READY and not loose_ends
