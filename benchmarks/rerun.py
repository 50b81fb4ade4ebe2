"""A rerun after `kill -9`, beside a first run of the same stack.

The kill comes while every create is in flight under a lease that has 15 s to go. A rerun that
waited for it would take several times as long as a first run.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import figures

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.workers.yard import Yard, crate

SIZE, SECONDS, TRIALS = 20, 2, 3
APPLY = [sys.executable, "-m", "trueup", "apply", "stack.json"]
SCRIPT = {
    "type": "Trueup::Command",
    "properties": {
        "create": f'echo >> begun; sleep {SECONDS}; touch "$YARD/crates/$TRUEUP_UID"',
        "delete": 'rm -f "$YARD/crates/$TRUEUP_UID"',
    },
}


def in_flight(folder, yard):
    return len(yard.requests("create")) + len((folder / "begun").read_text())


def timed_apply(resource, *, killed_before):
    with tempfile.TemporaryDirectory() as name:
        folder, yard = Path(name), Yard(Path(name, "yard")).open()
        (folder / "begun").touch()
        resources = {f"r{index}": resource for index in range(SIZE)}
        (folder / "stack.json").write_text(json.dumps({"resources": resources}))
        path = os.pathsep.join([str(yard.folder), *sys.path])
        ours = {"YARD": str(yard.folder), "PYTHONPATH": path, "TRUEUP_STATE": f"{name}/state"}
        how = {"cwd": folder, "env": os.environ | ours, "stdout": subprocess.DEVNULL}
        if killed_before:
            with subprocess.Popen(APPLY, stderr=subprocess.DEVNULL, **how) as first:
                while first.poll() is None and in_flight(folder, yard) < SIZE:
                    time.sleep(0.01)
                first.kill()
            if yard.crates():
                sys.exit("the kill came too late")
        began = time.monotonic()
        ended = subprocess.run(APPLY, stderr=subprocess.PIPE, text=True, **how)
        seconds = time.monotonic() - began
        if ended.returncode or len(yard.crates()) != SIZE:
            sys.exit(f"{len(yard.crates())} objects for {SIZE} resources\n{ended.stderr[-2000:]}")
        return seconds


def main():
    # A create with no token is in doubt after the kill, and is looked for for the settle time, 1 s.
    for kind, resource in ("scripts", SCRIPT), ("creates with no token", crate(SECONDS)):
        pairs = [
            [timed_apply(resource, killed_before=killed) for killed in (False, True)]
            for _ in range(TRIALS)
        ]
        first, rerun = map(median, zip(*pairs, strict=True))
        sides = {"first run": first, "rerun": rerun}
        figures.report(
            f"{kind}: rerun over first run", rerun / first, "x", at_most=1.5, sides=sides
        )
    sys.exit(figures.exit_status())


if __name__ == "__main__":
    main()
