"""Nested templates and the resource registry."""

import pytest

from tests.template.fakes import value_of
from trueup.template import EvaluationError, is_hidden, limits, references

INNER = """
    parameters:
      size: {type: number, default: 1, constraints: [range: {max: 5}]}
      peer: {type: string, default: ''}
    resources:
      disk: {type: Test::Thing, properties: {size: {get_param: size}}}
      vm: {type: Test::Thing, properties: {value: [{get_resource: disk}, {get_param: peer}]}}
    outputs:
      size: {value: {get_param: size}}
      details: {value: {get_attr: [vm, details]}}
    """


def using(files, properties="{}", out="1", keys="", inner=INNER):
    files.write("parts/inner.yaml", inner)
    return f"""\
        parameters: {{password: {{type: string, hidden: true, default: s3cret}}}}
        resources:
          last: {{type: Test::Thing, depends_on: app}}
          app: {{type: parts/inner.yaml, properties: {properties}, {keys}}}
          first: {{type: Test::Thing}}
        outputs: {{out: {{value: {out}}}}}
        """


def taking(declaration, value="{get_param: p}"):
    return f"parameters: {{p: {declaration}}}\noutputs: {{p: {{value: {value}}}}}"


def test_members_stand_between_what_the_template_needs_and_what_needs_it(files):
    resources = files.definition(using(files, "{size: 3, peer: {get_resource: first}}")).resources
    assert [(name, each.depends_on) for name, each in resources.items()] == [
        ("first", ()),
        ("app.disk", ("first",)),
        ("app.vm", ("app.disk", "first")),
        ("last", ("app.disk", "app.vm")),
    ]
    assert resources["app.disk"].properties == {"size": 3}
    assert value_of(resources["app.vm"].properties) == {"value": ["id-app.disk", "id-first"]}


def test_an_empty_template_passes_on_what_it_waits_for(files):
    text = using(files, keys="depends_on: first", inner="resources: {}")
    assert files.definition(text).resources["last"].depends_on == ("first",)


@pytest.mark.parametrize(
    ("out", "expected"),
    [
        ("{get_attr: [app, size]}", 1),
        ("{get_attr: [app, details, ips, 1]}", "b"),
        ("{get_attr: [app, details, nowhere]}", None),
        ("{get_attr: [app, resource.vm]}", "id-app.vm"),
        ("{get_attr: [app, resource.vm.address]}", "192.0.2.1"),
        ("{get_attr: [app, resource.vm, details, ips, 0]}", "a"),
        ("{get_attr: [app]}", {"size": 1, "details": {"ips": ["a", "b"]}}),
        ("{get_resource: app}", "demo/app"),
    ],
)
def test_attributes(files, out, expected):
    assert files.output(using(files, out=out)) == expected


def test_a_template_can_pass_for_one_of_its_resources(files):
    inner = INNER + "  OS::stack_id: {value: {get_resource: vm}}"
    assert files.output(using(files, out="{get_resource: app}", inner=inner)) == "id-app.vm"


def test_files_names_and_facade_are_those_of_the_nested_template(files):
    files.write("parts/note.txt", "near")
    value = (
        "[{get_file: note.txt}, {get_param: 'OS::stack_name'},"
        " {resource_facade: metadata}, {resource_facade: deletion_policy}]"
    )
    keys = "metadata: {peer: {get_resource: first}}, deletion_policy: Retain"
    text = using(files, "{}", "{get_attr: [app, p]}", keys, f"outputs: {{p: {{value: {value}}}}}")
    assert files.output(text) == ["near", "demo-app", {"peer": "id-first"}, "Retain"]


def test_keys_reach_the_members_unless_they_have_their_own(files):
    inner = "resources: {a: {type: Test::Thing, timeout: 5, retries: 0}, b: {type: Test::Thing}}"
    keys = (
        "protect: true, timeout: 1m, retries: 2, deletion_policy: Retain, renamed_from: old,"
        " contained_in: first"
    )
    resources = files.definition(using(files, keys=keys, inner=inner)).resources
    a, b = resources["app.a"], resources["app.b"]
    assert (a.timeout, a.retries, b.timeout, b.retries) == (5, 0, 60, 2)
    assert (b.protect, b.retain_on_delete, b.retain_on_replace) == (True, True, False)
    assert (b.renamed_from, b.contained_in) == ("old.b", "first")


ADDRESS = "{get_attr: [first, address]}"


@pytest.mark.parametrize(
    ("declaration", "given", "expected"),
    [
        ("{type: number}", "'3'", 3),
        ("{type: string}", "1.10", "1.10"),
        ("{type: string}", "null", ""),
        ("{type: string, default: d}", "null", "d"),
        ("{type: comma_delimited_list}", "[a, null]", ["a", ""]),
        ("{type: comma_delimited_list}", ADDRESS, ["192.0.2.1"]),
        ("{type: comma_delimited_list}", f"[1, {ADDRESS}]", ["1", "192.0.2.1"]),
        ("{type: json}", f"{{a: {ADDRESS}}}", {"a": "192.0.2.1"}),
        ("{type: number, default: 7}", "{get_attr: [first, unset]}", 7),
        ("{type: string, constraints: [custom_constraint: ip_addr]}", ADDRESS, "192.0.2.1"),
    ],
)
def test_properties_become_parameters(files, declaration, given, expected):
    text = using(files, f"{{p: {given}}}", "{get_attr: [app, p]}", inner=taking(declaration))
    assert files.output(text) == expected


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("{type: number}", "'p': '192.0.2.1' is not a number"),
        ("{type: string, constraints: [allowed_values: [1, a]]}", "must be one of '1', 'a'"),
        ("{type: number, hidden: true}", r"'p': \(hidden\) is not a number"),
    ],
)
def test_a_value_from_a_resource_is_checked_during_the_apply(files, declaration, message):
    text = using(files, f"{{p: {ADDRESS}}}", "{get_attr: [app, p]}", inner=taking(declaration))
    with pytest.raises(EvaluationError, match=message):
        files.output(text)


def test_the_known_parts_of_a_json_parameter_stay_known(files):
    inner = taking("{type: json}", "{if: [{equals: [{get_param: [p, n]}, 2]}, two, other]}")
    text = using(files, f"{{p: {{n: 2, a: {ADDRESS}}}}}", "{get_attr: [app, p]}", inner=inner)
    assert files.definition(text).outputs["out"] == "two"


@pytest.mark.parametrize(
    ("declaration", "given", "secret"),
    [
        ("{type: string}", "{get_param: password}", "s3cret"),
        ("{type: json}", "[{get_param: password}]", "s3cret"),
        ("{type: string, hidden: true}", "plain", "plain"),
        ("{type: json, hidden: true}", f"[plain, {ADDRESS}]", "plain"),
    ],
)
def test_a_value_is_hidden_if_either_template_says_so(files, declaration, given, secret):
    text = using(files, f"{{p: {given}}}", "{get_attr: [app, p]}", inner=taking(declaration))
    definition = files.definition(text)
    assert is_hidden(definition.outputs["out"])
    assert secret in definition.secrets
    assert secret in value_of(definition.outputs["out"])


def test_a_condition_cannot_wait_for_a_resource_but_may_ask_whether_one_was_given(files):
    inner = taking("{type: string}", "{if: [{equals: [{get_param: p}, '']}, none, some]}")
    text = using(files, "{p: {get_resource: first}}", "{get_attr: [app, p]}", inner=inner)
    assert files.output(text) == "some"
    (mistake,) = files.mistakes(using(files, f"{{p: {ADDRESS}}}", inner=inner))
    assert (mistake.file, mistake.line) == (str(files.folder / "parts/inner.yaml"), 2)
    assert "a condition cannot depend on a resource" in mistake.message


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"properties": "{sise: 1}"}, "4: resource 'app': inner.yaml has no parameter 'sise'; did"),
        ({"properties": "{size: 6}"}, "4: parameter 'size', resource 'app': '6' must be at most 5"),
        ({"inner": taking("{type: string}")}, "4: resource 'app': property 'p' is required"),
        ({"out": "{get_attr: [app, sise]}"}, "6: resource 'app' has no output 'sise'; did you"),
        ({"out": "{get_attr: [app, resource.x.y]}"}, "6: resource 'app' has no member 'x'"),
        ({"keys": "external_id: a"}, "4: resource 'app' has members, so it cannot have an"),
        ({"properties": "{peer: {get_resource: last}}"}, "in a cycle: "),
        ({"properties": "{size: {get_attr: [app, size]}}"}, "in a cycle: app -> app"),
    ],
)
def test_mistakes(files, options, expected):
    first = files.mistakes(using(files, **options))[0]
    assert expected in f"{first.line}: {first.message}"


def test_a_mistake_inside_names_the_nested_file_once(files):
    inner = files.write("inner.yaml", "resources:\n  a: {type: Test::Thing, properties: {x: 1}}")
    (mistake,) = files.mistakes("resources: {a: {type: inner.yaml}, b: {type: inner.yaml}}")
    assert (mistake.file, mistake.line) == (str(inner), 2)


def test_a_full_name_cannot_be_taken_twice(files):
    files.write("inner.yaml", "resources: {b: {type: Test::Thing}}")
    text = "resources: {a: {type: inner.yaml}, a.b: {type: Test::Thing}}"
    assert "the full name 'a.b' is also that of" in files.mistake(text)


def test_a_template_cannot_include_itself(files):
    files.write("sub/b.yaml", "resources: {a: {type: ../stack.yaml}}")
    message = files.mistake("resources: {b: {type: sub/b.yaml}}")
    assert "includes itself: stack.yaml -> b.yaml -> stack.yaml" in message


def test_the_depth_is_limited(files):
    for level in range(limits.MAX_NESTING + 1):
        files.write(f"{level}.yaml", f"resources: {{n: {{type: {level + 1}.yaml}}}}")
    files.write(f"{limits.MAX_NESTING}.yaml", "resources: {n: {type: Test::Thing}}")
    assert len(files.definition("resources: {n: {type: 1.yaml}}").resources) == 1
    assert "more than 10 levels deep" in files.mistake("resources: {n: {type: 0.yaml}}")


def chain(files, value, count):
    """Each link reads the one after it in the file."""
    files.write("link.yaml", taking("{type: json}", value))
    links = [
        f"  n{i}: {{type: link.yaml, properties: {{p: {{get_attr: [n{i + 1}, p]}}}}}}"
        for i in range(count)
    ]
    end = f"  n{count}: {{type: link.yaml, properties: {{p: [{ADDRESS}]}}}}"
    rest = "  first: {type: Test::Thing}\noutputs: {out: {value: {get_attr: [n0, p]}}}"
    return "\n".join(["resources:", *links, end, rest])


def test_a_long_chain_of_templates_needs_no_recursion(files):
    assert references(files.definition(chain(files, "{get_param: p}", 1200)).outputs) == {"first"}


def test_a_value_cannot_deepen_without_end(files):
    assert "levels deep" in files.mistake(chain(files, "[{get_param: p}]", 100))


def types_with(files, environment, resources):
    path = files.write("env/env.yaml", environment)
    definition = files.definition(f"resources: {resources}", environments=[path])
    return {name: each.type for name, each in definition.resources.items()}


@pytest.mark.parametrize(
    ("registry", "expected"),
    [
        ("{My::Thing: Test::Thing}", {"a": "Test::Thing"}),
        ("{My::Thing: Other, Other: Test::Open}", {"a": "Test::Open"}),
        ("{'My::*': 'Test::*'}", {"a": "Test::Thing"}),
        ("{'My::*': Test::Thing, My::Thing: Test::Open}", {"a": "Test::Open"}),
        ("{My::Thing: one.yaml}", {"a.x": "Test::Thing"}),
        ("{My::Thing: Test::Thing, Test::Thing: one.yaml}", {"a.x": "Test::Thing"}),
        ("{My::Thing: one.yaml, resources: {a: {My::Thing: Test::Open}}}", {"a": "Test::Open"}),
        ("{My::Thing: one.yaml, resources: {b: {My::Thing: Test::Open}}}", {"a.x": "Test::Thing"}),
        (
            "{My::Thing: one.yaml, resources: {'*': {x: {Test::Thing: Test::Open}}}}",
            {"a.x": "Test::Open"},
        ),
    ],
)
def test_the_registry(files, registry, expected):
    files.write("env/one.yaml", "resources: {x: {type: Test::Thing}}")
    assert types_with(files, f"resource_registry: {registry}", "{a: {type: My::Thing}}") == expected


def test_a_later_environment_can_take_a_mapping_back(files):
    paths = [
        files.write("1.yaml", "resource_registry: {Test::Thing: Test::Open}"),
        files.write("2.yaml", "resource_registry: {Test::Thing: null}"),
    ]
    definition = files.definition("resources: {a: {type: Test::Thing}}", environments=paths)
    assert definition.resources["a"].type == "Test::Thing"


@pytest.mark.parametrize(
    ("registry", "expected"),
    [
        ("{resources: {a: {hooks: pre-create}}}", "'hooks' in 'resource_registry' is not supp"),
        ("{resources: {a: {restricted_actions: [update]}}}", "'restricted_actions' in"),
        ("{Test::Thing: A, A: Test::Thing}", "in a cycle"),
        ("{'Test::*': 'Test::More::*'}", "in a cycle"),
        ("{A: [b]}", "must map to a type or a template"),
        ("{A: 'https://example.invalid/a.yaml'}", "only local files"),
    ],
)
def test_mistakes_in_the_registry(files, registry, expected):
    path = files.write("env.yaml", f"resource_registry: {registry}")
    assert expected in files.mistake("resources: {a: {type: Test::Thing}}", environments=[path])


@pytest.mark.parametrize(("properties", "expected"), [("{}", 4), ("{size: 2}", 2)])
def test_parameter_defaults_reach_nested_templates(files, properties, expected):
    path = files.write("env.yaml", "parameter_defaults: {size: 4}\nparameters: {password: x}")
    text = using(files, properties, "{get_attr: [app, size]}")
    assert files.output(text, environments=[path]) == expected
