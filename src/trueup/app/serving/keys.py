"""Makes, checks and revokes API keys. Only their digests are stored."""

from __future__ import annotations

import hashlib
import os
import re
import secrets
from pathlib import Path

from trueup.app.missing import NotFound
from trueup.engine.surroundings import Surroundings
from trueup.model.durability import sync_folder
from trueup.model.errors import InputError, StoreError, did_you_mean
from trueup.model.keys import Key, Role
from trueup.store import access

NAME = r"[A-Za-z0-9][A-Za-z0-9._@-]{0,63}"
FIRST_NAME, FIRST_FILE = "admin", "api-key"
_HAD_FIRST = "first api key"


def new_text() -> str:
    return f"trueup_{secrets.token_urlsafe(32)}"


def digest(text: str) -> str:
    # 256 random bits cannot be guessed from a digest, so a slow hash would add nothing.
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def check_name(name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise InputError("a key's name is up to 64 letters, digits and . _ @ -")
    return name


def add(around: Surroundings, name: str, role: Role, key_digest: str) -> Key:
    key = Key(check_name(name), role, around.clock())
    with around.store.write() as transaction:
        transaction.lock_store()
        if access.digest_of(transaction, name) is not None:
            raise InputError(f"there is a key '{name}' already; revoke it, or take another name")
        if access.key_by_digest(transaction, key_digest) is not None:
            raise InputError("that key has another name already")
        access.add_key(transaction, key, key_digest)
    return key


def revoke(around: Surroundings, name: str) -> Key:
    with around.store.write() as transaction:
        transaction.lock_store()
        known = {key.name: key for key in access.keys(transaction)}
        if check_name(name) not in known:
            raise NotFound(f"no key '{name}'{did_you_mean(name, known)}")
        access.drop_key(transaction, name)
    return known[name]


def list_keys(around: Surroundings) -> list[Key]:
    with around.store.read() as transaction:
        return sorted(access.keys(transaction), key=lambda key: key.name)


def identify(around: Surroundings, key_digest: str) -> Key | None:
    with around.store.read() as transaction:
        return access.key_by_digest(transaction, key_digest)


def make_first(around: Surroundings) -> Path | None:
    """Once in a store's life, unless it has an operator's key: make one, and say where it is."""
    with around.store.write() as transaction:
        transaction.lock_store()
        if transaction.meta(_HAD_FIRST):
            return None
        transaction.set_meta(_HAD_FIRST, "yes")
        if any(k.role is Role.OPERATOR or k.name == FIRST_NAME for k in access.keys(transaction)):
            return None
        text, path = new_text(), around.store.folder / FIRST_FILE
        # The file comes first. After a kill before the commit, the next start overwrites it.
        _write_private(path, text)
        access.add_key(transaction, Key(FIRST_NAME, Role.OPERATOR, around.clock()), digest(text))
    return path


def _write_private(path: Path, text: str) -> None:
    try:
        path.unlink(missing_ok=True)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(text + "\n")
            file.flush()
            os.fsync(file.fileno())
        sync_folder(path.parent)
    except OSError as error:
        raise StoreError(f"cannot write the first API key to {path}: {error.strerror}") from None
