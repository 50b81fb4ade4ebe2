"""Stacks of 1,000, 10,000 and 100,000 resources on a provider that answers at once.

Each apply, apply with nothing to do, and destroy is the ordinary command on a YAML file, timed
from start to exit. A wide stack has no dependencies; in a chain each refers to the one before.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import figures
import instant

PHASES = {
    "apply": ["apply", "big.yaml"],
    "no-op": ["apply", "big.yaml"],
    "destroy": ["destroy", "big", "--yes"],
}
# For the cost of one resource in the largest stack, against that in the one before it.
MOST_GROWTH = 1.5


def write_stack(file, size, shape):
    with file.open("w") as out:
        out.write("resources:\n")
        for index in range(size):
            out.write(f"  r{index}:\n    type: {instant.TYPE}\n    properties:\n")
            out.write(f"      label: thing {index}\n")
            if shape == "chain" and index:
                out.write(f"      after: {{get_resource: r{index - 1}}}\n")


def run(arguments, folder, environment):
    """Seconds, and the peak of its memory in MiB."""
    began = time.monotonic()
    with (folder / "output").open("w") as output:
        command = [sys.executable, "-m", "trueup", *arguments]
        child = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
        _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        sys.exit((folder / "output").read_text()[-2000:])
    return time.monotonic() - began, usage.ru_maxrss / 1024


def life(size, shape):
    """By phase: seconds and MiB."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        environment = os.environ | instant.install(folder) | {"TRUEUP_STATE": f"{name}/state"}
        write_stack(folder / "big.yaml", size, shape)
        costs = {}
        for phase, arguments in PHASES.items():
            costs[phase] = run(arguments, folder, environment)
            if (found := len(instant.things(folder / "things"))) != size * (phase != "destroy"):
                sys.exit(f"after the {phase} of {size} resources, the provider has {found}")
    cells = (f"{phase} {seconds:.1f} s, {peak:.0f} MiB" for phase, (seconds, peak) in costs.items())
    print(f"{shape}, {size:,}: {'; '.join(cells)}", flush=True)
    return costs


def measure(shape, sizes):
    start_up = life(1, shape)
    costs = {size: life(size, shape) for size in sizes}
    smaller, largest = sizes[-2:]

    def growth(phase, column):
        each = [(costs[n][phase][column] - start_up[phase][column]) / n for n in (smaller, largest)]
        return each[1] / each[0]

    for column, cost in enumerate(("time", "memory")):
        what = f"{shape}: {cost} a resource at {largest:,} over {smaller:,}, worst phase"
        figures.report(what, max(growth(p, column) for p in PHASES), "x", at_most=MOST_GROWTH)
    peak = max(peak for _, peak in costs[largest].values())
    figures.report(f"{shape}: memory at {largest:,}", peak, "MiB", under=1024)
    rate = largest / costs[largest]["apply"][0]
    least = 1000 if shape == "wide" else None
    figures.report(f"{shape}: resources made a second at {largest:,}", rate, at_least=least)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--shapes", nargs="+", choices=("wide", "chain"), default=["wide", "chain"])
    options = parser.parse_args()
    if len(options.sizes) < 2:
        parser.error("growth takes two sizes at least")
    # Unmeasured, so that bytecode is cached.
    life(1, "wide")
    for shape in options.shapes:
        measure(shape, sorted(options.sizes))
    sys.exit(figures.exit_status())


if __name__ == "__main__":
    main()
