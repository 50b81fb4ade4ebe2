import pytest

from tests.api.served import serving
from tests.cli.conftest import trueup, work  # noqa: F401


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """Shared, so each test uses stacks and keys of its own."""
    with serving(tmp_path_factory.mktemp("server"), "--rate-limit", "100000") as running:
        yield running
        running.daemon.stop()
        assert not running.daemon.said("internal error")


@pytest.fixture
def remote(server, monkeypatch):
    """Commands, and the Python API, go through the shared server."""
    point_at(server, monkeypatch)
    return server


def point_at(server, monkeypatch):
    monkeypatch.setenv("TRUEUP_SERVER", server.url)
    monkeypatch.setenv("TRUEUP_API_KEY", server.key)
