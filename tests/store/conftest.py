import pytest

from tests.store.support import Shop


@pytest.fixture
def shop(tmp_path, own_state):
    shop = Shop(tmp_path / "stack", own_state)
    yield shop
    # A script that still waits would outlive a failed test.
    shop.open_gate()
