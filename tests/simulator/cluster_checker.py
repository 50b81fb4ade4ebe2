"""What services promise, checked from the nodes and the raw rows alone."""

import json

from tests.simulator.checker import Checker
from tests.simulator.nodes import machine_of

# A renamed resource has a number after its name.
ESSENTIAL = ("disk", "web")


def kind_of(part):
    return part.rstrip("0123456789")


class ClusterChecker:
    require = Checker.require

    def __init__(self, cloud, connection):
        self.sql, self.broken = connection, None
        self.data_loss_allowed, self._told = False, 0
        self.network = self.author = None
        # Machine, service and resource of what was whole, and nobody has asked to have removed.
        self.precious = set()

    def committed(self, *, by_worker):
        vague = "SELECT text FROM events WHERE id > ? AND text LIKE '%nothing more can be done%'"
        for (text,) in self.sql.execute(vague, [self._told]):
            self.require(False, "no mute ending", text)
        (self._told,) = self.sql.execute("SELECT coalesce(max(id), 0) FROM events").fetchone()

    def running(self, service, *, stale=True):
        def up(node):
            return node.up if stale else node.up - node.stale

        return [node.name for node in self.network.nodes if _essentials(up(node), service)]

    def whole(self, service):
        nodes = self.network.nodes
        return [node.name for node in nodes if _essentials(node.up, service) == set(ESSENTIAL)]

    def in_force(self, service, machine):
        """The names of the resources that Trueup looks after there."""
        instances = self.stored().get(service, {"instances": {}})["instances"].values()
        here = (each for each in instances if machine_of(each["node"]["host"]) == machine)
        return {part["name"] for each in here for part in each["resources"]}

    def came_up(self, service):
        on = self.running(service, stale=False)
        self.require(len(on) <= self.author.target, "never on two nodes", f"{service} is on {on}")

    def began(self, machine, act, part, env):
        network, service = self.network, env["TRUEUP_RESOURCE"]
        if act == "fence":
            nodes = [node for node in network.nodes if self.in_force(service, node.name)]
            reached = sum(map(network.reaches, nodes))
            detail = f"{part} is fenced by a worker that reaches {reached} nodes"
            self.require(2 * reached >= len(nodes), "no collateral", detail)
            answers = network.reaches(network.machines[part])
            self.require(not answers, "no collateral", f"{part} is fenced though it answers")
        elif act == "start":
            ready = kind_of(part) != "disk" or (service, part) in machine.made
            self.require(ready, "no half-ready", f"{service} starts unprovisioned")
        elif act == "unprovision":
            lost = (machine.name, service, part) in self.precious
            self.require(not lost, "no collateral", f"{part} is unprovisioned on {machine.name}")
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


def _essentials(things, service):
    return {kind_of(part) for owner, part in things if owner == service} & set(ESSENTIAL)
