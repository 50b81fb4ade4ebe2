"""Trueup::Group, and the ResourceGroups that roll in the same way."""

import pytest

from tests.template.fakes import Catalog, World, value_of
from trueup.drivers.catalog import DriverCatalog
from trueup.drivers.groups import GroupDriver, GroupSpec
from trueup.model.care import Drain, Health
from trueup.model.driver import Shared
from trueup.model.errors import InputError
from trueup.model.groups import Member, Policy, Share
from trueup.template import evaluate, is_hidden, references, resize

THING = "{type: Test::Thing}"
NODE = """\
    parameters: {label: {type: string, default: ''}}
    resources:
      disk: {type: Test::Thing, properties: {value: {get_param: OS::stack_name}}}
      vm:
        type: Test::Thing
        contained_in: disk
        properties: {name: {get_param: label}, value: {get_resource: disk}}
    outputs: {ip: {value: {get_attr: [vm, address]}}}
    """


def group(properties="size: 2", member=THING, out="1", keys="", kind="Trueup::Group"):
    member = f"member: {member}" if kind == "Trueup::Group" else f"resource_def: {member}"
    return f"""\
        parameters:
          password: {{type: string, hidden: true, default: 'p%index%'}}
          zones: {{type: json, default: [a, b, c]}}
        resources:
          first: {{type: Test::Thing}}
          g: {{type: {kind}, {keys}
              properties: {{{properties},
                {member}}}}}
          reader: {{type: Test::Thing, properties: {{value: {out}}}}}
        """


def rolling(policy="{rolling_update: {}}", properties="count: 2", **options):
    keys = f"update_policy: {policy},"
    return group(properties, keys=keys, kind="OS::Heat::ResourceGroup", **options)


class Running(World):
    """Answers as the engine would, with these members serving."""

    def __init__(self, definition, serving=None):
        self.resources, self.serving = definition.resources, serving

    def attributes(self, resource, wanted):
        properties = self.resources[resource].properties
        if self.resources[resource].type == "Trueup::Member":
            return evaluate(properties["outputs"], self)
        if self.resources[resource].policy is None:
            return super().attributes(resource, wanted)
        spec = evaluate(properties, self)
        if self.serving is not None:
            spec["members"] = [e for e in spec["members"] if int(e["index"]) in self.serving]
        return GroupDriver(Shared()).foresee(GroupSpec(**spec), {})


def read(definition, serving=None):
    value = definition.resources["reader"].properties["value"]
    return evaluate(value, Running(definition, serving))


@pytest.fixture(autouse=True)
def node(files):
    files.write("node.yaml", NODE)


def test_members_come_before_their_group_and_readers_wait_only_for_the_group(files):
    text = group(keys="depends_on: first,", out="{get_attr: [g, address]}")
    resources = files.definition(text).resources
    assert {name: each.depends_on for name, each in resources.items()} == {
        "first": (),
        "g.0": ("first",),
        "g.1": ("first",),
        "g": ("first", "g.0", "g.1"),
        "reader": ("g",),
    }
    assert list(resources) == ["first", "g.0", "g.1", "g", "reader"]
    assert (resources["g.1"].member, resources["g.1"].retries) == (Member("g", 1), 2)
    assert (resources["g"].member, resources["g"].policy) == (None, Policy(roster=(0, 1)))


def test_every_setting(files):
    properties = (
        "size: '1', max_surge: 2, max_unavailable: 50%, update_batch: 3, create_batch: 4,"
        " max_healing: 5, max_heals_per_hour: 200%, min_ready: 2m,"
        " drain: {run: ./drain %index%, timeout: 1h}"
    )
    member = "{type: Test::Thing, retries: 0, protect: true, health: {run: ./up %index%}}"
    resources = files.definition(group(properties, member, keys="timeout: 5,")).resources
    assert resources["g"].policy == Policy(
        roster=(0,),
        max_surge=Share(2),
        max_unavailable=Share(50, percent=True),
        update_batch=3,
        create_batch=4,
        max_healing=Share(5),
        max_heals_per_hour=Share(200, percent=True),
    )
    head = resources["g.0"]
    assert (head.care.health, head.care.drain) == (
        Health(run="./up 0"),
        Drain(run="./drain 0", timeout=3600),
    )
    assert (head.care.min_ready, head.retries, head.protect, head.timeout) == (120, 0, True, 5)
    assert not resources["g"].care.scripted


def test_cloudformation_spelling(files):
    text = """\
        Resources:
          G:
            Type: Trueup::Group
            Health: {Run: !Sub 'up ${AWS::StackName}', Grace: 5}
            Properties:
              Size: 2
              MaxSurge: 1
              Drain: !Sub 'drain ${AWS::StackName}'
              Member: {Type: AWS::Test::Thing, Properties: {name: 'n%index%'}}
        Outputs: {out: {Value: !GetAtt G.address}}
        """
    resources = files.definition(text).resources
    care = resources["G.1"].care
    assert (care.health, care.drain) == (Health(run="up demo", grace=5), Drain(run="drain demo"))
    assert (resources["G.1"].properties, resources["G"].policy.max_surge) == (
        {"name": "n1"},
        Share(1),
    )


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("{'%index%': [a-%index%]}", {"%index%": ["a-1"]}),
        ("{list_join: ['%index%', [{get_attr: [first, address]}, x]]}", "192.0.2.11x"),
        ("{get_param: password}", "p1"),
        ("{get_param: [zones, '%index%']}", "b"),
        ("{get_attr: [first, details, ips, '%index%']}", "b"),
        ("{str_replace: {template: a-%index%, params: {a: '%index%'}}}", "1-1"),
        ("{digest: [md5, '%index%']}", "c4ca4238a0b923820dcc509a6f75849b"),
        ("{yaql: {expression: 8000 + int($.data), data: '%index%'}}", 8001),
        ("{yaql: {expression: 8000 + %index%}}", 8001),
        ("{repeat: {for_each: {X: [a, b]}, template: X%index%}}", ["a1", "b1"]),
    ],
)
def test_the_index_goes_into_values(files, value, expected):
    member = f"{{type: Test::Thing, properties: {{value: {value}}}}}"
    given = files.definition(group(member=member)).resources["g.1"].properties["value"]
    assert value_of(given) == expected
    assert is_hidden(given) == ("password" in value)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("!Sub '${AWS::StackName}-%index%'", "demo-1"),
        ("{'Fn::Base64': !Sub '${AWS::StackName}-%index%'}", "ZGVtby0x"),
        ("{'Fn::Base64': !Sub '${First.address}-%index%'}", "MTkyLjAuMi4xLTE="),
        ("!Sub ['${n}', {n: '%index%'}]", "1"),
        ("!Select ['%index%', [!Ref First, b]]", "b"),
    ],
)
def test_cloudformation_functions_are_given_the_index(files, value, expected):
    text = f"""\
        Resources:
          First: {{Type: Test::Thing}}
          G:
            Type: Trueup::Group
            Properties: {{Size: 2, Member: {{Type: Test::Thing, Properties: {{value: {value}}}}}}}
        """
    assert value_of(files.definition(text).resources["G.1"].properties["value"]) == expected


def test_a_nested_member_can_pick_from_a_list_by_its_index(files):
    files.write(
        "zoned.yaml",
        """\
        parameters: {n: {type: number, constraints: [range: {max: 2}]}, zones: {type: json}}
        resources:
          vm: {type: Test::Thing, properties: {name: {get_param: [zones, {get_param: n}]}}}
        """,
    )
    member = "{type: zoned.yaml, properties: {n: '%index%', zones: {get_param: zones}}}"
    definition = files.definition(group(member=member))
    assert resize(definition, "g", [2]).resources["g.2.vm"].properties == {"name": "c"}
    with pytest.raises(InputError, match=r"group 'g': member 3: .*'n'"):
        resize(definition, "g", [3])
    assert files.mistake(group("size: 4", member)).startswith("6: group 'g': member 3: ")


def test_a_nested_member_has_a_head_that_stands_for_its_parts(files):
    member = "{type: node.yaml, properties: {label: n%index%}, health: {run: up}}"
    resources = files.definition(group("size: 2, drain: down", member)).resources
    head, vm, disk = (resources[f"g.1{part}"] for part in ("", ".vm", ".disk"))
    assert (head.type, head.depends_on) == ("Trueup::Member", ("g.1.disk", "g.1.vm"))
    assert (head.care.health.run, head.care.drain.run) == ("up", "down")
    assert head.member == vm.member == disk.member == Member("g", 1)
    assert (vm.contained_in, vm.retries, vm.care.scripted) == ("g.1.disk", 2, False)
    assert value_of(vm.properties) == {"name": "n1", "value": "id-g.1.disk"}
    assert disk.properties == {"value": "demo-g-1"}


def test_a_servers_own_ports_are_parts_of_its_member(files):
    files.catalog = DriverCatalog({"Test::Thing": Catalog.drivers["Test::Thing"]})
    server = "{flavor: f, image: i, networks: [{network: lan, fixed_ip: 10.0.0.1%index%}]}"
    member = f"{{type: OS::Nova::Server, properties: {server}, health: {{run: up}}}}"
    resources = files.definition(group(member=member)).resources
    port = resources["g.1.port-lan"]
    assert (port.member, port.care.scripted) == (Member("g", 1), False)
    assert port.properties["fixed_ips"] == [{"ip_address": "10.0.0.11"}]
    assert resources["g.1"].depends_on == ("g.1.port-lan",)


@pytest.mark.parametrize("member", [THING, "{type: node.yaml, properties: {label: n%index%}}"])
def test_resizing_gives_what_compiling_would(files, member):
    def compiled(size):
        return files.definition(group(f"size: {size}", member, "{get_attr: [g, refs]}"))

    for before, after in [(0, 3), (3, 1), (2, 0)]:
        resized = resize(compiled(before), "g", range(after))
        assert list(resized.resources.items()) == list(compiled(after).resources.items())
        assert resized.patterns["g"].size == before


@pytest.mark.parametrize(
    ("out", "expected"),
    [
        ("[g, size]", 3),
        ("[g, ready]", 2),
        ("[g, refs]", ["id-g.0", "id-g.5"]),
        ("[g, ids, 1]", "id-g.5"),
        ("[g, refs_map]", {"0": "id-g.0", "5": "id-g.5"}),
        ("[g, names]", ["g.0", "g.5"]),
        ("[g, indexes]", [0, 5]),
        ("[g, details, ips, 0]", ["a", "a"]),
        ("[g, attributes, details, ips, 1]", {"0": "b", "5": "b"}),
        ("[g, resource.5]", "id-g.5"),
        ("[g, resource.5.address]", "192.0.2.1"),
        ("[g, resource.2.address]", None),
    ],
)
def test_attributes_are_of_the_members_that_serve(files, out, expected):
    definition = resize(files.definition(group(out=f"{{get_attr: {out}}}")), "g", [0, 2, 5])
    assert read(definition, serving=[0, 5]) == expected


@pytest.mark.parametrize("key", ["ip", "resource.1.resource.vm.address"])
def test_an_entry_refers_only_to_its_head(files, key):
    definition = files.definition(
        group(member="{type: node.yaml}", out=f"{{get_attr: [g, {key}]}}")
    )
    entries = definition.resources["g"].properties["members"]
    assert [references(entry) for entry in entries] == [{"g.0"}, {"g.1"}]
    assert definition.resources["reader"].depends_on == ("g",)
    assert read(definition) == (["192.0.2.1"] * 2 if key == "ip" else "192.0.2.1")


def test_what_is_hidden_in_a_member_is_hidden_in_its_readers(files):
    files.write("m.yaml", "parameters: {p: {type: string}}\noutputs: {p: {value: {get_param: p}}}")
    member = "{type: m.yaml, properties: {p: {get_param: password}}}"
    for key, hidden in [("p", True), ("size", False)]:
        definition = files.definition(group(member=member, out=f"{{get_attr: [g, {key}]}}"))
        assert is_hidden(definition.resources["reader"].properties) == hidden


def test_a_rename_reaches_members_that_come_later(files):
    definition = files.definition(group(member="{type: node.yaml}", keys="renamed_from: old,"))
    resources = resize(definition, "g", [7]).resources
    former = [resources[name].renamed_from for name in ("g", "g.7", "g.7.vm")]
    assert former == ["old", "old.7", "old.7.vm"]


def test_offline_one_member_is_checked_for_an_unknown_size(files):
    text = group("size: {get_param: n}", "{type: Test::Thing, properties: {sise: 1}}")
    text = text.replace("parameters:", "parameters:\n          n: {type: number}")
    assert "did you mean 'size'" in files.mistake(text, offline=True)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"properties": "max_surge: 1"}, "7: resource 'g' needs 'size'"),
        ({"properties": "size: -1"}, "7: size of resource 'g': '-1' is not between 0 and 250,000"),
        ({"properties": "size: 1000000000000"}, "is not between 0 and 250,000"),
        ({"properties": "size: 1.5"}, "7: size of resource 'g': '1.5' is not"),
        ({"properties": "size: true"}, "7: size of resource 'g'"),
        (
            {"properties": "size: {get_attr: [first, address]}"},
            "7: resource 'first' cannot be used here",
        ),
        ({"properties": "size: {get_param: password}"}, "cannot come from a hidden parameter"),
        ({"properties": "size: 1, max_serge: 1"}, "did you mean 'max_surge'"),
        ({"properties": "size: 1, max_surge: -1"}, "'-1' is not a number of members or a perc"),
        ({"properties": "size: 1, max_surge: [1]"}, "7: max_surge of resource 'g'"),
        ({"properties": "size: 1, max_unavailable: 101%"}, "'101%' is more than 100%"),
        ({"properties": "size: 1, max_surge: 0%, max_unavailable: 0"}, "are both 0"),
        ({"properties": "size: 1, update_batch: 0"}, "must be at least 1"),
        ({"properties": "size: 1, min_ready: soon"}, "'soon' is not a duration"),
        ({"properties": "size: 1, drain: {timeout: 5}"}, "the drain of resource 'g' needs 'run'"),
        ({"properties": "size: 1, drain: {run: a, timeout: 0}"}, "must be more than zero"),
        ({"properties": "size: 1, drain: [a]"}, "must be a shell command"),
        ({"member": "null"}, "resource 'g' needs 'member'"),
        ({"member": "node.yaml"}, "8: the member of resource 'g' must be a map"),
        ({"member": "{}"}, "8: the member of resource 'g' needs 'type'"),
        ({"member": "{type: Test::Thng}"}, "did you mean 'Test::Thing'"),
        ({"member": "{type: Test::Thing, helth: {}}"}, "did you mean 'health'"),
        ({"member": "{type: Test::Thing, external_id: a}"}, "'external_id'"),
        ({"member": "{type: Trueup::Group}"}, "8: the member of resource 'g' cannot be a group"),
        ({"member": "{type: Trueup::Member}"}, "is not for stack files"),
        ({"member": "{type: Test::Thing, depends_on: frist}"}, "did you mean 'first'"),
        ({"member": "{type: Test::Thing, depends_on: g}"}, "in a cycle"),
        ({"member": "{type: Test::Thing, properties: {size: 'x%index%'}}"}, "8: the member of"),
        ({"member": "{type: Test::Thing, properties: {sise: '%index%'}}"}, "did you mean 'size'"),
        ({"member": "{type: node.yaml, properties: {lable: a}}"}, "did you mean 'label'"),
        ({"out": "{get_attr: [g, adress]}"}, "9: resource 'g' has no attribute 'adress'; did you"),
        ({"out": "{get_attr: [g, redy]}"}, "did you mean 'ready'"),
        ({"out": "{get_attr: [g, resource.x]}"}, "'x' is not a member's index"),
        ({"out": "{get_attr: [g, attributes]}"}, "must be followed by"),
        ({"out": "{get_resource: g.0}"}, "9: "),
        ({"keys": "external_id: a,"}, "cannot have an external_id"),
        ({"keys": "update_policy: {},"}, "only OS::Heat::ResourceGroup has one"),
    ],
)
def test_mistakes(files, options, expected):
    assert expected in files.mistake(group(**options))


def test_the_index_cannot_decide_what_a_member_consists_of(files):
    files.write(
        "m.yaml",
        """\
        parameters: {n: {type: string}}
        resources: {x: {type: Test::Thing, condition: {equals: [{get_param: n}, '0']}}}
        """,
    )
    mistake = files.mistake(group(member="{type: m.yaml, properties: {n: '%index%'}}"))
    assert mistake.startswith("2: ") and "cannot depend on the index" in mistake


def test_a_member_cannot_hold_a_group(files):
    inner = f"{{type: Trueup::Group, properties: {{size: 1, member: {THING}}}}}"
    files.write("m.yaml", f"resources:\n  inner: {inner}")
    (mistake,) = files.mistakes(group(member="{type: m.yaml}"))
    assert (mistake.file[-6:], mistake.line) == ("m.yaml", 2)
    assert "cannot be inside a group's or a pool's member" in mistake.message


@pytest.mark.parametrize("name", ["g.1", "g.7"])
def test_no_other_resource_can_have_a_members_name(files, name):
    text = group() + f"  {name}: {THING}\n"
    with pytest.raises(InputError, match=f"'{name}' is also that of another resource"):
        resize(files.definition(text), "g", [7])


@pytest.mark.parametrize(
    ("size", "member", "expected"),
    [
        (100_000, "{type: node.yaml}", "more resources than the limit of 250,000"),
        (200_000, f"{{type: Test::Thing, properties: {{name: {'x' * 2000}}}}}", "of 256 MiB"),
    ],
)
def test_what_the_members_add_up_to_is_limited(files, size, member, expected):
    mistake = files.mistake(group(f"size: {size}", member))
    assert mistake.startswith("6: group 'g': ") and expected in mistake
