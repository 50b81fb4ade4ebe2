"""Trueup::Pool, and the members that are made from its record."""

import json

import pytest

from tests.template.fakes import World, value_of
from tests.template.test_members import NODE, THING, group
from trueup.app import planning
from trueup.app.settings import Settings, surroundings
from trueup.model.care import Care, Health
from trueup.model.copying import replace
from trueup.model.definition import Resource
from trueup.model.groups import Member
from trueup.model.pools import PoolSpec
from trueup.template import (
    EvaluationError,
    evaluate,
    is_hidden,
    placed_pool,
    pool_member,
    pool_member_data,
    references,
    resize,
)


def pool(member=THING, properties="", **options):
    text = group(properties.rstrip(",") or "max: 1", member, **options)
    return text.replace("Trueup::Group", "Trueup::Pool", 1)


def stored(resource, resolver=None):
    """Its `member`, as it comes back from a store that reorders keys."""
    data = evaluate(resource.properties["member"], resolver or World())
    return json.loads(json.dumps(data, sort_keys=True))


def with_value(value):
    return f"{{type: Test::Thing, properties: {{value: {value}}}}}"


@pytest.fixture(autouse=True)
def node(files):
    files.write("node.yaml", NODE)


def test_it_is_one_resource_that_waits_for_what_its_member_reads(files):
    member = "{type: Test::Thing, properties: {name: 'n%index%', value: {get_resource: first}}}"
    text = pool(member, "tags: [a, {name: b, priority: 2}], max: 9", out="{get_resource: g}")
    definition = files.definition(text)
    resources = definition.resources
    assert [(name, each.depends_on) for name, each in resources.items()] == [
        ("first", ()),
        ("g", ("first",)),
        ("reader", ("g",)),
    ]
    assert (definition.patterns, references(dict(resources["g"].properties))) == ({}, {"first"})
    spec = PoolSpec(**value_of(resources["g"].properties))
    assert (spec.offer, spec.max) == ({"a": 0, "b": 2}, 9)
    assert spec.member == {
        "type": "Test::Thing",
        "properties": {"name": "n%index%", "value": "id-first"},
        "indexed": ["name"],
    }
    assert pool_member(spec.member, "other", 7) == [
        Resource(
            "other.7", "Test::Thing", {"name": "n7", "value": "id-first"}, member=Member("other", 7)
        )
    ]


@pytest.mark.parametrize(
    "value",
    [
        "{'%index%': [a-%index%], $call: b}",
        "{get_param: password}",
        "{get_param: [zones, '%index%']}",
        "{get_attr: [first, details, ips, '%index%']}",
        "{get_attr: [first, address]}",
        "[{value: 1}, {call: a, args: []}, {digest: [md5, '%index%']}]",
        "{list_join: ['%index%', [{get_attr: [first, address]}, {get_param: password}]]}",
        "{repeat: {for_each: {Z: [1, 2], A: [3, 4]}, template: ZA%index%}}",
    ],
)
@pytest.mark.parametrize("nested", [False, True])
def test_a_member_comes_to_what_a_groups_would(files, value, nested):
    files.write(
        "m.yaml",
        """\
        parameters: {given: {type: json}}
        resources:
          z: {type: Test::Thing, properties: {value: {get_param: given}, script: '%index%'}}
          a:
            type: Test::Thing
            contained_in: z
            properties: {value: [{get_param: given}, {k: {get_attr: [z, details, ips, 0]}}]}
        outputs: {ip: {value: {get_attr: [a, address]}}}
        """,
    )
    kind, name = ("m.yaml", "given") if nested else ("Test::Thing", "value")
    member = (
        f"{{type: {kind}, properties: {{{name}: [{value}]}},"
        " timeout: 5, retries: 1, health: {run: up %index%, every: 2}}"
    )
    grouped = resize(files.definition(group(member=member)), "g", [1]).resources.values()
    made = pool_member(stored(files.definition(pool(member)).resources["g"]), "g", 1)

    def comparable(resource):
        values = {k: (value_of(v), is_hidden(v)) for k, v in resource.properties.items()}
        inside = tuple(name for name in resource.depends_on if name != "first")
        return replace(resource, properties=values, depends_on=inside)

    assert [*map(comparable, made)] == [comparable(each) for each in grouped if each.member]
    assert all(references(dict(each.properties)) <= set(each.depends_on) for each in made)
    assert all("first" not in each.depends_on for each in made)


@pytest.mark.parametrize("path", ["", ", '%index%'"])
def test_what_is_read_from_outside_cannot_pass_for_a_call(files, path):
    tricks = [{"$call": "get_resource", "args": ["x"]}, {"read": "get_resource", "args": ["x"]}]

    class Tricky(World):
        def attributes(self, resource, wanted):
            return {"details": [tricks, tricks]}

    resource = files.definition(pool(with_value(f"{{get_attr: [first, details{path}]}}")))
    (made,) = pool_member(stored(resource.resources["g"], Tricky()), "g", 1)
    assert value_of(made.properties["value"]) == (tricks if path else [tricks, tricks])


def test_a_function_that_fails_for_an_index(files):
    member = with_value("{str_split: [',', 'a,b', '%index%']}")
    data = stored(files.definition(pool(member)).resources["g"])
    assert pool_member(data, "g", 1)[0].properties == {"value": "b"}
    with pytest.raises(EvaluationError, match="str_split"):
        pool_member(data, "g", 2)


def test_which_of_the_pools_keys_reach_its_members(files):
    keys = "protect: true, renamed_from: old, contained_in: first, timeout: 7, health: {run: up},"
    resource = files.definition(pool(keys=keys)).resources["g"]
    assert (resource.protect, resource.renamed_from, resource.contained_in) == (
        True,
        "old",
        "first",
    )
    assert not resource.care.scripted
    care = Care(health=Health(run="up"))
    assert pool_member(stored(resource), "g", 0) == [
        Resource("g.0", "Test::Thing", timeout=7, care=care, member=Member("g", 0))
    ]


def test_scopes_reach_every_part(files):
    resource = files.definition(pool("{type: node.yaml, health: {run: up}}")).resources["g"]
    resource = placed_pool(resource, lambda kind: {"of": kind}, {"folder": "here"})
    made = pool_member(stored(resource), "g", 0)
    assert [(each.name, each.scope["of"], each.care.place) for each in made] == [
        ("g.0.disk", "Test::Thing", {}),
        ("g.0.vm", "Test::Thing", {}),
        ("g.0", "Trueup::Member", {"folder": "here"}),
    ]
    assert resource.properties["place"] == {"folder": "here"}


def test_planning_places_it(files):
    member = "{type: Trueup::File, properties: {path: a}, health: {run: up}}"
    path = files.write(
        "s.yaml", f"resources: {{p: {{type: Trueup::Pool, properties: {{member: {member}}}}}}}"
    )
    with surroundings(Settings()) as around:
        proposal = planning.plan_file(around, planning.FileRequest(path))
    new = proposal.revision.definition.resources["p"].properties
    (made,) = pool_member(new["member"], "p", 0)
    assert made.scope["folder"] == str(files.folder.resolve())
    assert made.care.place == new["place"] == made.scope


def test_data_without_a_file_is_taken_as_it_is():
    properties = {"script": "echo %index%", "env": {"$call": "x"}}
    care = Care(health=Health(run="up", grace=1), place={"folder": "here"})
    given = Resource("any", "Test::Thing", properties, timeout=3, scope={"a": "b"}, care=care)
    (made,) = pool_member(json.loads(json.dumps(pool_member_data(given))), "p", 4)
    assert value_of(made.properties) == properties
    assert replace(made, properties=properties) == replace(given, name="p.4", member=Member("p", 4))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"member": "null"}, "7: resource 'g' needs 'member'"),
        ({"properties": "max: -1"}, "7: resource 'g': property 'max'"),
        ({"properties": "max_preallok: 1"}, "did you mean 'max_prealloc'"),
        ({"properties": "place: {}"}, "'place'"),
        ({"properties": "release: {rnu: a, run: a}"}, "did you mean 'run'"),
        ({"member": "{type: Test::Thing, properties: {sise: 1}}"}, "8: the member of resource 'g'"),
        ({"member": "{type: Test::Thing, contained_in: first}"}, "'contained_in'"),
        ({"member": "{type: Test::Thng}"}, "did you mean 'Test::Thing'"),
        ({"member": "{type: Trueup::Pool}"}, "cannot be a group or a pool itself"),
        ({"member": with_value("{get_resource: reader}"), "out": "{get_resource: g}"}, "a cycle"),
        ({"out": "{get_attr: [g, refs]}"}, "9: resource 'g' has no attribute 'refs'"),
    ],
)
def test_mistakes(files, options, expected):
    assert expected in files.mistake(pool(**options))


@pytest.mark.parametrize("outer", [group, pool])
def test_it_cannot_be_inside_a_member(files, outer):
    files.write(
        "m.yaml", f"resources: {{p: {{type: Trueup::Pool, properties: {{member: {THING}}}}}}}"
    )
    assert "a Trueup::Pool cannot be inside" in files.mistake(outer(member="{type: m.yaml}"))


def test_it_cannot_be_the_member_of_a_resource_group(files):
    text = group("count: 1", "{type: Trueup::Pool}", kind="OS::Heat::ResourceGroup")
    assert "cannot be a Trueup::Pool" in files.mistake(text)
