"""Where PostgreSQL and libpq differ from SQLite, a store on them behaves all the same."""

import os
import threading
from contextlib import closing

import pytest

from tests.stacks.conftest import until
from tests.workers.wire import Wire
from trueup.model.errors import InputError, StoreError
from trueup.model.runs import Event
from trueup.store import Store, conninfo, notices
from trueup.store.errors import Unreachable

# It does not compress, so no index can hold it.
LONG = os.urandom(3000).hex()


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgres://me:a%2Fb@db:5433/x", "me@db:5433/x"),
        ("postgresql://me@[::1]/x?sslmode=require&sslpassword=a", "me@[::1]/x?sslmode=require"),
        ("postgresql://%2Frun%2Fpg/x?password=a", "/x?host=%2Frun%2Fpg"),
        ("postgresql://a:1,b:2/x", "/x?host=a%2Cb&port=1%2C2"),
    ],
)
def test_a_url_is_read_as_psql_reads_it_and_shown_without_secrets(url, shown):
    assert conninfo.shown(conninfo.parse(url)).render_as_string(False).partition("://")[2] == shown


@pytest.mark.parametrize("password", ["hunter/two", "12/hunter", "a@hunter", "hunter%zz"])
def test_a_password_that_needs_quoting_is_refused_unshown(password):
    with pytest.raises(InputError, match="%40") as refusal:
        conninfo.parse(f"postgresql://me:{password}@db/x")
    assert "hunter" not in str(refusal.value)


def test_an_unknown_option_is_named():
    with pytest.raises(InputError, match="option sslmod,"):
        conninfo.parse("postgresql://db/x?sslmod=require")


def test_of_several_hosts_one_that_only_reads_is_passed_over(url, tmp_path):
    Store.open(tmp_path, url).close()
    several = url.replace("?host=", f"?host={tmp_path},")
    Store.open(tmp_path, several).close()
    with pytest.raises(Unreachable, match="session is read-only"):
        Store.open(tmp_path, f"{several}&options=-c%20default_transaction_read_only%3Don")


def test_a_database_that_cannot_hold_all_text_is_refused(postgres, tmp_path):
    postgres.execute("CREATE DATABASE store_latin ENCODING LATIN1 TEMPLATE template0")
    with pytest.raises(StoreError, match="encoding is LATIN1") as refusal:
        Store.open(tmp_path, postgres.url("store_latin"))
    assert not isinstance(refusal.value, Unreachable)


def test_odd_and_long_text_is_stored(store):
    with store.write() as transaction:
        transaction.lock("app", create=True)
        transaction.add_events("app", [Event(0.0, 0, None, "info", "a\0b \udcff é")])
        notices.add(transaction, [LONG], "{}", 0.0)
    with store.read() as transaction:
        assert transaction.events("app")[0].text == "a\ufffdb ? é"
        assert notices.untold(transaction, [LONG, LONG + "0"]) == {LONG + "0"}


def test_a_row_past_a_limit_is_not_taken_for_an_outage(store):
    with pytest.raises(StoreError, match="index row") as refusal, store.write() as transaction:
        transaction.set_meta(LONG, "")
    assert not isinstance(refusal.value, Unreachable)


def test_a_server_that_ends_each_new_session_is_an_outage(store, monkeypatch):
    store.engine.dispose()
    monkeypatch.setattr(
        "trueup.store.postgres._TIME", "SELECT pg_terminate_backend(pg_backend_pid())"
    )
    with pytest.raises(Unreachable, match="terminating"), store.read():
        pass


def test_closing_a_session_ends_a_pulse_that_hangs_first(url, tmp_path):
    with closing(Wire(url)) as wire, closing(Store.open(tmp_path, wire.url)) as store:
        pooled = store.engine.raw_connection()
        session = pooled.dbapi_connection
        session.execute("SELECT 1")
        wire.cut()
        pulse = threading.Thread(target=session.pulse, daemon=True)
        pulse.start()
        until(lambda: session.asked)
        session.close()
        assert session.asked is None
        pooled.invalidate()


def test_a_session_that_a_pooler_has_swapped_is_explained(store):
    with pytest.raises(StoreError, match="session mode"), store.write() as transaction:
        for _ in range(9):
            transaction.meta("id")
        transaction.connection.connection.dbapi_connection.pgconn.exec_(b"DEALLOCATE ALL")
        transaction.meta("id")
