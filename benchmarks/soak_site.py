"""What the soak runs on: its provider, which a census asks apart from the store, and its stacks."""

import json
import shutil
from pathlib import Path

FAULTS = [
    f"{act}-{how}"
    for act in ("create", "delete", "check", "start", "stop")
    for how in ("fails", "hangs")
]
_TIMEOUT = 5


class Site:
    def __init__(self, folder):
        self.folder = folder
        for kind in "machines", "up", "disks", "faults":
            (folder / kind).mkdir(parents=True)

    def census(self):
        return {kind: set(self._names(kind)) for kind in ("machines", "up", "disks")}

    def broken_promises(self):
        path = self.folder / "broken"
        return path.read_text().splitlines() if path.exists() else []

    def set_fault(self, name):
        """In place of the one before. None is fair weather."""
        for each in self._names("faults"):
            (self.folder / "faults" / each).unlink()
        if name is not None:
            (self.folder / "faults" / name).touch()

    def lose_one(self, kind, random):
        """Whether there was one."""
        names = self._names(kind)
        if names:
            (self.folder / kind / random.choice(names)).unlink(missing_ok=True)
        return bool(names)

    def stack_file(self, kind, outputs, **resources):
        folder = self.folder / "stacks" / kind
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(Path(__file__).with_name("soak_provider.sh"), folder / "provider.sh")
        (folder / "stack.json").write_text(json.dumps({"resources": resources, "outputs": outputs}))
        return folder / "stack.json"

    def _names(self, kind):
        return sorted(each.name for each in (self.folder / kind).iterdir())


def pool(tag, size):
    properties = {"tags": [tag], "max": size, "max_prealloc": size // 2, "max_starting": 4}
    reuse = {"reuse_opportunity_time": 5, "reuse_max_count": 2}
    return {"type": "Trueup::Pool", "properties": properties | reuse | {"member": _machine()}}


def group(size, version=0):
    properties = {"size": size, "member": _machine(version), "drain": "true"}
    return {"type": "Trueup::Group", "properties": properties | {"max_heals_per_hour": 1000}}


def service(version=0):
    disk = {"name": "disk", **_scripts("provision", "provisioned", "unprovision")}
    web = {"name": "web", "restart": 1, **_scripts("start", "stop", "status")}
    properties = {
        "nodes": [{"name": "n1"}, {"name": "n2"}],
        "resources": [disk, web],
        "env": {"VERSION": str(version)},
        "check_timeout": _TIMEOUT,
        "restart_window": 20,
    }
    return {"type": "Trueup::Service", "properties": properties, "timeout": _TIMEOUT}


def _machine(version=0):
    return {
        "type": "Trueup::Command",
        "properties": {**_scripts("create", "check", "delete"), "env": {"VERSION": str(version)}},
        "health": {"run": _scripts("health")["health"], "every": 10, "grace": 10, "timeout": 5},
        "timeout": _TIMEOUT,
    }


def _scripts(*acts):
    return {act: f". ./provider.sh; {act}" for act in acts}
