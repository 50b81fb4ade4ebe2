"""The local types keep the rules."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from trueup.drivers.catalog import DriverCatalog
from trueup.testing import check_driver

ALWAYS = {"create", "steps", "delete twice", "lost create", "lost step", "lost delete", "vanish"}


def command(folder):
    properties = {
        "create": 'mkdir "$TRUEUP_UID" && echo "{\\"id\\": \\"vm-$TRUEUP_UID\\"}"',
        "check": 'test -d "$TRUEUP_UID" || exit 3; echo "{\\"id\\": \\"vm-$TRUEUP_UID\\"}"',
        "steps": [
            {"name": "open", "run": 'touch "$TRUEUP_UID/a"', "check": 'test -e "$TRUEUP_UID/a"'},
            {"name": "note", "run": 'touch "$TRUEUP_UID/b"'},
        ],
        "update": 'echo "$SIZE" > "$TRUEUP_UID/size"',
        "delete": 'rm -rf "$TRUEUP_UID"',
        "env": {"SIZE": "small"},
    }
    return {
        "properties": properties,
        "changed": {"env": {"SIZE": "large"}},
        "drift": lambda target: (folder / target.uid / "a").unlink(),
        "vanish": lambda target: shutil.rmtree(folder / target.uid),
    }


def process(folder):
    return {
        "properties": {"command": "exec sleep 600", "ready": {"run": "true"}, "stop_grace": 1},
        "changed": {"stop_signal": "INT"},
        "another": {},
        "vanish": lambda target: os.kill(target.attributes["pid"], signal.SIGKILL),
    }


def file(folder):
    return {
        "properties": {"path": "etc/app.conf", "content": "one"},
        "changed": {"content": "two", "mode": "0600"},
        "another": {"path": "etc/other.conf"},
        "drift": lambda target: Path(target.id).write_text("meddled"),
        "vanish": lambda target: Path(target.id).unlink(),
    }


CASES = {"Trueup::Command": command, "Trueup::Process": process, "Trueup::File": file}


def driver_type(name):
    return type(DriverCatalog().driver(name))


@pytest.mark.parametrize("name", CASES)
def test_a_local_type_conforms(name, tmp_path):
    checked = check_driver(driver_type(name), **CASES[name](tmp_path), folder=tmp_path, timeout=30)
    assert checked >= ALWAYS | {"update"}
    assert ("re-attach" in checked) == driver_type(name).detached
    assert list(tmp_path.iterdir()) == []


def test_a_command_with_no_check_is_taken_at_its_word(tmp_path):
    properties = {"create": "touch made", "delete": "rm -f made"}
    checked = check_driver(driver_type("Trueup::Command"), properties, folder=tmp_path, timeout=30)
    assert "delete twice" in checked
    assert "lost create" not in checked
    assert list(tmp_path.iterdir()) == []
