"""Ways in which a store fails that its users tell apart."""

from trueup.model.errors import StoreError


class Unreachable(StoreError):
    """The database is away, or gave up on the transaction. The same may work in a moment.

    If it comes from a write, that write may have been committed all the same.
    """


class ForeignDatabase(StoreError):
    pass


class ReplacedStore(StoreError):
    """What a process remembers of the store no longer holds."""
