"""What the docs say of the code is what the code says."""

import difflib
import inspect
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

from tools.generate_docs import DOCS, pages
from trueup.driver import Driver, ErrorClass
from trueup.drivers.catalog import BUILT_IN, DriverCatalog
from trueup.model.specs import models_in
from trueup.testing import check_driver
from trueup.testing._rules import RULES

GUIDE = (DOCS / "writing-a-driver.md").read_text()
EXAMPLE = Path(__file__).parents[2] / "examples" / "driver"


@pytest.fixture(scope="module")
def generated():
    """In a new process, as `make docs` is: what other tests have loaded can change the text."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(pages).result()


@pytest.mark.parametrize("name", ["resources.md", "phases.md"])
def test_a_generated_page_is_not_stale(name, generated):
    kept, fresh = (DOCS / name).read_text().splitlines(), generated[DOCS / name].splitlines()
    changes = "\n".join(difflib.unified_diff(kept, fresh, n=0))
    assert not changes, f"docs/{name} is stale; run `make docs`\n{changes}"


def undescribed(model):
    for name, field in model.model_fields.items():
        if not field.description:
            yield f"{model.__name__}.{name}"
        for nested in models_in(field.annotation):
            yield from undescribed(nested)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_type_and_all_its_properties_are_described(name):
    driver = DriverCatalog().driver(name)
    assert type(driver).__doc__
    assert list(undescribed(driver.spec_type)) == []


def test_the_driver_guide_covers_the_whole_interface():
    members = {name for name in (*vars(Driver), *Driver.__annotations__) if name[0] != "_"}
    options = [*inspect.signature(check_driver).parameters][2:]
    names = [*members, *options, *ErrorClass.__members__]
    assert [name for name in names if not re.search(rf"`{name}[`(]", GUIDE)] == []
    assert [rule for rule, text in RULES.items() if f"| {rule} | {text} |" not in GUIDE] == []


def test_the_code_in_the_driver_guide_is_the_example_s():
    files = [*EXAMPLE.rglob("*.py"), EXAMPLE / "pyproject.toml", EXAMPLE / "stack.yaml"]
    source = {line.strip() for path in files for line in path.read_text().splitlines()}
    blocks = re.findall(r"```(?:python|toml|yaml)\n(.*?)```", GUIDE, re.DOTALL)
    assert blocks
    assert [line for b in blocks for line in b.splitlines() if line.strip() not in source] == []
