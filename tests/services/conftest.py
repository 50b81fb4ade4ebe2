import json
from pathlib import Path

import pytest

from tests.cli.conftest import trueup, work  # noqa: F401
from tests.daemon.conftest import around, daemon  # noqa: F401

HERE = "$TRUEUP_NODE.$TRUEUP_PART"
_EFFECTS = {
    "start": f"touch up.{HERE}",
    "stop": f"rm -f up.{HERE}",
    "provision": f"echo $TRUEUP_LEADER > made.{HERE}",
    "unprovision": f"rm -f made.{HERE}",
}


@pytest.fixture
def site():
    """What the daemon's fixture asks for. Nothing is left here but files."""


def script(act):
    """It leaves a trace, and first runs the file `ACT.NODE.RESOURCE` if there is one."""
    note = f"echo {act} $TRUEUP_PART $TRUEUP_NODE >> trace"
    return f"{note}; if [ -e {act}.{HERE} ]; then . ./{act}.{HERE}; fi; {_EFFECTS[act]}"


def runnable(name, **more):
    scripts = {"start": script("start"), "stop": script("stop")}
    return {"name": name, **scripts, "status": f"test -e up.{HERE} || exit 3", **more}


def provisionable(name, **more):
    scripts = {act: script(act) for act in ("provision", "unprovision")}
    return {"name": name, **scripts, "provisioned": f"test -e made.{HERE} || exit 3", **more}


def service(*resources, nodes=("n1", "n2"), **properties):
    properties = {"every": 0.1, "settle": 0.2, "resources": resources, **properties}
    properties["nodes"] = [each if isinstance(each, dict) else {"name": each} for each in nodes]
    return {"type": "Trueup::Service", "properties": properties}


def write(*resources, others=None, **properties):
    """The stack `s`, with the service `app`."""
    document = {"resources": {"app": service(*resources, **properties), **(others or {})}}
    Path("s.yaml").write_text(json.dumps(document, indent=1))


def spoil(act, node, part, text="echo port 80 is in use >&2; exit 1"):
    Path(f"{act}.{node}.{part}").write_text(text)


def mend():
    for act in _EFFECTS:
        for each in Path().glob(f"{act}.*"):
            each.unlink()


def present(kind):
    """`NODE.RESOURCE` of all that is `up` or `made`."""
    return sorted(each.name.partition(".")[2] for each in Path().glob(f"{kind}.*"))


def trace():
    """The scripts that have run since the last time."""
    path = Path("trace")
    lines = path.read_text().splitlines() if path.exists() else []
    path.unlink(missing_ok=True)
    return lines
