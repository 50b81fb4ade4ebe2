import io
import os

import psutil
import pytest

from tests.support.cli import Ran, wait_until
from trueup.cli.program import run


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    folder = (tmp_path / "work").resolve()
    folder.mkdir()
    monkeypatch.chdir(folder)
    yield folder
    if (folder / "begun").exists():
        (folder / "go").touch()
        wait_until(lambda: _working_in(str(folder)) <= {os.getpid()})


def _working_in(folder):
    return {each.pid for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == folder}


@pytest.fixture
def trueup(capsys, monkeypatch):
    """Runs the command in this process, with no terminal, and checks its exit code."""
    monkeypatch.setattr("sys.stdin", io.StringIO())

    def invoke(*arguments, code=0):
        ran = Ran(run([str(each) for each in arguments]), *capsys.readouterr())
        assert ran.code == code, ran
        assert "Traceback" not in ran.err
        return ran

    return invoke
