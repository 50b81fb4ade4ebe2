"""Tells a pools.yaml that was cut short from one that was edited. Both can be valid. Pure."""

from __future__ import annotations

from collections.abc import Sequence

from trueup.app.resalloc.config import Pools
from trueup.model.errors import InputError, Mistake

# YAML's own mark for the end of a document, and its empty map.
_END, _NONE = "...", "{}"
# Fewer removals than this, from the end of the file, are an ordinary edit.
_MANY = 3


def refuse_if_cut(new: Pools, old_text: str, old_names: Sequence[str]) -> None:
    lines = [line.rstrip() for line in new.text.rstrip().split("\n")]
    if lines[-1] in (_END, _NONE):
        return
    kept = len(new.pools)
    lost = old_names[kept:] if list(new.pools) == list(old_names[:kept]) else []
    rest = old_text.removeprefix(new.text) if old_text.startswith(new.text) else ""
    mid_line = old_text.endswith("\n") and not new.text.endswith("\n")
    mid_pool = rest.lstrip("\n").startswith(" ") and not rest.lstrip().startswith("#")
    most = len(lost) >= _MANY and len(lost) > kept
    if lost and (not kept or most or mid_line or mid_pool):
        harm = f"would drain {len(lost)} of {len(old_names)} pools"
    elif mid_line and rest.partition("\n")[0].strip():
        harm = "ends in the middle of a line"
    else:
        return
    last = _END if kept else _NONE
    message = f"the file looks cut short, and {harm}; if that is meant, end it with a line `{last}`"
    raise InputError(Mistake(message, str(new.file), len(lines)))
