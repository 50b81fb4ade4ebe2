"""Suspends and resumes what daemons do to a stack."""

from __future__ import annotations

from dataclasses import replace

from trueup.app.addresses import check_stack_name, stored_stack
from trueup.engine.surroundings import Surroundings
from trueup.model.pools import annex_of
from trueup.model.runs import Event
from trueup.model.services import services_of


def set_paused(around: Surroundings, name: str, paused: bool) -> bool:
    """Returns whether that changed anything."""
    with around.store.write() as transaction:
        transaction.lock(check_stack_name(name))
        stack = stored_stack(transaction, name)
        if stack.paused == paused:
            return False
        transaction.save_stack(replace(stack, paused=paused))
        for inner in annex_of(name), services_of(name):
            if transaction.lock(inner) and (annex := transaction.stack(inner)):
                transaction.save_stack(replace(annex, paused=paused))
        text = "paused: daemons leave it alone" if paused else "resumed: daemons look after it"
        run = stack.run.number if stack.run else 0
        transaction.add_events(name, [Event(around.clock(), run, None, "info", text)])
        return True
