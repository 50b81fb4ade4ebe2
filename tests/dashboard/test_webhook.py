import base64
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.dashboard.support import HIDDEN, SECRET, figures, fragile, later, service
from tests.stacks.conftest import until
from trueup.app import services
from trueup.app.background.journal import Journal
from trueup.app.background.reporting import ReportOptions
from trueup.app.monitoring.board import Board
from trueup.app.monitoring.overview import overview
from trueup.app.monitoring.posting import Poster
from trueup.app.monitoring.webhook import CLAIM, Webhook
from trueup.model.errors import InputError
from trueup.store import notices


def tick(around, hook, after=0):
    """As a daemon that has just started. Returns what it logged."""
    said, around = [], later(around, after)
    Webhook(around, Journal(around, said.append), Poster(hook.url)).tick(threading.Event())
    return [each.text for each in said]


def fail(site):
    assert not site.write({"db": fragile()}, parameters=HIDDEN).apply().ok


def test_each_failed_run_is_told_once_however_many_look(site, around, hook):
    fail(site)
    tick(around, hook)
    assert hook.bodies == [], "what failed before there was a webhook is history"
    fail(site)
    site.touch("mended")
    site.applied()
    with ThreadPoolExecutor(4) as daemons:
        list(daemons.map(lambda _: tick(around, hook), range(4)))
    tick(around, hook, after=2 * CLAIM)
    [body] = hook.bodies
    assert (body["event"], body["stack"], body["run"]) == ("run_failed", "app", 2)
    assert body["text"].startswith("app: apply failed: migrate failed on db")
    assert body["failures"][0]["resource"] == "db"
    assert SECRET not in json.dumps(body) and "***" in body["verdict"]


def test_an_overdue_record_is_told_once(site, around, hook):
    fail(site)
    tick(around, hook)
    tick(around, hook, after=3500)
    assert hook.bodies == []
    for after in (3700, 3800):
        tick(around, hook, after)
    [body] = hook.bodies
    assert (body["event"], body["count"], body["records"][0]["resource"]) == ("overdue", 1, "db")
    assert "unfinished for over 1h; migrate failed" in body["text"]
    assert SECRET not in json.dumps(body)


def test_a_refusal_is_shown_and_tried_again_ever_later(site, around, hook):
    tick(around, hook)
    fail(site)
    hook.status = 503
    said = [line for hours in range(3) for line in tick(around, hook, after=hours * 1000)]
    assert said == [f"the webhook failed: it answered 503; trying again in {n}s" for n in (2, 4, 8)]
    assert tick(around, hook) == [], "it is not due yet"
    assert overview(Board(around)).troubles[-1].why == "it answered 503"
    assert figures(around)["trueup_webhook_backlog",] == 1
    hook.status = 200
    tick(around, hook, after=3000)
    assert len(hook.bodies) == 4 and len({each["id"] for each in hook.bodies}) == 1
    assert figures(around)["trueup_webhook_backlog",] == 0


def test_a_pruned_outbox_tells_no_old_run_again(site, around, hook):
    tick(around, hook)
    fail(site)
    site.touch("mended")
    site.applied()
    tick(around, hook)
    with around.store.write() as transaction:
        assert notices.drop_old(transaction, around.clock() + notices.KEPT + 1) == 0
        assert notices.untold(transaction, ["run 1 app"])
    tick(around, hook, after=notices.KEPT + 1)
    assert len(hook.bodies) == 1


@pytest.mark.sweep_only
def test_what_a_killed_daemon_was_sending_is_sent_again(site, around, hook, daemon):
    tick(around, hook)
    fail(site)
    hook.answering.clear()
    running = daemon(period="1h", env={"TRUEUP_WEBHOOK": hook.url})
    until(lambda: hook.bodies)
    running.kill()
    hook.answering.set()
    tick(around, hook, after=1000)
    assert len(hook.bodies) >= 2 and all(each == hook.bodies[0] for each in hook.bodies)
    assert figures(around)["trueup_webhook_backlog",] == 0
    assert "t0ken" not in running.log.read_text()


@pytest.mark.sweep_only
def test_a_service_is_told_of_and_its_instances_are_not(site, around, hook, daemon):
    tick(around, hook)
    site.write({"ha": service()}, parameters=HIDDEN).applied()
    running = daemon()
    site.touch("jammed")
    (site.folder / "world/up.n1").unlink()
    until(lambda: services.status(around, "app", "ha").waits)
    number = services.ask(around, "app", "ha", "start").number
    until(lambda: services.orchestration(around, "app", "ha", number).ending)
    until(lambda: services.status(around, "app", "ha").waits)
    running.kill()
    for after in (7200, 7300):
        tick(around, hook, after)
    assert sorted(each["event"] for each in hook.bodies) == [
        "orchestration_failed",
        "service_waits",
    ]
    assert all("jammed" in each["text"] and SECRET not in json.dumps(each) for each in hook.bodies)
    found = figures(around)
    counts = [
        found[f"trueup_service_{n}", "ha", "app"] for n in ("up_nodes", "target", "in_trouble")
    ]
    assert counts == [0, 1, 1]
    (site.folder / "jammed").unlink()


def test_only_a_2xx_counts_and_no_cause_quotes_the_url(hook):
    assert Poster(hook.url.replace("//", "//me:p%40ss@"))("{}") is None
    assert hook.logins == [f"Basic {base64.b64encode(b'me:p@ss').decode()}"]
    hook.status = 302
    assert Poster(hook.url)("{}") == "it answered 302"
    hook.answering.clear()
    assert Poster(hook.url, timeout=0.05)("{}").startswith("no ")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/t0ken"
        assert Poster(url)("{}") == "Connection refused"


@pytest.mark.parametrize(
    "url", ["t0ken", "file:///t0ken", "http://", "http://h:t0ken", "http://h/a b"]
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(InputError, match=r"^the webhook should be an http:// or https:// URL$"):
        ReportOptions(webhook=url)
