"""The marker in its three forms: at the end of a text, as tags, and as metadata."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from trueup.model.driver import Target

PREFIX = "trueup:"
STORE = f"{PREFIX}store"
UID = f"{PREFIX}uid"
LONGEST_TEXT = 255
_IN_TEXT = re.compile(rf"\s?\[{PREFIX}([^:\s]+):([0-9a-f]{{32}})\]")


class Marker(NamedTuple):
    store: str
    uid: str

    @classmethod
    def of(cls, target: Target[Any]) -> Marker:
        return cls(target.store, target.uid)

    @property
    def text(self) -> str:
        return f"[{PREFIX}{self.store}:{self.uid}]"

    @property
    def metadata(self) -> dict[str, str]:
        return {STORE: self.store, UID: self.uid}

    @property
    def tags(self) -> list[str]:
        return [f"{key}={value}" for key, value in self.metadata.items()]

    def after(self, text: str | None) -> str:
        """A description or name with the marker at its end, shortened if both do not fit."""
        return f"{text[: LONGEST_TEXT - len(self.text) - 1]} {self.text}" if text else self.text


def in_text(text: str | None) -> Marker | None:
    found = _IN_TEXT.findall(text or "")
    return Marker(*found[-1]) if found else None


def in_metadata(metadata: Mapping[str, str] | None) -> Marker | None:
    if metadata and STORE in metadata and UID in metadata:
        return Marker(metadata[STORE], metadata[UID])
    return None


def in_tags(tags: Iterable[str] | None) -> Marker | None:
    return in_metadata({key: value for key, _, value in (t.partition("=") for t in tags or ())})


def strip(text: str | None) -> str:
    return _IN_TEXT.sub("", text or "")


def users_metadata(metadata: Mapping[str, str] | None) -> dict[str, str]:
    return {key: value for key, value in (metadata or {}).items() if not key.startswith(PREFIX)}


def users_tags(tags: Iterable[str] | None) -> list[str]:
    return [tag for tag in tags or () if not tag.startswith(PREFIX)]
