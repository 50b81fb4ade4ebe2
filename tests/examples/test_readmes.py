"""The commands in the examples' READMEs do what the pages say."""

import re
import shutil

import pytest

from tests.examples.transcripts import EXAMPLES, Step, follow, use_a_free_port


@pytest.fixture
def copy(tmp_path):
    def copied(name, port=None):
        # Whoever has tried the example may have left its machines and logs there.
        leftovers = shutil.ignore_patterns("machines", "run", "n[12]", "*.log")
        folder = shutil.copytree(EXAMPLES / name, tmp_path / name, ignore=leftovers)
        if port:
            use_a_free_port(port, folder / "README.md", *folder.glob("*.yaml"))
        return folder

    return copied


@pytest.mark.sweep_only
def test_the_build_pool(copy):
    folder = copy("build-pool")
    follow(folder / "README.md")
    assert list((folder / "machines").iterdir()) == []


@pytest.mark.sweep_only
def test_the_rolling_group(copy):
    folder = copy("rolling-web", port=8080)
    follow(folder / "README.md")
    assert list(folder.glob("run/*")) == []


@pytest.mark.sweep_only
def test_the_failover_service(copy):
    folder = copy("failover", port=8090)
    follow(folder / "README.md")
    assert list(folder.glob("n[12]")) == []


@pytest.mark.sweep_only
def test_the_stand_in_for_resalloc(copy):
    folder = copy("resalloc", port=49100)
    follow(folder / "README.md")
    assert list((folder / "machines").iterdir()) == []


@pytest.mark.sweep_only
def test_the_web_stack(copy, openstack):
    follow(copy("openstack-web") / "README.md")
    assert openstack.proxy.actions().count("POST /servers") == 2
    assert openstack.census().counts() == {}


@pytest.mark.parametrize(
    ("shown", "code"),
    [(["b", "a"], 0), (["b...c"], 0), (["a"], 1), (["apply failed: ..."], 0)],
    ids=["out of order", "not printed", "a failure not shown", "a failure only shown"],
)
def test_a_page_that_is_wrong_is_noticed(shown, code):
    with pytest.raises(AssertionError):
        Step("true", shown).check(code, "a\nb\napply failed: c\n")


def test_the_index_names_every_example():
    linked = set(re.findall(r"\]\(([\w.-]+)\)", (EXAMPLES / "README.md").read_text()))
    present = {each.name for each in EXAMPLES.glob("[a-z]*") if each.suffix != ".log"}
    assert present == linked
