"""One service, for a command on the store itself, which works what it waits for."""

from __future__ import annotations

from trueup.app import services
from trueup.app.deputies import Deputy
from trueup.app.reading.service_status import OrchestrationStatus, ServiceStatus
from trueup.engine.surroundings import Surroundings
from trueup.model.services import services_of

_TURN = 0.05
# How long `abort` stays to see scripts dead. A node that is silent for longer is left to a daemon.
_ABORT_PATIENCE = 30.0


class LocalService:
    def __init__(self, around: Surroundings, stack: str, name: str) -> None:
        self._around = around
        self._address = (stack, name)
        self._deputy = Deputy(around, services_of(stack))

    def close(self) -> None:
        self._deputy.close()

    def status(self) -> ServiceStatus:
        return services.status(self._around, *self._address)

    def ask(
        self, kind: str, to: str | None, *, attended: bool, allow_data_loss: bool
    ) -> OrchestrationStatus:
        return services.ask(
            self._around,
            *self._address,
            kind,
            to=to,
            attended=attended,
            allow_data_loss=allow_data_loss,
        )

    def advance(self, number: int) -> OrchestrationStatus:
        self._deputy.work(_TURN)
        return services.orchestration(self._around, *self._address, number)

    def abort(self) -> str:
        verdict = services.abort(self._around, *self._address)
        self.end_scripts()
        return verdict

    def end_scripts(self) -> None:
        leave_by = self._around.clock() + _ABORT_PATIENCE
        self._deputy.work(0)
        while not self._deputy.is_idle and self._around.clock() < leave_by:
            self._deputy.work(_TURN)

    def set_frozen(self, frozen: bool) -> str:
        return services.set_frozen(self._around, *self._address, frozen)
