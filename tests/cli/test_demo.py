import os
import subprocess
import sys
from pathlib import Path

DEMO = Path(__file__).parents[2] / "examples" / "demo.py"


def test_the_demo_passes_and_leaves_nothing(work):
    environment = os.environ | {"TMPDIR": str(work)}
    ran = subprocess.run([sys.executable, DEMO], env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "kill -9" in ran.stdout and "ok: no process is left" in ran.stdout
    assert not list(work.iterdir())
