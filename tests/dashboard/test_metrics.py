import os
import re
import shutil
import sqlite3
import subprocess
import threading
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from tests.dashboard.support import HIDDEN, SECRET, figures, file, fragile, samples
from tests.stacks.conftest import command, until
from trueup.app.background.journal import Journal
from trueup.app.background.reporting import Reporter, ReportOptions
from trueup.app.monitoring.posting import Poster
from trueup.app.monitoring.webhook import Webhook
from trueup.app.pools import tickets
from trueup.app.pools.pool_history import history
from trueup.app.settings import Settings, surroundings
from trueup.model.errors import ErrorClass
from trueup.model.records import Verb
from trueup.store import reports
from trueup.store.reports import Sample

ROOT = Path(__file__).parents[2]
RULES = ROOT / "examples/operations/alerts.yaml"


@pytest.fixture(scope="module")
def scraped(shop):
    """Once the daemon has made a machine, and lent it."""
    with surroundings(Settings(shop.server.state)) as around:
        tickets.take(around, ["x"], key="metrics")
    key = shop.server.make_key("prometheus", "viewer")

    def scrape():
        text = shop.server.request("GET", "/metrics", key=key).text
        found = samples(text)
        called = found.get(("trueup_provider_calls_total", "ok", "local", "create"))
        return called and found["trueup_pool_machines", "builders", "ci", "taken"] and text

    return until(scrape)


def test_the_figures_are_those_of_the_store(scraped):
    found = samples(scraped)
    phases = {
        p: found["trueup_records", p, "shop"] for p in ("ready", "failed", "pending", "creating")
    }
    assert phases == {"ready": 1, "failed": 1, "pending": 2, "creating": 0}
    assert found["trueup_stack_state", "shop", "failed"] == 1
    assert found["trueup_oldest_unfinished_seconds", "shop"] > 0
    assert found["trueup_pool_max", "builders", "ci"] == 1
    assert found["trueup_ticket_wait_seconds_count",] >= found["trueup_tickets", "lent"] == 1
    assert found["trueup_provider_call_seconds_sum", "local", "create"] > 0
    assert found["trueup_daemons",] == 1
    assert SECRET not in scraped


def test_they_need_a_viewers_key(shop):
    shop.server.request("GET", "/metrics", key="", status=401)
    shop.server.request("GET", "/metrics", key=shop.server.make_key("b", "borrower"), status=403)


def test_the_rules_and_the_docs_name_the_metrics_that_exist(scraped):
    served = set(re.findall(r"^# TYPE (\S+)", scraped, re.MULTILINE))
    rules = yaml.safe_load(RULES.read_text())["groups"][0]["rules"]
    page = (ROOT / "docs/monitoring.md").read_text()
    assert set(re.findall(r"`(trueup_\w+)`", page)) == served
    for rule in rules:
        assert set(re.findall(r"trueup_\w+", rule["expr"])) <= served
        for label, values in re.findall(r'(phase|state|outcome)=~?"([^"]+)"', rule["expr"]):
            assert all(f'{label}="{each}"' in scraped for each in values.split("|"))


@pytest.mark.sweep_only
def test_prometheus_accepts_the_metrics_and_the_rules(scraped):
    if (promtool := shutil.which("promtool")) is None:
        pytest.skip("no promtool on PATH")
    subprocess.run([promtool, "check", "metrics"], input=scraped, text=True, check=True)
    subprocess.run([promtool, "check", "rules", os.fspath(RULES)], check=True)


def test_calls_add_up_over_daemons_and_looks_alone_are_no_news(around):
    for seconds in (0.05, 700):
        with surroundings(Settings()) as own:
            own.meter.note("aws", Verb.LOOK, None, seconds)
            assert not own.meter.has_news
            own.meter.note("aws", Verb.LOOK, ErrorClass.THROTTLED, 0.05)
            assert own.meter.has_news
            reporter = Reporter(own, Journal(own, print), ReportOptions())
            for _ in range(2):
                with own.store.write() as transaction:
                    reporter.save_counts(transaction)
    found = figures(around)
    calls = {
        o: found["trueup_provider_calls_total", o, "aws", "check"]
        for o in ("ok", "throttled", "gone")
    }
    assert calls == {"ok": 2, "throttled": 2, "gone": 0}
    bounds = ("0.025", "0.1", "600.0", "+Inf")
    counts = [found["trueup_provider_call_seconds_bucket", le, "aws", "check"] for le in bounds]
    assert counts == [0, 3, 3, 4]
    assert found["trueup_provider_call_seconds_sum", "aws", "check"] == pytest.approx(700.15)


def test_the_dispatcher_counts_each_call_by_its_class(site, around):
    from trueup.app.planning import FileRequest, plan_file
    from trueup.app.running import Audience, Here, RunOptions, conduct

    site.write({"good": file("a"), "bad": command(then="sleep 0.3; exit 1")})
    conduct(
        Here(around),
        lambda: plan_file(around, FileRequest(file=site.file)),
        RunOptions(),
        Audience(),
    )
    counted = around.meter.take()
    assert (counted["local", "create", "ok"], counted["local", "create", "permanent"]) == (1, 1)
    assert counted["local", "create", "seconds"] >= 0.3, "a script counts from its start"


def test_a_pools_history_holds_between_samples_and_is_thinned_with_age(around):
    now, day = 100 * 86400, 86400
    taken = {-30 * day: 1, -20 * day: 2, -day: 3, -day + 10: 4, -100: 9, -90: 5}
    with around.store.write() as transaction:
        for ago, waiting in taken.items():
            reports.save_samples(transaction, now + ago, {("s", "p"): Sample(4, {}, waiting)})
        reports.save_samples(transaction, now - 50 * day, {("s", "quiet"): Sample(1)})
        reports.drop_old_samples(transaction, now)
        assert not reports.has_old_samples(transaction, now)
        assert [each.waiting for _, each in reports.samples(transaction, "s", "p", 0)] == [
            2,
            4,
            9,
            5,
        ]
    assert [each.waiting for each in history(around, "s", "p", now - 180, 60, 3)] == [4, 9, 5]
    assert history(around, "s", "quiet", now - 51 * day, day, 2) == [None, Sample(1)]


def test_an_idle_daemons_reports_write_nothing(site, around, hook):
    site.write({"db": fragile()}, parameters=HIDDEN).apply()
    tickets.take(around, ["x"])
    journal = Journal(around, print)
    reporter, webhook = (
        Reporter(around, journal, ReportOptions()),
        Webhook(around, journal, Poster(hook.url)),
    )

    def writes(error=None):
        with closing(sqlite3.connect(around.store.folder / "trueup.db")) as watcher:
            before = watcher.execute("PRAGMA data_version").fetchone()
            around.meter.note("aws", Verb.LOOK, error, 0.1)
            reporter.keep_figures()
            reporter.prune()
            webhook.tick(threading.Event())
            return watcher.execute("PRAGMA data_version").fetchone() != before

    assert [writes(), writes(), writes(ErrorClass.THROTTLED), writes()] == [
        True,
        False,
        True,
        False,
    ]
