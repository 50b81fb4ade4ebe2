"""Reading properties as a driver's spec, with mistakes in users' words."""

from __future__ import annotations

import typing
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from trueup.model.driver import Spec
from trueup.model.errors import did_you_mean

Path = tuple[str | int, ...]


@dataclass(frozen=True, slots=True)
class SpecMistake:
    path: Path
    message: str


class BadSpec(Exception):
    def __init__(self, mistakes: list[SpecMistake]) -> None:
        super().__init__("; ".join(mistake.message for mistake in mistakes))
        self.mistakes = mistakes


def parse_spec(spec_type: type[Spec], properties: Mapping[str, Any]) -> Spec:
    """Raises BadSpec. A null property counts as left out."""
    given = {name: value for name, value in properties.items() if value is not None}
    try:
        return spec_type.model_validate(given)
    except ValidationError as error:
        raise BadSpec([_explain(spec_type, each) for each in error.errors()]) from None


def spec_mistakes(
    spec_type: type[Spec], properties: Mapping[str, Any], unknown: Collection[Path] = ()
) -> list[SpecMistake]:
    """What is wrong, leaving aside the values at `unknown`, for which any placeholder may stand."""
    given = {name: value for name, value in properties.items() if value is not None}
    try:
        spec_type.model_validate(given)
    except ValidationError as error:
        return [
            _explain(spec_type, each)
            for each in error.errors()
            if each["type"] == "extra_forbidden" or not _overlaps(each["loc"], unknown)
        ]
    return []


def changed_properties(old: Spec, new: Spec) -> list[str]:
    """By value, so that a default that is spelled out, or newly added, is no change."""
    return [name for name in type(new).model_fields if getattr(old, name) != getattr(new, name)]


def _overlaps(path: Path, unknown: Collection[Path]) -> bool:
    return any(path[: len(other)] == other[: len(path)] for other in unknown)


def _explain(spec_type: type[Spec], error: Mapping[str, Any]) -> SpecMistake:
    path: Path = error["loc"]
    name = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in path).lstrip(".")
    if error["type"] == "extra_forbidden":
        hint = did_you_mean(str(path[-1]), _fields_at(spec_type, path[:-1]))
        return SpecMistake(path, f"unsupported property '{name}'{hint}")
    if error["type"] == "missing":
        return SpecMistake(path, f"property '{name}' is required")
    cause = str(error["msg"]).removeprefix("Value error, ").replace("Input should", "should")
    if error["type"] == "model_type":
        cause = "should be a map"
    return SpecMistake(path, f"property '{name}': {cause}" if name else cause)


def _fields_at(model: type[BaseModel], path: Path) -> Collection[str]:
    for part in path:
        if isinstance(part, str) and part in model.model_fields:
            model = next(models_in(model.model_fields[part].annotation), model)
    return model.model_fields


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The nested specs that a field's type mentions."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from models_in(argument)
