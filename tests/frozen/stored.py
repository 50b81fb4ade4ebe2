"""The fields and defaults of all that is stored as JSON, a line for each fact.

A field that has its default may be left out of a row, so a default is part of the format.
"""

import typing

import msgspec
from msgspec import inspect as kinds
from pydantic import BaseModel
from pydantic_core import to_json

from trueup.controllers.services.state import Service
from trueup.drivers import services
from trueup.drivers.catalog import BUILT_IN, DriverCatalog
from trueup.store import backups
from trueup.store.reports import Sample


def bodies():
    seen, queue = set(), list(kinds.multi_type_info([*backups._BODIES.values(), Service, Sample]))
    while queue:
        kind = queue.pop()
        if not hasattr(kind, "cls"):
            inner = (getattr(kind, name, None) for name in ("item_type", "value_type"))
            queue += (
                *filter(None, inner),
                *getattr(kind, "types", ()),
                *getattr(kind, "item_types", ()),
            )
        elif kind.cls not in seen:
            seen.add(kind.cls)
            name, fields = kind.cls.__name__, getattr(kind, "fields", ())
            if isinstance(kind, kinds.EnumType):
                yield from (f"{name}: may be {each.value}" for each in kind.cls)
            elif fields:
                yield _needs(name, (each.encode_name for each in fields if each.required))
            for each in (field for field in fields if not field.required):
                has_factory = each.default is msgspec.NODEFAULT
                default = each.default_factory() if has_factory else each.default
                yield f"{name}.{each.encode_name} = {msgspec.json.encode(default).decode()}"
            queue += (each.type for each in fields)


def types():
    """Stack files name these, and records hold them."""
    catalog = DriverCatalog()
    for name in {**BUILT_IN, **services.INNER_TYPES}:
        driver = catalog.driver(name)
        yield from _of_spec(name, driver.spec_type)
        yield from (f"{name}: gives {each}" for each in driver.attributes)
        yield from (f"{name}: reads {old} as {new}" for old, new in driver.aliases.items())


def _of_spec(name, spec):
    fields = spec.model_fields
    yield _needs(name, (key for key, field in fields.items() if field.is_required()))
    for key, field in fields.items():
        if not field.is_required():
            default = field.get_default(call_default_factory=True)
            text = "{}" if isinstance(default, BaseModel) else to_json(default).decode()
            yield f"{name}.{key} = {text}"
        for inner in _models(field.annotation):
            yield from _of_spec(f"{name}.{key}", inner)


def _models(annotation):
    if arguments := typing.get_args(annotation):
        return [model for each in arguments for model in _models(each)]
    return (
        [annotation] if isinstance(annotation, type) and issubclass(annotation, BaseModel) else []
    )


def _needs(name, required):
    return f"{name}: needs {', '.join(sorted(required)) or 'nothing'}"
