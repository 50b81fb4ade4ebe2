"""The `aws` fixture. Nothing heavy is imported or started until a test asks for it."""

import functools

import pytest

from tests.support.aws.account import Aws
from tests.support.aws.server import MotoServer


@pytest.fixture(scope="session")
def moto_server():
    from botocore import hooks
    from botocore.loaders import JSONFileLoader, Loader

    load_once = functools.cache(JSONFileLoader().load_file)
    list_once = functools.cache(Loader().list_available_services)
    with MotoServer() as server, pytest.MonkeyPatch.context() as patch:
        # Each run and each restart of a driver opens a new SDK session, which would parse EC2's
        # model, list every service's folder and inspect its own handlers all over again.
        patch.setattr(JSONFileLoader, "load_file", staticmethod(load_once))
        patch.setattr(Loader, "list_available_services", staticmethod(list_once))
        patch.setattr(hooks, "accepts_kwargs", functools.lru_cache(1024)(hooks.accepts_kwargs))
        yield server


@pytest.fixture
def aws(moto_server, monkeypatch):
    with Aws(moto_server) as account:
        for name, value in account.environment.items():
            monkeypatch.setenv(name, value)
        yield account
