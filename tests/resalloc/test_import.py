"""Taking over resalloc's database."""

import os
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from tests.resalloc.farm import hook, pool
from tests.store.postgres import find_binaries, running_cluster
from tests.support.cli import wait_until
from trueup.app.resalloc.database import read_database, shown

sweep_only = pytest.mark.sweep_only
SCHEMA = """
CREATE TABLE resources (
    id SERIAL, name TEXT, pool TEXT, state TEXT, data BYTEA, check_failed_count INTEGER,
    ticket_id INTEGER, sandbox TEXT, sandboxed_since FLOAT, released_at FLOAT,
    releases_counter INTEGER);
CREATE TABLE tickets (id SERIAL, resource_id INTEGER, state TEXT, sandbox TEXT);
CREATE TABLE resource_tags (id TEXT, resource_id INTEGER, priority INTEGER);
CREATE TABLE ticket_tags (id TEXT, ticket_id INTEGER);
CREATE TABLE ids_within_pool (resource_id INTEGER, pool_name TEXT, id INTEGER);
CREATE TABLE named_counters (resource_id INTEGER, counter_name TEXT, value INTEGER);
"""
ROWS = """
INSERT INTO resources VALUES
    (1, 'free', 'p', 'UP', 'at free', 0, NULL, NULL, NULL, NULL, 0),
    (2, 'lent', 'p', 'UP', 'at lent', 0, 11, 'a', {now}, NULL, 0),
    (3, 'reused', 'p', 'UP', 'at reused', 0, NULL, 'b', {now}, {now}, 1),
    (4, 'returned', 'p', 'UP', 'at returned', 0, 12, 'c', {now}, NULL, 0),
    (5, 'starting', 'p', 'STARTING', NULL, 0, NULL, NULL, NULL, NULL, 0),
    (6, 'releasing', 'p', 'RELEASING', 'at releasing', 0, NULL, 'd', {now}, {now}, 1),
    (7, 'doomed', 'p', 'DELETE_REQUEST', 'at doomed', 3, 13, 'e', {now}, NULL, 0),
    (8, 'deleting', 'p', 'DELETING', 'at deleting', 0, NULL, NULL, NULL, NULL, 0),
    (9, 'doomed-lent', 'p', 'DELETE_REQUEST', 'at doomed-lent', 0, 14, 'f', {now}, NULL, 0),
    (10, 'homeless', 'removed', 'UP', 'at homeless', 0, NULL, NULL, NULL, NULL, 0),
    (11, 'awaited', 'p', 'UP', 'at awaited', 0, NULL, NULL, NULL, NULL, 0),
    (6000000, 'ended', 'p', 'ENDED', 'at ended', 0, 15, 'g', {now}, NULL, 0);
INSERT INTO tickets VALUES
    (11, 2, 'OPEN', 'a'), (12, 4, 'CLOSED', 'c'), (13, 7, 'FAILED', 'e'), (14, 9, 'OPEN', 'f'),
    (15, 6000000, 'FAILED', 'g'), (16, NULL, 'OPEN', NULL), (17, NULL, 'OPEN', NULL),
    (7000000, 3, 'CLOSED', 'b');
INSERT INTO ticket_tags VALUES ('x', 11), ('old', 16), ('nobody', 17);
INSERT INTO resource_tags VALUES ('x', 1, NULL), ('x', 3, 0), ('old', 11, 5), ('far', 10, 0);
INSERT INTO ids_within_pool SELECT id, pool, 20 - id FROM resources WHERE id < 20;
INSERT INTO named_counters VALUES (1, 'ip', 0), (2, 'ip', 1), (3, 'ip', 3);
"""
UNFINISHED = {"starting", "releasing", "doomed", "deleting"}
KEPT = {"free", "lent", "reused", "returned", "doomed-lent", "homeless", "awaited"}


def script():
    return SCHEMA + ROWS.format(now=time.time())


def settings(**keys):
    keys = {"max": 0, "reuse_opportunity_time": 600, "named_counters": ["ip"], **keys}
    return pool("cmd_release", "cmd_livecheck", livecheck_period="300d", **keys)


@pytest.fixture
def inherited(farm):
    with closing(sqlite3.connect(farm.database)) as connection:
        connection.executescript("PRAGMA synchronous = OFF;" + script())
    farm.plant(*KEPT, *UNFINISHED)
    return farm.write(p=settings())


def check_takeover(farm, next_id):
    def collected(id):
        found = farm.client.collectTicket(id)
        return found["output"], found["closed"], found["failed"]

    server = farm.serve()
    server.expect("imported 11 machine(s) and 6 ticket(s)")
    server.expect("pool removed has 1 machine(s)", level="warning")
    assert farm.client.waitTicket(16) == b"at awaited"
    farm.await_count(3, "free")
    assert {m.name for m in farm.await_count(len(KEPT))} == farm.vms() == KEPT
    assert sorted(farm.calls()) == sorted([*UNFINISHED, "returned"])
    assert farm.calls("cmd_release") == ["returned"]
    assert all(m.slot == 20 - m.id for m in farm.machines())
    assert [collected(id) for id in (11, 12, 13, 15, 17)] == [
        (b"at lent", False, False),
        (b"at returned", True, False),
        (b"at doomed", False, True),
        (b"at ended", False, True),
        (None, False, False),
    ]
    assert farm.borrow(sandbox="b") == 7000001
    assert collected(7000001)[0] == b"at reused"
    assert collected(farm.borrow())[0] == b"at free"
    farm.client.closeTicket(14)
    wait_until(lambda: "doomed-lent" not in farm.vms())

    farm.write(p=settings(max=20, max_prealloc=1, tags=["new"]), removed=pool(max=0))
    assert collected(farm.borrow("far"))[0] == b"at homeless"
    farm.borrow("new")
    (first,) = [m for m in farm.machines() if m.id == next_id]
    assert (first.slot, first.counters) == (0, {"ip": 2})
    return server


def test_everything_is_taken_over_from_sqlite(inherited):
    before = inherited.database.read_bytes()
    check_takeover(inherited, 6000001).stop()
    assert inherited.database.read_bytes() == before


@sweep_only
@pytest.mark.skipif(find_binaries() is None, reason="PostgreSQL is not installed")
def test_everything_is_taken_over_from_postgres(farm):
    with running_cluster(find_binaries()) as cluster:
        url = cluster.new_database()
        assert read_database(url) is None
        cluster.execute(f"{script()} SELECT setval('resources_id_seq', 6000050)", url)
        farm.write_server(db_url=url.replace("postgresql", "postgresql+psycopg2", 1))
        farm.plant(*KEPT, *UNFINISHED)
        check_takeover(farm.write(p=settings()), 6000051).stop()


@sweep_only
@pytest.mark.parametrize("moment", ["", "imported", "started", "deleting"])
def test_it_happens_once_whenever_the_server_is_killed(inherited, moment, tmp_path):
    farm = inherited
    server = farm.launch()
    server.expect(moment) if moment else wait_until((tmp_path / "state" / "trueup.db").exists)
    server.kill()
    server = farm.serve()
    assert {m.name for m in farm.await_count(len(KEPT))} == farm.vms() == KEPT
    farm.client.closeTicket(11)
    server.kill()
    farm.database.write_text("no longer read")
    farm.serve()
    assert farm.client.collectTicket(11)["closed"]
    assert sorted(farm.calls("cmd_delete")) == sorted(UNFINISHED)


@sweep_only
def test_a_machine_that_was_failing_its_check_is_not_lent_unchecked(inherited):
    with closing(sqlite3.connect(inherited.database)) as connection, connection:
        connection.execute("UPDATE resources SET check_failed_count = 1 WHERE name = 'free'")
    inherited.write(p=settings(cmd_livecheck=hook("cmd_livecheck", "exit 1"))).serve()
    ticket = inherited.client.takeTicket(["x"])
    assert [m.name for m in inherited.await_count(1, "ailing")] == ["free"]
    assert not inherited.client.collectTicket(ticket)["ready"]


@sweep_only
def test_it_is_refused_while_resalloc_runs(inherited):
    program = inherited.folder / "resalloc-server"
    program.write_text("import sys; sys.stdin.read()")
    env = os.environ | {"CONFIG_DIR": str(inherited.config)}
    with subprocess.Popen([sys.executable, program], env=env, stdin=subprocess.PIPE) as rival:
        assert f"seems to be running (pid {rival.pid})" in inherited.refused()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        inherited.write_server(port=taken.getsockname()[1])
        assert inherited.launch("--listen", "127.0.0.1:0").process.wait() == 2
    assert (inherited.machines(), inherited.calls()) == ([], [])


@sweep_only
def test_an_unreadable_database_is_refused_until_the_operator_declines_it(farm):
    farm.write(p=pool()).database.write_text("not a database" * 100)
    assert "not a database. To start without" in farm.refused()
    farm.write_server(db_url=f"postgresql://me:hunter2@/none?host={farm.folder}")
    said = farm.refused()
    assert "--no-import" in said
    assert "hunter2" not in said
    assert farm.calls() == []
    farm.serve("--no-import").stop()
    farm.serve()
    farm.borrow()


def test_a_write_that_a_kill_cut_short_is_left_out(inherited):
    writer = (
        "import os, sqlite3, sys; db = sqlite3.connect(sys.argv[1]);"
        "db.execute('PRAGMA cache_size = 1');"
        "db.execute('UPDATE resources SET state = ?, data = zeroblob(99999)', ['ENDED']);"
        "os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", writer, inherited.database], check=True)
    files = {file: file.read_bytes() for file in inherited.folder.glob("resalloc.sqlite*")}
    assert len(files) == 2
    assert len(read_database(f"sqlite:///{inherited.database}").resources) == 11
    assert files == {file: file.read_bytes() for file in files}


def test_a_url_is_shown_without_its_password():
    assert (
        shown("postgresql://me:p@ss/w?rd@db/resalloc?password=x") == "postgresql://me@db/resalloc"
    )
