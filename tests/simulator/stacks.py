"""Random stacks, and random edits to them."""

import copy
import itertools
import json

TYPES = ["Tokenless", "Tokenless", "Token", "Token", "Data", "Unmarked", "Script"]


class Author:
    """A resource refers only to ones before it, so no edit makes a cycle."""

    def __init__(self, random):
        self.random = random
        self.resources = {}
        self._numbers = itertools.count()
        for _ in range(random.randint(2, 6)):
            self._add()

    def text(self):
        return json.dumps({"resources": self.resources}, indent=1)

    def edit(self):
        self.resources = copy.deepcopy(self.resources)
        edits = [self._resize, self._resize, self._relabel, self._relink, self._add, self._remove]
        for _ in range(self.random.randint(1, 3)):
            self.random.choice([*edits, self._rename])()

    def _add(self):
        name, chance = f"r{next(self._numbers)}", self.random.random
        kind, earlier = self.random.choice(TYPES), list(self.resources)
        resource = {"type": f"Sim::{kind}", "properties": {"size": 1}}
        properties = resource["properties"]
        if kind == "Unmarked" or chance() < 0.25:
            properties["name"] = name
        if kind in ("Tokenless", "Token") and chance() < 0.4:
            properties["port"] = name
        for key, likelihood in (("parent", 0.5), ("link", 0.3)):
            if earlier and chance() < likelihood:
                properties[key] = {"get_resource": self.random.choice(earlier)}
        if earlier and chance() < 0.15:
            resource["contained_in"] = self.random.choice(earlier)
        if chance() < 0.2:
            resource["retries"] = 2
        self.resources[name] = resource

    def _any(self):
        return self.resources[self.random.choice(list(self.resources))]["properties"]

    def _resize(self):
        self._any()["size"] = self.random.randint(1, 3)

    def _relabel(self):
        self._any()["label"] = self.random.choice(["red", "green", "blue"])

    def _relink(self):
        names = list(self.resources)
        index = self.random.randrange(len(names))
        key = self.random.choice(["link", "link", "parent"])
        target = {"get_resource": self.random.choice(names[:index])} if index else None
        self.resources[names[index]]["properties"][key] = target

    def _unused(self):
        text = json.dumps(list(self.resources.values()))
        used = [n for n in self.resources if f'resource": "{n}"' in text or f'in": "{n}"' in text]
        return self.random.choice([name for name in self.resources if name not in used])

    def _remove(self):
        if len(self.resources) > 1:
            del self.resources[self._unused()]

    def _rename(self):
        """The new resource wants the claims that the old one holds."""
        self.resources[f"r{next(self._numbers)}"] = self.resources.pop(self._unused())


class RashAuthor(Author):
    """Also makes the edits after which two resources each need what the other has."""

    def edit(self):
        super().edit()
        if len(self.resources) > 1:
            self.random.choice([self._swap, self._swap, self._invert, self._retype])()

    def _swap(self):
        """Two trade their names or their ports, or one hands its own to one that had none."""
        key = self.random.choice(["name", "port"])
        kinds = {"Sim::Tokenless", "Sim::Token"} | ({"Sim::Script"} if key == "name" else set())
        able = [each["properties"] for each in self.resources.values() if each["type"] in kinds]
        if len(able) > 1:
            one, other = self.random.sample(able, 2)
            one[key], other[key] = other.get(key), one.get(key)

    def _invert(self):
        """One that nothing uses goes first, and what it used now uses it."""
        name = self._unused()
        resource = self.resources.pop(name)
        self.resources = {name: resource, **self.resources}
        resource.pop("contained_in", None)
        for key in ("parent", "link"):
            if used := resource["properties"].pop(key, None):
                user = self.resources[used["get_resource"]]["properties"]
                user[self.random.choice(["parent", "link"])] = {"get_resource": name}

    def _retype(self):
        resource = self.resources[self.random.choice(list(self.resources))]
        if resource["type"] != "Sim::Unmarked":
            resource["type"] = self.random.choice(["Sim::Tokenless", "Sim::Token"])
