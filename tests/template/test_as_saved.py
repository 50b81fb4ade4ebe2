"""Files as people save them: each gives the clean file's result, or file, line and cause."""

import codecs
import json
from pathlib import Path

import pytest

from tests.api.conftest import point_at
from tests.api.served import serving
from tests.cli.conftest import trueup  # noqa: F401
from tests.template.fakes import Files, value_of
from trueup.app import planning
from trueup.app.remote.packing import pack
from trueup.app.resalloc.config import read_config
from trueup.app.serving.uploads import Unpacked
from trueup.drivers.catalog import DriverCatalog
from trueup.model.errors import InputError

FOLDER = "my st\xe4cks\u202f\u3000\u0432 (1)"
CLEAN = {
    "my stack.yaml": """\
description: caf\xe9
parameters:
  who: {type: string}
resources:
  \u0441\u0435\u0440\u0432\u0435\u0440:
    type: sub dir/p\xe4rt.json
    properties:
      text:
        list_join: ["|", [{get_param: who}, {get_file: sub dir/note \u4e00.txt}]]
  script:
    type: Trueup::Command
    properties:
      create: |
        echo \xe9
        echo two
      delete: "true"
""",
    "sub dir/p\xe4rt.json": """\
{"description": "caf\xe9",
 "parameters": {"text": {"type": "string"}},
 "resources": {"v": {"type": "OS::Heat::Value",
                     "properties": {"value": {"get_param": "text"}}}}}
""",
    "sub dir/note \u4e00.txt": "caf\xe9\n\ttwo\n",
    "env.yaml": "# caf\xe9\nparameters:\n  who: Zo\xeb \u674e \U0001f600\n",
    "server.yaml": "# caf\xe9\nport: 1234\n",
    "pools.yaml": "caf\xe9:\n  cmd_new: |\n    echo \xe9\n    echo two\n  cmd_delete: x\n",
}
SAVED = {
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "Notepad's Unicode": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 BE": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "UTF-16 with no mark": lambda text: text.encode("utf-16-le"),
    "UTF-32": lambda text: text.encode("utf-32"),
}


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(FOLDER, "sub dir").mkdir(parents=True)

    def save(how=str.encode, only=CLEAN):
        for name, text in CLEAN.items():
            Path(FOLDER, name).write_bytes(how(text) if name in only else text.encode())

    return save


def request():
    return planning.FileRequest(Path(FOLDER, "my stack.yaml"), None, {}, [Path(FOLDER, "env.yaml")])


def here():
    return planning.validate(request())


def uploaded():
    with Unpacked(pack(request())).request("my stack", Path()) as unpacked:
        return planning.validate(unpacked)


@pytest.mark.parametrize("compiled", [here, uploaded])
@pytest.mark.parametrize("how", SAVED)
def test_every_file_of_a_stack_in_any_unicode(save, how, compiled):
    save(SAVED[how])
    assert {name: dict(each.properties) for name, each in compiled().resources.items()} == {
        "\u0441\u0435\u0440\u0432\u0435\u0440.v": {
            "value": "Zo\xeb \u674e \U0001f600|caf\xe9\n\ttwo\n"
        },
        "script": {"create": "echo \xe9\necho two\n", "delete": "true"},
    }


@pytest.mark.parametrize("how", SAVED)
def test_resallocs_files_in_any_unicode(save, how):
    save(SAVED[how])
    config = read_config(Path(FOLDER))
    assert (config.server.port, config.warnings) == (1234, ())
    assert config.pools["caf\xe9"].cmd_new == "echo \xe9\necho two\n"


@pytest.mark.parametrize("name", CLEAN)
@pytest.mark.parametrize("encoding", ["cp1252", "mac-roman", "gbk"])
def test_a_legacy_encoding_is_named_and_never_guessed(save, name, encoding):
    save(lambda text: text.replace("\xe9", "\xe9 ").encode(encoding, "replace"), [name])
    of_resalloc = name in ("server.yaml", "pools.yaml")
    for read in [lambda: read_config(Path(FOLDER))] if of_resalloc else [here, uploaded]:
        with pytest.raises(InputError) as refused:
            read()
        place = f"{name}', line 1" if name.endswith(".txt") else f"{name}:1"
        assert f"{place}: the text is not valid UTF-8; save it as UTF-8" in str(refused.value)


@pytest.mark.parametrize("how", SAVED)
def test_what_is_listed_to_be_left_out_is_not_uploaded(save, how):
    save()
    Path(FOLDER, "secret.pem").write_text("x")
    Path(FOLDER, ".trueupignore").write_bytes(SAVED[how]("*.pem\n*.key\n"))
    assert not [name for name in pack(request()).files if name.endswith(".pem")]


def test_a_carriage_return_inside_a_line_stays(files):
    files.write("bar.sh", b"printf '\r'\r\nexit\n")
    text = "resources: {}\noutputs: {out: {value: {get_file: bar.sh}}}"
    assert files.output(text) == "printf '\r'\nexit\n"


RETYPED = [
    "0644",
    "1.10",
    "1e3",
    "1.0e+3",
    "12:30",
    "no",
    "On",
    "2020-01-01",
    "0x1F",
    "1_000",
    "+1",
]
THING = "resources: {a: {type: Test::Thing, properties: %s}}"
GROUP = (
    "resources: {g: {type: OS::Heat::ResourceGroup, properties:"
    " {resource_def: {type: part.yaml, properties: %s}}}}"
)
PART = """
    parameters: {s: {type: string, default: ''}, l: {type: comma_delimited_list, default: ''}}
    resources: {a: {type: Test::Thing, properties: {value: [{get_param: s}, {get_param: [l, 0]}]}}}
    """
# Everywhere that only text will do.
TEXT_PLACES = {
    "a script": THING % "{script: @}",
    "a variable": THING % "{env: {A: @}}",
    "a property": THING % "{name: @}",
    "deep in a property": THING % "{rules: [{port: 1, label: @}]}",
    "a branch": THING % "{name: {if: [true, @, x]}}",
    "merged properties": THING % "{map_merge: [{name: @}, {}]}",
    "joined lists": THING % "{rules: {list_concat: [[{port: 1, label: @}]]}}",
    "str_replace": THING % "{value: {str_replace: {template: X, params: {X: @}}}}",
    "repeat": THING % "{value: {repeat: {template: X, for_each: {X: [@]}}}}",
    "a key": "parameters: {m: {type: json, default: {@: '@'}}}\n"
    + THING % "{value: {get_param: [m, @]}}",
    "a default": "parameters: {p: {type: string, default: @}}\n"
    + THING % "{value: {get_param: p}}",
    "an environment": "parameters: {e: {type: string}}\n" + THING % "{value: {get_param: e}}",
    "a nested template": "resources: {n: {type: part.yaml, properties: {s: @}}}",
    "a member's list": GROUP % "{l: [@]}",
    "a mapping": "Mappings: {M: {a: {b: @}}}\n"
    "Resources: {A: {Type: Test::Thing, Properties: {name: !FindInMap [M, a, b]}}}",
}


@pytest.mark.parametrize("place", TEXT_PLACES)
def test_where_text_is_wanted_it_is_what_was_typed(files, place):
    files.write("part.yaml", PART)
    for typed in RETYPED:
        environment = files.write("env.yaml", f"parameter_defaults: {{e: {typed}}}")
        text = TEXT_PLACES[place].replace("@", typed)
        (made,) = files.definition(text, environments=[environment]).resources.values()
        assert json.dumps(typed) in json.dumps(value_of(made.properties)), typed


def test_real_types_get_what_was_typed(tmp_path):
    text = """
        resources:
          net: {type: OS::Neutron::Net, properties: {name: 1.10, tags: [no], shared: no}}
          port: {type: OS::Neutron::Port, properties: {network_id: 0644, mac_address: 52:54:00:12:34:56}}
          vpc: {type: AWS::EC2::VPC, properties: {CidrBlock: 10.0.0.0/8, Tags: [{Key: a, Value: 012345670123}]}}
        """  # noqa: E501
    made = Files(tmp_path, DriverCatalog()).definition(text, offline=True).resources
    assert made["net"].properties == {"name": "1.10", "tags": ["no"], "shared": False}
    assert made["port"].properties == {"network": "0644", "mac_address": "52:54:00:12:34:56"}
    assert made["vpc"].properties["Tags"] == [{"Key": "a", "Value": "012345670123"}]


NUMBER_PLACES = [
    THING % "{size: @}",
    THING % "{ports: [@]}",
    "resources: {a: {type: Test::Thing, timeout: @}}",
    "resources: {a: {type: Test::Thing, health: {run: a, every: @}}}",
    "resources: {g: {type: Trueup::Group, properties: {size: @, member: {type: Test::Thing}}}}",
    "resources: {g: {type: Trueup::Pool, properties: {max: @, member: {type: Test::Thing}}}}",
    GROUP.replace("{resource_def", "{count: @, resource_def") % "{}",
    "{resources: {}, parameters: {n: {type: number, default: @}}}",
]


@pytest.mark.parametrize("text", NUMBER_PLACES)
def test_where_a_number_is_wanted_an_ambiguous_one_is_refused(files, text):
    files.write("part.yaml", PART)
    assert files.mistake("\n" + text.replace("@", "010")).startswith("2: YAML reads a number that")
    assert files.mistake("\n" + text.replace("@", "12:30")).startswith("2: ")
    assert files.definition(text.replace("@", "07")) == files.definition(text.replace("@", "7"))


def variables(lines):
    head = "resources:\n a:\n  type: Test::Thing\n  properties:\n   env:\n    Z: z\n"
    return (head + lines + "\n").encode()


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("    A: \u201cweb\u201d", "left double quotation mark (U+201C) with a plain quote"),
        ("    A: \u2018web\u2019", "U+2018"),
        ("    A: \u201eweb\u201c", "U+201E"),
        ("    \u201cA\u201d: web", "U+201C"),
        ("    A: \u201cweb: one\u201d", "U+201C"),
        ("    A: web\xa0", "no-break space (U+00A0) with a plain space"),
        ("    A: \xa0web", "U+00A0"),
        ("    A: web\xa0# note", "U+00A0"),
        ("    A:\xa0web", "U+00A0"),
        ("    A: 'web'\xa0", "U+00A0"),
        ("    \xa0\xa0A: web", "U+00A0"),
        ("    A: web\u200b", "zero width space"),
        ("    A:\u3000web", "ideographic space"),
        ("\tA: web", "indent with spaces, not tabs"),
        ("    Z: again", "duplicate key 'Z', first given on line 6"),
    ],
)
def test_what_was_pasted_is_named_with_its_line(files, lines, cause):
    assert any(m.line in (7, 8) and cause in m.message for m in files.mistakes(variables(lines)))


@pytest.mark.parametrize(
    ("lines", "value"),
    [
        ("    A: '\u201cweb\u201d\xa0'", "\u201cweb\u201d\xa0"),
        ("    A: it\u2019s 10\xa0km, \u201cfar\u201d", "it\u2019s 10\xa0km, \u201cfar\u201d"),
        ("    A: |-\n     \u201cweb\u201d", "\u201cweb\u201d"),
        ("    A:\tweb\t# note", "web"),
        ("    <<: {A: first}\n    <<: {A: web}", "web"),
    ],
)
def test_the_same_characters_where_they_are_meant(files, lines, value):
    text = "description: \u201cProse\u201d\xa0\n".encode() + variables(lines)
    assert files.definition(text).resources["a"].properties["env"]["A"] == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"Resources":\n {\u201cA\u201d: 1}}', "U+201C"),
        ('\n// note\n{"Resources": {}}', "cannot have comments"),
        ('{\n# note\n"Resources": {}}', "cannot have comments"),
        ('\n```json\n{"Resources": {}}\n```', "Markdown fence"),
    ],
)
def test_json_names_what_was_pasted(files, text, cause):
    mistake = files.mistake(text, name="s.JSON")
    assert mistake.startswith("2: invalid JSON") and cause in mistake


def test_a_templates_ending_may_be_in_upper_case(files):
    files.write("PART.YAML", PART)
    assert list(files.definition("resources: {n: {type: PART.YAML}}").resources) == ["n.a"]


def test_empty_sections_are_as_good_as_none(files):
    bare = "resources:\n a:\n  type: Test::Thing\n"
    keys = "  properties:\n  depends_on:\n  metadata:\n  health:\n  timeout:\n"
    sections = "description:\nparameter_groups:\nparameters:\nconditions:\noutputs:\n"
    texts = ["", "# none\n", "---\n", "parameters:\nparameter_defaults:\nresource_registry:\n"]
    environments = [files.write(f"{n}.yaml", text) for n, text in enumerate(texts)]
    assert files.definition(sections + bare + keys, environments=environments) == (
        files.definition(bare)
    )


POOL = "p:\n  cmd_new: x\n  cmd_delete: x\n"


def pool(tmp_path, lines):
    (tmp_path / "server.yaml").write_text("")
    (tmp_path / "pools.yaml").write_bytes(f"{POOL}{lines}\n".encode())
    return read_config(tmp_path).pools["p"]


@pytest.mark.parametrize("extra", ["", "\n  max: 1\n  max: 2"], ids=["plain", "beside a duplicate"])
def test_resallocs_tags_are_what_was_typed(tmp_path, extra):
    tags = pool(tmp_path, f"  tags: [{', '.join(RETYPED)}]{extra}").tags
    assert [tag.name for tag in tags] == RETYPED


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("  max: 010", "as octal"),
        ("  tags: [{name: a, priority: 010}]", "as octal"),
        ("  livecheck_period: 10:00", "'10:00' is not a duration"),
        ("  max: 1e3", "key 'max'"),
        ("  \xa0\xa0max: 3", "U+00A0"),
        ("  tags: [\u201ca\u201d]", "U+201C"),
        ("\tmax: 3", "not tabs"),
    ],
)
def test_resallocs_files_name_line_and_cause(tmp_path, lines, cause):
    with pytest.raises(InputError, match=r"pools\.yaml:4: ") as refused:
        pool(tmp_path, lines)
    assert cause in str(refused.value)


ECHO = "parameters: {p: {type: string}}\nresources: {}\noutputs: {out: {value: {get_param: p}}}"


def test_a_parameter_on_the_command_line_is_what_was_typed(files):
    for typed in [*RETYPED, "", " a=b ", "null", "Zo\xeb \u674e", "[a]"]:
        assert files.output(ECHO, parameters={"p": typed}) == typed


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("p=web\r", "ends in a carriage return"),
        ("p=\u201cweb\u201d", "typographic quotes"),
        ("p=caf\udce9", "not valid UTF-8"),
        ("\xa0p=web", r"unknown parameter '\xa0p'"),
    ],
)
def test_a_parameter_that_the_shell_passed_on_damaged(trueup, files, given, cause):  # noqa: F811
    assert cause in trueup("validate", files.write("s.yaml", ECHO), "-P", given, code=2).err


@pytest.mark.sweep_only
def test_files_from_notepad_are_applied_through_a_real_server(trueup, save, tmp_path, monkeypatch):  # noqa: F811
    save(SAVED["Notepad's Unicode"])
    with serving(tmp_path / "server") as server:
        point_at(server, monkeypatch)
        trueup("apply", request().file, "-e", *request().environments)
        made = trueup("status", "my stack", "--json").json["resources"]
    found = {each["name"]: each["attributes"] for each in made}
    assert found["script"]["output"] == "\xe9\ntwo"
    assert found["\u0441\u0435\u0440\u0432\u0435\u0440.v"] == {
        "value": "Zo\xeb \u674e \U0001f600|caf\xe9\n\ttwo\n"
    }
