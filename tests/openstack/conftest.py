import pytest

from tests.openstack.stack import SETTLE, Stack


@pytest.fixture
def stack(openstack, tmp_path, monkeypatch):
    monkeypatch.setenv("TRUEUP_SETTLE", SETTLE)
    return Stack(tmp_path)
