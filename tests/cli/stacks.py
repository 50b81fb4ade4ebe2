"""Small stacks of real scripts and files, written to the working folder."""

import json
from pathlib import Path

# Runs until the test, or its fixture, makes the file `go`.
HELD = "touch begun; until [ -e go ]; do sleep 0.05; done"


def command(create="true", depends_on=(), keys=None, **properties):
    properties = {"create": create, **properties}
    resource = {"type": "Trueup::Command", "depends_on": list(depends_on), "properties": properties}
    return resource | (keys or {})


def file(path, content="text", **keys):
    return {"type": "Trueup::File", "properties": {"path": path, "content": content}, **keys}


def write(outputs=None, parameters=None, **resources):
    template = {
        "parameters": parameters or {},
        "resources": resources,
        "outputs": {name: {"value": value} for name, value in (outputs or {}).items()},
    }
    Path("app.yaml").write_text(json.dumps(template, indent=1, ensure_ascii=False), "utf-8")
