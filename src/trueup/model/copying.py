"""One `replace` for dataclasses and for structs.

What there are many of, or what is copied at every step, is a msgspec struct, which is made, copied
and stored several times as fast. What users' code sees is a dataclass.
"""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

from msgspec import Struct, structs

__all__ = ["replace"]

if TYPE_CHECKING:
    # mypy checks the changes of this one against the class's fields.
    from dataclasses import replace
else:

    def replace(old: Any, /, **changes: Any) -> Any:
        if isinstance(old, Struct):
            return structs.replace(old, **changes)
        return dataclasses.replace(old, **changes)
