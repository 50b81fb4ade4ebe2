"""Spares a command's process work that a program which lives for a second has no use for.

Only `main` does this. A program that imports Trueup keeps its interpreter as it is.
"""

import dataclasses
import functools
import gc
import sys
from collections.abc import Callable
from typing import Any


def tune() -> None:
    gc.set_threshold(200_000)
    gc.callbacks.append(_skip_first_collection)
    # Later versions compile a class's methods in one go. These two no longer change.
    if sys.version_info < (3, 13):
        vars(dataclasses)["_create_fn"] = functools.partial(
            _compile_on_first_use, vars(dataclasses)["_create_fn"]
        )


def _skip_first_collection(phase: str, details: object) -> None:
    """Loading libraries makes a great many objects and next to no garbage."""
    gc.callbacks.remove(_skip_first_collection)
    gc.freeze()


def _compile_on_first_use(
    create: Callable[..., Any], name: str, *source: Any, **context: Any
) -> Any:
    """A dataclass has five methods besides `__init__`, each compiled apart, and few are called."""
    if name == "__init__":
        return create(name, *source, **context)
    method = None

    def first_use(self: object, *arguments: Any) -> Any:
        nonlocal method
        if method is None:
            method = create(name, *source, **context)
            for owner in type(self).__mro__:
                if vars(owner).get(name) is first_use:
                    setattr(owner, name, method)
        return method(self, *arguments)

    first_use.__name__ = name
    return first_use
