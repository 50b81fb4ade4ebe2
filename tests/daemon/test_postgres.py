"""A daemon on PostgreSQL, whose connections can break."""

import pytest

import trueup as api
from tests.cli.stacks import file
from tests.stacks.conftest import until
from tests.store.postgres import find_binaries, running_cluster


@pytest.mark.sweep_only
@pytest.mark.skipif(find_binaries() is None, reason="PostgreSQL is not installed")
def test_it_goes_on_after_losing_its_connections(site, daemon, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "local"))
    conf = site.folder / "conf"
    with running_cluster(find_binaries()) as cluster:
        url = cluster.new_database()
        running = daemon("--state", url)
        site.write({"conf": file("conf")}).applied(state=url)
        running.expect("apply succeeded")
        assert [each.pid for each in api.status("app", state=url).daemons] == [running.process.pid]
        cluster.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname LIKE 'store%'"
        )
        running.expect("trying again", level="error")
        conf.write_text("changed")
        until(lambda: conf.read_text() == "text")
        running.stop()
