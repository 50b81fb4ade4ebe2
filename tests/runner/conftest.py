import os

import pytest

from tests.runner.support import end_runs, eventually
from trueup.runner import Attempt, Script, launch, run, supervised


@pytest.fixture
def own_supervisor(monkeypatch):
    monkeypatch.setattr(supervised._current, "_supervisor", None)
    yield
    if (last := supervised._current._supervisor) is not None:
        supervised._current.retire(last)


@pytest.fixture
def wrapped(monkeypatch):
    """Scripts with a deadline run under `wrapper.sh`, as they do over SSH."""

    def wrap(script, folder, fence, attempt, is_claimed):
        launch.launch(script, folder, fence, attempt)
        eventually(is_claimed)
        return ""

    monkeypatch.setattr(run, "supervise", wrap)


@pytest.fixture(params=["supervised", "wrapped"])
def either(request):
    if request.param == "wrapped":
        request.getfixturevalue("wrapped")


@pytest.fixture
def state(tmp_path):
    yield tmp_path / "state"
    end_runs(tmp_path / "state")


@pytest.fixture
def attempt(state):
    return lambda number=1: Attempt(state / "work", number)


@pytest.fixture
def script(tmp_path, state):
    def build(text, *, env=(), timeout=60, **options):
        options = {"capture": True, "log": state / "log", "grace": 0.2, **options}
        return Script(text, tmp_path, {**os.environ, **dict(env)}, timeout, **options)

    return build
