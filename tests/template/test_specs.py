"""Mistakes in properties, in users' words."""

import pytest

from tests.template.fakes import ThingSpec
from trueup.model.specs import spec_mistakes


@pytest.mark.parametrize(
    ("properties", "unknown", "expected"),
    [
        ({"ports": ["?"]}, [("ports", 0)], []),
        ({"ports": {"port": "?"}}, [("ports", "port")], []),
        ({"ports": ["?", "x"]}, [("ports", 0)], ["property 'ports[1]': should be a valid integer"]),
        ({"ports": {"label": "?"}}, [("ports", "label")], ["property 'ports.port' is required"]),
        ({"ports": {"port": 1, "lable": ""}}, [], ["unsupported property 'ports.lable'; did you"]),
        ({"ports": 1}, [], ["property 'ports': should be a list or a map"]),
        ({"name": ["?"]}, [("name", 0)], ["property 'name': should be a valid string"]),
        ({"size": None, "sise": None}, [], ["unsupported property 'sise'; did you mean 'size'?"]),
    ],
)
def test_mistakes(properties, unknown, expected):
    messages = [each.message for each in spec_mistakes(ThingSpec, properties, unknown)]
    assert [text[: len(start)] for text, start in zip(messages, expected, strict=True)] == expected
