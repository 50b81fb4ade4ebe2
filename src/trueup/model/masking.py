"""Keeps hidden values out of everything that is shown, or stored in the clear."""

from collections.abc import Collection, Mapping
from typing import Any

HIDDEN = "(hidden)"


def mask_text(text: str, secrets: Collection[str]) -> str:
    # Longest first, so that a secret which contains another does not show in part.
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = HIDDEN.join(part.replace(secret, HIDDEN) for part in text.split(HIDDEN))
    return text


def mask(value: Any, secrets: Collection[str]) -> Any:
    """The same for every string, key and number in a JSON value."""
    if not secrets:
        return value
    if isinstance(value, str):
        return mask_text(value, secrets)
    if isinstance(value, Mapping):
        return {mask_text(str(key), secrets): mask(item, secrets) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [mask(item, secrets) for item in value]
    return HIDDEN if str(value) in secrets else value
