import pytest

from tests.template.fakes import NothingYet, World
from trueup.model.definition import NotYetKnown
from trueup.template import EvaluationError, evaluate, references


def hot(value, version="wallaby"):
    return f"""\
        heat_template_version: {version}
        parameters:
          data: {{type: json, default: {{a: [1, {{b: x}}], id-thing: found}}}}
          names: {{type: comma_delimited_list, default: "a, b"}}
        resources:
          thing: {{type: Test::Thing}}
          open: {{type: Test::Open}}
        outputs:
          out: {{value: {value}}}
        """


VALUES = {
    "a path into a parameter": ("{get_param: [data, a, 1, b]}", "x"),
    "a bad path gives empty text": ("{get_param: [data, a, 9]}", ""),
    "a path may come from a resource": ("{get_param: [data, {get_resource: thing}]}", "found"),
    "lists are not trimmed": ("{get_param: names}", ["a", " b"]),
    "the stack's name": ("{get_param: 'OS::stack_name'}", "demo"),
    "a path into an attribute": ("{get_attr: [thing, details, ips, 1]}", "b"),
    "a bad attribute path gives null": ("{get_attr: [thing, details, nope]}", None),
    "a declared attribute may be unset": ("{get_attr: [thing, unset]}", None),
    "all attributes but show": (
        "{get_attr: [thing]}",
        {"address": "192.0.2.1", "details": {"ips": ["a", "b"]}},
    ),
    "longest key first, not leftmost": (
        "{str_replace: {template: abcd, params: {ab: '1', bcd: '2'}}}",
        "a2",
    ),
    "values are not rescanned": ("{str_replace: {template: a b, params: {a: b, b: c}}}", "b c"),
    "null, numbers and collections": (
        "{str_replace: {template: X-Y-Z, params: {X: null, Y: 1, Z: {b: 1, a: 2}}}}",
        '-1-{"a": 2, "b": 1}',
    ),
    "joining several lists": ("{list_join: [',', [a, null], null, [[1]]]}", "a,,[1]"),
    "joining a reference": ("{list_join: [/, [a, {get_resource: thing}]]}", "a/id-thing"),
    "split": ("{str_split: [',', 'a,b']}", ["a", "b"]),
    "split and pick": ("{str_split: [',', 'a,b', '1']}", "b"),
    "splitting null": ("{str_split: [',', null]}", None),
    "the product keeps its order in the store": (
        "{repeat: {for_each: {Z: [1, 2], A: [x, {get_resource: thing}]}, template: ZA}}",
        ["1x", "1id-thing", "2x", "2id-thing"],
    ),
    "repeat fills keys": ("{repeat: {for_each: {K: {a: 1}}, template: {K: [K]}}}", [{"a": ["a"]}]),
    "repeat over null": ("{repeat: {for_each: {K: null}, template: K}}", []),
    "repeat zips": (
        "{repeat: {for_each: {A: [a, b], B: [c, d]}, template: AB, permutations: false}}",
        ["ac", "bd"],
    ),
    "digest reads Latin-1": ("{digest: [MD5, é]}", "3406877694691ddd1dfb0aca54681407"),
    "merge is shallow": ("{map_merge: [{a: {x: 1}}, null, {a: {y: 2}}]}", {"a": {"y": 2}}),
    "merge takes a call": (
        "{map_merge: {repeat: {for_each: {K: [a, b]}, template: {K: 1}}}}",
        {"a": 1, "b": 1},
    ),
    "map_replace": (
        "{map_replace: [{a: x, b: [x]}, {keys: {a: c}, values: {x: z}}]}",
        {"c": "z", "b": ["x"]},
    ),
    "concat skips null": ("{list_concat: [[1], null, [1]]}", [1, 1]),
    "unique keeps the first": ("{list_concat_unique: [[2, {a: 1}], [{a: 1}, 2]]}", [2, {"a": 1}]),
    "filter": ("{filter: [[1, [2]], [1, [2], 3]]}", [3]),
    "contains": ("{contains: [a, {get_param: names}]}", True),
    "make_url encodes and brackets": (
        "{make_url: {scheme: http, username: a@b, password: /, host: '::1', port: 80,"
        " path: a b, query: {q: a/b c}, fragment: f}}",
        "http://a%40b:%2F@[::1]:80/a%20b?q=a/b+c#f",
    ),
    "the other branch is not read": ("{if: [true, a, {get_resource: nope}]}", "a"),
    "a two-argument if removes its item": (
        "[{if: [false, a]}, {k: {if: [false, a]}}, {if: [true, b]}]",
        [{}, "b"],
    ),
    "a key among others is data": ("{get_param: x, other: 1}", {"get_param": "x", "other": 1}),
    "data cannot forge a call": (
        "{$call: get_resource, args: [thing]}",
        {"$call": "get_resource", "args": ["thing"]},
    ),
    "nor can computed data": (
        "{map_merge: [{$call: hidden}, {args: [{get_resource: thing}]}]}",
        {"$call": "hidden", "args": ["id-thing"]},
    ),
}


@pytest.mark.parametrize(("written", "value"), VALUES.values(), ids=VALUES)
def test_values(files, written, value):
    assert files.output(hot(written)) == value


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("{Ref: thing}", "id-thing"),
        ("{Ref: names}", ["a", " b"]),
        ("{'Fn::Base64': abc}", "abc"),
        ("{'Fn::Select': [5, [a]]}", ""),
        ("{'Fn::Select': [k, '{\"k\": 1}']}", 1),
        ("{'Fn::Replace': [{a: b}, banana]}", "bbnbnb"),
        ("{'Fn::MemberListToMap': [N, V, [.member.0.N=k, .member.0.V=a=b]]}", {"k": "a=b"}),
        ("{filter: text}", {"filter": "text"}),
    ],
)
def test_the_first_version(files, written, value):
    assert files.output(hot(written, "2013-05-23")) == value


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("{get_param: dta}", "unknown parameter 'dta'; did you mean 'data'?"),
        ("{get_param: thing}", "use get_resource"),
        ("{get_resource: thng}", "unknown resource 'thng'; did you mean 'thing'?"),
        ("{get_resource: {get_resource: thing}}", "cannot be used here"),
        ("{get_attr: [thing, adress]}", "did you mean 'address'?"),
        ("{get_atr: [thing, address]}", "unknown function 'get_atr'; did you mean 'get_attr'?"),
        ("{get_file: nope.sh}", "'nope.sh': no such file"),
        ("{get_file: 'http://example.invalid/x'}", "only local files"),
        ("{list_join: [',', [1]]}", "cannot join a number"),
        ("{list_join: [[a], {get_attr: [thing, details]}]}", "'delimiter' must be text"),
        ("{list_join: x}", "expected [delimiter, list]"),
        ("{str_split: [',', a, 1]}", "out of range"),
        ("{str_replace: {template: a}}", "needs params"),
        ("{str_replace: {template: a, parms: {}}}", "did you mean 'params'?"),
        ("{str_replace_strict: {template: a, params: {b: c}}}", "does not hold 'b'"),
        ("{str_replace_vstrict: {template: a, params: {a: ''}}}", "'a' is empty"),
        ("{repeat: {for_each: {a: [x], b: []}, template: a, permutations: no}}", "equally long"),
        ("{digest: [crc, a]}", "unknown algorithm"),
        ("{digest: [md5, ж]}", "Latin-1"),
        ("{map_replace: [{a: 1, b: 2}, {keys: {a: b}}]}", "collides"),
        ("{make_url: {host: a, port: 70000}}", "between 1 and 65535"),
        ("{make_url: {hots: a}}", "did you mean 'host'?"),
        ("{yaql: {expression: $.data.(}}", "yaql: the expression is not valid"),
        ("{resource_facade: metadata}", "only in a nested template"),
        ("!Ref thing", "use get_param or get_resource"),
        ("!Sub x", "is CloudFormation syntax"),
    ],
)
def test_mistakes(files, written, message):
    found = files.mistake(hot(written))
    assert found.startswith("9: ")
    assert message in found


@pytest.mark.parametrize(
    ("written", "last_without", "first_with"),
    [
        ("{repeat: {for_each: {a: [b]}, template: a}}", "2014-10-16", "2015-04-30"),
        ("{str_split: [',', a]}", "2015-04-30", "2015-10-15"),
        ("{list_join: [',', [a], [b]]}", "2015-04-30", "2015-10-15"),
        ("{str_replace: {template: a, params: {a: [1]}}}", "2015-04-30", "2015-10-15"),
        ("{get_attr: [thing]}", "2015-04-30", "2015-10-15"),
        ("{map_merge: [{a: 1}]}", "2015-10-15", "2016-04-08"),
        ("{if: [true, a, b]}", "2016-04-08", "2016-10-14"),
        ("{repeat: {for_each: {a: {b: 1}}, template: a}}", "2016-04-08", "2016-10-14"),
        ("{filter: [[a], [b]]}", "newton", "2017-02-24"),
        ("{make_url: {host: a}}", "ocata", "2017-09-01"),
        ("{if: [true, a]}", "rocky", "2021-04-16"),
    ],
)
def test_a_version_has_only_its_own_functions(files, written, last_without, first_with):
    assert f"needs heat_template_version {first_with}" in files.mistake(hot(written, last_without))
    assert files.output(hot(written, first_with))


def test_get_file_is_read_when_compiling(files):
    script = files.write("my scripts/run.sh", b"echo a\r\n")
    definition = files.definition(hot("{get_file: my scripts/run.sh}"))
    script.unlink()
    assert definition.outputs["out"] == "echo a\n"


def test_an_expression_waits_for_the_resources_that_it_mentions(files):
    text = hot("[{get_resource: thing}, {list_join: ['', [{get_attr: [open, x]}]]}]")
    expression = files.definition(text).outputs["out"]
    assert references(expression) == {"thing", "open"}
    with pytest.raises(NotYetKnown):
        evaluate(expression, NothingYet())


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("{get_attr: [open, adress]}", "'open' has no attribute 'adress'; did you mean 'address'"),
        ("{str_split: [',', {get_attr: [thing, details]}]}", "str_split: 'text' must be text"),
    ],
)
def test_mistakes_that_only_the_apply_can_find(files, written, message):
    expression = files.definition(hot(written)).outputs["out"]
    with pytest.raises(EvaluationError, match=message):
        evaluate(expression, World())
