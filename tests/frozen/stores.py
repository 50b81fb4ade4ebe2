"""Loads a frozen store with its provider, and works on it as a daemon would."""

import json
import sqlite3
import time
from contextlib import closing, contextmanager
from pathlib import Path

from tests.frozen.provider import Cloud, frozen_machine
from tests.support.cli import PATIENCE
from trueup.controllers.annexes import is_annex
from trueup.controllers.pools.annex import annex_worker
from trueup.controllers.services import services_worker
from trueup.engine.worker import Worker
from trueup.model.services import holds_services
from trueup.store.database import DATABASE_FILE, WITNESS_FILE

STORES = Path(__file__).with_name("stores")


def names():
    """Oldest first."""
    return sorted(each.stem for each in STORES.glob("*.sql"))


@contextmanager
def thawed(name, folder):
    """Gives the provider's two parts: the cloud, and the folder of what scripts have made."""
    provider = json.loads((STORES / f"{name}.json").read_text())
    cloud = Cloud(provider["boxes"], provider["made"])
    (folder / "state").mkdir()
    with closing(sqlite3.connect(folder / "state" / DATABASE_FILE)) as database:
        database.executescript((STORES / f"{name}.sql").read_text())
        (id,) = database.execute("SELECT value FROM meta WHERE key = 'id'").fetchone()
    (folder / "state" / WITNESS_FILE).write_text(f"{id}\n")
    with frozen_machine(folder, cloud) as world:
        for file in provider["files"]:
            (world / file).touch()
        yield cloud, world


def worker(around, stack):
    if not is_annex(stack):
        return Worker(around, stack, None)
    return (services_worker if holds_services(stack) else annex_worker)(around, stack)


def work(loops, until, otherwise=lambda: ""):
    deadline = time.monotonic() + PATIENCE
    while not until():
        assert time.monotonic() < deadline, f"the work did not get there. {otherwise()}"
        for _ in range(5):
            for loop in loops:
                loop.tick()
                loop.wait(0.002)
