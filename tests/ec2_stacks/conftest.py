import pytest

from tests.ec2_stacks.stack import SETTLE, Stack


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setenv("TRUEUP_SETTLE", SETTLE)


@pytest.fixture
def stack(aws, tmp_path):
    return Stack(tmp_path)
