"""What an operator should know of a stack's pools, which neither a plan nor a verdict shows."""

from __future__ import annotations

from trueup.app.pools.tickets import DAEMON
from trueup.controllers.proposals import Proposal
from trueup.engine.surroundings import Surroundings
from trueup.model.pools import POOL_TYPE, MachineState, annex_of
from trueup.store import daemons
from trueup.store.ledger import Ledger, pool_records


def before(around: Surroundings, proposal: Proposal) -> list[str]:
    """What becomes of the machines of the pools that it deletes."""
    plan = proposal.plan
    going = (a for a in plan.actions if a.type == POOL_TYPE and a.action in ("delete", "replace"))
    if not (names := [each.resource for each in going]):
        return []
    with around.store.read() as transaction:
        machines = Ledger(transaction).machines(annex_of(plan.stack))
    notes = []
    for name in dict.fromkeys(names):
        own = [each for each in machines if each.pool == name]
        fate = "those too are deleted now, and their tickets fail"
        if proposal.kind != "destroy":
            fate = "this waits until their tickets are closed"
        if lent := sum(each.state is MachineState.TAKEN for each in own):
            notes.append(f"{name} goes with its {len(own)} machine(s), {lent} lent: {fate}")
        elif own:
            notes.append(f"{name} goes with its {len(own)} machine(s)")
    return notes


def unattended(around: Surroundings, name: str) -> str | None:
    """Why its pools do nothing for now. None if they do, or if it has none."""
    with around.store.read() as transaction:
        if not transaction.seq(annex_of(name)) or (stack := transaction.stack(name)) is None:
            return None
        if not pool_records(transaction, name):
            return None
        present = daemons.running(transaction, around.has_died, around.clock())
    if stack.paused:
        return f"{name} is paused; its pools fill and empty only after `trueup resume`"
    if not any(each.covers(name) for each in present):
        return f"no daemon is running; pools fill and empty only under {DAEMON}"
    return None
