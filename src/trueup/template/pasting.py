"""Characters that word processors and web pages put in, which look like syntax and are not."""

import re
import unicodedata

_QUOTES = "\u201c\u201d\u201e\u2018\u2019\u201a"
_SPACES = "\xa0\u2000-\u200b\u202f\u205f\u2060\u3000\ufeff"
# Where a plain space would have been indentation, a separator or trimmed.
_ODD_SPACE = re.compile(f"^-?([{_SPACES}])|:([{_SPACES}])|([{_SPACES}])(?:#|$)")
_IN_A_LINE = re.compile(f"(?:^|[][ \t:,{{}}\"'-])([{_SPACES}{_QUOTES}])")


def in_unquoted(text: str) -> str | None:
    """What is wrong with an unquoted key or value, which YAML would take with it and all."""
    if text[:1] in tuple(_QUOTES):
        return f"{_advice(text[0])}, or put the whole text in plain quotes if it is meant"
    if found := _ODD_SPACE.search(text):
        character = found[found.lastindex or 0]
        return f"{_advice(character)}, or put the whole text in quotes if it is meant"
    return None


def near(lines: list[str], line: int) -> str:
    """A suffix for a message about a syntax error, which may show only some lines later."""
    for number in range(line, max(line - 3, 0), -1):
        if found := _IN_A_LINE.search(lines[number - 1]):
            return f"; on line {number}, {_advice(found[1])}"
    return ""


def _advice(character: str) -> str:
    name = f"the {unicodedata.name(character).lower()} (U+{ord(character):04X})"
    return f"replace {name} with a plain {'quote' if character in _QUOTES else 'space'}"
