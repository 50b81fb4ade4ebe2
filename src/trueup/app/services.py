"""What an operator can ask of a service."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from trueup.app.addresses import stored_stack
from trueup.app.missing import NotFound
from trueup.app.reading.service_status import (
    OrchestrationStatus,
    ServiceStatus,
    describe,
    note_stranded,
    of_orchestration,
)
from trueup.controllers.services import instances, orchestrations, requests
from trueup.controllers.services.board import Board
from trueup.controllers.services.conductor import look_at
from trueup.controllers.services.results import take_sight, write_off
from trueup.controllers.services.state import Kind, Service
from trueup.engine.surroundings import Surroundings
from trueup.model.copying import replace
from trueup.model.errors import InputError, did_you_mean
from trueup.model.records import Record
from trueup.model.runs import Ending
from trueup.model.services import SERVICE_TYPE, services_of
from trueup.store import Transaction, daemons, services


def status(around: Surroundings, stack: str, name: str) -> ServiceStatus:
    """With no daemon to keep what is stored fresh, it asks the nodes."""
    with around.store.read() as transaction:
        _, service = _find(transaction, stack, name)
        note_stranded(around, transaction, service)
        watched = why_unwatched(around, transaction, stack) is None
    if not watched:
        board = Board(service, around.clock())
        for node, sight in look_at(around, service, thorough=False).items():
            take_sight(board, service.instances[node], sight)
    return replace(describe(service), name=name, watched=watched)


def ask(
    around: Surroundings,
    stack: str,
    name: str,
    kind: str,
    *,
    to: str | None = None,
    attended: bool = False,
    allow_data_loss: bool = False,
) -> OrchestrationStatus:
    """Commit an orchestration, or join the same one. If `attended`, the caller will work it."""
    with _amending(around, stack, name) as (transaction, record, board):
        service, wanted = board.service, [] if to is None else [to]
        if not attended and (reason := why_unwatched(around, transaction, stack)):
            raise InputError(f"nothing would carry out this {kind}: {reason}; or pass --wait")
        if record.retired and kind not in (Kind.STOP, Kind.UNPROVISION):
            raise InputError(f"{stack}/{name} is being deleted; apply it to have it back")
        if kind == Kind.UNPROVISION and record.protect and not allow_data_loss:
            raise InputError(
                f"{stack}/{name} is protected; pass --allow-data-loss if that is meant"
            )
        if to is not None and kind != Kind.SWITCH:
            raise InputError("only a switch takes --to")
        if to is not None and service.spec.node(to) is None:
            hint = did_you_mean(to, service.ranking()) or f"; it has {', '.join(service.ranking())}"
            raise InputError(f"no node '{to}' in {stack}/{name}{hint}")
        running = service.open
        if running is None or running.kind != kind or wanted not in ([], running.to):
            if running is not None:
                orchestrations.cut_short(board, Ending.SUPERSEDED, f"superseded by a {kind}")
            running = orchestrations.begin(board, Kind(kind), wanted)
        return of_orchestration(service, running)


def orchestration(around: Surroundings, stack: str, name: str, number: int) -> OrchestrationStatus:
    with around.store.read() as transaction:
        _, service = _find(transaction, stack, name)
    for each in service.orchestrations:
        if each.number == number:
            return of_orchestration(service, each)
    raise NotFound(f"orchestration {number} of {stack}/{name} is not on record")


def abort(around: Surroundings, stack: str, name: str) -> str:
    """End the open orchestration, and whatever script runs. A worker has yet to end the scripts."""
    with _amending(around, stack, name) as (_, _, board):
        running = board.service.open
        busy = any(each.awaited and each.task for each in board.instances)
        orchestrations.cut_short(board, Ending.CANCELLED, "aborted")
    if running is not None:
        return f"aborted the {running.kind} of {stack}/{name}"
    return (
        f"ended the scripts of {stack}/{name}" if busy else f"{stack}/{name} has nothing to abort"
    )


def set_frozen(around: Surroundings, stack: str, name: str, frozen: bool) -> str:
    with _amending(around, stack, name) as (_, _, board):
        changed, board.service.frozen = board.service.frozen != frozen, frozen
        word = "frozen" if frozen else "unfrozen"
        board.notes += [("info", word)] * changed
    then = "no daemon starts, restarts or moves it" if frozen else "daemons look after it"
    return f"{stack}/{name} is {word if changed else f'already {word}'}: {then}"


def names_node(transaction: Transaction, stack: str, address: str) -> bool:
    return _split(transaction, stack, address) is not None


def forget_node(around: Surroundings, stack: str, address: str) -> tuple[str, ...] | None:
    """For `SERVICE.NODE`: take the operator's word that nothing of it runs or is kept there.

    Returns the resources that may be left on the node; None if the address names no such node.
    """
    with around.store.read() as transaction:
        found = _split(transaction, stack, address)
    if found is None:
        return None
    with _amending(around, stack, found[0].name) as (_, _, board):
        instance = board.service.instances[found[1]]
        left = tuple(n for n, each in instance.parts.items() if each.live or each.may_exist)
        write_off(board, instance)
        instance.mark_all(made=None, had=False, leading=False)
        instance.setbacks = {}
        board.notes.append(("warning", f"{instance.name} is forgotten; nothing was run there"))
    return left


def instance_records(transaction: Transaction, stack: str, address: str) -> list[Record]:
    """Whose logs are those of `SERVICE` or `SERVICE.NODE`. Empty for any other address."""
    named = [r for r in transaction.records_of(stack, address) if r.type == SERVICE_TYPE]
    if named:
        nodes = [(r, each["name"]) for r in named for each in r.spec["nodes"]]
    else:
        nodes = [each] if (each := _split(transaction, stack, address)) else []
    annex = services_of(stack)
    names = (instances.name_of(record.uid, node) for record, node in nodes)
    return [record for name in names for record in transaction.records_of(annex, name)]


def _split(transaction: Transaction, stack: str, address: str) -> tuple[Record, str] | None:
    """Both a resource's name and a node's may have dots in them."""
    for dot in (place for place, character in enumerate(address) if character == "."):
        for record in transaction.records_of(stack, address[:dot]):
            service = services.read(transaction, Service, record.uid) if record.live else None
            if service is not None and address[dot + 1 :] in service.instances:
                return record, address[dot + 1 :]
    return None


@contextmanager
def _amending(
    around: Surroundings, stack: str, name: str
) -> Iterator[tuple[Transaction, Record, Board]]:
    with around.store.write() as transaction:
        transaction.lock(services_of(stack))
        record, service = _find(transaction, stack, name)
        with requests.amending(transaction, service, around.clock()) as board:
            yield transaction, record, board


def _find(transaction: Transaction, stack: str, name: str) -> tuple[Record, Service]:
    stored_stack(transaction, stack)
    for record in transaction.records_of(stack, name):
        if record.live and (service := services.read(transaction, Service, record.uid)):
            return record, service
    wanted = transaction.wanted(stack).items()
    names = [each for each, resource in wanted if resource and resource.type == SERVICE_TYPE]
    if name in names:
        raise InputError(f"{stack}/{name} has not been reached by an apply yet; see `trueup why`")
    raise NotFound(f"no service '{name}' in '{stack}'{did_you_mean(name, names)}")


def why_unwatched(around: Surroundings, transaction: Transaction, stack: str) -> str | None:
    if stored_stack(transaction, stack).paused:
        return f"'{stack}' is paused, so resume it"
    present = daemons.running(transaction, around.has_died, around.clock())
    if any(each.covers(stack) for each in present):
        return None
    return "no daemon is running, so start `trueup serve` or `trueup worker`"
