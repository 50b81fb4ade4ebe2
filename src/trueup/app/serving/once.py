"""Does what a caller asks in one transaction, with the reply to its idempotency key."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from trueup.engine.surroundings import Surroundings
from trueup.model.errors import InputError, TrueupError
from trueup.store import Transaction, access

T = TypeVar("T")


class KeyReused(InputError):
    def __init__(self) -> None:
        super().__init__("this Idempotency-Key was used for another request")


class _Answered(TrueupError):
    """The same request came twice at once, and the other was first."""


@dataclass(frozen=True, slots=True)
class Asking:
    # The name of the API key.
    caller: str
    # The idempotency key, and a digest of all that is asked.
    key: str | None = None
    request: str = ""


def once(around: Surroundings, asking: Asking, kind: type[T], do: Callable[[Surroundings], T]) -> T:
    """The effect and its reply commit together, so no kill leaves one without the other.

    A refusal changes nothing and is not kept. What `do` returns must hold no secret.
    """

    def begin(transaction: Transaction) -> None:
        transaction.actor = asking.caller
        if asking.key is not None and not access.claim_reply(
            transaction, asking.caller, asking.key, asking.request, around.clock()
        ):
            raise _Answered

    if (earlier := earlier_reply(around, asking, kind)) is not None:
        return earlier
    try:
        with access.joined(around.store, begin) as store:
            result = do(replace(around, store=store))
            if asking.key is not None:
                with store.write() as transaction:
                    body = store.codec.encode(result, secret=False)
                    access.save_reply(transaction, asking.caller, asking.key, body)
        return result
    except TrueupError:
        # What stood in the way may be the effect of this very request's twin.
        if (earlier := earlier_reply(around, asking, kind)) is not None:
            return earlier
        raise


def earlier_reply(around: Surroundings, asking: Asking, kind: type[T]) -> T | None:
    if asking.key is None:
        return None
    with around.store.read() as transaction:
        stored = access.reply(transaction, asking.caller, asking.key)
    if stored is None:
        return None
    if stored[0] != asking.request:
        raise KeyReused
    return around.store.codec.decode(kind, stored[1])
