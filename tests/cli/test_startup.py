"""What a command loads before it acts, which is most of what a short one costs."""

import subprocess
import sys

from tests.cli.stacks import file, write
from tests.support.cli import PATIENCE, run

# Each is for one kind of stack, store or server, or for a command that says so.
OPTIONAL = {
    *("alembic", "asyncssh", "boto3", "botocore", "cryptography", "fastapi", "jinja2"),
    *("keystoneauth1", "openstack", "psycopg", "requests", "rich", "uvicorn", "yaql"),
    *("trueup.app.background.daemon", "trueup.app.remote", "trueup.app.resalloc", "trueup.server"),
    *("trueup.drivers.ec2.base", "trueup.drivers.openstack.base", "trueup.runner.remote"),
}


def imported_by(*arguments):
    ran = run(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert ran.code == 0, ran
    return {line.rpartition("|")[2].strip() for line in ran.err.splitlines()}


def test_help_imports_nothing_heavy():
    imported = imported_by("--help")
    assert "typer" in imported
    assert not imported & {*OPTIONAL, "sqlalchemy", "pydantic", "yaml", "trueup.engine"}


def test_a_first_apply_imports_only_what_its_stack_needs():
    write(a=file("a"))
    imported = imported_by("apply", "app.yaml")
    assert "sqlalchemy" in imported
    assert not imported & OPTIONAL


def test_dataclasses_behave_as_ever_in_a_tuned_process():
    script = """if True:
        import dataclasses, gc
        from trueup.cli.startup import tune
        tune()

        @dataclasses.dataclass(frozen=True, slots=True, order=True)
        class Point:
            x: int
            y: int = dataclasses.field(default=0, compare=False, repr=False)

        class Heir(Point):
            pass

        for kind in Heir, Point, Heir:
            assert kind(1, 2) == kind(1, 3) != kind(2) > kind(0)
            assert len({kind(1, 2), kind(1, 3), kind(2)}) == 2
            assert repr(kind(1)) == kind.__name__ + "(x=1)"
            for change in lambda: setattr(kind(1), "x", 2), lambda: delattr(kind(1), "x"):
                try:
                    change()
                except dataclasses.FrozenInstanceError:
                    continue
                raise AssertionError("it is not frozen")
        assert Point.__eq__.__code__.co_name == "__eq__", "it is compiled once"

        gc.collect()
        ring = []
        ring.append(ring)
        del ring
        assert gc.collect(), "only the first collection is skipped"
    """
    subprocess.run([sys.executable, "-c", script], check=True, timeout=PATIENCE)
