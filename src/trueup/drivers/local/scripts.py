"""Users' scripts: what a spec may hold, and what a target's scripts are run with."""

from __future__ import annotations

import functools
import os
import re
from typing import Annotated, Any

from pydantic import AfterValidator

from trueup.drivers.local.place import CLOUD_VARIABLES, cloud_variables, require_here
from trueup.model.driver import Target
from trueup.model.errors import DriverError, ErrorClass
from trueup.runner import Attempt, Outcome, Script, run_once

# Linux allows a variable 128 KiB, name included.
VALUE_LIMIT = 127 << 10

_SET_BY_TRUEUP = ("TRUEUP_UID", "TRUEUP_STACK", "TRUEUP_RESOURCE", "TRUEUP_ID", "TRUEUP_OUTPUT")
# When a script itself runs trueup, the inner scripts must not take these for their own.
_NOT_INHERITED = frozenset({*_SET_BY_TRUEUP, "TRUEUP_INDEX", "TRUEUP_NODE", *CLOUD_VARIABLES})
_NOT_INHERITED_PREFIXES = ("TRUEUP_ATTR_", "TRUEUP_COUNTER_", "TRUEUP_MACHINE_", "TRUEUP_POOL")


def _fits(text: str) -> str:
    if "\0" in text:
        raise ValueError("should not hold a NUL character, which no process can be given")
    if len(text.encode(errors="replace")) > VALUE_LIMIT:
        raise ValueError(f"should be at most {VALUE_LIMIT >> 10} KiB; put it in a file")
    return text


def _runnable(text: str) -> str:
    if not text.strip():
        raise ValueError("should not be empty")
    return text


def _usable_names(env: dict[str, str]) -> dict[str, str]:
    for name in env:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise ValueError(f"{name!r} is not a variable name; use letters, digits and _")
        if name in _SET_BY_TRUEUP or re.match(r"TRUEUP_RUN(_|$)|_trueup_", name):
            raise ValueError(f"{name} is set by Trueup")
    return env


Text = Annotated[str, AfterValidator(_fits)]
ShellText = Annotated[Text, AfterValidator(_runnable)]
Variables = Annotated[dict[str, Text], AfterValidator(_usable_names)]


def environment(target: Target[Any]) -> dict[str, str]:
    """The worker's variables, under the recorded cloud and the target's own."""
    # Decoding them all for each script costs more than starting it.
    raw = getattr(os.environ, "_data", os.environ)
    return {**_inherited(*raw.items()), **cloud_variables(target.scope), **own_variables(target)}


@functools.lru_cache(maxsize=1)
def _inherited(*variables: tuple[str | bytes, str | bytes]) -> dict[str, str]:
    decoded = ((os.fsdecode(name), os.fsdecode(value)) for name, value in variables)
    return {name: value for name, value in decoded if _is_inherited(name)}


def own_variables(target: Target[Any]) -> dict[str, str]:
    """The spec's `env` and the target's names: all that is sent to another machine."""
    env = {
        **getattr(target.spec, "env", {}),
        **target.variables,
        "TRUEUP_UID": target.uid,
        "TRUEUP_STACK": target.stack,
        "TRUEUP_RESOURCE": target.resource,
    }
    known = {"ID": target.id, "OUTPUT": target.attributes.get("output"), "INDEX": target.index}
    return env | {f"TRUEUP_{k}": passable(str(v)) for k, v in known.items() if v is not None}


def passable(text: str) -> str:
    """Whatever `create` printed, `delete` must be able to start."""
    return text.replace("\0", "").encode(errors="replace")[:VALUE_LIMIT].decode(errors="ignore")


def _is_inherited(name: str) -> bool:
    return name not in _NOT_INHERITED and not name.startswith(_NOT_INHERITED_PREFIXES)


def attempt_of(target: Target[Any]) -> Attempt:
    require_here(target.scope)
    return Attempt(target.workdir, attempt_number(target))


def attempt_number(target: Target[Any]) -> int:
    if target.attempt is None:
        raise DriverError(ErrorClass.PERMANENT, "a call that changes something needs an attempt")
    return target.attempt


def begin_look(target: Target[Any]) -> None:
    """Even a look that runs no script must not overlap an earlier attempt."""
    if target.attempt is not None:
        attempt_of(target).enter()


def ask(target: Target[Any], name: str, script: Script) -> Outcome:
    """Run a script that only looks. In a plan it runs aside, and this call waits for it."""
    require_here(target.scope)
    return run_once(script) if target.attempt is None else attempt_of(target).run(name, script)
