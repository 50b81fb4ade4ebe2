"""`dataclasses.replace`, several times as fast for a large class that is frozen and has slots.

Such a class sets each field through `object.__setattr__`, and a record has about seventy. So the
copy is made as a twin that is not frozen, and is given its class last.
"""

from __future__ import annotations

import dataclasses
import functools
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

__all__ = ["replace"]

# With fewer fields, a twin takes longer to define than it is likely to save.
_LARGE = 12


def _replace(old: Any, /, **changes: Any) -> Any:
    kind: type = type(old)
    if (thaw := _thawer(kind)) is None:
        return dataclasses.replace(old, **changes)
    new = thaw(old)
    for name, value in changes.items():
        setattr(new, name, value)
    new.__class__ = kind
    return new


@functools.cache
def _thawer(kind: type) -> Callable[[Any], Any] | None:
    """None for a class whose instances are more than their slots."""
    names = tuple(field.name for field in dataclasses.fields(kind) if field.init)
    plain = kind.__bases__ == (object,) and not hasattr(kind, "__post_init__")
    if not plain or len(names) < _LARGE or getattr(kind, "__slots__", None) != names:
        return None
    twin = dataclasses.make_dataclass(kind.__name__, names, slots=True, eq=False, repr=False)
    values = operator.attrgetter(*names)
    return lambda old: twin(*values(old))


if TYPE_CHECKING:
    # mypy checks the changes of this one against the class's fields.
    from dataclasses import replace
else:
    replace = _replace
