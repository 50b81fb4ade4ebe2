"""Runs the benchmarks, each with its defaults, and ends with one table. This is `make bench`.

Exits 1 if a target is missed or a benchmark fails. To give one options, run its own file.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import figures
import psutil

FOLDER = Path(__file__).resolve().parent
SAVED = FOLDER.parent / "build" / "figures.json"
# Too long to be run unasked.
ONLY_BY_NAME = ("soak",)
OTHER_PROGRAMS = ("bare_boto3", "chart", "run")


def benchmarks(folder):
    """The programs. The other files are their parts."""
    return {
        file.stem: file
        for file in sorted(folder.glob("*.py"))
        if file.stem not in OTHER_PROGRAMS and '\nif __name__ == "__main__"' in file.read_text()
    }


def machine():
    return (
        f"Python {platform.python_version()} on {platform.system()} {platform.machine()},"
        f" {os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB,"
        f" load {os.getloadavg()[0]:.1f} at the start"
    )


def run(file):
    result = {"machine": machine(), "date": time.strftime("%Y-%m-%d")}
    print(f"\n== {file.stem}: {result['machine']}", flush=True)
    with tempfile.NamedTemporaryFile("r") as collector:
        began = time.monotonic()
        environment = os.environ | {figures.COLLECTOR: collector.name}
        status = subprocess.call([sys.executable, file], env=environment)
        told = list(map(json.loads, collector))
    return result | {
        "seconds": round(time.monotonic() - began),
        # A missed target gives the same status as a crash.
        "failed": status != 0 and figures.THE_END not in told,
        "figures": [each for each in told if "value" in each],
        "left_out": [each for each in told if "remedy" in each],
    }


def summary(results):
    """The lines that end a run, and whether all is well."""
    rows, notes = [("Benchmark", "Figure", "Measured", "Target", "")], []
    for name, result in results.items():
        targets = (each for each in result["figures"] if "bound" in each)
        rows += [(name, each["what"], *figures.cells(each)) for each in targets]
        if result["failed"]:
            rows.append((name, "it did not run to its end", "", "", "FAILED"))
        notes += [f"Left out of {name}: {n['what']}: {n['remedy']}" for n in result["left_out"]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, tuple("-" * width for width in widths))
    table = [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows]
    took = ", ".join(f"{name} {result['seconds']} s" for name, result in results.items())
    well = not any(row[-1] in ("MISSED", "FAILED") for row in rows)
    return [f"Took: {took}", *notes, "", *table], well


def main(arguments=None, folder=FOLDER):
    known = benchmarks(folder)
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help=f"of {', '.join(known)}; default: all but {ONLY_BY_NAME[0]}")
    add("--figures", type=Path, default=SAVED, help="the JSON file to update; default: %(default)s")
    add("--show", action="store_true", help="run nothing, and print the table from that file")
    options = parser.parse_args(arguments)
    saved = json.loads(options.figures.read_text()) if options.figures.exists() else {}
    if options.show and not saved:
        parser.error(f"there are no figures in {options.figures}")
    choices = saved if options.show else known
    if unknown := [name for name in options.names if name not in choices]:
        parser.error(f"no benchmark {', '.join(unknown)}; there are {', '.join(choices)}")
    names = options.names or [n for n in choices if options.show or n not in ONLY_BY_NAME]
    for name in () if options.show else names:
        # Saved one by one, so that an interrupted run keeps what it has.
        saved[name] = run(known[name])
        options.figures.parent.mkdir(parents=True, exist_ok=True)
        options.figures.write_text(json.dumps(saved, indent=1) + "\n")
    lines, well = summary({name: saved[name] for name in names})
    print(f"\nThe figures are in {options.figures}", *lines, sep="\n")
    return 0 if well else 1


if __name__ == "__main__":
    sys.exit(main())
