"""Heat's `yaql` function."""

from __future__ import annotations

import collections.abc
import functools
import threading
import warnings
from typing import Any

from trueup.template.values import BadValue, to_json

# Heat's defaults.
_OPTIONS = {"yaql.limitIterators": 200, "yaql.memoryQuota": 10_000}
# The parser keeps its state in itself.
_lock = threading.Lock()


@functools.cache
def _language() -> tuple[Any, Any]:
    """Building the grammar is slow, and few stacks need it."""
    # yaql uses `collections.abc` without importing it, so the import above has to come first.
    with warnings.catch_warnings(action="ignore"):
        import yaql

        return yaql.YaqlFactory().create(_OPTIONS), yaql.create_context()


def parse(expression: str) -> Any:
    with _lock:
        parser, _ = _language()
        try:
            return parser(expression)
        except Exception as error:
            raise BadValue("the expression is not valid: {}", str(error)) from None


def query(expression: str, data: Any) -> Any:
    statement = parse(expression)
    try:
        result = statement.evaluate({"data": data}, _language()[1].create_child_context())
    except Exception as error:
        # Expressions run Python's own operations, and so fail in all of its ways.
        raise BadValue(f"it failed with {type(error).__name__}: {{}}", str(error)) from None
    return to_json(_without_sets(result))


def _without_sets(value: Any) -> Any:
    """A set's order differs between processes, which would read as a change on every apply."""
    if isinstance(value, collections.abc.Mapping):
        return {key: _without_sets(item) for key, item in value.items()}
    if isinstance(value, collections.abc.Set):
        return sorted(map(_without_sets, value), key=_rank)
    return list(map(_without_sets, value)) if isinstance(value, list | tuple) else value


def _rank(value: Any) -> tuple[int, float, str]:
    return (0, value, "") if isinstance(value, int | float) else (1, 0, str(value))
