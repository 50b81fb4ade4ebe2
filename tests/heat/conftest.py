import os

import pytest

from tests.heat.real_heat import why_absent


@pytest.fixture(scope="session")
def heat(lab):
    """Asked for by the tests that need the lab to have Heat."""
    if reason := why_absent(lab):
        if os.environ.get("CI") == "true":
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)


@pytest.fixture
def whole(request):
    """Whether every case is to be run, and not a sample."""
    return request.config.getoption("--sweep")
