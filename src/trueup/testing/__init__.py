"""The conformance suite: checks that a driver keeps the rules that the engine relies on.

It needs no test framework, and makes real objects wherever the driver's scope points.
"""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from trueup.model.driver import Driver, Target
from trueup.testing._bench import Bench
from trueup.testing._rules import ConformanceError
from trueup.testing._scenarios import Sample, run_scenarios

__all__ = ["ConformanceError", "check_driver"]


def check_driver(
    driver_type: type[Driver[Any]],
    properties: Mapping[str, Any],
    *,
    changed: Mapping[str, Any] | None = None,
    another: Mapping[str, Any] | None = None,
    drift: Callable[[Target[Any]], object] | None = None,
    vanish: Callable[[Target[Any]], object] | None = None,
    lose_reply: Callable[[], object] | None = None,
    folder: str | os.PathLike[str] | None = None,
    timeout: float | None = None,
) -> frozenset[str]:
    """Raise ConformanceError at the first broken rule, or return the names of those checked.

    Whatever was made is deleted either way. Arguments that cannot be used raise ValueError.

    properties: Those of an object that does not exist yet.
    changed: Laid over `properties`, an update in place in which every change needs work.
    another: Laid over `properties`, a second object that can exist beside the first.
    drift: Alters the object behind the driver's back, in a way that its steps should mend.
    vanish: Deletes the object behind the driver's back.
    lose_reply: Makes the provider carry out the next create, and never answer it.
    folder: Stands for the stack file's folder. By default an empty, temporary one.
    timeout: Seconds allowed for each wait. By default the driver's own.
    """
    with tempfile.TemporaryDirectory(prefix="trueup-", ignore_cleanup_errors=True) as scratch:
        if folder is None:
            folder = Path(scratch, "stack")
            folder.mkdir()
        sample = Sample(properties, changed, another, drift, vanish, lose_reply)
        with Bench(driver_type, Path(folder), Path(scratch, "state"), timeout) as bench:
            run_scenarios(bench, sample)
        return frozenset(bench.checked)
