import pytest

from tests.cli.conftest import trueup  # noqa: F401
from tests.ssh.support import Scripts
from tests.support.sshd import running_sshd
from trueup.drivers.local.nodes import Node

# Only bounds a test that has gone wrong.
PATIENCE = 60


@pytest.fixture(scope="package")
def shared_sshd():
    with running_sshd() as server:
        # Login scripts print, some without a newline.
        (server.home / ".bashrc").write_text("printf 'Welcome!'; printf 'no tty' >&2\n")
        yield server


@pytest.fixture
def sshd(shared_sshd, monkeypatch):
    monkeypatch.setenv("TRUEUP_SSH_CONFIG", str(shared_sshd.config))
    return shared_sshd


@pytest.fixture
def far(sshd, tmp_path):
    return Scripts(Node(sshd.address, patience=PATIENCE), tmp_path, sshd.home)


@pytest.fixture
def near(tmp_path):
    return Scripts(Node(), tmp_path, tmp_path)
