"""What services promise, checked from the nodes and the raw rows alone."""

import json

from tests.simulator.checker import Checker

ESSENTIAL = ("disk", "web")


class ClusterChecker:
    require = Checker.require

    def __init__(self, cloud, connection):
        self.sql, self.broken = connection, None
        self.data_loss_allowed, self._told = False, 0
        self.network = self.author = None

    def committed(self, *, by_worker):
        vague = "SELECT text FROM events WHERE id > ? AND text LIKE '%nothing more can be done%'"
        for (text,) in self.sql.execute(vague, [self._told]):
            self.require(False, "no mute ending", text)
        (self._told,) = self.sql.execute("SELECT coalesce(max(id), 0) FROM events").fetchone()

    def running(self, service, *, stale=True):
        return [
            node.name
            for node in self.network.nodes
            if any(
                (service, part) in node.up - (set() if stale else node.stale) for part in ESSENTIAL
            )
        ]

    def whole(self, service):
        nodes = self.network.nodes
        return [node.name for node in nodes if all((service, p) in node.up for p in ESSENTIAL)]

    def came_up(self, service):
        on = self.running(service, stale=False)
        self.require(len(on) <= self.author.target, "never on two nodes", f"{service} is on {on}")

    def began(self, machine, act, part, env):
        network, service = self.network, env["TRUEUP_RESOURCE"]
        if act == "fence":
            reached = sum(map(network.reaches, network.nodes))
            detail = f"{part} is fenced by a worker that reaches {reached} nodes"
            self.require(2 * reached >= len(network.nodes), "no collateral", detail)
            answers = network.reaches(network.machines[part])
            self.require(not answers, "no collateral", f"{part} is fenced though it answers")
        elif act == "start":
            ready = part != "disk" or (service, part) in machine.made
            self.require(ready, "no half-ready", f"{service} starts unprovisioned")
        elif act == "provision" and env["TRUEUP_LEADER"] == "0":
            exists = any((service, part) in node.made for node in network.nodes)
            self.require(exists, "leader first", f"{machine.name} follows nobody")

    def stored(self):
        rows = self.sql.execute("SELECT body FROM services WHERE body IS NOT NULL")
        return {each["name"]: each for each in (json.loads(body) for (body,) in rows)}

    def is_explained(self, service):
        """It is as wished, or is being worked on, or says what it waits for."""
        row = self.stored().get(service)
        if row is None or row["frozen"] or row["wish"] == "none" or row["waits"]:
            return True
        if row["wish"] == "down":
            return not self.running(service, stale=False)
        return len(self.whole(service)) >= self.author.target
