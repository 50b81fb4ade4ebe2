"""Brings a changed spec into force on each node."""

from __future__ import annotations

from trueup.controllers.services import moves
from trueup.controllers.services.board import Board
from trueup.controllers.services.state import Instance, Service
from trueup.drivers.services.duties import Act
from trueup.drivers.services.spec import Part


def take_what_is_harmless(service: Service) -> None:
    """All that needs nothing stopped, a mended `stop` or `unprovision` above all."""
    spec = service.spec
    new = {part.name: part for part in spec.resources}
    for node in spec.nodes:
        if node.name not in service.instances:
            service.instances[node.name] = service.new_instance(node)
        instance = service.instances[node.name]
        if instance.node.host == node.host:
            instance.node = node
    for instance in service.instances.values():
        _hand_over(service, instance)
        same_setting = (instance.env, instance.service_name) == (spec.env, service.name)
        instance.resources = tuple(
            _mended(instance, part, new.get(part.name, part)) for part in instance.resources
        )
        kept = [part for part in spec.resources if part in instance.resources]
        if same_setting and kept == list(instance.resources):
            instance.resources = spec.resources
        for part in instance.resources:
            if not part.provision:
                instance.mark(part, leading=False)


def _hand_over(service: Service, old: Instance) -> None:
    """What a removed node has made is not to be unprovisioned, if its host stays under any name."""
    host = old.node.host
    names = [node.name for node in service.spec.nodes if host and node.host == host]
    if not names or service.spec.node(old.name):
        return
    heir = service.instances[names[0]]
    for part in service.spec.resources:
        state = old.of(part)
        if state.had or state.made:
            heir.mark(part, had=True)
        elif state.made is not None and heir.node.host == host:
            heir.mark(part, made=False, leading=state.leading)
        old.mark(part, made=None, had=False, leading=False)


def _mended(instance: Instance, old: Part, new: Part) -> Part:
    running = ["start", "optional", "standby"]
    if all(getattr(old, key) == getattr(new, key) for key in running):
        return new
    # What the old `start` started is for the old `stop` and `status` to end, unless they cannot.
    if not (Act.STOP in instance.setbacks or old.name in instance.sight.up_doubts) or not new.start:
        running += ["stop", "status"]
    return new.model_copy(update={key: getattr(old, key) for key in running})


def refit(board: Board, instance: Instance) -> None:
    """Stop what is outdated, unprovision what has been removed, and take the spec as it is."""
    service, spec = board.service, board.service.spec
    node = spec.node(instance.name)
    assert node is not None
    moved = node.host != instance.node.host
    kept = {part.name for part in spec.resources}
    removed = [part.name for part in instance.resources if part.name not in kept]
    for part in reversed(instance.resources):
        if not moves.stop(board, instance, [part]):
            return
        if part.name in removed and not moves.take_apart(board, instance, [part.name]):
            return
    if board.is_busy(instance):
        return
    if moved:
        # It may be the same machine under another name, so nothing more is unprovisioned.
        service.instances[node.name] = service.new_instance(node, instance)
        return
    instance.resources, instance.env, instance.service_name = spec.resources, spec.env, service.name
    instance.parts = {name: state for name, state in instance.parts.items() if name in kept}
    board.assign(instance, None, thorough=True)
