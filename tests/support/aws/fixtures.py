"""The `aws` fixture. Nothing heavy is imported or started until a test asks for it."""

import functools

import pytest

from tests.support.aws.account import Aws
from tests.support.aws.server import MotoServer


@pytest.fixture(scope="session")
def moto_server():
    from botocore.loaders import JSONFileLoader

    load_once = functools.cache(JSONFileLoader().load_file)
    with MotoServer() as server, pytest.MonkeyPatch.context() as patch:
        # Each run and each restart of a driver opens a new SDK session, which would parse EC2's
        # model all over again.
        patch.setattr(JSONFileLoader, "load_file", staticmethod(load_once))
        yield server


@pytest.fixture
def aws(moto_server, monkeypatch):
    with Aws(moto_server) as account:
        for name, value in account.environment.items():
            monkeypatch.setenv(name, value)
        yield account
