"""The `health` key."""

import pytest

from trueup.model.care import Health


def stack(health, kind="Test::Thing", keys=""):
    return f"""\
        parameters:
          wait: {{type: string, default: 5m}}
          password: {{type: string, hidden: true, default: sesame}}
        resources:
          first: {{type: Test::Thing}}
          a: {{type: {kind}, {keys}
              health: {health}}}
          last: {{type: Test::Thing, depends_on: a}}
        """


@pytest.mark.parametrize(
    ("health", "expected"),
    [
        ("{run: true}", Health(run="true")),
        ("./up", Health(run="./up")),
        (
            "{run: ./up, every: 500ms, grace: {get_param: wait}, timeout: 2, repair: ./mend}",
            Health(run="./up", every=0.5, grace=300, timeout=2, repair="./mend"),
        ),
        ("{run: {list_join: [' ', [a, b]]}, grace: 0}", Health(run="a b", grace=0)),
    ],
)
def test_health(files, health, expected):
    assert files.definition(stack(health)).resources["a"].care.health == expected


def test_on_a_nested_template_it_belongs_to_a_head(files):
    files.write("m.yaml", "resources: {x: {type: Test::Thing}}")
    resources = files.definition(stack("{run: up}", "m.yaml")).resources
    head = resources["a"]
    assert (head.type, head.member, head.depends_on) == ("Trueup::Member", None, ("a.x",))
    assert (head.care.health.run, resources["a.x"].care.health) == ("up", None)
    assert resources["last"].depends_on == ("a", "a.x")


def test_on_a_resource_group_it_is_each_members(files):
    keys = "properties: {count: 2, index_var: NNN, resource_def: {type: Test::Thing}},"
    text = stack("{run: up NNN, repair: mend NNN}", "OS::Heat::ResourceGroup", keys)
    assert files.definition(text).resources["a.1"].care.health == Health(
        run="up 1", repair="mend 1"
    )


@pytest.mark.parametrize(
    ("health", "expected"),
    [
        ("[./up]", "the health of resource 'a' must be a shell command"),
        ("{every: 5}", "the health of resource 'a' needs 'run'"),
        ("{run: ' '}", "must be a shell command"),
        ("{run: [a, b]}", "must be a shell command"),
        ('{run: "a\\0"}', "must be a shell command"),
        ("{run: a, grase: 5}", "did you mean 'grace'"),
        ("{run: a, every: 0}", "must be more than zero"),
        ("{run: a, every: often}", "'often' is not a duration"),
        ("{run: a, grace: -1}", "'-1' is not a duration"),
        ("{run: a, grace: .inf}", ""),
        ("{run: {get_attr: [a, address]}}", "cannot refer to a resource; it gets TRUEUP_ID"),
        ("{run: a, repair: {get_resource: first}}", "cannot refer to a resource"),
        ("{run: a, grace: {get_param: password}}", "cannot come from a hidden parameter"),
    ],
)
def test_mistakes(files, health, expected):
    mistake = files.mistake(stack(health))
    assert mistake.startswith("7: ") and expected in mistake


def test_an_external_resource_has_none(files):
    assert "cannot have health" in files.mistake(stack("{run: a}", keys="external_id: x,"))
