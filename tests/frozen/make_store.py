"""Freezes a store with work in flight: `python -m tests.frozen.make_store NAME`.

Add one, named after the release, whenever a release stores anything new. One that has been
released is never made again: it stands for the stores that users have.
"""

import argparse
import getpass
import json
import socket
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.frozen.provider import API_KEY, BOX, PASSWORD, Cloud, frozen_machine
from tests.frozen.stores import STORES, work, worker
from trueup.app import services
from trueup.app.changes import Destroy, propose
from trueup.app.planning import FileRequest
from trueup.app.pools import tickets
from trueup.app.reading.status import stack_status
from trueup.app.running import Audience, Here, RunOptions, conduct
from trueup.app.serving import keys
from trueup.app.settings import Settings, surroundings
from trueup.controllers.services import connect
from trueup.controllers.stack import submit
from trueup.driver import DriverError, ErrorClass
from trueup.model.copying import replace
from trueup.model.keys import Role
from trueup.model.pools import annex_of
from trueup.model.services import services_of
from trueup.store.database import DATABASE_FILE

# So long ago that every lease, deadline and retention has run out, whenever it is opened.
THEN = 1_700_000_000
HANG = 'while [ -e "$WORLD/hold" ]; do touch "$WORLD/held-{}"; sleep 0.05; done'


def box(*depends_on, **properties):
    return {"type": BOX, "properties": properties, "depends_on": depends_on}


def script(name, then="true"):
    made = f'"$WORLD/{name}-$TRUEUP_UID"'
    scripts = {"create": f"touch {made}; {then}", "check": f"test -e {made} || exit 3"}
    return {"type": "Trueup::Command", "properties": scripts | {"delete": f"rm -f {made}"}}


def group(size):
    bounds = {"size": 3, "max_surge": 1, "max_unavailable": 0}
    return {
        "type": "Trueup::Group",
        "properties": bounds | {"member": {"type": BOX, "properties": {"size": size}}},
    }


class Maker:
    def __init__(self, around, folder, cloud, world):
        self.around, self.folder, self.cloud, self.world = around, folder, cloud, world

    def request(self, stack, resources, **parameters):
        declared = {name: {"type": "string", "hidden": True} for name in parameters}
        outputs = {"first": {"value": {"get_resource": next(iter(resources))}}}
        template = {"parameters": declared, "resources": resources, "outputs": outputs}
        (file := self.folder / f"{stack}.yaml").write_text(json.dumps(template))
        return FileRequest(file, None, parameters, origin=f"/{file.name}", folder=Path("/"))

    def run(self, stack, change, ending="succeeded"):
        def planned():
            return propose(self.around, stack, change)

        result = conduct(Here(self.around), planned, RunOptions(yes=True), Audience())
        assert result.ending == ending, result.verdict

    def stall(self, *calls):
        self.cloud.stalls.update(calls)
        return lambda: self.cloud.stalled >= set(calls)

    def destroyed_stack(self):
        """Its one create was never answered, and takes effect only after the destroy."""
        self.cloud.refusals["late"] = DriverError(ErrorClass.PERMANENT, "no answer", in_doubt=True)
        self.run("ghost", self.request("ghost", {"late": box()}), "failed")
        self.run("ghost", Destroy())
        with self.around.store.read() as transaction:
            (tombstone,) = transaction.records("ghost")
        self.cloud.add(self.around.store.id, tombstone.marker, "late")

    def pool(self):
        """Two machines are lent, one is starting, and two tickets wait."""
        sizes = {"max": 3, "max_starting": 3, "max_prealloc": 0}
        pool = {
            "type": "Trueup::Pool",
            "properties": {"member": {"type": BOX}, "tags": ["x"]} | sizes,
        }
        self.run("farm", self.request("farm", {"builders": pool}))
        starting = self.stall(("colour", "builders.2"))
        for n in range(4):
            tickets.take(self.around, ["x"], key=f"job-{n}", owner="ci")

        def is_there():
            states = [each.state for each in tickets.list_tickets(self.around)]
            return starting() and states == ["lent", "lent", "waiting", "waiting"]

        work([worker(self.around, annex_of("farm"))], is_there)

    def service(self):
        """It is being switched: stopped on one node, and starting on the other."""
        up, disk = '"$WORLD/up-$TRUEUP_NODE"', '"$WORLD/disk-$TRUEUP_NODE"'
        parts = [
            {
                "name": "disk",
                "provision": f"touch {disk}",
                "provisioned": f"test -e {disk} || exit 3",
                "unprovision": f"rm -f {disk}",
            },
            {
                "name": "web",
                "start": f"{HANG.format('web')}; touch {up}",
                "stop": f"rm -f {up}",
                "status": f"test -e {up} || exit 3",
            },
        ]
        properties = {"nodes": [{"name": "n1"}, {"name": "n2"}], "resources": parts}
        self.run(
            "ha", self.request("ha", {"db": {"type": "Trueup::Service", "properties": properties}})
        )
        (self.world / "hold").touch()
        services.ask(self.around, "ha", "db", "switch", to="n2", attended=True)
        work([worker(self.around, services_of("ha"))], (self.world / "held-web").exists)

    def open_run(self):
        """Its second revision is under way, with a record in every phase."""
        steady = {"steady": box(password={"get_param": "password"}), "script": script("script")}
        first = {"painted": box(), "leaving": box(), "server": box(plug="p"), "web": group(1)}
        self.run("app", self.request("app", steady | first, password=PASSWORD))
        second = {
            "painted": box(colour="blue"),
            "server": box(plug="p", size=2),
            "web": group(2),
            "unanswered": box(),
            "booting": box(),
            "after": box("booting"),
            "refused": box(),
            "running": script("running", HANG.format("script")),
        }
        self.cloud.refusals["refused"] = DriverError(ErrorClass.PERMANENT, "not today")
        stalled = self.stall(
            ("colour", "painted"),
            ("delete", "leaving"),
            ("plug", "server"),
            ("colour", "web.1"),
            ("create", "unanswered"),
            ("colour", "booting"),
        )
        request = self.request("app", steady | second, password=PASSWORD)
        submit(
            self.around,
            propose(self.around, "app", request),
            unattended=True,
            allow_data_loss=False,
        )

        def is_there():
            failed = "failed" in stack_status(self.around, "app").phases
            return stalled() and failed and (self.world / "held-script").exists()

        work([worker(self.around, "app")], is_there, lambda: self.cloud.stalls - self.cloud.stalled)


def freeze(folder):
    """The store as SQL, and the provider as JSON."""
    cloud, ago = Cloud(), time.time() - THEN
    with frozen_machine(folder, cloud) as world, surroundings(Settings()) as real:
        real.store.clock = clock = lambda: time.time() - ago
        around = replace(real, clock=clock, process="frozen 1 1", station="frozen")
        connect(around)
        maker = Maker(around, folder, cloud, world)
        try:
            keys.add(around, "ci", Role.BORROWER, keys.digest(API_KEY))
            maker.destroyed_stack()
            maker.pool()
            maker.service()
            maker.open_run()
            with closing(sqlite3.connect(folder / "state" / DATABASE_FILE)) as database:
                sql = "\n".join(database.iterdump()) + "\n"
            files = sorted(
                f.name for f in world.iterdir() if not f.name.startswith(("hold", "held"))
            )
        finally:
            (world / "hold").unlink(missing_ok=True)
        _refuse_what_is_local(sql, around.store.codec, folder)
    return sql, {"made": cloud.made, "boxes": cloud.boxes, "files": files}


def _refuse_what_is_local(sql, codec, folder):
    sealed = (each.partition("'")[0] for each in sql.split("'sealed:")[1:])
    text = sql + json.dumps([codec.decode(dict, f"sealed:{each}") for each in sealed])
    for word in folder.name, str(Path.cwd()), f'"{socket.gethostname()}"', f'"{getpass.getuser()}"':
        assert word not in text, f"the store holds {word}"
    assert PASSWORD in text and PASSWORD not in sql


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="such as 0.1")
    parser.add_argument("--unreleased", action="store_true", help="replace the one of that name")
    asked = parser.parse_args()
    if (dump := STORES / f"{asked.name}.sql").exists() and not asked.unreleased:
        parser.error(f"{dump} exists, and a released store is never made again")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        sql, provider = freeze(Path(folder))
    dump.write_text(sql)
    dump.with_suffix(".json").write_text(json.dumps(provider, indent=1) + "\n")


if __name__ == "__main__":
    main()
