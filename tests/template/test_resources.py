import pytest

from tests.template.fakes import value_of
from trueup.model.definition import Resource


def stack(keys):
    return f"""\
        parameters:
          wait: {{type: string, default: 5m}}
          flag: {{type: boolean, default: true}}
          given: {{type: json, default: {{size: 3}}}}
        conditions: {{never: {{not: {{get_param: flag}}}}}}
        resources:
          thing: {{type: Test::Thing, {keys}}}
          base: {{type: Test::Thing}}
          absent: {{type: No::Such::Type, condition: never}}
        """


def test_every_key(files):
    keys = (
        "contained_in: base, renamed_from: old, protect: {get_param: flag}, retries: 2,"
        " timeout: {get_param: wait}, deletion_policy: retain, depends_on: [absent], metadata: {}"
    )
    resources = files.definition(stack(keys)).resources
    assert list(resources) == ["base", "thing"]
    assert resources["thing"] == Resource(
        "thing",
        "Test::Thing",
        depends_on=("base",),
        contained_in="base",
        renamed_from="old",
        protect=True,
        timeout=300,
        retries=2,
        retain_on_delete=True,
        retain_on_replace=True,
    )


def test_cloudformation_takes_both_spellings_of_trueups_keys(files):
    text = """\
        Resources:
          A: {Type: Test::Thing, ContainedIn: B, Timeout: 1s, retries: 1, DependsOn: B}
          B: {Type: Test::Thing}
        """
    resource = files.definition(text).resources["A"]
    assert (resource.contained_in, resource.timeout, resource.retries) == ("B", 1, 1)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("depend_on: base", "did you mean 'depends_on'?"),
        ("depends_on: bse", "did you mean 'base'?"),
        ("depends_on: [{get_resource: base}]", "the bare name"),
        ("depends_on: thing", "cycle: thing -> thing"),
        ("contained_in: absent", "whose condition is false"),
        ("renamed_from: base", "still in the file"),
        ("timeout: soon", "not a duration"),
        ("timeout: 0", "more than zero"),
        ("timeout: {get_attr: [base, address]}", "cannot be used here"),
        ("retries: -1", "not between 0"),
        ("protect: perhaps", "not true or false"),
        ("condition: nevr", "did you mean 'never'?"),
        ("condition: {get_param: wait}", "must be true or false"),
        ("condition: {equals: [{get_resource: base}, a]}", "cannot be used here"),
        ("deletion_policy: Keep", "not Delete or Retain"),
        ("external_id: ''", "external_id of resource 'thing' is empty"),
        ("update_policy: {}", "'update_policy' in resource 'thing' is not supported"),
        ("properties: [a]", "must be a map"),
        ("properties: {get_attr: [base]}", "keys are known beforehand"),
        ("properties: {sise: 1}", "did you mean 'size'?"),
        ("properties: {sise: null}", "did you mean 'size'?"),
        ("properties: {sise: {get_resource: base}}", "did you mean 'size'?"),
        ("properties: {size: {get_param: wait}}", "valid integer"),
        ("properties: {rules: [label: {get_resource: base}]}", "'rules[0].port' is required"),
        ("properties: {value: {get_resource: absent}}", "its condition is false"),
    ],
)
def test_mistakes(files, keys, message):
    found = files.mistake(stack(keys))
    assert found.startswith("7: ")
    assert message in found


@pytest.mark.parametrize(
    ("written", "properties"),
    [
        pytest.param(
            "{script: true, env: {A: 1.10, B: no, C: 0644}, value: 1.10}",
            {"script": "true", "env": {"A": "1.10", "B": "no", "C": "0644"}, "value": 1.1},
            id="only verbatim properties keep their text",
        ),
        pytest.param(
            "{script: {list_join: [' ', [echo, 1.10]]}, env: {A: {get_param: flag}}}",
            {"script": "echo 1.10", "env": {"A": "true"}},
            id="verbatim reaches through functions",
        ),
        pytest.param("{size: {if: [never, 1]}}", {}, id="an if can remove a property"),
        pytest.param("{get_param: given}", {"size": 3}, id="one call may give them all"),
        pytest.param(
            "{if: [never, {}, {script: 1.10, size: 1}]}",
            {"script": "1.10", "size": 1},
            id="verbatim holds when one call gives them all",
        ),
        pytest.param(
            "{size: {get_resource: base}, ports: [1, {get_resource: base}]}",
            {"size": "id-base", "ports": [1, "id-base"]},
            id="deferred values are not judged, even in a union",
        ),
    ],
)
def test_properties(files, written, properties):
    resource = files.definition(stack(f"properties: {written}")).resources["thing"]
    assert value_of(resource.properties) == properties


def test_all_mistakes_come_at_once_in_line_order(files):
    text = """\
        outputs:
          out: {value: {get_resource: nope}}
        resources:
          a:
            type: Test::Thing
            properties:
              rules:
                - port: 1
                - port: 2
                  lable: x
          b: {type: Test::Thng}
          c: {type: Test::Strict}
          d/e: {type: inner.yaml}
        """
    found = files.mistakes(text)
    expected = [
        (2, "unknown resource 'nope'"),
        (10, "did you mean 'label'?"),
        (11, "did you mean 'Test::Thing'?"),
        (12, "'port' is required"),
        (13, "not a valid resource name"),
        (13, "nested template"),
    ]
    for mistake, (line, words) in zip(found, expected, strict=True):
        assert (mistake.file, mistake.line) == (str(files.folder / "stack.yaml"), line)
        assert words in mistake.message


@pytest.mark.parametrize("name", ['""', "a b", "..", "-a", '"a\\nb"', '"a\\u200db"', "a" * 256])
def test_unsafe_names_are_refused(files, name):
    assert "not a valid resource name" in files.mistake(
        f"resources: {{{name}: {{type: Test::Thing}}}}"
    )


def test_a_cycle_is_shown_as_a_path(files):
    text = """\
        conditions: {x: y, y: {not: x}}
        resources:
          a: {type: Test::Thing, depends_on: b}
          b: {type: Test::Thing, contained_in: c}
          c: {type: Test::Thing, properties: {value: {get_resource: a}}}
        """
    paths = [mistake.message.split(": ")[1] for mistake in files.mistakes(text)]
    assert paths == ["x -> y -> x", "a -> b -> c -> a"]


def test_a_chain_far_longer_than_the_call_stack_is_ordered(files):
    lines = [f"  r{n}: {{type: Test::Thing, depends_on: r{n + 1}}}\n" for n in range(5000)]
    text = f"resources:\n{''.join(lines)}  r5000: {{type: Test::Thing}}"
    assert list(files.definition(text).resources) == [f"r{n}" for n in range(5000, -1, -1)]


def test_an_output_whose_condition_is_false_is_null_in_heat_and_absent_on_aws(files):
    hot = "resources: {}\noutputs: {out: {value: 1, condition: false}}"
    cfn = "Conditions: {C: !Equals [a, b]}\nResources: {}\nOutputs: {out: {Value: 1, Condition: C}}"
    assert (files.definition(hot).outputs, files.definition(cfn).outputs) == ({"out": None}, {})


def undecided(a, b="{}"):
    return f"""\
        parameters: {{p: {{type: string}}}}
        conditions: {{c: {{equals: [{{get_param: p}}, x]}}}}
        resources:
          a: {{type: Test::Thing, properties: {a}}}
          b: {{type: Test::Thing, properties: {b}}}
        """


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ("{value: {if: [c, {get_resource: nope}, 1]}}", "unknown resource"),
        ("{value: {if: [c, 1, {get_resource: nope}]}}", "unknown resource"),
        ("{size: {if: [c, 1, big]}}", "valid integer"),
        ("{rules: [{if: [c, {port: 1, lable: a}]}]}", "did you mean 'label'?"),
        ("{env: {if: [c, {A: 1}, [a]]}}", "should be a map"),
    ],
)
def test_offline_both_branches_of_an_unknown_condition_are_checked(files, properties, message):
    assert message in files.mistake(undecided(properties), offline=True)


def test_offline_branches_that_exclude_each_other_make_no_cycle(files):
    first = "{value: {if: [c, {get_resource: b}, 1]}}"
    second = "{value: {if: [c, 1, {get_resource: a}]}}"
    assert files.definition(undecided(first), offline=True).resources["a"].depends_on == ("b",)
    assert set(files.definition(undecided(first, second), offline=True).resources) == {"a", "b"}
