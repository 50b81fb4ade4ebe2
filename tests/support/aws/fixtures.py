"""The `aws` fixture. Nothing heavy is imported or started until a test asks for it."""

import pytest

from tests.support.aws.account import Aws
from tests.support.aws.server import MotoServer


@pytest.fixture(scope="session")
def moto_server():
    with MotoServer() as server:
        yield server


@pytest.fixture
def aws(moto_server, monkeypatch):
    with Aws(moto_server) as account:
        for name, value in account.environment.items():
            monkeypatch.setenv(name, value)
        yield account
