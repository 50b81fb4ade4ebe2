import pytest

from trueup.drivers.catalog import DriverCatalog
from trueup.drivers.local import TYPES
from trueup.model.specs import BadSpec, models_in

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5" + "A" * 48
STEP = {"name": "a", "run": "true"}
LEAST = {"Command": {"create": "true"}, "Process": {"command": "true"}, "File": {"path": "a"}}


@pytest.mark.parametrize(
    ("type_name", "properties", "message"),
    [
        ("Command", {"host": "a b"}, "should be HOST, USER@HOST"),
        ("Command", {"host": "a", "host_key": "SHA256:abc"}, "should be a public key"),
        ("Command", {"host_key": KEY}, "host_key needs a host"),
        ("Command", {"create": " \n"}, "should not be empty"),
        ("Command", {"env": {"A": "a\0"}}, "'env.A': should not hold a NUL"),
        ("Command", {"env": {"A": "a" * 200_000}}, "at most 127 KiB"),
        ("Command", {"env": {"A-B": "1"}}, "not a variable name"),
        ("Command", {"env": {"TRUEUP_UID": "1"}}, "set by Trueup"),
        ("Command", {"steps": [STEP, STEP]}, "two steps are named 'a'"),
        ("Command", {"steps": [{**STEP, "name": "update"}]}, "cannot be named 'update'"),
        ("Process", {"ready": {}}, "exactly one"),
        ("Process", {"ready": {"tcp": 80, "run": "true"}}, "exactly one"),
        ("Process", {"ready": {"tcp": 70000}}, "from 1 to 65535"),
        ("Process", {"ready": {"http": "localhost:80"}}, "should be a URL"),
        ("Process", {"stop_signal": "STOP"}, "stop_signal"),
        ("Process", {"stop_grace": "soon"}, "not a duration"),
        ("File", {"mode": "rw-"}, "should be octal"),
        ("File", {"mode": "0200"}, "let the owner read"),
        ("File", {"path": "etc/"}, "should name a file"),
        ("File", {"path": "~/a"}, "not expanded"),
    ],
)
def test_mistakes_are_named(thing, type_name, properties, message):
    with pytest.raises(BadSpec, match=message):
        thing(type_name, **{**LEAST[type_name], **properties})


@pytest.mark.parametrize(
    ("type_name", "one", "other"),
    [
        ("File", {"mode": "644", "path": "./a"}, {}),
        ("Process", {"stop_signal": "sigterm", "stop_grace": "10s"}, {}),
    ],
)
def test_another_spelling_is_no_change(thing, type_name, one, other):
    one, other = (thing(type_name, **{**LEAST[type_name], **each}) for each in (one, other))
    assert one.target.spec == other.target.spec


@pytest.mark.parametrize("type_name", TYPES)
def test_every_property_is_described(type_name):
    spec = DriverCatalog().driver(type_name).spec_type
    nested = [
        model for field in spec.model_fields.values() for model in models_in(field.annotation)
    ]
    assert all(f.description for model in (spec, *nested) for f in model.model_fields.values())
