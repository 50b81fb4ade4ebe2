"""`make bench` and `make chart`, on benchmarks that measure nothing."""

import importlib
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
BODIES = {
    "quick": """figures.report("a <b>", 2, "x", at_least=2, sides={"Trueup": 1, "Other": 2})
figures.leave_out("beside more", "install it")""",
    "slow": 'figures.report("idle", 0.5, "%", under=0.5)',
    "broken": 'figures.report("begun", 1, at_most=1); sys.exit("a wrong census")',
    "soak": "",
}


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    monkeypatch.setenv("PYTHONPATH", str(BENCHMARKS))
    yield importlib.import_module
    for file in BENCHMARKS.glob("*.py"):
        if getattr(sys.modules.get(file.stem), "__file__", None) == str(file):
            del sys.modules[file.stem]


@pytest.fixture
def bench(load, tmp_path, capfd):
    for name, body in BODIES.items():
        ending = 'if __name__ == "__main__":\n    sys.exit(figures.exit_status())'
        (tmp_path / f"{name}.py").write_text(f"import sys\nimport figures\n{body}\n{ending}\n")

    def run(*names):
        status = load("run").main([*names, "--figures", str(tmp_path / "figures.json")], tmp_path)
        lines = capfd.readouterr().out.splitlines()
        rows = [[cell.strip() for cell in each.split("|")] for each in lines if each[:1] == "|"]
        return status, [(row[1], row[5]) for row in rows[2:]], lines

    return run


def test_the_table_tells_met_from_missed_failed_and_left_out(bench):
    status, verdicts, lines = bench()
    assert status == 1
    assert verdicts == [
        ("broken", "met"),
        ("broken", "FAILED"),
        ("quick", "met"),
        ("slow", "MISSED"),
    ]
    assert "Left out of quick: beside more: install it" in lines
    assert not any("soak" in each for each in lines)
    assert bench("quick")[:2] == (0, [("quick", "met")])
    assert bench("--show")[:2] == (status, verdicts)


def test_the_chart_is_drawn_to_scale_from_the_saved_figures(bench, load, tmp_path):
    bench("quick")
    picture = tmp_path / "speed.svg"
    load("chart").main(["--figures", str(tmp_path / "figures.json"), "--to", str(picture)])
    drawn = ElementTree.parse(picture)
    ours, theirs = (float(bar.get("width")) for bar in drawn.iterfind(".//{*}rect"))
    assert theirs == 2 * ours
    assert "quick: a <b>" in drawn.getroot().itertext()
