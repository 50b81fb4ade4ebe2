"""What a pool promises, checked from the cloud and the raw rows."""

from collections import Counter

from tests.simulator.checker import Checker, read
from trueup.model.pools import Machine, Pool, Ticket

_KINDS = {"tickets": Ticket, "machines": Machine, "pools": Pool}


class FarmChecker(Checker):
    author = None

    def __init__(self, cloud, connection):
        super().__init__(cloud, connection)
        self.destroying = False
        self.condemned, self.released = set(), set()
        self._seqs = Counter()
        # Things whose last check failed, and when that was; and the tickets that each has served.
        self._failing, self._served = {}, {}
        self._known, self._sacrificed, self.blindings = {}, {}, 0

    def tickets(self, *states):
        return [each for each in self._bodies("tickets") if each["state"] in states]

    def machines(self):
        return [each for each in self._bodies("machines") if each["state"] != "gone"]

    def summary(self):
        machines = [(each["head"], each["state"], each["trouble"]) for each in self.machines()]
        return f"{machines}, in the cloud {[(each.id, each.resource) for each in self.ours()]}"

    def is_at_rest(self):
        wanted = {name: pool["max_prealloc"] for name, pool in self.author.pools.items()}
        things = self.ours()
        sizes = {n: p["member"]["properties"]["size"] for n, p in self.author.pools.items()}
        sound = all(t.size == sizes.get(_pool_of(t)) and not t.sickness for t in things)
        free = [each["state"] for each in self.machines()] == ["free"] * len(things)
        return sound and free and Counter(map(_pool_of, things)) == +Counter(wanted)

    def probed(self, thing, cause):
        if cause is None:
            self._failing.pop(thing.id, None)
        else:
            self._failing[thing.id] = self.cloud.clock.now

    def committed(self, *, by_worker):
        for stack in ("sim", "sim/pools"):
            query = "SELECT seq, body FROM incarnations WHERE stack = ? AND seq > ?"
            for seq, body in self.sql.execute(query, [stack, self._seqs[stack]]).fetchall():
                self._seqs[stack] = max(self._seqs[stack], seq)
                self.read_row(body)
        self.all_recorded()
        query = "SELECT seq, body FROM tickets WHERE seq > ? ORDER BY id"
        for seq, body in self.sql.execute(query, [self._seqs["tickets"]]).fetchall():
            ticket, self._seqs["tickets"] = read(Ticket, body), max(self._seqs["tickets"], seq)
            before, self._known[ticket["id"]] = self._known.get(ticket["id"], {}), ticket
            if ticket["state"] != before.get("state"):
                self._ticket_moved(ticket)

    def created(self, thing):
        super().created(thing)
        # One whose create went unanswered may land after its slot has been given up.
        recorded = [t for t in self.ours() if any(r["phase"] != "gone" for r in self.rows_for(t))]
        uids = {t.uid for t in recorded if _pool_of(t) == _pool_of(thing)}
        self.require(len(uids) <= 4, "within max", f"{thing.id} is one too many: {self.summary()}")

    def deleted(self, thing):
        holder = self._served.get(thing.id, [None])[-1]
        lent = holder is not None and self._known[holder]["state"] == "lent"
        detail = f"{thing.id} is deleted under ticket {holder}"
        self.require(not lent or thing.id in self._failing, "no collateral", detail)
        if thing.id in self._failing and thing.id in self.was_ready and lent:
            self._note_loss(thing)

    def _ticket_moved(self, ticket):
        if ticket["state"] == "lent":
            self._lent(ticket, self.cloud.things[ticket["attributes"]["id"]])
        elif ticket["state"] == "failed":
            thing = self.cloud.things[ticket["attributes"]["id"]]
            lost = thing.deleted_at <= self.cloud.clock.now
            if not (lost or self.destroying or ticket["machine"] in self.condemned):
                self._note_loss(thing)

    def _note_loss(self, thing):
        """A check that fails for all may cost a pool one sound machine, and no second."""
        if thing.sickness is None:
            first = self._sacrificed.setdefault((_pool_of(thing), self.blindings), thing)
            excused = thing.id in self._failing and (first is thing or self._was_alone(thing))
            self.require(excused, "no collateral", f"{thing.id} was sound, and lent")

    def _lent(self, ticket, thing):
        what = f"{thing.id} is lent to ticket {ticket['id']}"
        self.require(thing.id in self.was_ready, "no half-ready", f"{what}, and was never ready")
        ill = any(
            row["illness"] or row["broken"] or row["dying"]
            for row in self.rows_for(thing)
            if not row["retired"]
        )
        self.require(not ill, "no dead loan", f"{what}, though known to be ill")
        earlier = [self._known[id] for id in self._served.setdefault(thing.id, [])]
        holders = [each["id"] for each in earlier if each["state"] != "closed"]
        self.require(not holders, "one holder", f"{what}, and to {holders}")
        strangers = [
            t["id"] for t in earlier if t["sandbox"] is None or t["sandbox"] != ticket["sandbox"]
        ]
        self.require(not strangers, "one sandbox", f"{what}, after {strangers}")
        if (
            earlier
            and "release" in self.author.pools.get(_pool_of(thing), {})
            and _pool_of(thing) == "a"
        ):
            self.require(thing.id in self.released, "released", f"{what} with no release")
        self.released.discard(thing.id)
        self._served[thing.id].append(ticket["id"])

    def _was_alone(self, thing):
        """While most of its neighbours pass, a broken check cannot be told from a dead machine."""
        peers = [t for t in self.ours() if t is not thing and _pool_of(t) == _pool_of(thing)]
        failing = [t for t in peers if t.id in self._failing and t.id in self.was_ready]
        return 2 * (len(failing) + 1) <= len(peers) + 1

    def _bodies(self, table):
        return [
            read(_KINDS[table], body) for (body,) in self.sql.execute(f"SELECT body FROM {table}")
        ]


def _pool_of(thing):
    return thing.resource.partition(".")[0]
