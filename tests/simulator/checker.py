"""The six promises, checked from the cloud and the raw rows. It shares no logic with the engine."""

import functools
import json
from collections import defaultdict

from msgspec import NODEFAULT, to_builtins
from msgspec.json import decode
from msgspec.structs import fields

from tests.simulator.cloud import LAG
from trueup.model.records import Record


@functools.cache
def defaults(kind):
    """What a stored body leaves out."""
    given = ((each.name, each.default, each.default_factory) for each in fields(kind))
    return {
        name: to_builtins(value if make is NODEFAULT else make())
        for name, value, make in given
        if (value, make) != (NODEFAULT, NODEFAULT)
    }


def read(kind, body):
    return defaults(kind) | decode(body)


class Broken(AssertionError):
    def __init__(self, promise, detail):
        super().__init__(f"{promise}: {detail}")
        self.promise = promise


class Checker:
    def __init__(self, cloud, connection):
        self.cloud, self.sql = cloud, connection
        self.rows, self._by_marker = {}, defaultdict(dict)
        self.broken = None
        # Whether anything has happened that could justify deleting an object that was ready.
        self.undisturbed = True
        self.data_loss_allowed = False
        self.was_ready = set()
        self.wanted = {}
        self._seq = self._wanted_seq = 0
        self._stack = None, None
        cloud.on_create, cloud.on_delete = self.created, self.deleted

    def require(self, holds, promise, detail):
        # Kept rather than raised: inside a driver call, the engine would catch it.
        if not holds and self.broken is None:
            self.broken = Broken(promise, detail)

    def ours(self):
        return [thing for thing in self.cloud.living() if not thing.foreign]

    def rows_for(self, thing):
        if thing.uid:
            return self._by_marker[thing.uid].values()
        return [row for row in self.rows.values() if row["spec"].get("name") == thing.name]

    def created(self, thing):
        intended = any(row["sent_at"] for row in self.rows_for(thing))
        self.require(intended, "no leak", f"{thing.id} was made with no intent on record")
        if parent := self.cloud.things.get(thing.parent):
            detail = f"{thing.id} was built on {parent.id}, which was never ready"
            self.require(parent.id in self.was_ready, "no half-ready", detail)

    def deleted(self, thing):
        self.require(not thing.foreign, "no collateral", f"{thing.id} is somebody else's")
        if thing.id not in self.was_ready:
            return
        self.require(not self.undisturbed, "no collateral", f"{thing.id} was fine as it was")
        if thing.kind == "data" and self.always_wanted(thing.resource):
            self.require(self.data_loss_allowed, "no collateral", f"{thing.id} held data")

    def always_wanted(self, name):
        return self.wanted.get(name, False)

    def committed(self, *, by_worker):
        changed = self.sql.execute("SELECT seq, body FROM incarnations WHERE seq > ?", [self._seq])
        for seq, body in changed.fetchall():
            self._seq = max(self._seq, seq)
            self.read_row(body)
        query = "SELECT seq, name, body FROM resources WHERE seq > ?"
        for seq, name, body in self.sql.execute(query, [self._wanted_seq]):
            self._wanted_seq = max(self._wanted_seq, seq)
            self.wanted[name] = body is not None and self.wanted.get(name, True)
        self.all_recorded()
        if by_worker:
            self.all_moving()

    def read_row(self, body):
        row = read(Record, body)
        before = self.rows.get(row["uid"]) or defaults(Record)
        self.rows[row["uid"]] = self._by_marker[row["marker"]][row["uid"]] = row
        self.changed(before, row)

    def changed(self, before, row):
        if row["phase"] == "ready" != before["phase"] and row["type"].startswith("Sim::"):
            self.became_ready(row)

    def stack(self):
        (body,) = self.sql.execute("SELECT body FROM stacks").fetchone()
        if body != self._stack[0]:
            self._stack = body, decode(body)
        return self._stack[1]

    def became_ready(self, row):
        thing, spec = self.cloud.things[row["id"]], row["spec"]
        wanted = {
            "label": spec.get("label", "plain"),
            "link": spec.get("link"),
            "port": spec.get("port"),
        }
        configured = any(settings == wanted for _, settings in thing.history)
        whole = (
            configured
            and self.cloud.clock.now >= thing.up_at
            and not (thing.error or thing.half_made)
        )
        self.require(whole, "no half-ready", f"{row['name']} is called ready as {thing}")
        self.require(not thing.foreign, "no collateral", f"{row['name']} adopted {thing.id}")
        self.was_ready.add(thing.id)

    def all_recorded(self):
        for thing in self.ours():
            for row in self.rows_for(thing):
                if (row["phase"] != "gone" and row["id"] in (None, thing.id)) or row["unanswered"]:
                    break
            else:
                going = thing.deleted_at <= self.cloud.clock.now
                self.require(going, "no leak", f"nothing on record leads to {thing.id}")

    def all_moving(self):
        run = self.stack()["run"]
        rows = [r for r in self.rows.values() if run["only"] is None or r["name"] in run["only"]]
        unfinished = [
            r for r in rows if r["phase"] != "gone" and (r["phase"] != "ready" or r["retired"])
        ]
        if run["verdict"] is not None:
            if run["verdict"]["ending"] == "succeeded" and run["ended"] == self.cloud.clock.now:
                self.require(not unfinished, "no mute ending", f"success, with {unfinished}")
            stalled = [each for each in run["verdict"]["failures"] if each["step"] == "wait"]
            # A run of some resources may wait for one that it must not touch, and says so.
            self.require(
                not stalled or run["only"], "no stuck state", f"the run stalled: {stalled}"
            )
            return
        moving = any(row["owner"] or row["due"] for row in reversed(rows))
        self.require(moving, "no mute ending", f"run {run['number']} is open, and nothing moves")
        for row in unfinished:
            if row["owner"] and not row["budget"].get("deadline"):
                self.require(False, "no stuck state", f"no deadline: {row}")

    def ended(self, in_time):
        self.require(in_time, "no stuck state", "a run did not end though the faults had stopped")
        for (body,) in self.sql.execute("SELECT body FROM runs"):
            run = json.loads(body)
            verdict = run["verdict"]
            self.require(verdict, "no mute ending", f"run {run['number']} has no verdict")
            if verdict and verdict["ending"] == "failed":
                named = verdict["failures"] and all(each["cause"] for each in verdict["failures"])
                self.require(named, "no mute ending", f"no cause in {verdict}")

    def converged(self, resources):
        """After a successful run in fair weather, the cloud is what the file says."""
        self.cloud.clock.run(LAG)
        for promise, detail in self.differences(resources):
            self.require(False, promise, detail)

    def differences(self, resources):
        by_name = {}
        for thing in self.ours():
            if thing.resource not in resources:
                yield "no leak", f"{thing.id} is left over"
            if (twin := by_name.setdefault(thing.resource, thing)) is not thing:
                yield "no lasting duplicate", f"{twin.id} and {thing.id}"
        if missing := [name for name in resources if name not in by_name]:
            yield "converges", f"{missing} have no object"
            return

        def resolved(value):
            if isinstance(value, list):
                return ",".join(map(resolved, value))
            return by_name[value["get_resource"]].id if isinstance(value, dict) else value

        for name, resource in resources.items():
            wanted = {"label": "plain", "link": None, "port": None, "name": None, "parent": None}
            wanted |= {key: resolved(value) for key, value in resource["properties"].items()}
            thing = by_name[name]
            actual = {
                **thing.settings,
                "size": thing.size,
                "name": thing.name,
                "parent": thing.parent,
            }
            if actual != wanted or thing.error or thing.half_made or thing.sickness:
                yield "converges", f"{name} should be {wanted}, and is {thing}"
