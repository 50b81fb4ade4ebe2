"""Reading properties as a driver's spec, with mistakes in users' words."""

from __future__ import annotations

import typing
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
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
        raise BadSpec(_mistakes(spec_type, given, error, ())) from None


def spec_mistakes(
    spec_type: type[Spec], properties: Mapping[str, Any], unknown: Collection[Path] = ()
) -> list[SpecMistake]:
    """What is wrong, leaving aside the values at `unknown`, for which any placeholder may stand."""
    # A null counts as left out, but must not let a misspelt name pass.
    fields = spec_type.model_fields
    given = {k: value for k, value in properties.items() if value is not None or k not in fields}
    try:
        spec_type.model_validate(given)
    except ValidationError as error:
        return _mistakes(spec_type, given, error, unknown)
    return []


def changed_properties(old: Spec, new: Spec) -> list[str]:
    """By value, so that a default that is spelled out, or newly added, is no change."""
    return [name for name in type(new).model_fields if getattr(old, name) != getattr(new, name)]


@dataclass(frozen=True, slots=True)
class _Problem:
    path: Path
    kind: str
    cause: str

    @property
    def wrong_shape(self) -> bool:
        return self.kind.endswith("_type")


def _mistakes(
    spec_type: type[Spec], data: Any, error: ValidationError, unknown: Collection[Path]
) -> list[SpecMistake]:
    problems = [_Problem(each["loc"], each["type"], _cause(each)) for each in error.errors()]
    sifter = _Sifter(_field_names(spec_type), unknown)
    return [_explain(spec_type, problem) for problem in sifter.sift(problems, data, ())]


def _cause(error: Mapping[str, Any]) -> str:
    if error["type"] in ("model_type", "dict_type"):
        return "should be a map"
    if error["type"] in ("list_type", "tuple_type"):
        return "should be a list"
    return str(error["msg"]).removeprefix("Value error, ").replace("Input should", "should")


@dataclass(frozen=True, slots=True)
class _Sifter:
    """Pydantic reports every alternative of a union, and puts the name of each in the path."""

    fields: Collection[str]
    unknown: Collection[Path]

    def sift(self, problems: list[_Problem], data: Any, path: Path) -> list[_Problem]:
        """The problems worth telling, with full paths. Those given have paths within `data`."""
        found: list[_Problem] = []
        deeper: dict[str | int, list[_Problem]] = {}
        for problem in problems:
            if problem.path:
                rest = replace(problem, path=problem.path[1:])
                deeper.setdefault(problem.path[0], []).append(rest)
            elif not self._may_blame_placeholder(problem, path):
                found.append(replace(problem, path=path))
        alternatives = []
        for part, inner in deeper.items():
            if isinstance(data, Mapping) and part in data:
                found += self.sift(inner, data[part], (*path, part))
            elif isinstance(part, int):
                in_list = isinstance(data, list | tuple) and part < len(data)
                found += self.sift(inner, data[part] if in_list else None, (*path, part))
            elif part in self.fields:
                found += self.sift(inner, None, (*path, part))
            else:
                alternatives.append(self.sift(inner, data, path))
        return found + _likeliest(alternatives, path)

    def _may_blame_placeholder(self, problem: _Problem, path: Path) -> bool:
        if problem.kind == "extra_forbidden":
            return False
        return any(
            path[: len(other)] == other or (other[: len(path)] == path and not problem.wrong_shape)
            for other in self.unknown
        )


def _likeliest(alternatives: list[list[_Problem]], path: Path) -> list[_Problem]:
    """The problems of the alternative that was most likely meant."""
    if not alternatives or not all(alternatives):
        return []
    fitting = [each for each in alternatives if each[0].path != path or not each[0].wrong_shape]
    if fitting:
        return min(fitting, key=len)
    first, *others = dict.fromkeys(each[0].cause for each in alternatives)
    cause = " or ".join([first, *(other.removeprefix("should be ") for other in others)])
    return [replace(alternatives[0][0], cause=cause)]


def _explain(spec_type: type[Spec], problem: _Problem) -> SpecMistake:
    path = problem.path
    name = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in path).lstrip(".")
    if problem.kind == "extra_forbidden" and path:
        hint = did_you_mean(str(path[-1]), _fields_at(spec_type, path[:-1]))
        return SpecMistake(path, f"unsupported property '{name}'{hint}")
    if problem.kind == "missing":
        return SpecMistake(path, f"property '{name}' is required")
    return SpecMistake(path, f"property '{name}': {problem.cause}" if name else problem.cause)


def _field_names(spec_type: type[Spec]) -> set[str]:
    """At any depth."""
    models: list[type[BaseModel]] = [spec_type]
    for model in models:
        for field in model.model_fields.values():
            models += [each for each in models_in(field.annotation) if each not in models]
    return {name for model in models for name in model.model_fields}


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
