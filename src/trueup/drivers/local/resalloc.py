"""A machine of a resalloc pool: made and deleted by its hooks, under resalloc's rules."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from trueup.drivers.local.place import LocalDriver
from trueup.drivers.local.scripts import ShellText, attempt_of, environment
from trueup.model.driver import Found, Sighting, Spec, Target
from trueup.model.errors import DriverError, ErrorClass
from trueup.runner import Ending, Outcome, Script
from trueup.runner.script import OUTPUT_LIMIT

MACHINE_TYPE = "Trueup::ResallocMachine"
_DATA_LIMIT = 512
_TRIMMED = b"<< trimmed >>\n"
_DATA = "TRUEUP_ATTR_DATA_BASE64"
_COUNTER = "TRUEUP_COUNTER_"
# Trueup's names for what a pool's scripts are told, and resalloc's.
_NAMES = {
    "TRUEUP_MACHINE_ID": "RESALLOC_ID",
    "TRUEUP_MACHINE_NAME": "RESALLOC_NAME",
    "TRUEUP_POOL": "RESALLOC_POOL_ID",
    "TRUEUP_INDEX": "RESALLOC_ID_IN_POOL",
    _DATA: "RESALLOC_RESOURCE_DATA",
}


def about_machine(hook: str, counters: Iterable[str]) -> str:
    """A hook that sets resalloc's variables from Trueup's. It keeps its line numbers."""
    names = _NAMES | {_COUNTER + name: f"RESALLOC_NAMED_COUNTER_{name}" for name in counters}
    exports = (f'[ -z "${{{old}+set}}" ] || export {new}="${old}"; ' for old, new in names.items())
    return "".join(exports) + hook


def about_pool(hook: str) -> str:
    """Likewise for `cmd_list`, and for the deletion of a name in `TRUEUP_ID` that it printed."""
    return (
        'export RESALLOC_ID=0 RESALLOC_NAME="${TRUEUP_ID-None}" RESALLOC_POOL_ID="$TRUEUP_POOL"'
        f" RESALLOC_ID_IN_POOL=None; {hook}"
    )


def trimmed(printed: bytes) -> bytes:
    """Whole lines up to the limit; a first line that is longer is cut."""
    if len(printed) <= _DATA_LIMIT:
        return printed
    return printed[: printed.rfind(b"\n", 0, _DATA_LIMIT) + 1 or _DATA_LIMIT] + _TRIMMED


def attributes_of(name: str, data: bytes) -> dict[str, Any]:
    text = data.decode(errors="replace").replace("\0", "").rstrip("\n")
    return {"id": name, "output": text, "data_base64": base64.b64encode(data).decode()}


def is_counter_name(name: str) -> bool:
    return re.fullmatch(r"\w+", name, re.ASCII) is not None


class MachineSpec(Spec):
    """The keys of a pool in pools.yaml that say how its machines are made and deleted."""

    cmd_new: ShellText = Field(description="Makes the machine, and prints its data.")
    cmd_delete: ShellText = Field(description="Deletes it. It must be safe to repeat.")
    cmd_list: ShellText | None = Field(
        None, description="Prints the names of all that exist. It settles a failed `cmd_delete`."
    )
    cmd_new_timeout: float = Field(3600.0, gt=0, description="Seconds for one run.")
    cmd_delete_timeout: float = Field(600.0, gt=0, description="Seconds for one run.")
    cmd_list_timeout: float = Field(120.0, gt=0, description="Seconds for one run.")
    ignore_delete_exit_code: bool = Field(
        False, description="Take the machine for deleted however `cmd_delete` exits."
    )
    folder: str | None = Field(None, description="Where they run, if not where it was made.")


class MachineDriver(LocalDriver[MachineSpec]):
    """A machine of a pool in resalloc's pools.yaml. `serve --resalloc` makes these."""

    spec_type = MachineSpec
    portable = True
    attributes: ClassVar[Mapping[str, str]] = {
        "id": "Its name.",
        "output": "Its data, as text.",
        "data_base64": "Its data: what `cmd_new` printed, trimmed as resalloc trims it.",
    }
    in_place = refreshed = verbatim = tuple(MachineSpec.model_fields)
    detached = True
    blind = True

    def look(self, target: Target[MachineSpec]) -> Sighting:
        return None

    def create(self, target: Target[MachineSpec]) -> Found:
        spec = target.spec
        script = _script(target, spec.cmd_new, spec.cmd_new_timeout, "cmd_new", None)
        outcome = attempt_of(target).run("create", replace(script, capture=True))
        found = Found(_name(target), attributes_of(_name(target), trimmed(outcome.raw)))
        if outcome.code == 0:
            return found
        if outcome.raw:
            # It may be all that tells `cmd_delete` what was left behind.
            with suppress(OSError):
                (target.workdir / "data").write_text(found.attributes["data_base64"])
        raise DriverError(ErrorClass.PERMANENT, outcome.cause)

    def delete(self, target: Target[MachineSpec]) -> None:
        spec, data = target.spec, target.attributes.get("data_base64")
        if data is None:
            with suppress(OSError):
                data = (target.workdir / "data").read_text()
        script = _script(target, spec.cmd_delete, spec.cmd_delete_timeout, "cmd_delete", data)
        outcome = attempt_of(target).run("delete", script)
        if outcome.code == 0 or (spec.ignore_delete_exit_code and outcome.ending is Ending.EXITED):
            return
        if spec.cmd_list is None:
            raise DriverError(ErrorClass.PERMANENT, outcome.cause)
        listing = _list(target, spec.cmd_list)
        if listing.code == 0 and _name(target) in listing.output.split():
            raise DriverError(ErrorClass.CONFLICT, f"{outcome.cause}; cmd_list still shows it")
        if listing.code != 0 or len(listing.raw) >= OUTPUT_LIMIT:
            why = "it prints too much" if listing.code == 0 else listing.cause
            raise DriverError(
                ErrorClass.PERMANENT, f"{outcome.cause}; cmd_list could not tell: {why}"
            )


def _name(target: Target[MachineSpec]) -> str:
    return target.variables.get("TRUEUP_MACHINE_NAME", target.uid)


def _folder(target: Target[MachineSpec]) -> Path:
    return Path(target.spec.folder or target.scope["folder"])


def _script(
    target: Target[MachineSpec], hook: str, timeout: float, heading: str, data: str | None
) -> Script:
    counters = [n.removeprefix(_COUNTER) for n in target.variables if n.startswith(_COUNTER)]
    return Script(
        about_machine(hook, filter(is_counter_name, counters)),
        _folder(target),
        environment(target) | ({} if data is None else {_DATA: data}),
        timeout,
        secrets=target.secrets,
        log=target.log,
        heading=f"--- {heading} ---",
    )


def _list(target: Target[MachineSpec], hook: str) -> Outcome:
    script = Script(
        about_pool(hook),
        _folder(target),
        environment(replace(target, id=None)),
        target.spec.cmd_list_timeout,
        secrets=target.secrets,
        capture=True,
        read_only=True,
    )
    return attempt_of(target).run("list", script)
