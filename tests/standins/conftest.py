import pytest

from tests.standins.world import World


@pytest.fixture(scope="session")
def ordinary_client(moto_server):
    return moto_server.client()


@pytest.fixture
def world(aws, ordinary_client):
    """Seen as the code under test sees it, but with nothing busy unless a test asks for that."""
    aws.knobs(busy_reads=0)
    return World(ordinary_client, aws.image)
