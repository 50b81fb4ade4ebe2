"""The soak's own checks. It is too short here for anything to level off."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.mark.sweep_only
def test_the_census_equals_the_records_after_faults_and_a_kill():
    command = [sys.executable, BENCHMARKS / "soak.py", "--seconds", "15", "--keep", "10s"]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert "objects in the census" in ran.stdout, ran.stderr


@pytest.mark.parametrize(("slope", "level"), [(0.0, True), (0.05, False)])
def test_a_leak_shows_through_the_noise_and_noise_is_no_leak(monkeypatch, slope, level):
    monkeypatch.syspath_prepend(BENCHMARKS)
    gauges = importlib.import_module("soak_gauges")
    first, last = gauges.levels([50 + n * 7 % 20 + n * slope for n in range(200)])
    assert (last - first <= gauges.allowance(gauges.GAUGES["threads"], first)) == level
