"""The example package works as a third party's would, found through its entry point."""

import runpy
import shutil
import sqlite3
import sys
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

import trueup

EXAMPLE = Path(__file__).parents[2] / "examples" / "driver"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays out what an installer would, with the example's entry points unless given others."""
    site = tmp_path / "site"
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]

    def install(points=project["entry-points"]["trueup.drivers"]):
        shutil.copytree(EXAMPLE / "src", site)
        (site / "broken_plugin.py").write_text("import an_sdk_that_is_missing\n")
        info = site / f"trueup_sqlite-{project['version']}.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
        lines = [f"{name} = {path}\n" for name, path in points.items()]
        (info / "entry_points.txt").write_text("[trueup.drivers]\n" + "".join(lines))
        monkeypatch.syspath_prepend(site)

    yield install
    sys.modules.pop("trueup_sqlite", None)


@pytest.fixture
def stack(tmp_path):
    return Path(shutil.copy(EXAMPLE / "stack.yaml", tmp_path))


def journal_of(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("PRAGMA journal_mode").fetchone()[0]


def test_a_stack_that_uses_it_is_applied_updated_and_destroyed(install, stack):
    install()
    made = trueup.apply(stack)
    assert made.ok, made.verdict
    assert journal_of(made.outputs["path"]) == "wal"

    stack.write_text(stack.read_text().replace("wal", "delete"))
    assert trueup.apply(stack).outputs == made.outputs
    assert journal_of(made.outputs["path"]) == "delete"

    assert trueup.destroy("stack", allow_data_loss=True).ok
    assert list(stack.parent.glob("shop.*")) == []


def test_its_own_conformance_test_passes(install):
    install()
    module = runpy.run_path(str(EXAMPLE / "tests" / "test_conformance.py"))
    assert module["test_the_driver_conforms"]() is None


def test_without_the_package_the_type_is_unknown(stack):
    with pytest.raises(trueup.InputError, match="unsupported resource type 'Example::Database'"):
        trueup.plan(stack)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("no_such_package:Driver", "No module named 'no_such_package'"),
        ("broken_plugin:Driver", "No module named 'an_sdk_that_is_missing'"),
        ("trueup_sqlite:Misspelt", "has no attribute 'Misspelt'"),
        ("trueup.driver:Driver", "abstract"),
        ("builtins:repr", "is not a trueup.driver.Driver"),
    ],
)
def test_a_broken_entry_point_is_named_with_its_cause(path, cause, install, stack):
    install({"Example::Database": path})
    with pytest.raises(trueup.InputError) as refusal:
        trueup.apply(stack)
    for part in ("stack.yaml:3", "Example::Database", path, cause):
        assert part in str(refusal.value)


def test_a_broken_entry_point_harms_no_stack_that_does_not_use_it(install, stack):
    install({"Example::Database": "broken_plugin:Driver", "Trueup::File": "broken_plugin:Driver"})
    stack.write_text("resources: {note: {type: Trueup::File, properties: {path: note.txt}}}")
    assert trueup.apply(stack).ok
