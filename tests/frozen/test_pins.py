"""What users' scripts, programs and stores rest on is only ever added to."""

import re
from pathlib import Path

import pytest

from tests.frozen import python_api
from tests.frozen.pin import SURFACES, pinned, present
from tests.support.sampling import sampled

DOCS = Path(__file__).parents[2] / "docs"


def listed(lines):
    return "".join(f"\n    {each}" for each in sorted(lines))


@pytest.mark.parametrize("surface", sampled(SURFACES, SURFACES.keys() - {"json"}))
def test_the_public_surface_is_as_pinned(surface):
    old, new = pinned(surface), present(surface)
    file = f"tests/frozen/pins/{surface}.txt"
    if old - new:
        now = f"\nNew, and perhaps in their place:{listed(new - old)}" if new - old else ""
        told = f"These promises of {file} no longer hold. They are released, so put them back:"
        pytest.fail(f"{told}{listed(old - new)}{now}", pytrace=False)
    if new - old:
        told = f"If these are meant for ever, add them to {file} (`python -m tests.frozen.pin`):"
        pytest.fail(f"{told}{listed(new - old)}", pytrace=False)


def test_the_public_fields_are_those_in_the_docs():
    rows = dict(re.findall(r"^\| `(\w+)` \| (.*) \|$", (DOCS / "python-api.md").read_text(), re.M))
    for name, fields in python_api.RETURNED.items():
        if name == "Target":
            page = (DOCS / "writing-a-driver.md").read_text()
            table = page.partition("### The target")[2].partition("###")[0]
            rows[name] = " ".join(re.findall(r"^\| (.*?) \|", table, re.M))
        assert set(re.findall(r"`(\w+)(?:\(\))?`", rows.get(name, ""))) == set(fields.split()), name
