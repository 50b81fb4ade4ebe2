"""Converting and describing JSON values, without ever showing a hidden one."""

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

from trueup.model.masking import HIDDEN
from trueup.template.limits import MAX_DEPTH, TOO_DEEP

_SCALARS = (str, int, float)
_TRUE = frozenset({"true", "t", "yes", "y", "on", "1"})
_FALSE = frozenset({"false", "f", "no", "n", "off", "0"})
_INTEGER = re.compile(r"[-+]?[0-9]{1,300}")
_DECIMAL = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_SURROGATE = re.compile("[\ud800-\udfff]")
_KINDS = {
    type(None): "null",
    bool: "a boolean",
    int: "a number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "a map",
}


class BadValue(Exception):
    """A value will not do. It is kept apart from the message, so that it can be withheld."""

    def __init__(self, message: str, *values: Any) -> None:
        """`message` has a `{}` for each of `values`."""
        super().__init__(message)
        self.message = message
        self.values = values

    def explain(self, *, hidden: bool) -> str:
        first, *rest = self.message.split("{}", len(self.values))
        shown = (HIDDEN if hidden else quote(value) for value in self.values)
        return first + "".join(value + text for value, text in zip(shown, rest, strict=True))


def kind_of(value: Any) -> str:
    return _KINDS.get(type(value), type(value).__name__)


def quote(value: Any) -> str:
    """A value for a one-line message."""
    if not isinstance(value, _SCALARS):
        return kind_of(value)
    text = to_text(value)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def to_text(value: Any) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, _SCALARS):
        return str(value)
    raise BadValue(f"expected text, not {kind_of(value)}")


def to_boolean(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in _TRUE and word not in _FALSE:
        raise BadValue("{} is not true or false", value)
    return word in _TRUE


def to_number(value: Any) -> int | float:
    text = str(value).strip()
    if _INTEGER.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text) and math.isfinite(float(text)):
        return float(text)
    raise BadValue("{} is not a number", value)


def to_integer(value: Any) -> int:
    text = str(value).strip()
    if not _INTEGER.fullmatch(text):
        raise BadValue("{} is not a whole number", value)
    return int(text)


def is_unicode(text: str) -> bool:
    """False for text with a lone surrogate, which no file, database or API takes."""
    return text.isascii() or not _SURROGATE.search(text)


def to_json(value: Any, depth: int = 0) -> Any:
    """A Python caller's value as plain JSON."""
    if depth > MAX_DEPTH:
        raise BadValue(TOO_DEEP)
    if isinstance(value, Mapping):
        return {to_json(to_text(key)): to_json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item, depth + 1) for item in value]
    if isinstance(value, str | PurePath):
        if not is_unicode(str(value)):
            raise BadValue("the text is not valid UTF-8")
        return str(value)
    if isinstance(value, int | float) and not abs(value) < 1e300:
        raise BadValue("the number is out of range")
    if value is None or isinstance(value, int | float):
        return value
    raise BadValue(f"a Python {type(value).__name__} cannot be written as JSON")


def texts_in(value: Any) -> Iterator[str]:
    """The text of each string and number in a value, empty ones aside."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)
    elif value not in (None, "") and not isinstance(value, bool):
        yield str(value)


def dig(value: Any, path: list[Any], missing: Any) -> Any:
    """Follow keys and indexes into a value; `missing` where they lead nowhere."""
    for part in path:
        try:
            if isinstance(value, dict):
                value = value[to_text(part)]
            elif isinstance(value, list | str):
                value = value[to_integer(part)]
            else:
                return missing
        except (LookupError, BadValue):
            return missing
    return value
