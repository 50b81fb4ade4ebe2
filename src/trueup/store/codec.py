"""Objects to stored text and back. Whatever holds a secret is encrypted whole.

A field that has its default may be left out, so the defaults of stored classes never change.
"""

from __future__ import annotations

import functools
import hashlib
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec

from trueup.model.driver import Spec
from trueup.model.durability import sync_folder
from trueup.model.errors import DamagedStore, StoreError

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

T = TypeVar("T")
_SEALED = "sealed:"


def _plain(odd: object) -> object:
    if isinstance(odd, Spec):
        return odd.model_dump(mode="json")
    if isinstance(odd, Mapping):
        return dict(odd)
    for kind in str, int, float:
        if isinstance(odd, kind):
            return kind(odd)
    raise ValueError(f"a {type(odd).__name__} is not JSON")


def _spec(kind: type[Spec], plain: object) -> Spec:
    return kind.model_validate(plain)


_ENCODER = msgspec.json.Encoder(enc_hook=_plain)


class Codec:
    def __init__(self, key_file: Path) -> None:
        self.key_file = key_file
        # The fingerprint of the key that the store says it was sealed with.
        self.known_key: str | None = None

    def encode(self, value: object, *, secret: bool) -> str:
        data = _ENCODER.encode(value)
        return _SEALED + self._cipher.encrypt(data).decode() if secret else data.decode()

    def decode(self, kind: type[T], text: object) -> T:
        if not isinstance(text, str):
            raise _damaged(kind, "it is not text")
        data = self._unseal(kind, text) if is_sealed(text) else text
        try:
            return msgspec.json.decode(data, type=kind, dec_hook=_spec)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise _damaged(kind, str(error)) from None

    def fingerprint(self) -> str:
        """Names the key without giving it away."""
        return hashlib.sha256(b"trueup key " + self._key).hexdigest()[:16]

    def make_key(self) -> None:
        """Write a key unless there is one. It is on disk before anything is sealed with it."""
        from cryptography.fernet import Fernet

        if self.key_file.exists():
            return
        folder = self.key_file.parent
        try:
            with tempfile.NamedTemporaryFile(dir=folder, prefix=".key-") as draft:
                draft.write(Fernet.generate_key() + b"\n")
                draft.flush()
                os.fsync(draft.fileno())
                # A link, unlike a rename, cannot replace a key that another process just made.
                os.link(draft.name, self.key_file)
            sync_folder(folder)
        except FileExistsError:
            pass
        except OSError as error:
            raise StoreError(f"cannot write the key {self.key_file}: {error.strerror}") from None

    def _unseal(self, kind: type, text: str) -> bytes:
        from cryptography.fernet import InvalidToken

        try:
            return self._cipher.decrypt(text.removeprefix(_SEALED))
        except (InvalidToken, ValueError):
            if self.known_key == self.fingerprint():
                raise _damaged(kind, "it does not decrypt") from None
            raise self.wrong_key() from None

    def wrong_key(self) -> StoreError:
        return StoreError(
            f"{self.key_file} is not the key that this store's secrets were encrypted with;"
            " point TRUEUP_KEY_FILE at the right one"
        )

    @functools.cached_property
    def _key(self) -> bytes:
        try:
            return self.key_file.read_bytes().strip()
        except OSError as error:
            raise StoreError(
                f"this store holds secrets, but its key {self.key_file} cannot be read"
                f" ({error.strerror}); put it back, or point TRUEUP_KEY_FILE at it"
            ) from None

    @functools.cached_property
    def _cipher(self) -> Fernet:
        from cryptography.fernet import Fernet

        try:
            return Fernet(self._key)
        except ValueError:
            raise StoreError(
                f"{self.key_file} is not a key: it should hold 32 bytes in URL-safe base64"
            ) from None


def is_sealed(text: object) -> bool:
    return isinstance(text, str) and text.startswith(_SEALED)


def _damaged(kind: type, detail: str) -> DamagedStore:
    return DamagedStore(
        f"the store is damaged (a {kind.__name__.lower()} cannot be read: {detail});"
        " run `trueup state restore` on a backup"
    )
