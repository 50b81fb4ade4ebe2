"""The operator's view of pools' machines, and direct actions on them."""

from __future__ import annotations

from collections.abc import Collection

from trueup.controllers import records
from trueup.controllers.pools import lending
from trueup.engine.surroundings import Surroundings
from trueup.model.copying import replace
from trueup.model.pools import GOING, Machine, MachineState, annex_of
from trueup.model.records import Record
from trueup.store.ledger import Ledger


def list_machines(around: Surroundings, stack: str | None = None) -> list[Machine]:
    """Every machine that may exist, in any state."""
    with around.store.read() as transaction:
        return Ledger(transaction).machines(stack and annex_of(stack))


def find(around: Surroundings, stack: str, resource: str) -> Machine | None:
    """By the name of its resource, or of one of its parts, or by its own name."""
    for machine in list_machines(around, stack):
        if resource == machine.name or _is_part(resource, machine):
            return machine
    return None


def condemn(
    around: Surroundings, ids: Collection[int], *, only_unused: bool = False
) -> list[Machine]:
    """Have them deleted, and their tickets failed. Returns those that were not going already."""
    with around.store.write() as transaction:
        ledger = Ledger(transaction)
        ledger.lock()
        found = (ledger.machine(id) for id in ids)
        doomed = [m for m in found if m and m.state not in GOING]
        doomed = [m for m in doomed if m.state is MachineState.FREE or not only_unused]
        for machine in doomed:
            lending.fail(ledger, machine, "an operator had its machine deleted", around.clock())
            # From this commit on it is not lent, whenever a daemon gets to it.
            state = MachineState.CHECKING if machine.state is MachineState.FREE else machine.state
            ledger.save_machines([replace(machine, condemned=True, state=state)])
        return doomed


def hurry(around: Surroundings, ids: Collection[int]) -> None:
    """Have whatever they back off from tried now."""
    with around.store.write() as transaction:
        ledger = Ledger(transaction)
        ledger.lock()
        found = (ledger.machine(id) for id in ids)
        ledger.save_machines([replace(each, hurried=True) for each in found if each is not None])


def forget(around: Surroundings, machine: Machine) -> list[Record]:
    """Drop it in any state, and delete nothing. Returns its records as they were."""
    with around.store.write() as transaction:
        transaction.lock(machine.stack)
        ledger, now = Ledger(transaction), around.clock()
        ledger.lock()
        if (stored := ledger.machine(machine.id)) is None or stored.state is MachineState.GONE:
            return []
        lending.fail(ledger, stored, "an operator had its machine forgotten", now)
        ledger.save_machines([replace(stored, state=MachineState.GONE, since=now, ticket=None)])
        known = {
            *transaction.wanted(stored.stack),
            *(r.name for r in transaction.records(stored.stack)),
        }
        names = sorted(name for name in known if _is_part(name, stored))
        transaction.save_wanted(stored.stack, dict.fromkeys(names), secret=False)
        return [r for name in names for r in records.drop(transaction, stored.stack, name, now)]


def _is_part(resource: str, machine: Machine) -> bool:
    return f"{resource}.".startswith(f"{machine.head}.")
