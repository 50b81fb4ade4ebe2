"""Generated calls give the same values here and in Heat, or fail in both."""

import json

from tests.heat.function_cases import FUNCTIONS, generate, template
from tests.heat.real_heat import HeatError, HeatStack
from tests.template.fakes import Files, value_of
from trueup import InputError

FAILS = "it fails"
# Only Heat's `repeat` fails on items that are not text, and on a map without permutations.
# And its `yaql` allows far smaller collections.
NEEDLESS = (
    "replace() argument 2 must be str",
    '"repeat" must be lists',
    "Collection length exceeds 200",
)


def ours(files, case):
    try:
        outputs = files.definition(template([case]), name="ours.json").outputs
    except InputError:
        return FAILS
    return json.dumps(value_of(outputs[case.name]), sort_keys=True)


def test_functions(heat, openstack, tmp_path, whole):
    files, differences, answered = Files(tmp_path), [], set()
    for seed in range(20 if whole else 1):
        cases = generate(seed, each=25)
        with HeatStack(openstack.api, files.write("heat.json", template(cases))) as stack:
            outputs = stack.create().outputs()
        for case in cases:
            value = outputs[case.name]
            if isinstance(value, HeatError) and any(text in str(value) for text in NEEDLESS):
                continue
            # As text, since Python holds 1, 1.0 and true to be equal.
            theirs = FAILS if isinstance(value, HeatError) else json.dumps(value, sort_keys=True)
            if theirs != FAILS:
                answered.update(case.call)
            if (own := ours(files, case)) != theirs:
                differences.append(f"seed {seed}: {case}: Heat {value!r}, Trueup {own}")
    assert not differences, "\n".join(differences)
    assert answered == set(FUNCTIONS)
