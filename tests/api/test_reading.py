import json
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

import trueup as api
from tests.api.conftest import point_at
from tests.api.served import serving, upload, value
from tests.cli.stacks import write
from tests.daemon.conftest import around  # noqa: F401
from tests.orphans.support import launch, marker
from trueup.app.reading import listing, status
from trueup.app.reading.logs import LogReader
from trueup.store.codec import Codec


def every(server, path, limit):
    page, items = {"next": None}, []
    while True:
        page = server.get(path, params={"limit": limit, "after": page["next"]})
        assert len(page["items"]) <= limit
        items += page["items"]
        if page["next"] is None:
            return items


def streamed(reply):
    lines = reply.iter_lines(chunk_size=None)
    for line in lines:
        if line.startswith(b"id: "):
            yield line[4:].decode(), json.loads(next(lines)[6:])


def test_pages_add_up_to_the_whole(server):
    group = {"type": "Trueup::Group", "properties": {"size": 4, "member": value()}}
    for _ in range(3):
        server.apply("paged", upload({"g": group, "z": value()}))
    whole = server.get("/v1/stacks/paged?resources=true")["resources"]
    assert every(server, "/v1/stacks/paged/resources", 2) == sorted(whole, key=lambda r: r["name"])
    assert [each["number"] for each in every(server, "/v1/stacks/paged/runs", 1)] == [3, 2, 1]
    events = server.get("/v1/stacks/paged/events?last=1000")["items"]
    assert every(server, "/v1/stacks/paged/events", 5) == events
    assert every(server, "/v1/stacks/paged/groups", 1)[0]["ready"] == 4
    assert "paged" in [each["name"] for each in every(server, "/v1/stacks", 1)]


def test_a_page_of_resources_reads_only_its_own(around, monkeypatch):  # noqa: F811
    write(**{f"r{n:02}": value() for n in range(60)})
    assert api.apply("app.yaml").ok
    expected = [r for r in status.stack_status(around, "app").resources if "r30" < r.name <= "r35"]
    decoded, decode, statements = [], Codec.decode, []
    monkeypatch.setattr(Codec, "decode", lambda *given: decoded.append(1) or decode(*given))
    sa.event.listen(around.store.engine, "after_cursor_execute", lambda *e: statements.append(e))
    assert listing.resources(around, "app", "r30", 5) == (expected, "r35")
    assert len(decoded) == 1 + 5 + 5
    with around.store.connect(write=False) as connection:
        for _, _, sql, values, *_ in [each for each in statements if "SELECT" in each[2]]:
            plan = str(connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values).all())
            assert "(stack=?)" not in plan and "SCAN incarnations" not in plan, plan


def test_the_event_stream_is_live_resumes_exactly_and_ends_with_its_key(server):
    server.apply("stream", upload({"a": value()}))
    path, key = "/v1/stacks/stream/events/stream", server.make_key("watcher", "viewer")
    with server.request("GET", path, stream=True) as reply:
        events = streamed(reply)
        seen = [next(events), next(events)]
    resumed = {"Last-Event-ID": seen[-1][0]}
    with server.request("GET", path, headers=resumed, key=key, stream=True) as reply:
        events = streamed(reply)
        server.post("/v1/stacks/stream/pause")
        while not seen[-1][1]["text"].startswith("paused"):
            seen.append(next(events))
        assert [event for _, event in seen] == server.get("/v1/stacks/stream/events")["items"]
        server.post("/v1/keys/watcher/revoke")
        server.post("/v1/stacks/stream/resume")
        assert list(events) == []


def test_a_log_cursor_loses_and_repeats_nothing():
    log, cursor = Path("log"), ""

    def read(most=-1):
        nonlocal cursor
        with closing(LogReader(cursor)) as reader:
            lines = list(reader.read([log], to_the_end=False, most=most))
            cursor = reader.cursor()
            return lines, reader.has_more

    log.write_text("one\ntw")
    assert read() == (["one"], False)
    log.write_text("one\ntwo\n")
    log.rename("log.1")
    log.write_text("three\nfour\n")
    assert read(10) == (["two", "three"], True)
    assert read(10) == (["four"], False)
    # As when a new log is given the inode of one that was rotated away.
    log.write_text("another, and longer\n")
    assert read() == (["another, and longer"], False)


@pytest.mark.sweep_only
def test_orphans_through_a_server(aws, tmp_path, trueup, monkeypatch):
    aws.knobs(busy_reads=0)
    with serving(tmp_path / "cloud", env=aws.environment) as server:
        lost = launch(aws, marker(Path(server.state, "store-id").read_text().strip()))
        direct = trueup("orphans", "--json", "--state", server.state).json
        point_at(server, monkeypatch)
        found = trueup("orphans", "--json").json
        for each in *direct["orphans"], *found["orphans"]:
            del each["age"], each["sightings"]
        for each in direct, found:
            # Other tests' processes come and go.
            each["spared"] = [one for one in each["spared"] if one["type"] != "Trueup::Process"]
        assert found == direct
        assert lost in [each["object"]["id"] for each in server.get("/v1/orphans")["items"]]
        delete = ("orphans", "--delete", "--grace", "0")
        assert "the store is empty" in trueup(*delete, "--yes", code=2).err
        assert "pass --yes" in trueup(*delete, "--trust-store", code=2).err
        assert f"deleted AWS::EC2::Instance {lost}" in trueup(*delete, "--trust-store", "-y").out
    (reservation,) = aws.ec2.describe_instances(InstanceIds=[lost])["Reservations"]
    assert reservation["Instances"][0]["State"]["Name"] == "terminated"
