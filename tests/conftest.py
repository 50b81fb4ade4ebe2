import gc
import os

from tests.store.postgres import postgres, postgres_server  # noqa: F401
from tests.support.aws.fixtures import aws, moto_server  # noqa: F401
from tests.support.databases import own_state, pytest_generate_tests  # noqa: F401
from tests.support.openstack.fixtures import lab, openstack, pytest_itemcollected  # noqa: F401


def pytest_addoption(parser):
    parser.addoption(
        "--sweep", action="store_true", help="run crash sweeps whole instead of sampling them"
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "lab: needs the OpenStack lab (see docs/lab.md)")
    config.addinivalue_line("markers", "sweep_only: deselected without --sweep")
    config.addinivalue_line("markers", "sqlite_only: not run on PostgreSQL as well")
    # No test may reach a real cloud, or the instance metadata address, whatever the shell has set.
    for name in list(os.environ):
        if name.startswith(("AWS_", "OS_", "TRUEUP_", "PG", "SSH_AUTH_SOCK")):
            del os.environ[name]
    os.environ.update(
        AWS_EC2_METADATA_DISABLED="true",
        AWS_ACCESS_KEY_ID="testing",
        AWS_SECRET_ACCESS_KEY="testing",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_ENDPOINT_URL="http://127.0.0.1:9",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        TRUEUP_SSH_CONFIG=os.devnull,
    )


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--sweep"):
        left_out = [item for item in items if item.get_closest_marker("sweep_only")]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if not item.get_closest_marker("sweep_only")]


def pytest_collection_finish():
    # Otherwise the collector keeps walking all that was imported.
    gc.freeze()
    gc.set_threshold(50_000)
