"""The templates' filters: how states, times and other people's text are shown."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable, Mapping
from typing import Any

from trueup.app.monitoring.overview import counted
from trueup.app.reading.group_status import GroupStatus
from trueup.app.reading.status import ResourceStatus
from trueup.model.durations import format_duration
from trueup.server.dashboard.listing import CONDITIONS, condition

_TONES = {
    "good": ("ready", "succeeded", "free", "deleted", "retained", "done", "up"),
    "bad": ("failed", "error", "overdue", "leaked", "in trouble", "unreachable", "fenced"),
    "warn": (
        *("unhealthy", "ailing", "warning", "interrupted", "cancelled", "superseded", "paused"),
        *("possibly leaked", "backing off", "checking", "unfinished"),
        *("warn", "unknown", "frozen"),
    ),
    "going": ("deleting", "leaving", "draining", "returned", "releasing"),
    "idle": ("pending", "queued", "destroyed", "new", "gone", "down", "n/a", "stopped"),
}
_TONE_OF = {state: tone for tone, states in _TONES.items() for state in states}
# As in the style sheet, for drawings.
_SIGNS = {"good": "✓", "bad": "✕", "warn": "▲", "busy": "◐", "going": "▼", "idle": "○"}
# A terminal's colours and movements; and what a progress meter has drawn over.
_NOISE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|^[^\n]*\r(?=[^\r\n])|\r+(?![^\r\n])", re.MULTILINE)
# Control characters, marks that reorder text, and what UTF-8 cannot hold.
_UNSHOWABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LONGEST_VALUE = 2000


def tone(state: str) -> str:
    return _TONE_OF.get(state, "busy")


def plain(text: str) -> str:
    return _UNSHOWABLE.sub("\ufffd", _NOISE.sub("", text))


def clip(text: str, most: int) -> str:
    """Both ends stay, since that is where long names differ."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def value(given: Any) -> str:
    text = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    return plain(clip(text, _LONGEST_VALUE))


def detail(each: ResourceStatus) -> str:
    doing = f"waiting for {each.waiting_for}" if each.waiting_for else None
    parts = (
        each.machine and f"{each.machine.name}, {each.machine.state}",
        each.illness and each.illness.cause,
        each.drift and not each.drift.mended and f"drifted: {each.drift.cause}",
        each.error,
        doing or (each.step and f"running {each.step}"),
    )
    return "; ".join(part for part in parts if part) or each.id or ""


def progress(group: GroupStatus) -> dict[str, int]:
    """Those that drain or leave are beyond its size."""
    to_do = sum(n for state, n in group.members.items() if state not in ("draining", "leaving"))
    members = sorted(group.members.items(), key=lambda each: tone(each[0]) == "idle")
    return {"done": max(group.size - to_do, 0), **dict(members)}


def in_order(phases: Mapping[str, int]) -> dict[str, int]:
    return {name: phases[name] for name in ("ready", *CONDITIONS) if name in phases}


FILTERS: Mapping[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (tone, plain, clip, value, detail, progress, in_order)},
    "condition": condition,
    "sign": lambda state: _SIGNS[tone(state)],
    "number": "{:,}".format,
    "percent": "{:.3%}".format,
    "count": counted,
    "duration": format_duration,
    "span": lambda seconds: format_duration(max(round(seconds), 1)),
    "iso": lambda at: time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at)),
}
