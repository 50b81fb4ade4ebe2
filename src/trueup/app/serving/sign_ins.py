"""Trades an API key for a token that a browser can keep. It holds for as long as the key does."""

from __future__ import annotations

import secrets

from trueup.app.serving import keys
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import InputError
from trueup.model.keys import Key, Role
from trueup.store import access, sign_ins

LASTS = 12 * 3600.0


def begin(around: Surroundings, key_text: str) -> str:
    digest = keys.digest(key_text)
    if (key := keys.identify(around, digest)) is None:
        raise InputError("That key is wrong, or has been revoked.")
    if key.role is Role.BORROWER:
        raise InputError("That key can only borrow tickets. Use a viewer's or an operator's.")
    token, now = secrets.token_urlsafe(32), around.clock()
    with around.store.write() as transaction:
        transaction.lock_store()
        sign_ins.add(transaction, keys.digest(token), digest, now, now + LASTS)
    return token


def identify(around: Surroundings, token: str) -> Key | None:
    with around.store.read() as transaction:
        digest = sign_ins.key_of(transaction, keys.digest(token), around.clock())
        key = None if digest is None else access.key_by_digest(transaction, digest)
    # Its key may have been revoked and added again with a lesser role.
    return key if key and key.role is not Role.BORROWER else None


def end(around: Surroundings, token: str) -> None:
    with around.store.write() as transaction:
        sign_ins.drop(transaction, keys.digest(token))
