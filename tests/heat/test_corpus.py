"""Each template of the corpus either runs unchanged or is refused by name."""

import re

import pytest

import trueup
from tests.heat.corpus import needs_corpus, prepare, templates, types_in
from tests.support.sampling import sampled
from trueup.drivers.catalog import BUILT_IN, DriverCatalog
from trueup.template.stack import compile_stack

pytestmark = needs_corpus

TEMPLATES = templates()
LACKING = {
    name: types_in(path) - {*BUILT_IN, "OS::Heat::ResourceGroup"}
    for name, path in TEMPLATES.items()
}
SAMPLE = ("random.yaml",)


@pytest.mark.parametrize("name", [name for name in TEMPLATES if LACKING[name]])
def test_unsupported_types_are_refused_by_name_with_a_reason(name):
    with pytest.raises(trueup.InputError) as caught:
        compile_stack(TEMPLATES[name], stack="s", catalog=DriverCatalog(), offline=True)
    refused = re.findall(r"unsupported resource type '(\S+)': \w", str(caught.value))
    assert set(refused) == LACKING[name]


@pytest.mark.parametrize("name", sampled([n for n in TEMPLATES if not LACKING[n]], SAMPLE))
def test_it_applies_and_leaves_nothing(name, openstack):
    project, path = openstack, TEMPLATES[name]
    parameters = prepare(project, path)
    before = project.census().ids()

    result = trueup.apply(path, stack="corpus", parameters=parameters)
    assert result.ok, result.verdict
    assert None not in result.outputs.values()
    assert trueup.plan(path, stack="corpus").actions == ()

    result = trueup.destroy("corpus", allow_data_loss=True)
    assert result.ok, result.verdict
    assert project.census().ids() == before
