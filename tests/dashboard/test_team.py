"""Two servers on one PostgreSQL."""

import pytest

from tests.api.served import serving
from tests.dashboard.support import Shop, Visit, file, fragile, later, samples, words
from tests.dashboard.test_pages import PAGES
from tests.stacks.conftest import until
from trueup.app.background.journal import Journal
from trueup.app.background.reporting import Reporter, ReportOptions
from trueup.app.pools import tickets
from trueup.store import notices, reports


@pytest.mark.sweep_only
@pytest.mark.parametrize("own_state", ["postgresql"], indirect=True)
def test_they_share_sign_ins_figures_and_the_webhook(own_state, tmp_path, around, hook):
    options = {"state": own_state, "env": {"TRUEUP_WEBHOOK": hook.url}}
    with (
        serving(tmp_path / "one", **options) as one,
        serving(tmp_path / "two", **options) as two,
    ):

        def stored(read):
            with around.store.read() as transaction:
                return read(transaction)

        until(lambda: stored(lambda transaction: transaction.meta("webhook since")))
        shop = Shop(one)
        shop.apply("other", {"a": file("a"), "b": fragile()})
        for _ in range(2):
            tickets.take(around, ["x"])
        until(lambda: len(hook.bodies) >= 2 and not stored(notices.backlog).count)
        assert sorted(each["stack"] for each in hook.bodies) == ["other", "shop"]

        visit = Visit(one, one.key)
        visit.url = two.url
        for path in PAGES:
            visit.get(path)
        assert "shop/db failed" in words(visit.get(""))
        until(lambda: "1 taken, from" in visit.get("pool", stack="ci", name="builders"))

        def creates(server):
            found = samples(server.request("GET", "/metrics", key=one.key).text)
            assert found["trueup_daemons",] == 2
            return found.get(("trueup_provider_calls_total", "ok", "local", "create"))

        until(lambda: creates(one) == creates(two) is not None)

    then = later(around, notices.KEPT + 86400)
    Reporter(then, Journal(then, print), ReportOptions()).prune()
    assert not stored(lambda transaction: notices.has_old(transaction, then.clock()))
    assert len(stored(lambda transaction: reports.samples(transaction, "ci", "builders", 0))) == 1
