"""Whatever the file holds, the outcome is a definition or an InputError."""

import contextlib
import json
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.template import test_members, test_pools
from tests.template.fakes import Aws, Catalog, value_of
from tests.template.test_cloudformation import cfn
from tests.template.test_hot_functions import VALUES, hot
from trueup.model.definition import NotYetKnown
from trueup.model.errors import InputError
from trueup.template import EvaluationError, references
from trueup.template.document import parse
from trueup.template.functions import FUNCTIONS, label
from trueup.template.report import Report
from trueup.template.stack import compile_stack
from trueup.template.terms import Call, encode

CORPUS = Path(__file__).parents[3] / "shared" / "corpus"

fuzz = settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", "40")),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

WORDS = """
    get_param get_attr get_resource get_file if not and Ref Fn::If Fn::GetAtt Fn::GetAZs Fn::Or
    Fn::FindInMap Condition template params for_each keys values host port query thing Thing
    data Flag Flagged Sizes address AWS::NoValue AWS::Region ${Thing} $call type Type default
    Default hidden constraints length range modulo allowed_values min step AllowedValues
    MinValue json number properties Properties depends_on condition timeout deletion_policy size
    env 10.0.0.0/8 md5 %index% Trueup::Group
    Trueup::Pool OS::Heat::ResourceGroup node.yaml g g.0 health run
"""
words = st.sampled_from([*WORDS.split(), *FUNCTIONS, ""])
values = st.recursive(
    words | st.none() | st.booleans() | st.integers(-1, 3) | st.just(1.5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=2),
    max_leaves=6,
)
SEEDS = [
    cfn("!Sub ['${a}', {a: !Select [0, !Cidr [!GetAtt Thing.address, 1, 0]]}]"),
    cfn("!If [Flagged, !FindInMap [Sizes, eu-west-1, list], !Base64 a]"),
    *(hot(written) for written, _ in VALUES.values()),
]
GROUPS = [
    test_members.group(
        "size: 2, max_surge: 1, drain: {run: a}",
        "{type: node.yaml, properties: {label: {get_param: [zones, '%index%']}}, health: {run: a}}",
        "{get_attr: [g, attributes, ip]}",
    ),
    test_members.group(member="{type: Test::Thing, properties: {size: '%index%'}}"),
    test_pools.pool(
        "{type: node.yaml, properties: {label: {get_attr: [first, details, '%index%']}}}",
        "tags: [a], max: 2, release: {run: a},",
    ),
    test_members.rolling(member="{type: node.yaml}", out="{get_attr: [g, resource.1.ip]}"),
]


def outcome(compile_it):
    """The definition, once every expression in it has been tried; or the mistakes."""
    try:
        definition = compile_it().definition
    except InputError as error:
        assert error.mistakes and all(mistake.file for mistake in error.mistakes)
        return error.mistakes
    seen = set()
    for resource in definition.resources.values():
        assert set(resource.depends_on) <= seen
        seen.add(resource.name)
    properties = [each.properties for each in definition.resources.values()]
    for expression in [*properties, *definition.outputs.values()]:
        assert references(expression) <= seen
        with contextlib.suppress(EvaluationError, NotYetKnown):
            json.dumps(value_of(expression), allow_nan=False)
    return definition


def slots(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


@fuzz
@given(st.sampled_from(SEEDS[:2]) | st.sampled_from(SEEDS), st.booleans(), st.data())
def test_a_stack_with_parts_swapped_for_anything(files, seed, offline, data):
    assert outcome(lambda: files.compile(swapped(seed, data), **options(offline)))


@fuzz
@given(st.sampled_from(GROUPS), st.booleans(), st.data())
def test_a_group_with_parts_swapped_for_anything(files, seed, offline, data):
    files.write("node.yaml", test_members.NODE)
    assert outcome(lambda: files.compile(swapped(seed, data), **options(offline)))


def options(offline):
    return {"offline": True} if offline else {"aws": Aws()}


def swapped(seed, data):
    document = parse(seed, Report(None)).plain()
    for _ in range(data.draw(st.integers(1, 2))):
        places = list(slots(document))[::-1]
        container, key = places[data.draw(st.integers(0, len(places) - 1))]
        if isinstance(container, dict) and data.draw(st.booleans()):
            key = data.draw(words)
        container[key] = data.draw(values)
    return json.dumps(document)


@fuzz
@given(
    st.sampled_from(SEEDS),
    st.integers(0, 600),
    st.integers(0, 9),
    st.binary(max_size=4) | st.text("[]{}:,&*!|>'\"%@`#-?<\\\n\t u0", max_size=5).map(str.encode),
)
def test_a_stack_with_damaged_text(files, seed, at, cut, noise):
    text = seed.encode()
    assert outcome(lambda: files.compile(text[:at] + noise + text[at + cut :], offline=True))


# The compiler writes the arguments of `parameter`, and not users.
@fuzz
@given(st.sampled_from(sorted(FUNCTIONS.keys() - {"parameter"})), st.data())
def test_a_function_with_any_arguments_of_the_right_kinds(name, data):
    kinds = {
        "text": words | st.text(max_size=4),
        "a number": st.integers(-2, 300) | st.just(1.5),
        "a boolean": st.booleans(),
        "null": st.none(),
        "empty": st.sampled_from([None, "", 0, False, [], {}]),
        "a list": st.lists(values, max_size=3),
        "a map": st.dictionaries(words, values, max_size=3),
    }
    takes = FUNCTIONS[name].takes.values()
    arguments = [data.draw(st.one_of([kinds[kind] for kind in each])) for each in takes]
    try:
        result = value_of(encode(Call(name, arguments)))
    except EvaluationError as error:
        assert str(error).startswith(f"{label(name)}: ")
    else:
        assert json.loads(json.dumps(result, allow_nan=False)) == result


@pytest.mark.skipif(not CORPUS.is_dir(), reason="no corpus of real templates beside the checkout")
def test_real_templates():
    paths = [p for p in CORPUS.rglob("*") if p.suffix in (".yaml", ".yml", ".json", ".template")]
    for path in paths:
        assert outcome(lambda p=path: compile_stack(p, stack="s", catalog=Catalog(), offline=True))
