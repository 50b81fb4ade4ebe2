"""Durations as users type and read them."""

import re

# The least `--keep`. A reader that was away for less than half of it has missed nothing.
SHORTEST_KEEP = 10.0
_UNITS = {"ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0, "d": 86400.0}
_PART = r"(\d{1,9}(?:\.\d*)?|\.\d+)\s*(ms|s|m|h|d)?\s*"


def parse_duration(value: object) -> float:
    """Seconds from `90`, `500ms`, `30s`, `5m` or `1h30m`. Raises ValueError."""
    text = str(value).strip()
    parts = re.findall(_PART, text[:40])
    leftover = re.sub(_PART, "", text[:40]) or text[40:]
    if not parts or leftover or (len(parts) > 1 and not all(unit for _, unit in parts)):
        raise ValueError(f"'{text[:40]}' is not a duration; use seconds or 500ms, 30s, 5m, 1h")
    return sum(float(number) * _UNITS[unit or "s"] for number, unit in parts)


def format_duration(seconds: float) -> str:
    if seconds < 1:
        return f"{max(seconds, 0) * 1000:.0f}ms"
    if seconds < 10:
        return f"{round(seconds, 1):g}s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "m"), (rest, "s")]
    return "".join([f"{amount}{unit}" for amount, unit in parts if amount][:2])
