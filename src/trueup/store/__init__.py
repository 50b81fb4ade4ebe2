"""Durable state, in SQLite or PostgreSQL."""

from trueup.store.database import Store
from trueup.store.transaction import Transaction

__all__ = ["Store", "Transaction"]
