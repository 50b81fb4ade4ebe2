"""Durable state, in SQLite or PostgreSQL."""

from trueup.store.database import Store
from trueup.store.transaction import GONE_KEPT, Transaction

__all__ = ["GONE_KEPT", "Store", "Transaction"]
