import functools

import pytest
from botocore.loaders import JSONFileLoader

from tests.ec2_stacks.stack import SETTLE, Stack

_load_once = functools.cache(functools.partial(JSONFileLoader.load_file, JSONFileLoader()))


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setenv("TRUEUP_SETTLE", SETTLE)
    # Every call of the API opens a new SDK session, which would parse EC2's model all over again.
    monkeypatch.setattr(JSONFileLoader, "load_file", staticmethod(_load_once))


@pytest.fixture
def stack(aws, tmp_path):
    return Stack(tmp_path)
