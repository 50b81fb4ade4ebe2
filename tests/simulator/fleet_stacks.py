"""Random stacks around the group `g`, random edits to them, and what each should come to."""

import json

from tests.simulator.hooks import BAD_SIZE

SURGES = [None, 0, 1, 1, 2, "50%"]
UNAVAILABLES = [None, None, 0, 1, 2, "50%"]


def ref(name):
    return {"get_resource": name}


def thing(kind, keys=None, **properties):
    return {"type": f"Sim::{kind}", "properties": {"size": 1, **properties}, **(keys or {})}


class FleetAuthor:
    """`shape` never changes within a story. `wishes` are what the edits change."""

    def __init__(self, random):
        self.random = random
        pick, chance = random.choice, random.random
        health = {"run": "probe", "every": pick([5, 10]), "grace": pick([0, 10, 40]), "timeout": 5}
        if chance() < 0.4:
            health["repair"] = "repair"
        heat = chance() < 0.15
        kind = pick(["Token", "Token", "Tokenless", "Script", "Rebooting"])
        self.shape = {
            "heat": heat,
            "timeout": 60,
            "kind": kind,
            "nested": chance() < 0.4,
            "claim": pick([None, None, "name", None if kind == "Script" else "port"]),
            "health": health if chance() < 0.8 else None,
            "drain": not heat and chance() < 0.6,
            "min_ready": pick([0, 0, 4]),
            "reader": chance() < 0.7,
            "follower": chance() < 0.3,
            "budget": pick([{}, {}, {"max_healing": 2}, {"max_heals_per_hour": 2}]),
        }
        self.wishes = {"count": random.randint(1, 5), "size": 1, "label": "plain", "base": 1}
        self._rebound()

    @property
    def takes_members_down(self):
        return bool(self.shape["claim"]) or self.shape["kind"] == "Rebooting"

    def edit(self):
        edits = [self._resize, self._resize, self._relabel, self._recount, self._rebound]
        for _ in range(self.random.randint(1, 2)):
            self.random.choice([*edits, self._rebase, self._spoil])()

    def mend(self):
        if self.wishes["size"] == BAD_SIZE:
            self.wishes["size"] = 1

    def text(self):
        resources = {"g": self._heat_group() if self.shape["heat"] else self._group()}
        if self.shape["reader"]:
            listed = {"get_attr": ["g", "server" if self.shape["nested"] else "refs"]}
            resources["lb"] = thing("Token", {"retries": 3}, label={"list_join": [",", listed]})
        if self.shape["follower"]:
            resources["after"] = thing("Token", {"retries": 3, "depends_on": "g"})
        # The checker reads the wishes back from whichever revision the store holds.
        return json.dumps({"description": json.dumps(self.wishes), "resources": resources})

    def member_text(self):
        values = {name: {"get_param": name} for name in ("size", "label", "base", "claim")}
        kinds = {"size": "number", "base": "number", "label": "string", "claim": "string"}
        template = {
            "parameters": {name: {"type": kind} for name, kind in kinds.items()},
            "resources": self._parts(values, ""),
            "outputs": {"server": {"value": ref("server")}},
        }
        return json.dumps(template)

    def expected(self, wishes, roster):
        """The objects that there should be, as plain resources."""
        resources, nested = {}, self.shape["nested"]
        for index in roster:
            values = wishes | {"claim": f"c{index}"}
            if nested:
                parts = self._parts(values, f"g.{index}.")
                resources |= {f"g.{index}.{name}": part for name, part in parts.items()}
            else:
                resources[f"g.{index}"] = self._server(values)
        if self.shape["reader"]:
            servers = [ref(f"g.{index}{'.server' * nested}") for index in roster]
            resources["lb"] = thing("Token", label=servers)
        if self.shape["follower"]:
            resources["after"] = thing("Token")
        return resources

    def _server(self, values, **more):
        if self.shape["claim"]:
            more[self.shape["claim"]] = values["claim"]
        return thing(self.shape["kind"], size=values["size"], label=values["label"], **more)

    def _parts(self, values, prefix):
        return {
            "base": thing("Token", size=values["base"]),
            "disk": thing("Data"),
            "server": self._server(values, parent=ref(f"{prefix}base")),
            "mount": thing("Token", parent=ref(f"{prefix}server"), link=ref(f"{prefix}disk")),
        }

    def _member(self):
        values = {name: self.wishes[name] for name in ("size", "label", "base")}
        values["claim"] = "c%index%"
        nested = {"type": "node.yaml", "properties": values}
        return nested if self.shape["nested"] else self._server(values)

    def _keys(self):
        return {key: self.shape[key] for key in ("timeout", "health") if self.shape[key]}

    def _group(self):
        shape, wishes = self.shape, self.wishes
        properties = {
            "size": wishes["count"],
            "member": self._member(),
            "max_surge": wishes["surge"],
            "max_unavailable": wishes["unavailable"],
            "min_ready": shape["min_ready"],
            "drain": {"run": "drain", "timeout": 20} if shape["drain"] else None,
            **shape["budget"],
        }
        given = {name: value for name, value in properties.items() if value is not None}
        return {"type": "Trueup::Group", "properties": given, **self._keys()}

    def _heat_group(self):
        batch = {"max_batch_size": self.wishes["batch"], "pause_time": self.shape["min_ready"]}
        return {
            "type": "OS::Heat::ResourceGroup",
            "properties": {"count": self.wishes["count"], "resource_def": self._member()},
            "update_policy": {"rolling_update": batch, "batch_create": batch},
            **self._keys(),
        }

    def _resize(self):
        self.wishes["size"] = self.random.randint(1, 3)

    def _rebase(self):
        self.wishes["base"] = self.random.randint(1, 3)

    def _spoil(self):
        if self.shape["health"]:
            self.wishes["size"] = BAD_SIZE

    def _relabel(self):
        self.wishes["label"] = self.random.choice(["red", "green", "plain"])

    def _recount(self):
        self.wishes["count"] = self.random.randint(1, 6)

    def _rebound(self):
        pick = self.random.choice
        surge, unavailable = pick(SURGES), pick(UNAVAILABLES)
        if unavailable == 0 and (surge == 0 or self.takes_members_down):
            unavailable = 1
        self.wishes |= {"surge": surge, "unavailable": unavailable, "batch": pick([1, 2])}
