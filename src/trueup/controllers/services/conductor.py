"""Turns calls on a service's own record into orchestrations, and verdicts into answers."""

from __future__ import annotations

from trueup.controllers.annexes import open_annex
from trueup.controllers.services import instances, orchestrations, requests
from trueup.controllers.services.board import Board
from trueup.controllers.services.refitting import take_what_is_harmless
from trueup.controllers.services.results import Report
from trueup.controllers.services.state import Kind, Orchestration, Service, Wish
from trueup.drivers.services.conducting import PROVISION
from trueup.drivers.services.duties import Sight
from trueup.drivers.services.spec import ServiceSpec
from trueup.engine.surroundings import Surroundings
from trueup.model.copying import replace
from trueup.model.driver import Target
from trueup.model.errors import DriverError, ErrorClass, Origin, StillRunning
from trueup.model.records import merged
from trueup.model.runs import Ending
from trueup.model.services import INSTANCE_TYPE, services_of
from trueup.store import Transaction, services


class StoreConductor:
    def __init__(self, around: Surroundings) -> None:
        self._around = around

    def is_provisioned(self, target: Target[ServiceSpec]) -> bool:
        with self._around.store.read() as transaction:
            service = services.read(transaction, Service, target.uid)
            record = transaction.record(target.uid)
        if service is None or record is None:
            return False
        # An orchestration that has just ended has looked for itself, and its verdict stands.
        if target.attempt is not None and record.budget.suspect is not None:
            return False
        # What an operator has stopped or frozen takes a changed spec only with the next apply.
        if target.unattended and service.proven and (service.frozen or service.wish is not Wish.UP):
            return True
        if not service.applied or (service.spec, service.name) != (target.spec, target.resource):
            return False
        if target.attempt is not None and PROVISION in record.budget.ran:
            return True
        # Whether it runs, and where, is not for the stack's upkeep to mend: it may be stopped.
        return target.unattended or self._needs_nothing(service, target)

    def provision(self, target: Target[ServiceSpec]) -> None:
        self._see_through(target, Kind.PROVISION)

    def unprovision(self, target: Target[ServiceSpec]) -> None:
        self._see_through(target, Kind.UNPROVISION)

    def _needs_nothing(self, service: Service, target: Target[ServiceSpec]) -> bool:
        """Whether a provision would end at once, with nothing run. It is tried on a copy."""
        if service.open or service.wish is not Wish.UP or service.timeout != target.timeout:
            return False
        board = Board(service.copy(), self._around.clock())
        for instance in board.instances:
            instance.awaited = False
        trial = orchestrations.begin(board, Kind.PROVISION)
        orchestrations.advance(board, unasked=False)
        sights = look_at(self._around, board.service, thorough=True)
        orchestrations.take_in(board, {name: Report(each) for name, each in sights.items()})
        orchestrations.advance(board, unasked=False)
        return trial.verdict is not None and trial.verdict.ending is Ending.SUCCEEDED

    def _see_through(self, target: Target[ServiceSpec], kind: Kind) -> None:
        store = self._around.store
        with store.read() as transaction:
            service = services.read(transaction, Service, target.uid)
            record = transaction.record(target.uid)
        # The commit that ends this unprovision also drops the service.
        if service is None and kind is Kind.UNPROVISION:
            return
        if service is None or (orchestration := _asked_by(service, target)) is None:
            with store.write() as transaction:
                self._ask(transaction, target, kind)
            raise StillRunning
        if (verdict := orchestration.verdict) is None:
            raise StillRunning
        if verdict.ending is Ending.SUCCEEDED:
            return
        if not verdict.failures:
            raise DriverError(ErrorClass.PERMANENT, verdict.text.partition(": ")[2])
        first = verdict.failures[0]
        instance = service.instances.get(first.node or "")
        unheard = instance is not None and instance.sight.silent and not instance.answered
        # A server of the same stack is ready some time before its sshd is.
        booting = unheard and record is not None and bool(record.uses)
        raise DriverError(
            ErrorClass.TRANSIENT if booting else ErrorClass.PERMANENT,
            first.cause,
            origin=Origin(kind, first.step, first.node),
        )

    def _ask(self, transaction: Transaction, target: Target[ServiceSpec], kind: Kind) -> None:
        now = self._around.clock()
        transaction.lock(target.stack)
        owner, record = transaction.stack(target.stack), transaction.record(target.uid)
        assert owner is not None
        # A call that was frozen on its way here must not undo what has been asked since.
        if record is None or record.intent is None or record.intent.attempt != target.attempt:
            raise DriverError(ErrorClass.CONFLICT, "a later attempt has taken over")
        open_annex(transaction, owner, services_of(owner.name), now)
        asked = _as_asked(target)
        stored = requests.locked(transaction, target.stack, target.uid) or asked
        if _asked_by(stored, target):
            return
        with requests.amending(transaction, stored, now) as board:
            service = board.service
            same = (service.spec, service.name) == (asked.spec, asked.name)
            if not (same and service.open and service.open.kind is kind):
                if service.open or not same:
                    why = f"superseded by {'a destroy' if target.deleting else 'an apply'}"
                    orchestrations.cut_short(board, Ending.SUPERSEDED, why)
                service.spec, service.name = asked.spec, asked.name
                service.timeout, service.variables = asked.timeout, asked.variables
                service.scope = asked.scope
                service.secrets = merged(service.secrets, asked.secrets)
                service.applied &= same
                take_what_is_harmless(service)
                orchestrations.begin(board, kind).renews = not service.applied
            assert service.open is not None
            service.open.attempt = target.attempt


def look_at(around: Surroundings, service: Service, *, thorough: bool) -> dict[str, Sight]:
    """Ask every node now, and store nothing."""
    driver, site = around.catalog.driver(INSTANCE_TYPE), around.site(service.stack)
    targets = [
        Target(
            store=site.store,
            uid=service.uid,
            stack=service.stack,
            resource=service.name,
            spec=instances.duty_of(service, replace(instance, thorough=thorough)),
            scope=service.scope,
            attempt=0,
            secrets=service.secrets,
        )
        for instance in service.instances.values()
    ]
    sights = {}
    for name, seen in zip(service.instances, driver.observe(targets), strict=True):
        if isinstance(seen, DriverError):
            raise seen
        assert seen
        sights[name] = instances.sight_of(seen[0].attributes)
    return sights


def _asked_by(service: Service, target: Target[ServiceSpec]) -> Orchestration | None:
    return next((each for each in service.orchestrations if each.attempt == target.attempt), None)


def _as_asked(target: Target[ServiceSpec]) -> Service:
    variables = {**target.variables, "TRUEUP_UID": target.uid, "TRUEUP_ID": target.id or ""}
    if target.index is not None:
        variables["TRUEUP_INDEX"] = str(target.index)
    return Service(
        uid=target.uid,
        stack=target.stack,
        name=target.resource,
        spec=target.spec,
        scope=dict(target.scope),
        variables=variables,
        secrets=target.secrets,
        timeout=target.timeout,
    )
