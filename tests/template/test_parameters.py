import pytest

from tests.template.fakes import World, value_of
from trueup.template import EvaluationError, evaluate, is_hidden


def hot(declaration, value="{get_param: p}"):
    return f"parameters:\n  p: {{{declaration}}}\nresources: {{}}\noutputs: {{out: {{value: {value}}}}}"  # noqa: E501


def cfn(declaration):
    return (
        f"Parameters:\n  p: {{{declaration}}}\nResources: {{}}\nOutputs: {{out: {{Value: !Ref p}}}}"
    )


@pytest.mark.parametrize(
    ("text", "given", "value"),
    [
        (hot("type: string, default: 1.10"), None, "1.10"),
        (hot("type: string, default: no"), None, "no"),
        (hot("type: string, default: x"), "", ""),
        (hot("type: string"), 3, "3"),
        (hot("type: number"), "08", 8),
        (hot("type: number"), "1.5", 1.5),
        (hot("type: number, default: 1"), 0, 0),
        (hot("type: boolean"), "T", True),
        (hot("type: boolean, default: true"), "off", False),
        (hot("type: json"), '{"a": [1]}', {"a": [1]}),
        (hot("type: json"), {"a": (1,)}, {"a": [1]}),
        (hot("type: comma_delimited_list"), "", []),
        (hot("type: comma_delimited_list, default: [1.10, a]"), None, ["1.10", "a"]),
        (hot("type: string, constraints: [custom_constraint: nova.flavor]"), "any", "any"),
        (cfn("Type: 'List<Number>'"), "1, 2", ["1", "2"]),
        (cfn("Type: String, Default: 012345670123"), None, "012345670123"),
        (cfn("Type: String, Default: '', MinLength: 1"), "a", "a"),
    ],
)
def test_types(files, text, given, value):
    assert files.output(text, parameters={"p": given}) == value


def constrained(kind, constraint):
    return hot(f"type: {kind}, constraints: [{{{constraint}}}]")


@pytest.mark.parametrize(
    ("text", "good", "bad", "message"),
    [
        (hot("type: number"), "1e3", "nan", "'nan' is not a number"),
        (hot("type: boolean"), "y", "maybe", "not true or false"),
        (hot("type: json"), "[]", "{", "invalid JSON"),
        (hot("type: json"), "{}", "1", "expected a JSON map or list"),
        (hot("type: json"), {}, {"a": object()}, "cannot be written as JSON"),
        (hot("type: string"), "a", ["a"], "expected text, not a list"),
        (constrained("string", "length: {min: 2}"), "ab", "a", "length of at least 2"),
        (constrained("comma_delimited_list", "length: {max: 1}"), "ab", "a,b", "at most 1"),
        (constrained("number", "range: {min: 1, max: 3}"), "3", "3.1", "between 1 and 3"),
        (constrained("number", "modulo: {step: 2, offset: 1}"), "7", "8", "of 2, plus 1"),
        (constrained("number", "allowed_values: [1, 2]"), "2.0", "3", "one of '1', '2'"),
        (constrained("comma_delimited_list", "allowed_values: [a]"), "a,a", "a,b", "'b' must be"),
        (constrained("string", "allowed_pattern: a|ab"), "ab", "abc", "match the pattern"),
        (constrained("string", "length: {max: 1}, description: Brief"), "a", "ab", "(Brief)"),
        (cfn("Type: Number, MaxValue: 5, ConstraintDescription: Few"), "5", "6", "most 5 (Few)"),
        (cfn("Type: String, MinLength: '2'"), "ab", "a", "at least 2"),
        (cfn(r"Type: String, AllowedPattern: '\p{Alpha}[\p{Digit}_]'"), "a1", "11", "pattern"),
        (cfn(r"Type: String, AllowedPattern: '[\w-\+]+'"), "a-+", "a,", "pattern"),
        (cfn("Type: CommaDelimitedList, AllowedPattern: a+"), "a,aa", "a,b", "'b' must match"),
    ],
)
def test_values_are_checked(files, text, good, bad, message):
    assert files.compile(text, parameters={"p": good}).parameters == {"p": good}
    assert message in files.mistake(text, parameters={"p": bad})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (hot("type: strng"), "did you mean 'string'?"),
        (hot("default: a"), "needs a 'type'"),
        (hot("type: string, defualt: a"), "did you mean 'default'?"),
        (hot("type: number, default: a"), "the default: 'a' is not a number"),
        (constrained("string", "range: {min: 1}"), "range does not suit"),
        (constrained("string", "length: {}"), "needs min or max"),
        (constrained("string", "allowed_pattern: '('"), "not a valid regular expression"),
        (constrained("number", "modulo: {step: 0, offset: 0}"), "step and offset"),
        (hot("type: string") + "\nparameter_groups: [parameters: [q]]", "unknown parameter 'q'"),
    ],
)
def test_declarations_are_checked(files, text, message):
    assert message in files.mistake(text, offline=True)


def test_a_required_value_may_be_missing_only_offline(files):
    assert "2: parameter 'p' needs a value" in files.mistake(hot("type: string"))
    assert "out" in files.definition(hot("type: string"), offline=True).outputs


def test_an_undeclared_name_is_a_mistake_when_given_and_dropped_when_kept(files):
    text = "parameters: {size: {type: number, default: 1}}\nresources: {}"
    assert "did you mean 'size'?" in files.mistake(text, parameters={"sise": "1"})
    assert files.compile(text, kept={"sise": "1"}).parameters == {}


@pytest.mark.parametrize("first", range(5))
def test_precedence_and_what_is_kept(files, first):
    sources = ["given", "parameters", "kept", "parameter_defaults", "default"][first:]
    sections = "".join(f"{s}: {{p: {s}}}\n" for s in sources if s.startswith("parameter"))
    compiled = files.compile(
        hot("type: string, default: default"),
        parameters={"p": "given"} if "given" in sources else {},
        kept={"p": "kept"} if "kept" in sources else {},
        environments=[files.write("env.yaml", sections)],
    )
    assert compiled.definition.outputs["out"] == sources[0]
    assert compiled.parameters == ({"p": sources[0]} if sources[0] in ("given", "kept") else {})


def test_an_immutable_value_may_be_repeated_but_not_changed(files):
    text = hot("type: number, immutable: true")
    assert files.output(text, kept={"p": "1"}, parameters={"p": 1}) == 1
    assert "immutable" in files.mistake(text, kept={"p": "1"}, parameters={"p": "2"})


@pytest.mark.parametrize(
    ("kind", "strategy", "values", "value"),
    [
        ("string", "overwrite", ("a", "1.10"), "1.10"),
        ("string", "merge", ("a", "b"), "ab"),
        ("number", "merge", ("1", "2"), 2),
        ("comma_delimited_list", "merge", ("'a,b'", "[c]"), ["a", "b", "c"]),
        ("json", "merge", ("{a: [1], b: 1}", "{a: [2]}"), {"a": [2], "b": 1}),
        ("json", "deep_merge", ("{a: {b: [1]}}", "{a: {b: [2]}}"), {"a": {"b": [1, 2]}}),
    ],
)
def test_merge_strategies(files, kind, strategy, values, value):
    header = f"parameter_merge_strategies: {{p: {strategy}}}\n"
    paths = [
        files.write("a.yaml", f"{header}parameters: {{p: {values[0]}}}"),
        files.write("b.yaml", f"parameters: {{p: {values[1]}}}"),
    ]
    assert files.output(hot(f"type: {kind}"), environments=paths) == value


def test_the_aws_command_lines_parameter_file_is_an_environment(files):
    path = files.write("p.json", '[{"ParameterKey": "p", "ParameterValue": "a"}]')
    assert files.output(cfn("Type: String"), environments=[path]) == "a"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("parameters: {p: a}", "is not a number"),
        ("parameters: {q: 1}", "unknown parameter 'q'"),
        ("parameter: {}", "did you mean 'parameters'?"),
        ("event_sinks: [a]", "'event_sinks' is not supported"),
        ("parameters: [", "invalid YAML"),
    ],
)
def test_a_mistake_in_an_environment_names_that_file(files, content, message):
    path = files.write("env.yaml", f"parameter_defaults: {{other: 1}}\n{content}")
    (mistake,) = files.mistakes(hot("type: number, default: 1"), environments=[path])
    assert (mistake.file, mistake.line) == (str(path), 2)
    assert message in mistake.message


def with_secret(properties):
    return f"""\
        parameters: {{p: {{type: string, hidden: true, default: "hunter two"}}}}
        resources:
          other: {{type: Test::Thing}}
          thing: {{type: Test::Thing, properties: {properties}}}
        """


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("{get_param: p}", "hunter two"),
        ("[{str_split: [' ', {get_param: p}, 0]}]", ["hunter"]),
        ("{if: [true, {get_param: p}]}", "hunter two"),
        ("{list_join: ['', [{get_param: p}, {get_resource: other}]]}", "hunter twoid-other"),
    ],
)
def test_a_hidden_value_stays_marked_through_functions(files, written, value):
    definition = files.definition(with_secret(f"{{value: {written}, size: 2}}"))
    properties = definition.resources["thing"].properties
    assert value_of(properties["value"]) == value
    assert (is_hidden(properties["value"]), is_hidden(properties["size"])) == (True, False)
    assert definition.secrets == ("hunter two",)


def test_secrets_are_the_leaves_of_hidden_values(files):
    text = hot("type: json, hidden: true, default: {a: [long, 12, '', true]}")
    assert files.definition(text).secrets == ("long", "12")
    assert files.definition(cfn("Type: String, NoEcho: 'true', Default: x")).secrets == ("x",)


@pytest.mark.parametrize(
    "text",
    [
        hot("type: number, hidden: true, default: hunter"),
        hot("type: string, hidden: ture, default: hunter, constraints: [length: {max: 1}]"),
        hot("type: string, hidden: true, default: x, constraints: [allowed_values: [hunter]]"),
        hot("type: string, hidden: true, default: hunter", "{get_param: {get_param: p}}"),
        hot("type: string, hidden: true, default: hunter", "{get_file: {get_param: p}}"),
        hot("type: string, hidden: true, default: !hunter "),
        with_secret("{name: {get_param: p}}"),
        with_secret("{size: {get_param: p}}"),
        with_secret("{value: {digest: [{str_split: [' ', {get_param: p}, 0]}, a]}}"),
        with_secret("{}, timeout: {get_param: p}"),
    ],
)
def test_no_message_shows_a_hidden_value(files, text):
    assert not [found for found in files.mistakes(text) if "hunter" in found.message.lower()]


def test_no_message_shows_a_hidden_value_during_the_apply(files):
    text = with_secret("{value: {digest: [{get_param: p}, {get_resource: other}]}}")
    with pytest.raises(EvaluationError, match=r"unknown algorithm \(hidden\)"):
        evaluate(files.definition(text).resources["thing"].properties, World())
