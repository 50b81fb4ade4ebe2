import pytest

from tests.resalloc.farm import Farm


@pytest.fixture
def farm(tmp_path, own_state):
    farm = Farm(tmp_path / "a farm")
    yield farm
    farm.close()
