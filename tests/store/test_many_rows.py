"""Rows that go to SQLite many at a time arrive as they would one by one."""

from contextlib import closing

import pytest

from trueup.model.runs import Event
from trueup.store import Store, schema


@pytest.mark.parametrize("count", [1, 2, 63, 64, 200])
def test_all_arrive_in_order_and_the_last_of_a_key_wins(count, tmp_path):
    texts = [f"VALUES (:at), ? {number}" for number in range(count)]
    with closing(Store.open(tmp_path)) as store:
        with store.write() as transaction:
            transaction.lock("app", create=True)
            transaction.add_events("app", [Event(1.5, 1, None, "info", text) for text in texts])
            transaction.upsert(schema.meta, [{"key": "same", "value": text} for text in texts])
        with store.read() as transaction:
            assert [event.text for event in transaction.events("app")] == texts
            assert transaction.meta("same") == texts[-1]
