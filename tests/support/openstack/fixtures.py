"""The `openstack` fixture, and the marker `lab` for the tests that use it."""

import os

import pytest

from tests.support.openstack.client import NoLab, find_lab
from tests.support.openstack.project import Project


@pytest.fixture(scope="session")
def lab():
    """An administrator's client. Fixtures of a wider scope can open `Project(lab)` themselves."""
    try:
        return find_lab()
    except NoLab as absent:
        reason = str(absent)
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


@pytest.fixture
def openstack(lab, monkeypatch):
    with Project(lab) as project:
        for name, value in project.environment.items():
            monkeypatch.setenv(name, value)
        yield project


def pytest_itemcollected(item):
    if "lab" in getattr(item, "fixturenames", ()):
        item.add_marker(pytest.mark.lab)
