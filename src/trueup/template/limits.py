"""How large a stack file, and what it expands to, may be."""

from dataclasses import dataclass
from typing import Any

MIB = 1 << 20

MAX_FILE_BYTES = 32 * MIB
MAX_DEPTH = 64
MAX_RESOURCES = 250_000
MAX_DEPENDENCIES = 5_000_000
MAX_NAME_LENGTH = 255
# Of templates and groups. Heat's default is 5, and operators raise it.
MAX_NESTING = 10

# Sizes count characters, plus this much for each value, so that a million empty lists are not free.
VALUE_SIZE = 32
MAX_RESULT_SIZE = 32 * MIB
MAX_TOTAL_SIZE = 256 * MIB

# Aliases may add an allowance plus a multiple of the file's size: a tiny file cannot cost minutes.
ALIAS_ALLOWANCE = 16 * MIB
ALIAS_RATIO = 200

TOO_DEEP = f"values are nested more than {MAX_DEPTH} levels deep"
TOO_MANY = f"there are more resources than the limit of {MAX_RESOURCES:,}"
TOO_LARGE = f"the values add up to more than the limit of {MAX_TOTAL_SIZE // MIB} MiB"


class TooLarge(Exception):
    """A result is over its limit. Compiling stops, since each further one would cost as much."""


@dataclass(slots=True)
class Budget:
    """The size of all that a stack's templates have computed or copied so far."""

    spent: int = 0


def too_many_dependencies() -> str:
    return f"there are more dependencies than the limit of {MAX_DEPENDENCIES:,}"


def check_size(size: int) -> int:
    if size > MAX_RESULT_SIZE:
        raise TooLarge(f"the result is larger than the limit of {MAX_RESULT_SIZE // MIB} MiB")
    return size


def size_of(value: Any) -> int:
    """The size of a JSON value. Raises TooLarge as soon as it passes the limit for one result."""
    size = 0
    pending = [value]
    while pending:
        item = pending.pop()
        size += VALUE_SIZE
        if isinstance(item, str):
            size += len(item)
        elif isinstance(item, list):
            pending += item
        elif isinstance(item, dict):
            size += sum(map(len, item))
            pending += item.values()
        check_size(size)
    return size
