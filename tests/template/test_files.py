"""Files as people save them, and files that must be refused."""

import json

import pytest

from tests.template.fakes import value_of
from trueup.model.errors import InputError
from trueup.template import limits, read_source

CLEAN = "resources:\n  é:\n    type: Test::Thing\n    properties:\n      script: |\n        a\n        ж\n"  # noqa: E501


def holding(value):
    return f"resources: {{}}\noutputs:\n  out:\n    value: {value}\n"


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(CLEAN.encode("utf-8-sig"), id="byte order mark"),
        pytest.param(CLEAN.replace("\n", "\r\n").encode(), id="CRLF"),
        pytest.param(CLEAN.replace("\n", "\r").encode(), id="CR"),
        *(
            pytest.param(CLEAN.encode(name), id=name)
            for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be")
        ),
    ],
)
def test_any_encoding_reads_like_the_clean_file(files, saved):
    compiled = files.compile(saved)
    assert compiled.source == CLEAN
    assert compiled.definition.resources["é"].properties == {"script": "a\nж\n"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\r", "binary"),
        (b"\0\1\2\3", "binary"),
        (b"a: 1\nb: caf\xe9\n", "f:2: the text is not valid UTF-8"),
    ],
)
def test_what_is_not_text_is_refused(files, content, message):
    with pytest.raises(InputError, match=message):
        read_source(files.write("f", content))


def test_missing_files_folders_and_huge_files_are_refused(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    causes = {"absent": "no such file", ".": "a folder", "huge": "32 MiB", "huge/x": "cannot read"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read_source(tmp_path / name)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        pytest.param("[yes, off, ~, 0644, 1_000, 1.50]", [True, False, None, 420, 1000, 1.5]),
        pytest.param("2024-01-02", "2024-01-02", id="dates are text"),
        pytest.param("[.inf, .nan, =, 0x_]", [".inf", ".nan", "=", "0x_"], id="not JSON numbers"),
        pytest.param("{on: 1, no: 2, 1.0: 3}", {"on": 1, "no": 2, "1.0": 3}, id="keys are text"),
        pytest.param("[!!str 1, !!int '2', '3']", ["1", 2, "3"], id="standard tags"),
        pytest.param("[&a {x: 1}, *a]", [{"x": 1}] * 2, id="aliases"),
        pytest.param(
            "{x: 0, <<: [{x: 1, y: 1}, {y: 2, z: 2}]}",
            {"x": 0, "y": 1, "z": 2},
            id="own keys beat merged ones, and earlier merges beat later",
        ),
    ],
)
def test_yaml_values(files, written, value):
    assert files.output(holding(written)) == value


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "1: the file is empty"),
        ("# nothing\n", "1: the file is empty"),
        ("- a\n", "1: a stack file must be a map"),
        ("description: cut short\n", "1: the 'resources' section is missing"),
        ("description: x\nresources:\n", "2: the 'resources' section is empty"),
        ("Resources: []\n", "1: 'Resources' must be a map, not a list"),
        ("resources: {}\n---\nresources: {}\n", "2: a second YAML document"),
        ("resources: {}\nresources: {}\n", "2: duplicate key 'resources', first given on line 1"),
        ('{"resources": {},\n"resources": {}}', "2: duplicate key 'resources'"),
        ('{"Resources": {\n"a": ', "2: invalid JSON: the text ends too early"),
        ('{"Resources": {}\n"Outputs": {}}', "2: invalid JSON: expected ',' or '}'"),
        ('{"Description": "\\ud800"}', "1: a \\u escape"),
        ("resources:\n\ta: 1\n", "indent with spaces, not tabs"),
        ("resources:\n  a: [b]\xa0\n", "on line 2, replace the no-break space (U+00A0)"),
        ("```yaml\nresources: {}\n```\n", "remove the Markdown fence"),
        ("resources: {}\n\x07", "2: control character U+0007"),
        ("resources: {}\noutput: {}\n", "2: unknown section 'output' in the stack file; did you"),
        (holding("*a"), "4: this alias has no anchor"),
        (holding("&a [*a]"), "4: alias *a is inside"),
        (holding("{<<: 1}"), "4: '<<' takes a map"),
        (holding("{{ jinja }}"), "4: a key must be text"),
        (holding("!!python/name:os.system x"), "4: unsupported YAML tag"),
        (holding("!!int x"), "4: the value is not a valid !!int"),
        ("heat_template_version: 2016-10-15\nresources: {}", "did you mean '2016-10-14'?"),
        ("AWSTemplateFormatVersion: 2020-01-01\nResources: {}", "must be 2010-09-09"),
    ],
)
def test_a_broken_file_names_its_line_and_cause(files, text, expected):
    assert expected in files.mistake(text)


def test_only_an_explicit_empty_map_means_no_resources(files):
    assert files.definition("---\nresources: {}\n---\n").resources == {}


def test_json_with_tabs_and_escapes_keeps_values_and_lines(files):
    def template(properties):
        resource = {"Type": "Test::Thing", "Properties": properties}
        return json.dumps({"Resources": {"A": resource}}, indent="\t")

    compiled = files.definition(template({"value": ["😀", 1e20]}), name="s.json")
    assert value_of(compiled.resources["A"].properties) == {"value": ["😀", 1e20]}
    assert files.mistake(template({"size": 1, "sise": 2}), name="s.json").startswith("7: ")


def test_a_json_file_is_never_read_as_yaml(files):
    text = '{"Resources": {}, "Description": tru}'
    assert "invalid JSON" in files.mistake(text, name="s.json")
    assert files.definition(text, name="s.yaml").resources == {}
