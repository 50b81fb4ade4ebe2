"""The same template gives the same outputs and equivalent objects here and in Heat."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import trueup
from tests.heat.corpus import ROOT, needs_corpus, prepare, templates
from tests.heat.likeness import Likeness, revealed_outputs
from tests.heat.real_heat import HeatStack
from tests.support.openstack.project import Project

HERE = Path(__file__).with_name("templates")
SAMPLE = HERE / "composition.yaml"
OWN = (
    ROOT / "lab" / "templates" / "small.yaml",
    HERE / "own-ports.yaml",
    ROOT / "examples" / "openstack-web" / "stack.yaml",
)
# Heat 19 cannot boot a server that has no `networks`, which rules out most of the others.
FROM_CORPUS = (
    "external_resource.yaml",
    "servers_in_existing_neutron_net.yaml",
    "servers_in_new_neutron_net.yaml",
    "vm_with_cinder.yaml",
)
CASES = [
    pytest.param(SAMPLE, id=SAMPLE.name),
    *(pytest.param(path, id=path.name, marks=pytest.mark.sweep_only) for path in OWN),
    *(
        pytest.param(templates().get(name), id=name, marks=[needs_corpus, pytest.mark.sweep_only])
        for name in FROM_CORPUS
    ),
]


def seen(project, path, parameters, outputs):
    text = path.read_text()
    # In any other format Heat adds its own agent to the user data.
    raw = "user_data_format: RAW" in text
    likeness = Likeness(project, f"{text} {parameters}", with_user_data=raw)
    return {"outputs": likeness.of(outputs), **likeness.objects}


def by_heat(lab, path):
    with Project(lab) as project:
        parameters = prepare(project, path)
        with HeatStack(project.api, path, parameters) as stack:
            return seen(project, path, parameters, stack.create().outputs())


def by_trueup(project, path):
    parameters = prepare(project, path)
    before = project.census().ids()
    result = trueup.apply(path, stack="ours", parameters=parameters)
    assert result.ok, result.verdict
    found = seen(project, path, parameters, revealed_outputs("ours"))
    result = trueup.destroy("ours", allow_data_loss=True)
    assert result.ok, result.verdict
    assert project.census().ids() == before
    return found


@pytest.mark.parametrize("path", CASES)
def test_stack(heat, lab, path, openstack):
    with ThreadPoolExecutor(1) as pool:
        theirs = pool.submit(by_heat, lab, path)
        ours = by_trueup(openstack, path)
    assert any(ours.values())
    for part, expected in theirs.result().items():
        assert ours[part] == expected, part
