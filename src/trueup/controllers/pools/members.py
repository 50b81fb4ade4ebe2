"""From a pool's settings to the resources of one machine, and from their records to its data."""

from __future__ import annotations

import base64
import json
import time
from contextlib import suppress

from trueup.engine.goals import refresh
from trueup.engine.moves import Moves
from trueup.model.copying import replace
from trueup.model.definition import Resource
from trueup.model.errors import DriverError
from trueup.model.masking import mask, mask_text
from trueup.model.pools import Machine, PoolSpec
from trueup.model.records import Record
from trueup.template import pool_member, references


def name_for(spec: PoolSpec, pool: str, id: int, now: float) -> str:
    moment = time.strftime("%Y%m%d_%H%M%S", time.localtime(now))
    return spec.name_pattern.format(pool_name=pool, id=f"{id:08}", datetime=moment)


def resources_of(spec: PoolSpec, machine: Machine) -> list[Resource]:
    variables = {
        "TRUEUP_POOL": machine.pool,
        "TRUEUP_MACHINE_ID": str(machine.id),
        "TRUEUP_MACHINE_NAME": machine.name,
        **{f"TRUEUP_COUNTER_{name}": str(value) for name, value in machine.counters.items()},
    }
    return [
        replace(each, care=replace(each.care, variables=variables))
        for each in pool_member(spec.member, machine.head.rpartition(".")[0], machine.slot)
    ]


def mend(moves: Moves, spec: PoolSpec, machine: Machine) -> None:
    """Give an existing machine the pool's present way to look at it and to delete it."""
    view = moves.view
    for new in resources_of(spec, machine):
        records = [r for r in view.of(new.name) if r.live and r.type == new.type]
        old = view.wanted.get(new.name)
        if old is not None and old.type == new.type:
            names = moves.catalog.driver(new.type).refreshed
            given = {n: v for n, v in new.properties.items() if n in names and not references(v)}
            # Where machines are not made anew for a change, its health check is meant for all.
            care = replace(new.care, health=old.care.health) if spec.elastic else new.care
            properties = {**old.properties, **given}
            view.order(
                new.name, replace(old, properties=properties, timeout=new.timeout, care=care)
            )
        for record in records:
            with suppress(DriverError):
                view.put(
                    refresh(
                        record, replace(new, scope=record.scope), moves.catalog, view.stack.secrets
                    )
                )


def handed_out(machine: Machine, head: Record, secrets: tuple[str, ...]) -> Machine:
    """With what a borrower is told: what its script printed, or else its attributes as JSON."""
    attributes = mask({"id": head.id, **head.attributes}, secrets)
    data = attributes.get("data_base64")
    if not isinstance(data, str):
        output = head.attributes.get("output")
        text = mask_text(output, secrets) if isinstance(output, str) else json.dumps(attributes)
        data = base64.b64encode(f"{text}\n".encode(errors="replace")).decode()
    return replace(machine, uid=head.uid, data=data, attributes=attributes)
