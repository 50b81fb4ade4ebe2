from contextlib import closing

import pytest

from tests.cli.conftest import trueup  # noqa: F401
from tests.daemon.conftest import daemon  # noqa: F401
from tests.stacks.conftest import site  # noqa: F401
from tests.store.conftest import shop  # noqa: F401
from tests.workers.team import Team
from tests.workers.yard import Yard
from trueup.app.settings import Settings, surroundings
from trueup.store import Store


@pytest.fixture
def yard(tmp_path, monkeypatch):
    yard = Yard(tmp_path / "yard").open()
    monkeypatch.setenv("YARD", str(yard.folder))
    monkeypatch.syspath_prepend(yard.folder)
    return yard


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture
def store(url, tmp_path):
    with closing(Store.open(tmp_path / "here", url)) as store:
        yield store


@pytest.fixture
def team(url, yard, tmp_path):
    with surroundings(Settings(url)) as around, closing(Team(tmp_path, url, yard, around)) as team:
        yield team
