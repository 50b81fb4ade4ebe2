"""Takes an object under management, or lets go of one, without touching it."""

from __future__ import annotations

from trueup.controllers.proposals import Snapshot
from trueup.engine.calls import Call
from trueup.engine.fitting import incarnate
from trueup.engine.goals import Known, resolve
from trueup.engine.orders import Failed, Seen
from trueup.engine.surroundings import Surroundings
from trueup.engine.survey import survey
from trueup.model.copying import replace
from trueup.model.definition import Definition
from trueup.model.durations import format_duration
from trueup.model.errors import InputError, TrueupError
from trueup.model.masking import mask_text
from trueup.model.phases import Phase
from trueup.model.pools import owner_of
from trueup.model.records import Record, merged
from trueup.model.runs import Event
from trueup.model.specs import BadSpec
from trueup.store import Transaction
from trueup.store.orphans import doomed_until
from trueup.store.traces import note_forgotten


def forget(around: Surroundings, stack: str, name: str) -> list[Record]:
    """Returns the records as they were."""
    with around.store.write() as transaction:
        transaction.lock(stack)
        forgotten, state = drop(transaction, stack, name, around.clock()), transaction.stack(stack)
        if state is not None and forgotten:
            transaction.save_stack(replace(state, forgotten=merged(state.forgotten, [name])))
        return forgotten


def drop(transaction: Transaction, stack: str, name: str, now: float) -> list[Record]:
    forgotten = [r for r in transaction.records_of(stack, name) if r.live or r.tombstone]
    if forgotten:
        gone = [dropped(record, now) for record in forgotten]
        _commit(transaction, stack, name, gone, "forgotten; nothing was deleted", now)
        note_forgotten(transaction.connection, stack, forgotten)
    return [record for record in forgotten if record.live]


def adopt(
    around: Surroundings, snapshot: Snapshot, definition: Definition, name: str, id: str
) -> None:
    stack = snapshot.stack.name
    secrets = merged(snapshot.stack.secrets, definition.secrets)
    record = _verified(around, stack, _imagined(around, snapshot, definition, name, id, secrets))
    with around.store.write() as transaction:
        transaction.lock(stack, create=True)
        now, state = around.clock(), transaction.stack(stack)
        assert state is not None
        if state.open_run is not None:
            raise InputError(f"'{stack}' has an unfinished run; finish or cancel it first")
        unmade = [each for each in transaction.records_of(stack, name) if each.live]
        if any(each.id is not None or each.doubted or each.broken for each in unmade):
            raise InputError(f"{stack}/{name} already has an object; `trueup forget` it first")
        _refuse_if_managed(transaction, record, ignoring={each.uid for each in unmade})
        if (left := doomed_until(transaction, id) - now) > 0:
            raise InputError(
                f"a sweep of orphans is deleting {mask_text(id, secrets)}; if it is still there in"
                f" {format_duration(left)}, import it then"
            )
        changed = [*(dropped(each, now) for each in unmade), record]
        _commit(transaction, stack, name, changed, mask_text(f"imported {id}", secrets), now)


def _imagined(
    around: Surroundings,
    snapshot: Snapshot,
    definition: Definition,
    name: str,
    id: str,
    secrets: tuple[str, ...],
) -> Record:
    resource = definition.resources[name]
    ready = {r.name: r for r in snapshot.records if r.live and r.was_ready and not r.retired}
    if missing := [each for each in resource.depends_on if each not in ready]:
        raise InputError(f"{name} depends on {', '.join(missing)}; import or apply that first")
    driver, known = around.catalog.driver(resource.type), Known(around.catalog, ready)
    try:
        goal = resolve(resource, driver, known, lambda each: ready[each].uid)
        record = incarnate(goal, around.new_uid(), 0, secrets, around.clock())
    except (TrueupError, BadSpec) as error:
        raise InputError(mask_text(f"{name}: {error}", secrets)) from None
    # Updating, not ready: the next apply confirms its steps, and marks it.
    return replace(
        record, phase=Phase.UPDATING, id=id, seen=True, was_ready=True, holds=record.claims
    )


def _verified(around: Surroundings, stack: str, record: Record) -> Record:
    seen = survey(around, stack, [record])[record.uid]
    if isinstance(seen, Failed):
        raise TrueupError(f"import failed: check failed on {record.name}: {seen.cause}")
    assert isinstance(seen, Seen)
    if seen.own is None or seen.own.gone or seen.own.going:
        other = f"; its properties point at {seen.objects[0].id}" if seen.objects else ""
        raise InputError(f"there is no {record.type} '{record.id}'{other}")
    driver = around.catalog.driver(record.type)
    target = Call(around.site(stack), driver, record, seen.at, planning=True).target()
    if mismatches := driver.mismatches(target, seen.own):
        raise InputError(
            *(mask_text(f"{record.id} does not fit: {each}", record.secrets) for each in mismatches)
        )
    return replace(record, attributes=seen.own.attributes)


def _refuse_if_managed(transaction: Transaction, record: Record, ignoring: set[str]) -> None:
    keys = {claim.key for claim in record.claims}
    for stack in transaction.stack_names():
        for other in transaction.records(stack):
            same = (other.type, other.id) == (record.type, record.id)
            shared = keys.intersection(claim.key for claim in other.holds)
            if other.live and other.uid not in ignoring and (same or shared):
                what = mask_text(str(record.id if same else min(shared)), record.secrets)
                raise InputError(f"{what} is already managed as {owner_of(stack)}/{other.name}")


def dropped(record: Record, now: float) -> Record:
    # Without an owner or a tombstone, neither a call in flight nor a later look can bring it back.
    return record.moved(
        Phase.GONE, now, intent=None, owner=None, unanswered=None, holds=(), uses=(), used=()
    )


def _commit(
    transaction: Transaction, name: str, resource: str, records: list[Record], text: str, now: float
) -> None:
    stack = transaction.stack(name)
    assert stack is not None
    transaction.save_stack(replace(stack, generation=stack.generation + 1))
    transaction.save_records(name, records)
    transaction.save_claims(records)
    run = stack.run.number if stack.run else 0
    transaction.add_events(name, [Event(now, run, resource, "info", text)])
