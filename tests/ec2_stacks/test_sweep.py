"""SIGKILL at every mutating request. `--sweep` runs each case; otherwise a few stand for all."""

import functools
import tempfile
from pathlib import Path

import pytest

from tests.ec2_stacks.scenario import WebScenario
from tests.ec2_stacks.stack import SETTLE
from tests.support import sweep
from tests.support.aws.account import Aws
from tests.support.aws.server import MotoServer

SAMPLES = [
    ("create", "late", "rerun", 0.0),
    ("replace", "before", "destroy", 0.6),
]


@functools.cache
def recorded_cases(server):
    with (
        Aws(server) as aws,
        tempfile.TemporaryDirectory() as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        own = {"TRUEUP_STATE": f"{folder}/state", "TRUEUP_SETTLE": SETTLE}
        for name, value in (aws.environment | own).items():
            patch.setenv(name, value)
        return sweep.all_cases(sweep.record(WebScenario(aws, Path(folder))))


def pytest_generate_tests(metafunc):
    if metafunc.config.getoption("--sweep"):
        with MotoServer() as server:
            metafunc.parametrize("case", recorded_cases(server), ids=str)
    else:
        metafunc.parametrize("case", SAMPLES, ids=lambda s: "-".join(s[:3]), indirect=True)


@pytest.fixture
def case(request, moto_server):
    return sweep.sample(recorded_cases(moto_server), *request.param)


# `case` comes first: recording resets the account, which `aws` then resets again.
def test_converges(case, aws, tmp_path):
    print(case)
    sweep.try_case(WebScenario(aws, tmp_path), case)
