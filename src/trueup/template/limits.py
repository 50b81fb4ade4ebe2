"""How large a stack file, and what it expands to, may be. docs/limits.md states each figure."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

MIB = 1 << 20

MAX_FILE_BYTES = 32 * MIB
# Even terse YAML takes 12 bytes a value, so only a flood meets this before the file's size.
MAX_VALUES = 3_000_000
MAX_DEPTH = 64
MAX_RESOURCES = 250_000
MAX_DEPENDENCIES = 5_000_000
MAX_NAME_LENGTH = 255
# Of templates and groups. Heat's default is 5, and operators raise it.
MAX_NESTING = 10
MAX_MISTAKES = 1000

# Sizes count characters, plus this much for each value, so that a million empty lists are not free.
VALUE_SIZE = 32
MAX_RESULT_SIZE = 32 * MIB
MAX_TOTAL_SIZE = 256 * MIB
# The size of a text, times the number of placeholders that are looked for in it.
MAX_SEARCH = 1024 * MIB

# Aliases may add an allowance plus a multiple of the file's size: a tiny file cannot cost minutes.
ALIAS_ALLOWANCE = 16 * MIB
ALIAS_RATIO = 200

# For one call. Times are CPU time.
MAX_PATTERN_SECONDS = 1.0
MAX_YAQL_SECONDS = 5.0
MAX_YAQL_ITEMS = 10_000
MAX_CHILD_MEMORY = 512 * MIB

TOO_DEEP = f"values are nested more than {MAX_DEPTH} levels deep"
TOO_MANY_VALUES = f"there are more values than the limit of {MAX_VALUES:,}"
TOO_MANY = f"there are more resources than the limit of {MAX_RESOURCES:,}"
TOO_TANGLED = f"there are more dependencies than the limit of {MAX_DEPENDENCIES:,}"
TOO_LARGE = f"the values add up to more than the limit of {MAX_TOTAL_SIZE // MIB} MiB"
RESULT_TOO_LARGE = f"the result is larger than the limit of {MAX_RESULT_SIZE // MIB} MiB"


class TooLarge(Exception):
    """Something is over its limit. Compiling stops, since each further one would cost as much."""


@dataclass(slots=True)
class Budget:
    """What a stack's templates have come to so far."""

    resources: int = 0
    dependencies: int = 0
    # Of all that was computed or copied.
    size: int = 0

    def plus(self, other: Budget, times: int = 1) -> Budget:
        return Budget(
            self.resources + times * other.resources,
            self.dependencies + times * other.dependencies,
            self.size + times * other.size,
        )

    def excess(self) -> str | None:
        """Which limit it is over, in words."""
        if self.resources > MAX_RESOURCES:
            return TOO_MANY
        if self.dependencies > MAX_DEPENDENCIES:
            return TOO_TANGLED
        return TOO_LARGE if self.size > MAX_TOTAL_SIZE else None


def check_size(size: int) -> int:
    if size > MAX_RESULT_SIZE:
        raise TooLarge(RESULT_TOO_LARGE)
    return size


def check_search(size: int, placeholders: int) -> None:
    if size * placeholders > MAX_SEARCH:
        raise TooLarge(
            f"{placeholders:,} placeholders times the size of the text is more than the limit of"
            f" {MAX_SEARCH // MIB:,} MiB"
        )


def size_of(value: Any, *, stored: bool = False) -> int:
    """The size of a JSON value. Raises TooLarge as soon as it passes a limit for one result.

    A `stored` expression spends several levels on each call, so its depth is not judged here.
    """
    size, depth, level = VALUE_SIZE, 0, [value]
    while level:
        depth += 1
        if depth > MAX_DEPTH and not stored:
            raise TooLarge(TOO_DEEP)
        items, level = level, []
        for item in items:
            if isinstance(item, str):
                size += len(item)
            elif isinstance(item, list):
                size = check_size(size + VALUE_SIZE * len(item))
                level += item
            elif isinstance(item, dict):
                size = check_size(size + VALUE_SIZE * len(item) + sum(map(len, item)))
                level += item.values()
    return check_size(size)
