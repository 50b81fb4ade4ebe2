"""A group whose members are real files, run through the command in this process."""

import json
from pathlib import Path

import pytest

from tests.cli.conftest import trueup, work  # noqa: F401
from tests.cli.stacks import file, write


class Fleet:
    """The stack `app`. Member N of the group is the file `world/N`, and `list` names them all."""

    def __init__(self, command):
        self.command = command

    def write(self, size, *, name="g", member=None, keys=None, others=None, **properties):
        member = member or file("world/%index%")
        properties = {"size": size, "member": member, **properties}
        group = {"type": "Trueup::Group", "properties": properties, **(keys or {})}
        listing = file("list", {"list_join": [" ", {"get_attr": [name, "names"]}]})
        write(**{name: group}, list=listing, **(others or {}))

    def apply(self, *options, code=0):
        return self.command("apply", "app.yaml", "--yes", "--json", *options, code=code).json

    def applied(self, size, *options, **details):
        self.write(size, **details)
        return self.apply(*options)

    def scale(self, size, *options, code=0):
        return self.command("scale", "app/g", size, "--yes", "--json", *options, code=code).json

    def indexes(self):
        found = sorted({int(path.name.split(".")[0]) for path in Path("world").glob("*")})
        listed = Path("list").read_text().split()
        assert [int(name.rpartition(".")[2]) for name in listed] == found
        return found

    def nested(self, *parts, content="text"):
        """A member made of the files `world/N.PART`."""
        resources = {
            part: file({"list_join": ["", ["world/", {"get_param": "n"}, f".{part}"]]}, content)
            for part in parts
        }
        template = {"parameters": {"n": {"type": "string"}}, "resources": resources}
        Path("node.yaml").write_text(json.dumps(template))
        return {"type": "node.yaml", "properties": {"n": "%index%"}}


def touched(document):
    """What a run set out to do to the files in `world`."""
    return {
        each["resource"]: each["action"]
        for each in document["actions"]
        if each["type"] == "Trueup::File" and each["resource"] != "list"
    }


@pytest.fixture
def fleet(trueup):  # noqa: F811
    return Fleet(trueup)
