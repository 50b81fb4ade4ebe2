"""A group's promises, checked at each change in the cloud. It shares no code with the engine.

A slot is one index of the group. Its server is the object that takes traffic.
"""

import json
import math

from tests.simulator.checker import Checker
from tests.simulator.hooks import BAD_SIZE

# Less than an hour, since a replacement reaches the cloud some time after it is counted.
_WINDOW = 3000


def slot_of(name):
    return int(name.split(".")[1]) if name.startswith("g.") else None


def part_of(thing):
    return "server" if thing.resource.count(".") == 1 else thing.resource.split(".")[-1]


def share(value, size, rounded):
    return rounded(size * int(value[:-1]) / 100) if isinstance(value, str) else value


class FleetChecker(Checker):
    def __init__(self, cloud, connection):
        super().__init__(cloud, connection)
        cloud.on_change = self.reconfigured
        self.author = self.wishes = self.run = None
        self.roster = []
        # The widest bounds since the last run that succeeded: what was begun under them goes on.
        self.most = self.most_down = self.at_once = self.hourly = 0
        # Servers: when each first passed its check; that have served; that serve; drained ones.
        self.passed, self.served, self.serving, self.drained = {}, set(), set(), set()
        # Servers that fate has harmed, or that the operator has dismissed.
        self.struck, self.dismissed = set(), set()
        # Slots: that Trueup has taken out of service; harmed outside any run; being healed.
        self.down, self.harmed, self.healing = set(), set(), set()
        self.heals, self.given_up = [], {}
        self._revision = None

    def committed(self, *, by_worker):
        stack = self.stack()
        if stack["revision"] != self._revision:
            self._read_revision(stack["revision"])
        self.run = stack["run"]
        if self.run["verdict"] is None:
            # What somebody has asked for draws on no budget.
            self.harmed.clear()
            self.healing.clear()
        elif self.run["verdict"]["ending"] == "succeeded" and self.run["only"] is None:
            self._set_bounds(afresh=True)
        super().committed(by_worker=by_worker)

    def _read_revision(self, number):
        self._revision = number
        (body,) = self.sql.execute(
            "SELECT body FROM revisions WHERE number = ?", [number]
        ).fetchone()
        revision = json.loads(body)
        names = revision["definition"]["resources"]
        self.roster = sorted({slot_of(name) for name in names} - {None})
        if revision["source"]:
            self.wishes = json.loads(json.loads(revision["source"])["description"])
        leaving = (t for t in self.ours() if slot_of(t.resource) not in self.roster)
        self.dismissed |= {thing.id for thing in leaving}
        self.down &= set(self.roster)
        self._set_bounds(afresh=False)

    def _set_bounds(self, *, afresh):
        wishes, size, shape = self.wishes, len(self.roster), self.author.shape
        surge = share("25%" if wishes["surge"] is None else wishes["surge"], size, math.ceil)
        down = share(wishes["unavailable"] or 0, size, math.floor)
        budget = shape["budget"]
        if shape["heat"]:
            surge, down, budget = wishes["batch"], wishes["batch"], {}
        if self.author.takes_members_down or not surge:
            down = max(down, 1)
        at_once = budget.get("max_healing", math.ceil(size / 10))
        bounds = (size + surge, down, at_once, budget.get("max_heals_per_hour", max(size, 5)))
        if not afresh:
            bounds = map(max, bounds, (self.most, self.most_down, self.at_once, self.hourly))
        self.most, self.most_down, self.at_once, self.hourly = bounds

    def changed(self, before, row):
        super().changed(before, row)
        if row["name"].count(".") != 1 or slot_of(row["name"]) is None:
            return
        server = row["attributes"].get("server", row["id"])
        if row["phase"] == "ready" and not (row["retired"] or row["rolling"] or row["cordoned"]):
            self._serves(self.cloud.things[server])
        if row["healing"] and row["was_ready"] and row["broken"] and not before["broken"]:
            # One check that fails alone cannot be told from one member that is ill.
            self.given_up[server] = self.cloud.clock.now
            fair = server in self.struck or len(self.roster) < 2
            fair |= self.cloud.things[server].size == BAD_SIZE
            self.require(fair, "outage", f"{server} is given up on, and was never harmed")

    def _serves(self, server):
        slot = slot_of(server.resource)
        if server.id not in self.served and self.author.shape["health"]:
            steady = self.cloud.clock.now - self.passed.get(server.id, math.inf)
            proven = steady >= self.author.shape["min_ready"]
            self.require(proven, "readiness", f"{server.id} counts, and has not proved itself")
        self.require(server.id not in self.drained, "drain", f"{server.id} is drained, and counts")
        if server.id not in self.served:
            self.harmed.discard(slot)
            self.healing.discard(slot)
        self.served.add(server.id)
        self.serving.add(server.id)
        self.down.discard(slot)

    def probed(self, thing, cause):
        if cause is None:
            self.passed.setdefault(thing.id, self.cloud.clock.now)

    def strike(self, thing):
        """Fate harms a server, or the part that it cannot do without."""
        server = self.cloud.things[thing.parent] if part_of(thing) == "mount" else thing
        self.struck.add(server.id)
        if self.run["verdict"] is not None and server.id in self.serving:
            self.harmed.add(slot_of(thing.resource))

    def created(self, thing):
        super().created(thing)
        if slot_of(thing.resource) is None:
            return
        alike = (t for t in self.ours() if slot_of(t.resource) is not None)
        # What an unanswered create leaves behind is beyond any bound, until it is found.
        uids = {
            t.uid
            for t in alike
            if part_of(t) == part_of(thing) and self.rows[t.uid]["phase"] != "gone"
        }
        detail = f"{thing.id} makes {len(uids)} of its kind, and {self.most} may exist"
        self.require(len(uids) <= self.most, "surge", detail)

    def reconfigured(self, thing, settings):
        if thing.resource == "lb":
            for id in filter(None, (settings.get("label") or "").split(",")):
                self.require(id in self.served, "readiness", f"lb is pointed at {id} too soon")
        elif thing.id in self.serving and settings.items() - thing.settings.items():
            row = self.rows[thing.uid]
            rebooted = thing.kind == "rebooting" and "label" in settings
            if rebooted and not row["earlier"]:
                # Drift, or the late request of a dead worker.
                self.strike(thing)
            elif rebooted or settings.get("port", "") is None:
                self._taken_down(thing)

    def draining(self, server):
        self.cloud.log(f"hook: draining {server.id}")
        self.drained.add(server.id)
        self._taken_down(server)

    def deleted(self, thing):
        super().deleted(thing)
        if slot_of(thing.resource) is None or part_of(thing) not in ("server", "mount"):
            return
        server = self.cloud.things[thing.parent] if part_of(thing) == "mount" else thing
        if thing.id not in self.was_ready or self.cloud.clock.now >= server.deleted_at:
            return
        if self.author.shape["drain"] and server.id in self.served - self.struck:
            self.require(server.id in self.drained, "drain", f"{thing.id} goes undrained")
        if server is thing and thing.sickness == "lasting":
            self._healed(slot_of(thing.resource))
        self._taken_down(server)

    def _taken_down(self, server):
        if server.id not in self.serving:
            return
        self.serving.discard(server.id)
        if server.id in self.given_up:
            # A reader gets a minute to let go of one that is ill.
            if self.cloud.clock.now < min(self.given_up[server.id] + 60, server.deleted_at):
                self._require_let_go(server)
            return
        if server.id in self.struck or server.size == BAD_SIZE:
            return
        self._require_let_go(server)
        slot = slot_of(server.resource)
        relieved = any(self.cloud.things[id].resource == server.resource for id in self.serving)
        if not relieved and slot in self.roster and server.id not in self.dismissed:
            self.down.add(slot)
            detail = f"with {server.id}, {sorted(self.down)} are down, and {self.most_down} may be"
            self.require(len(self.down) <= self.most_down, "availability", detail)

    def _require_let_go(self, server):
        # Whoever reads a ResourceGroup moves once, at the end.
        for lb in () if self.author.shape["heat"] else self.ours():
            if lb.resource == "lb" and lb.id in self.was_ready and lb.deleted_at == math.inf:
                listed = [server.id in (s["label"] or "").split(",") for _, s in lb.history]
                # A late request can list it again, which is drift.
                let_go = True not in listed or False in listed[listed.index(True) :]
                self.require(let_go, "traffic", f"{server.id} stops while lb points at it")

    def _healed(self, slot):
        if slot not in self.harmed or slot in self.healing:
            return
        now = self.cloud.clock.now
        self.healing.add(slot)
        self.heals = [*(at for at in self.heals if at > now - _WINDOW), now]
        detail = f"{sorted(self.healing)} are being healed, and {len(self.heals)} were this hour"
        kept = len(self.healing) <= self.at_once and len(self.heals) <= self.hourly
        self.require(kept, "budget", detail)
