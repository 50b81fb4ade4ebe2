"""The OS::Heat types, through the engine and with no cloud."""

import email
import re

import pytest
import yaml

import trueup
from tests.heat.likeness import revealed_outputs
from trueup.drivers.catalog import DriverCatalog
from trueup.model.specs import BadSpec, parse_spec


def made(kind, **properties):
    driver = DriverCatalog().driver(f"OS::Heat::{kind}")
    (value,) = driver.make(parse_spec(driver.spec_type, properties)).values()
    return value


@pytest.mark.parametrize(
    ("properties", "pattern"),
    [
        ({}, "[A-Za-z0-9]{32}"),
        ({"length": "200", "sequence": "octdigits"}, "[0-7]{200}"),
        ({"length": 200, "character_classes": [{"class": "hexdigits", "min": None}]}, "[0-9A-F]+"),
        ({"length": 3, "character_sequences": [{"sequence": "!", "min": 2}]}, r"!!\w|!\w!|\w!!"),
    ],
)
def test_random_strings(properties, pattern):
    assert re.fullmatch(pattern, made("RandomString", **properties))


@pytest.mark.parametrize(
    ("kind", "value"),
    [(None, 1.5), ("string", 1), ("number", "1.5"), ("boolean", "TRUE"), ("json", {"a": [1]})],
)
def test_a_value_is_checked_but_not_converted(kind, value):
    assert made("Value", type=kind, value=value) == value


@pytest.mark.parametrize(
    ("kind", "properties", "message"),
    [
        ("RandomString", {"length": 2, "character_classes": [{"min": 3}]}, "minimums add up"),
        ("RandomString", {"character_classes": []}, "give a character class"),
        ("Value", {"type": "number", "value": "nan"}, "of type number"),
        ("Value", {"type": "json", "value": "{"}, "of type json"),
        ("MultipartMime", {"parts": [{"config": "", "filename": "a\nb"}]}, "filename"),
    ],
)
def test_mistakes(kind, properties, message):
    with pytest.raises(BadSpec, match=message):
        made(kind, **properties)


def test_cloud_config_does_not_depend_on_order_or_identity():
    shared = ["no", "0644"]
    text = made("CloudConfig", cloud_config={"b": shared, "a": shared})
    assert text == made("CloudConfig", cloud_config={"a": [*shared], "b": [*shared]})
    assert text.startswith("#cloud-config\n")
    assert yaml.safe_load(text) == {"a": shared, "b": shared}


def test_mime_is_repeatable_and_takes_in_the_parts_of_another():
    inner = made("MultipartMime", parts=[{"config": "é", "filename": "x-shellscript.sh"}])
    parts = [{"config": "a", "subtype": "cloud-config"}, {"config": inner, "type": "multipart"}]
    text = made("MultipartMime", parts=parts)
    assert text == made("MultipartMime", parts=parts)
    assert [
        (part.get_content_type(), part.get_filename(), part.get_payload(decode=True).decode())
        for part in email.message_from_string(text).get_payload()
    ] == [("text/cloud-config", None, "a"), ("text/x-shellscript", "x-shellscript.sh", "é")]


STACK = """
parameters: {word: {type: string, default: one}, salt: {type: string, default: a}}
resources:
  random: {type: OS::Heat::RandomString, properties: {salt: {get_param: salt}}}
  value: {type: OS::Heat::Value, properties: {value: {get_param: word}}}
  script: {type: OS::Heat::SoftwareConfig, properties: {config: {get_attr: [value, value]}}}
  nothing: {type: OS::Heat::None, properties: {any: thing}}
outputs:
  random: {value: {get_resource: random}}
  script: {value: {get_resource: script}}
"""


def actions(plan):
    return {each.resource: each.action for each in plan.actions}


def test_a_life(tmp_path):
    path = tmp_path / "stack.yaml"
    path.write_text(STACK)
    assert trueup.plan(path).outputs["script"] == "one"
    assert trueup.apply(path).outputs == {"random": "(hidden)", "script": "one"}
    first = revealed_outputs("stack")
    assert actions(trueup.plan(path)) == {}

    second = trueup.apply(path, parameters={"word": "two"}, yes=True)
    assert actions(second.plan) == {"value": "update", "script": "replace"}
    assert revealed_outputs("stack") == {"random": first["random"], "script": "two"}

    third = trueup.apply(path, parameters={"salt": "b"}, yes=True)
    assert actions(third.plan) == {"random": "replace"}
    assert revealed_outputs("stack")["random"] != first["random"]
    assert trueup.destroy("stack").ok


def test_a_group_shrinks_by_the_members_that_are_named(tmp_path):
    text = """
        resources:
          g:
            type: OS::Heat::ResourceGroup
            properties: {resource_def: {type: OS::Heat::RandomString}, SIZE}
        outputs: {all: {value: {get_attr: [g, refs_map]}}}
        """
    path = tmp_path / "stack.yaml"
    path.write_text(text.replace("SIZE", "count: 3"))
    assert trueup.apply(path).ok
    before = revealed_outputs("stack")["all"]
    path.write_text(text.replace("SIZE", "count: 2, removal_policies: [resource_list: [1]]"))
    result = trueup.apply(path, yes=True)
    assert actions(result.plan) == {"g.1": "delete"}
    assert revealed_outputs("stack")["all"] == {"0": before["0"], "2": before["2"]}
