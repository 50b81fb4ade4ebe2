"""A mutation is durable when it is acknowledged, and an idempotency key holds across kills."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from tests.api.conftest import point_at
from tests.api.served import serving, upload, value
from tests.cli.stacks import command, write
from tests.store.postgres import postgres, postgres_server  # noqa: F401
from tests.support import wire
from tests.support.cli import PATIENCE, finish, started, wait_until
from tests.support.sampling import sampled
from trueup.app.pools import tickets
from trueup.app.serving import once
from trueup.app.serving.once import Asking
from trueup.app.settings import Settings, surroundings
from trueup.controllers.pruning import prune_store
from trueup.model.pools import Ticket
from trueup.store import access
from trueup.store.pruning import REPLIES_KEPT

ASKING = Asking("ann", "key", "request")
HELD = "echo >> made; until [ -e go ]; do sleep 0.05; done"


@pytest.fixture(params=sampled(["sqlite", "postgresql"], ["sqlite"]))
def around(request):
    url = None
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
    with surroundings(Settings(url)) as opened:
        yield opened


def take(around):
    return tickets.take(around, ["x"])


def test_no_effect_is_left_without_its_reply(around, monkeypatch):
    def die(*_):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(access, "save_reply", die)
        once.once(around, ASKING, Ticket, lambda a: take(a) and take(a))
    assert tickets.list_tickets(around) == []
    first, again = (once.once(around, ASKING, Ticket, take) for _ in range(2))
    assert tickets.list_tickets(around) == [first] == [again]


def test_twins_at_once_have_one_effect(around):
    together = threading.Barrier(4)

    def racing(around):
        together.wait(PATIENCE)
        return take(around)

    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: once.once(around, ASKING, Ticket, racing), range(4)))
    assert replies == tickets.list_tickets(around) * 4


def test_a_key_is_one_callers_for_one_request_and_a_day(around):
    once.once(around, ASKING, Ticket, take)
    prune_store(around)
    with pytest.raises(once.KeyReused):
        once.once(around, Asking("ann", "key", "another"), Ticket, take)
    assert once.once(around, Asking("bob", "key", "request"), Ticket, take).id == 2
    prune_store(replace(around, clock=lambda: around.clock() + REPLIES_KEPT + 1))
    assert once.once(around, ASKING, Ticket, take).id == 3


def test_every_action_is_answered_alike_and_done_once(server):
    def twice(path, body=None):
        keyed = {"headers": {"Idempotency-Key": f"{path}{len(str(body))}"}}
        first = server.post(f"/v1/{path}", body, **keyed)
        if "run" in first and "runs" in path:
            server.verdict("twice", first["run"])
        assert server.post(f"/v1/{path}", body, **keyed) == first
        return first

    twice("stacks/twice/runs", {"change": upload({"a": value(), "b": value()})})
    twice("stacks/twice/runs", {"change": {"kind": "replace", "resource": "a"}, "yes": True})
    assert twice("stacks/twice/pause")["changed"]
    assert twice("stacks/twice/resources/b/forget")["left_behind"]
    assert twice("stacks/twice/resume")["changed"]
    twice("keys", {"name": "twice", "role": "viewer", "digest": "0" * 64})
    twice("keys/twice/revoke")
    ticket = twice("tickets", {"tags": ["twice"], "ttl": 600})["id"]
    twice(f"tickets/{ticket}/renew")
    twice(f"tickets/{ticket}/close")
    events = server.get("/v1/stacks/twice/events")["items"]
    asked = [each["text"].split()[0] for each in events if each["actor"] == "admin"]
    assert asked == ["apply", "replace", "paused:", "forgotten;", "resumed:"]
    reused = {"Idempotency-Key": "stacks/twice/pause4"}
    server.post("/v1/stacks/twice/resume", headers=reused, status=422)


def test_deleting_takes_consent_to_what_would_happen_now(server):
    server.apply("consent", upload({"a": value(), "b": value()}))
    order, runs = {"change": {"kind": "destroy"}}, "/v1/stacks/consent/runs"
    server.post(runs, order, status=400)
    plan = server.post("/v1/stacks/consent/plans", order)["id"]
    server.post("/v1/stacks/consent/resources/b/forget")
    # The second time, the server no longer has the plan at hand.
    for _ in range(2):
        assert server.post(runs, order | {"plan": plan}, status=409)["code"] == "stale-plan"


@pytest.mark.sweep_only
def test_a_command_survives_a_kill_between_the_effect_and_its_reply(tmp_path, trueup, monkeypatch):
    write(a=command(HELD))
    posted = []

    def relay(request):
        headers = {k: v for k, v in request.headers.items() if k not in wire.HOP_HEADERS}
        reply = server.send(request.method, request.path, data=request.body, headers=headers)
        if request.path.endswith("/runs"):
            posted.append(reply.json())
            if len(posted) == 1:
                server.kill()
                server.start()
                (server.folder_of("app") / "go").touch()
                # So that a second run could not pass for a join.
                server.verdict("app", 1)
                return None
        return wire.Reply(reply.status_code, reply.content)

    with serving(tmp_path / "killed") as server, closing(wire.Server(relay)) as proxy:
        point_at(server, monkeypatch)
        ran = trueup("apply", "app.yaml", "--server", proxy.url)
        assert "trying again" in ran.err and "apply succeeded" in ran.out
        assert posted == [posted[0]] * 2
        assert len(server.get("/v1/stacks/app/runs")["items"]) == 1
        assert (server.folder_of("app") / "made").read_text() == "\n"


@pytest.mark.sweep_only
def test_a_command_follows_its_run_through_a_restart(tmp_path, monkeypatch):
    write(a=command(HELD), b=command("echo >> made", depends_on=["a"]))
    with serving(tmp_path / "killed") as server:
        point_at(server, monkeypatch)
        with started("apply", "app.yaml", "--parallel", "1") as applying:
            wait_until(lambda: list(server.folder.rglob("made")))
            server.kill()
            server.start()
            (server.folder_of("app") / "go").touch()
            assert finish(applying).code == 0
        assert (server.folder_of("app") / "made").read_text() == "\n\n"


@pytest.mark.sweep_only
def test_two_servers_on_one_postgresql(postgres, tmp_path):  # noqa: F811
    url, shared = postgres.new_database(), ("--uploads", tmp_path / "uploads")
    with (
        serving(tmp_path, *shared, state=url) as one,
        serving(tmp_path / "2", *shared, state=url) as two,
    ):
        two.key = one.key
        change = upload({"a": command("./make")}, {"make": {"content": HELD, "executable": True}})
        plan = one.post("/v1/stacks/app/plans", {"change": change})["id"]
        order, keyed = {"change": change, "plan": plan}, {"Idempotency-Key": "k"}
        accepted = two.post("/v1/stacks/app/runs", order, headers=keyed)
        two.kill()
        assert one.post("/v1/stacks/app/runs", order, headers=keyed) == accepted
        (one.folder_of("app") / "go").touch()
        assert one.verdict("app", 1)["ending"] == "succeeded"
        assert [r["name"] for r in one.get("/v1/stacks/app/resources")["items"]] == ["a"]
        assert (one.folder_of("app") / "made").read_text() == "\n"
        with postgres.down():
            assert str(postgres.folder) not in one.request("GET", "/v1/stacks", status=503).text
            one.get("/healthz")
        wait_until(lambda: one.status("GET", "/v1/stacks", one.key) == 200)
