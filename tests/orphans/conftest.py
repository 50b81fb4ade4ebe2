import pytest

from tests.cli.conftest import trueup, work  # noqa: F401
from tests.ec2_stacks.conftest import quick  # noqa: F401
from tests.ec2_stacks.stack import Stack, vpc
from trueup.app import orphans


@pytest.fixture(autouse=True)
def no_cloud_by_default(monkeypatch):
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    monkeypatch.setattr(orphans, "_LEAST_GRACE", 0.0)


@pytest.fixture
def stack(no_cloud_by_default, aws, tmp_path):
    """Beside a stack of one VPC, so that the store is not empty and knows the account."""
    aws.knobs(busy_reads=0)
    anchor = Stack(tmp_path)
    anchor.name, anchor.file = "anchor", tmp_path / "anchor.json"
    anchor.write(Vpc=vpc()).apply()
    return Stack(tmp_path)
