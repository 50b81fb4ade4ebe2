"""How a benchmark tells what it found: on standard output, and to `make bench` if that runs it.

figures.report("time over boto3's", 1.3, "x", at_most=1.5, sides={"Trueup": 5.2, "boto3": 4})
figures.leave_out("beside OpenTofu", "put tofu on PATH")
sys.exit(figures.exit_status())
"""

import json
import operator
import os

# Names the file to which each figure is added, as a line of JSON.
COLLECTOR = "BENCH_FIGURES"
THE_END = {"ended": True}
BOUNDS = {"at most": operator.le, "at least": operator.ge, "under": operator.lt}

_missed = []


def report(what, value, unit="", *, at_most=None, at_least=None, under=None, sides=None, of="s"):
    """One figure, with at most one bound as its target. Returns whether that holds.

    For a ratio, `sides` names the measures that it was made from, in the unit `of`. Those that
    have a target, and a side named Trueup, are what the chart shows.
    """
    figure = {"what": what, "value": value, "unit": unit}
    for bound, limit in zip(BOUNDS, (at_most, at_least, under), strict=True):
        if limit is not None:
            figure |= {"bound": bound, "limit": limit, "met": BOUNDS[bound](value, limit)}
    if sides:
        figure |= {"sides": sides, "of": of}
    measured, target, verdict = cells(figure)
    print(f"{what}: {measured}" + (target and f"; the target is {target}: {verdict}"), flush=True)
    _collect(figure)
    if not figure.get("met", True):
        _missed.append(what)
    return figure.get("met", True)


def leave_out(what, remedy):
    """Something is not measured for want of a peer or a service, which `remedy` would supply."""
    print(f"{what}: left out; {remedy}", flush=True)
    _collect({"what": what, "remedy": remedy})


def exit_status():
    _collect(THE_END)
    return 1 if _missed else 0


def cells(figure):
    """What was measured, the target and the verdict, as text."""
    measured = amount(figure["value"], figure["unit"])
    if sides := figure.get("sides"):
        each = (f"{name} {amount(value, figure['of'])}" for name, value in sides.items())
        measured += f" ({', '.join(each)})"
    if "bound" not in figure:
        return measured, "", ""
    target = f"{figure['bound']} {amount(figure['limit'], figure['unit'])}"
    return measured, target, "met" if figure["met"] else "MISSED"


def amount(value, unit):
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return number + (unit if unit in ("", "x", "%") else f" {unit}")


def _collect(figure):
    if path := os.environ.get(COLLECTOR):
        with open(path, "a") as file:
            print(json.dumps(figure), file=file)
