"""Generates calls of Heat's functions, mistaken ones among them."""

import json
import random

WORDS = ("", "a", "b", "ab", "abc", "a,b", "x y", "$a", "%b%", "1", "é", "A/b?c", "a:b@c", '"q"')
KEYS = ("a", "b", "ab", "abc", "$a", "%b%", "k")
QUERIES = (
    "$.data",
    "$.data.len()",
    "$.data.select(str($))",
    "$.data.where($ != null).distinct()",
    "$.data.first(none)",
    "$.data.sum()",
    "$.data.orderBy($)",
    "$.data.flatten()",
    "$.data.zip($.data)",
    "$.data.join('-')",
    "dict(all => $.data)",
    "range(300).toList()",
)


class Calls:
    """`write(name, give)` writes one call. `give(value)` says how an argument is to reach it."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        self.pick = self._random.choice

    def some(self, make, most=3, least=0):
        return [make() for _ in range(self._random.randint(least, most))]

    def word(self):
        return self.pick(WORDS)

    def text(self):
        return self.pick(("", ",", " ")).join(self.some(self.word, 5))

    def scalar(self):
        return self.pick((self.word(), self.word(), self.pick((0, 1, -2, 1.5, True, False, None))))

    def value(self, depth=2):
        kind = self.pick("sssslm" if depth else "s")
        if kind == "l":
            return self.some(lambda: self.value(depth - 1))
        return self.mapping(lambda: self.value(depth - 1)) if kind == "m" else self.scalar()

    def mapping(self, make=None, least=0):
        return {key: (make or self.value)() for key in self.some(lambda: self.pick(KEYS), 3, least)}

    def items(self):
        return self.some(self.pick((self.word, self.value)), 4)

    def mostly(self, make):
        """Now and then, something of another kind."""
        return self.pick([make] * 10 + [self.value, lambda: None])()

    def write(self, name, give):
        if name.startswith("str_replace"):
            params = self.mostly(self.mapping)
            return {name: {"template": give(self.mostly(self.text)), "params": give(params)}}
        if name.startswith("list_concat"):
            return {name: [give(each) for each in self.some(lambda: self.mostly(self.items))]}
        return {name: getattr(self, f"_{name}")(give)}

    def _get_param(self, give):
        path = self.some(lambda: self.pick((*KEYS[:3], 0, 1, -1, "0", "1")), 2, 1)
        return [*give.parameter(self.pick((self.mapping, self.items))()), *map(give, path)]

    def _list_join(self, give):
        lists = self.some(lambda: self.mostly(self.items), 2, 1)
        return [give(self.word()), *map(give, lists)]

    def _str_split(self, give):
        index = self.some(lambda: self.pick((0, 1, -1, 5, "1", "x")), 1)
        return [give(self.pick(",, a")), give(self.mostly(self.text)), *map(give, index)]

    def _repeat(self, give):
        lists = self.mapping(lambda: self.mostly(lambda: self.some(self.word)), least=1)
        template = self.pick((self.text, self.mapping, self.items))()
        given = {"for_each": {k: give(v) for k, v in lists.items()}, "template": give(template)}
        return given | self.pick(({}, {"permutations": True}, {"permutations": False}))

    def _digest(self, give):
        algorithm = self.pick(("md5", "sha1", "sha224", "SHA256", "sha384", "sha512", "none"))
        return [give(algorithm), give(self.mostly(self.text))]

    def _map_merge(self, give):
        return [give(each) for each in self.some(lambda: self.mostly(self.mapping))]

    def _map_replace(self, give):
        changes = {
            "keys": self.mapping(lambda: self.pick(KEYS)),
            "values": {word: self.value() for word in self.some(self.word, 6)},
        }
        changes.pop(self.pick(("keys", "values", "", "")), None)
        return [give(self.mostly(self.mapping)), give(changes)]

    def _filter(self, give):
        return [give(self.mostly(self.items)), give(self.mostly(self.items))]

    def _contains(self, give):
        return [give(self.scalar()), give(self.mostly(self.items))]

    def _make_url(self, give):
        parts = {
            "scheme": self.pick(("http", "https", "", "a:b")),
            "username": self.word(),
            "password": self.word(),
            "host": self.pick(("example.test", "::1", "[::1]", "192.0.2.1", "", "x y")),
            "port": self.pick((80, "8080", 65535, 0, 70000, "x")),
            "path": self.pick(("/", "")) + self.text(),
            "query": self.mapping(self.scalar),
            "fragment": self.word(),
        }
        return {key: give(value) for key, value in parts.items() if self.pick((0, 1, 1))}

    def _yaql(self, give):
        return {"expression": self.pick(QUERIES), "data": give(self.items())}


FUNCTIONS = (
    "contains",
    "digest",
    "filter",
    "get_param",
    "list_concat",
    "list_concat_unique",
    "list_join",
    "make_url",
    "map_merge",
    "map_replace",
    "repeat",
    "str_replace",
    "str_replace_strict",
    "str_replace_vstrict",
    "str_split",
    "yaql",
)


class Case:
    """One call. Its arguments come from a parameter, so that if they are mistaken, Heat fails one
    output and not the whole stack."""

    def __init__(self, name, function, calls):
        self.name = name
        self.arguments = []
        self.call = calls.write(function, self)

    def __call__(self, value):
        return {"get_param": self.parameter(value)}

    def parameter(self, value):
        self.arguments.append(value)
        return [self.name, len(self.arguments) - 1]

    def __repr__(self):
        return f"{self.call} of {self.arguments}"


def generate(seed, each):
    calls = Calls(seed)
    return [Case(f"{name}_{n}", name, calls) for name in FUNCTIONS for n in range(each)]


def template(cases):
    return json.dumps(
        {
            "heat_template_version": "2021-04-16",
            "parameters": {c.name: {"type": "json", "default": c.arguments} for c in cases},
            "resources": {},
            "outputs": {case.name: {"value": case.call} for case in cases},
        }
    )
