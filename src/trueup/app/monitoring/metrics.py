"""The figures of the whole store, as Prometheus metrics. Any daemon on it gives the same."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from trueup.app.monitoring.board import Board, Standing
from trueup.engine import meter
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import ErrorClass
from trueup.model.phases import Phase
from trueup.model.pools import MachineState, TicketState
from trueup.store import Transaction, daemons, notices, paces, reports
from trueup.store.ledger import WAIT_BUCKETS, Ledger

_STATES = ("new", "running", "interrupted", "succeeded", "failed", "superseded", "cancelled")


class Figures:
    """A collector. Labels name only a stack, group, pool, service or provider."""

    def __init__(self, board: Board) -> None:
        self._board = board

    def collect(self) -> Iterator[Metric]:
        around = self._board.around
        stacks, unreadable = self._board.stacks()
        stacks = [each for each in stacks if each.status.state != "destroyed"]
        yield from _of_stacks(stacks, around.clock())
        yield from _of_members(stacks)
        yield from _of_services(stacks)
        yield _single("unreadable_stacks", "Stacks that this daemon cannot read.", len(unreadable))
        with around.store.read() as transaction:
            stored = [
                *_of_calls(transaction),
                *_of_tickets(transaction, around.clock()),
                *_of_store(around, transaction),
            ]
        yield from stored


def _gauge(name: str, text: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"trueup_{name}", text, labels=labels)


def _single(name: str, text: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"trueup_{name}", text, value)


def _buckets(bounds: Sequence[float], counts: Sequence[float]) -> list[tuple[str, float]]:
    return list(zip([*map(str, bounds), "+Inf"], itertools.accumulate(counts), strict=True))


def _of_stacks(stacks: Sequence[Standing], now: float) -> list[Metric]:
    records = _gauge("records", "Records in each phase, pools' machines too.", "stack", "phase")
    oldest = _gauge("oldest_unfinished_seconds", "Age of the oldest record not ready.", "stack")
    overdue = _gauge("overdue_records", "Records that are overdue.", "stack")
    lost = _gauge("unreachable_records", "Records that no daemon can work on.", "stack")
    unhealthy = _gauge("unhealthy_records", "Records that fail their health check.", "stack")
    held = _gauge("healing_held_records", "Records whose healing is held.", "stack")
    states = _gauge("stack_state", "1 for the state of the stack's latest run.", "stack", "state")
    paused = _gauge("stack_paused", "1 if the stack is paused.", "stack")
    for standing in stacks:
        status, name = standing.status, standing.status.name
        for phase in (each.value for each in Phase if each is not Phase.GONE):
            records.add_metric([name, phase], status.phases.get(phase, 0))
        for state in _STATES:
            states.add_metric([name, state], status.state == state)
        oldest.add_metric([name], max([0, *(now - each.since for each in standing.unfinished)]))
        overdue.add_metric([name], sum(each.is_overdue(now) for each in standing.unfinished))
        lost.add_metric([name], sum(bool(each.unreachable) for each in status.resources))
        unhealthy.add_metric([name], status.unhealthy)
        held.add_metric([name], sum(map(len, status.healing_held.values())))
        paused.add_metric([name], status.paused)
    return [records, oldest, overdue, lost, unhealthy, held, states, paused]


def _of_members(stacks: Sequence[Standing]) -> list[Metric]:
    size = _gauge("group_size", "Members that the group should have.", "stack", "group")
    serving = _gauge("group_ready", "Members that serve.", "stack", "group")
    machines = _gauge("pool_machines", "Machines in each state.", "stack", "pool", "state")
    most = _gauge("pool_max", "The most machines that the pool may have.", "stack", "pool")
    waiting = _gauge("pool_waiting_tickets", "Waiting tickets that it suits.", "stack", "pool")
    failures = _gauge("pool_failed_starts", "Failed starts since a good one.", "stack", "pool")
    for status in (each.status for each in stacks):
        for group in status.groups:
            size.add_metric([status.name, group.name], group.size)
            serving.add_metric([status.name, group.name], group.ready)
        for pool in status.pools:
            labels = [status.name, pool.name]
            for state in (each.value for each in MachineState if each is not MachineState.GONE):
                machines.add_metric([*labels, state], pool.machines.get(state, 0))
            most.add_metric(labels, pool.max)
            waiting.add_metric(labels, pool.waiting)
            failures.add_metric(labels, pool.failures)
    return [size, serving, machines, most, waiting, failures]


def _of_services(stacks: Sequence[Standing]) -> list[Metric]:
    up = _gauge("service_up_nodes", "Nodes on which it is up.", "stack", "service")
    target = _gauge(
        "service_target", "Nodes on which it should be; 0 if stopped.", "stack", "service"
    )
    troubled = _gauge("service_in_trouble", "1 if it needs attention.", "stack", "service")
    for each in (service for standing in stacks for service in standing.status.services):
        labels, idle = [each.stack, each.name], each.stopped or each.state == "n/a"
        up.add_metric(labels, len(each.up_on))
        target.add_metric(labels, 0 if idle else each.target)
        troubled.add_metric(labels, each.trouble is not None)
    return [up, target, troubled]


def _of_calls(transaction: Transaction) -> list[Metric]:
    labels = ("provider", "verb")
    calls = CounterMetricFamily(
        "trueup_provider_calls",
        "Daemons' calls: ok, or by error class.",
        labels=(*labels, "outcome"),
    )
    seconds = HistogramMetricFamily(
        "trueup_provider_call_seconds", "How long daemons' calls took.", labels=labels
    )
    counts = reports.tallies(transaction)
    for kind in sorted({series[:2] for series in counts}):
        # Zeros too, or `increase` would miss the first error of a class.
        for outcome in (meter.OK, *(each.value for each in ErrorClass)):
            calls.add_metric([*kind, outcome], counts.get((*kind, outcome), 0))
        each = [counts.get((*kind, str(n)), 0) for n in range(len(meter.BUCKETS) + 1)]
        seconds.add_metric(kind, _buckets(meter.BUCKETS, each), counts.get((*kind, "seconds"), 0))
    return [calls, seconds]


def _of_tickets(transaction: Transaction, now: float) -> Iterator[Metric]:
    found = reports.open_tickets(transaction)
    tickets = _gauge("tickets", "Open tickets in each state.", "state")
    for state in (each.value for each in TicketState if each is not TicketState.CLOSED):
        tickets.add_metric([state], found.get(state, (0, now))[0])
    yield tickets
    _, since = found.get(TicketState.WAITING.value, (0, now))
    yield _single("oldest_waiting_ticket_seconds", "The longest wait now.", max(now - since, 0))
    counts, seconds = Ledger(transaction).waits()
    text = "From taking a ticket until it was lent a machine."
    yield HistogramMetricFamily(
        "trueup_ticket_wait_seconds", text, _buckets(WAIT_BUCKETS, counts), seconds
    )


def _of_store(around: Surroundings, transaction: Transaction) -> Iterator[Metric]:
    present = daemons.running(transaction, around.has_died, around.clock())
    yield _single("daemons", "Daemons that run on the store.", len(present))
    paused = _gauge("provider_paused", "1 while it refuses a daemon's credentials.", "provider")
    held_back = paces.current(transaction, around.clock())
    for provider in sorted({each.place.partition(" ")[0] for each in held_back if each.refused}):
        paused.add_metric([provider], 1)
    yield paused
    orphans = sum(count for _, count, _, _ in reports.orphans(transaction))
    yield _single("orphans", "Orphans that the last search found.", orphans)
    backlog = notices.backlog(transaction).count
    yield _single("webhook_backlog", "Notices that the webhook has yet to take.", backlog)
