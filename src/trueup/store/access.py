"""API keys, the replies that idempotency keys stand for, and one transaction for a request."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import sqlalchemy as sa

from trueup.model.errors import StoreError
from trueup.model.keys import Key, Role
from trueup.store import schema as t
from trueup.store.database import Store
from trueup.store.inserts import insert_new
from trueup.store.transaction import Transaction

_KEYS = sa.select(t.api_keys).order_by(t.api_keys.c.name)
_BY_DIGEST = _KEYS.where(t.api_keys.c.digest == sa.bindparam("digest"))


def keys(transaction: Transaction) -> list[Key]:
    return [Key(r.name, Role(r.role), r.made) for r in transaction.connection.execute(_KEYS)]


def key_by_digest(transaction: Transaction, digest: str) -> Key | None:
    row = transaction.connection.execute(_BY_DIGEST, {"digest": digest}).first()
    return None if row is None else Key(row.name, Role(row.role), row.made)


def digest_of(transaction: Transaction, name: str) -> str | None:
    query = sa.select(t.api_keys.c.digest).where(t.api_keys.c.name == name)
    digest: str | None = transaction.connection.scalar(query)
    return digest


def add_key(transaction: Transaction, key: Key, digest: str) -> None:
    row = {"name": key.name, "digest": digest, "role": key.role.value, "made": key.made}
    transaction.connection.execute(sa.insert(t.api_keys), row)


def drop_key(transaction: Transaction, name: str) -> None:
    transaction.connection.execute(sa.delete(t.api_keys).where(t.api_keys.c.name == name))


def reply(transaction: Transaction, caller: str, key: str) -> tuple[str, str | None] | None:
    """The request that the key was used for, and its reply."""
    table = t.replies.c
    query = sa.select(table.request, table.body).where(table.caller == caller, table.key == key)
    row = transaction.connection.execute(query).first()
    return None if row is None else (row.request, row.body)


def claim_reply(transaction: Transaction, caller: str, key: str, request: str, now: float) -> bool:
    """False if the key has a reply. It waits for any other transaction that has claimed it."""
    row = {"caller": caller, "key": key, "request": request, "at": now, "body": None}
    insert_new(transaction.connection, t.replies, [row])
    return reply(transaction, caller, key) == (request, None)


def save_reply(transaction: Transaction, caller: str, key: str, body: str) -> None:
    table = t.replies.c
    update = sa.update(t.replies).where(table.caller == caller, table.key == key)
    transaction.connection.execute(update.values(body=body))


def prune_replies(transaction: Transaction, before: float) -> None:
    transaction.connection.execute(sa.delete(t.replies).where(t.replies.c.at < before))


class _Joined(Store):
    def __init__(self, store: Store, opened: ExitStack, begin: Callable[[Transaction], None]):
        vars(self).update(vars(store))
        self._store = store
        self._opened = opened
        self._begin = begin
        self._transaction: Transaction | None = None
        self.spoilt = False

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        if self._transaction is not None:
            yield self._transaction
            return
        with self._store.read() as transaction:
            yield transaction

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        try:
            if self._transaction is None:
                self._transaction = self._opened.enter_context(self._store.write())
                self._begin(self._transaction)
            yield self._transaction
        except BaseException:
            self.spoilt = True
            raise

    def check_writable(self) -> None:
        if self._transaction is None:
            self._store.check_writable()


@contextmanager
def joined(store: Store, begin: Callable[[Transaction], None]) -> Iterator[Store]:
    """The store, with all writes in one transaction that commits as the block ends.

    It opens at the first write, so nothing is locked while providers are asked before that.
    """
    with ExitStack() as opened:
        yield (whole := _Joined(store, opened, begin))
        if whole.spoilt:
            raise StoreError("a part of the request could not be stored, so none of it was")
