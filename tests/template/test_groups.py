"""OS::Heat::ResourceGroup."""

import pytest

from tests.template.fakes import value_of
from trueup.template import is_hidden

THING = "{type: Test::Thing}"


def group(properties="count: 2", member=THING, out="1", keys=""):
    return f"""\
        parameters: {{password: {{type: string, hidden: true, default: 'p%index%'}}}}
        resources:
          first: {{type: Test::Thing}}
          g: {{type: OS::Heat::ResourceGroup, {keys}
              properties: {{resource_def: {member}, {properties}}}}}
        outputs: {{out: {{value: {out}}}}}
        """


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ("", ["g.0"]),
        ("count: 0", []),
        ("count: '3'", ["g.0", "g.1", "g.2"]),
        ("count: 2, removal_policies: [resource_list: [0, '2']]", ["g.1", "g.3"]),
    ],
)
def test_members(files, properties, expected):
    assert list(files.definition(group(properties)).resources) == ["first", *expected]


def test_a_count_of_zero_switches_off_even_an_unsupported_type(files):
    assert list(files.definition(group("count: 0", "{type: No::Such}")).resources) == ["first"]


@pytest.mark.parametrize(
    ("out", "expected"),
    [
        ("[g, refs]", ["id-g.0", "id-g.2"]),
        ("[g, refs, 1]", "id-g.2"),
        ("[g, refs_map]", {"0": "id-g.0", "2": "id-g.2"}),
        ("[g, removed_rsrc_list]", ["1"]),
        ("[g, address]", ["192.0.2.1"] * 2),
        ("[g, details, ips, 0]", ["a", "a"]),
        ("[g, attributes, details, ips, 1]", {"0": "b", "2": "b"}),
        ("[g, resource.2]", "id-g.2"),
        ("[g, resource.2.address]", "192.0.2.1"),
    ],
)
def test_attributes(files, out, expected):
    properties = "count: 2, removal_policies: [resource_list: [1]]"
    assert files.output(group(properties, out=f"{{get_attr: {out}}}")) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("{'%index%': [a-%index%]}", {"%index%": ["a-1"]}),
        ("{list_join: ['%index%', [{get_attr: [first, address]}, x]]}", "192.0.2.11x"),
        ("{digest: [md5, '%index%']}", "9a6be4199f72a47a0d6ad6b6fa1155b3"),
        ("{get_param: password}", "p1"),
    ],
)
def test_the_index_goes_into_values_after_functions_have_run(files, value, expected):
    member = f"{{type: Test::Thing, properties: {{value: {value}}}}}"
    given = files.definition(group(member=member)).resources["g.1"].properties["value"]
    assert value_of(given) == expected
    assert is_hidden(given) == ("password" in value)


def test_members_keep_source_text_and_get_the_groups_keys(files):
    member = "{type: Test::Thing, properties: {env: {V: 1.10}, size: '%index%'}}"
    text = group(member=member, keys="depends_on: first, protect: true,")
    resource = files.definition(text).resources["g.1"]
    assert resource.properties == {"env": {"V": "1.10"}, "size": "1"}
    assert (resource.depends_on, resource.protect) == (("first",), True)


def test_a_group_of_groups_of_templates(files):
    files.write("m.yaml", "parameters: {n: {type: number}}\noutputs: {n: {value: {get_param: n}}}")
    inner = "{type: m.yaml, properties: {n: '%index%%inner%'}}"
    settings = f"{{count: '%index%', index_var: '%inner%', resource_def: {inner}}}"
    member = f"{{type: OS::Heat::ResourceGroup, properties: {settings}}}"
    assert files.output(group("count: 3", member, "{get_attr: [g, n]}")) == [[], [10], [20, 21]]


def test_offline_one_member_is_checked_for_an_unknown_count(files):
    member = "{type: Test::Thing, properties: {sise: 1}}"
    text = group("count: {get_param: n}", member, "{get_attr: [g, resource.7]}")
    text = text.replace("parameters: {", "parameters: {n: {type: number}, ")
    assert "a member of resource 'g': unsupported property" in files.mistake(text, offline=True)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"properties": "count: {get_attr: [first, address]}"}, "5: count of resource 'g' cannot"),
        ({"properties": "count: -1"}, "'-1' is not between 0 and"),
        ({"properties": "count: {get_param: password}"}, "cannot come from a hidden parameter"),
        ({"properties": "cuont: 1"}, "did you mean 'count'"),
        ({"properties": "index_var: i"}, "at least 3 characters"),
        ({"properties": "removal_policies: [resource_list: [ab-12]]"}, "ids are not supported"),
        ({"member": "null"}, "resource_def of resource 'g': it is required"),
        ({"member": "{properties: {}}"}, "resource_def.type of resource 'g': it is required"),
        ({"member": "{type: Test::Thng}"}, "did you mean 'Test::Thing'"),
        ({"out": "{get_attr: [g, adress]}"}, "has no attribute 'adress'"),
        ({"out": "{get_attr: [g, resource.2]}"}, "has no member '2'"),
        ({"out": "{get_attr: [g, attributes]}"}, "must be followed by"),
    ],
)
def test_mistakes(files, options, expected):
    assert expected in files.mistake(group(**options))


@pytest.mark.parametrize("limit", ["MAX_RESOURCES", "MAX_DEPENDENCIES"])
def test_groups_cannot_multiply_without_end(files, monkeypatch, limit):
    monkeypatch.setattr(f"trueup.template.limits.{limit}", 50)
    member = f"{{type: OS::Heat::ResourceGroup, properties: {{count: 9, resource_def: {THING}}}}}"
    assert "than the limit" in files.mistake(group("count: 9", member))
