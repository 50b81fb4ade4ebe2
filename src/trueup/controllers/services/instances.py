"""From a service's instances to resources of its annex, and from their records to reports."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter

from trueup.controllers.services.results import Report
from trueup.controllers.services.state import Instance, Service
from trueup.drivers.services.duties import Duty, Sight
from trueup.engine.view import View
from trueup.model.care import Care
from trueup.model.definition import Resource
from trueup.model.records import Verb
from trueup.model.services import INSTANCE_TYPE

_SIGHT = TypeAdapter(Sight)


def name_of(uid: str, node: str = "") -> str:
    """By the service's uid, which outlasts a rename and tells a successor apart."""
    return f"{uid}.{node}"


def service_of(name: str) -> str:
    return name.partition(".")[0]


def duty_of(service: Service, instance: Instance) -> Duty:
    spec = service.spec
    return Duty.model_construct(
        serial=instance.serial,
        task=instance.task,
        thorough=instance.thorough,
        node=instance.node,
        resources=instance.resources,
        env=instance.env,
        names=service.variables | {"TRUEUP_RESOURCE": instance.service_name},
        script_timeout=service.timeout,
        check_timeout=spec.check_timeout,
        lost_after=spec.lost_after,
    )


def resource_of(service: Service, instance: Instance) -> Resource:
    spec = service.spec
    return Resource(
        name_of(service.uid, instance.name),
        INSTANCE_TYPE,
        duty_of(service, instance).model_dump(mode="json", exclude_defaults=True),
        # Scripts have their own. This bounds only a call that waits for checks or for nodes.
        timeout=spec.check_timeout * 2 * len(instance.resources)
        + spec.lost_after * 2 * len(service.instances),
        scope=service.scope,
        care=Care(look_every=spec.every),
    )


def sight_of(attributes: Mapping[str, Any]) -> Sight:
    return _SIGHT.validate_python(attributes)


def report_of(view: View, service: Service, instance: Instance) -> Report | None:
    """None while its duty, or a look that a watch has asked for, is under way."""
    record = view.current(name_of(service.uid, instance.name))
    if record is None or record.spec["serial"] != instance.serial or record.intent is not None:
        return None
    if (failure := record.failure) is None:
        return Report(sight_of(record.attributes)) if view.is_sound(record) else None
    if failure.step == Verb.LOOK:
        return Report(Sight(trouble=failure.cause), failure.cause)
    return Report(sight_of(record.attributes), failure.cause)
