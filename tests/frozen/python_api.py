"""The public Python API, a line for each fact."""

import dataclasses
import enum
import inspect
import re
import typing

import trueup
import trueup.driver
import trueup.testing

# What these objects hold beyond this is for Trueup's own use, and docs/python-api.md says so.
RETURNED = {
    "Action": "resource type action reason downtime order data_loss",
    "Failure": "resource step cause node",
    "Loan": "ticket name address data attributes check",
    "Plan": "stack actions changes failures outputs",
    "ResourceStatus": "name type phase id waiting_for attributes error retired",
    "Result": "ok ending verdict failures warnings outputs unfinished plan rollback",
    "StackStatus": "name state verdict failures resources outputs",
    "Target": "store uid stack resource spec scope id attributes checkpoint inherited external"
    " earlier doubted deleting unattended container_leaving attempt timeout secrets workdir log",
    "InputError": "",
    "TrueupError": "",
    "ConformanceError": "",
    "Spec": "",
}
# Parameters that only Trueup passes.
_OWN = {"origin"}
_MODULES = re.compile(r"\b(?:\w+\.)+(?=[A-Z])")


def facts():
    for module in trueup, trueup.driver, trueup.testing:
        for name in module.__all__:
            yield from _of(f"{module.__name__}.{name}", getattr(module, name))


def _of(name, thing):
    if not inspect.isclass(thing) or thing.__module__ == "collections.abc":
        yield from _of_call(name, thing) if inspect.isfunction(thing) else [f"{name}: an alias"]
        return
    bases = (each.__name__ for each in thing.__bases__ if each is not object)
    yield f"{name}: a class"
    if issubclass(thing, BaseException) or thing is trueup.driver.Spec:
        yield from (f"{name}: is a {base}" for base in bases)
    if issubclass(thing, enum.Enum):
        yield from (f"{name}.{each.name} = {each.value!r}" for each in thing)
        return
    kinds, members = inspect.get_annotations(thing), vars(thing)
    if thing.__name__ in RETURNED:
        public = RETURNED[thing.__name__].split()
        for field, hint in typing.get_type_hints(thing).items():
            if field in public:
                yield from (f"{name}.{field} may be {each}" for each in _literals(hint))
    else:
        public = [each for each in {**kinds, **members} if not each.startswith("_")]
        yield from _of_call(name, thing.__init__)
    if abstract := getattr(thing, "__abstractmethods__", None):
        yield f"{name} must implement {', '.join(sorted(abstract))}"
    for each in public:
        member = members.get(each)
        if each in kinds:
            has_default = each in members and not dataclasses.is_dataclass(thing)
            yield f"{name}.{each}: {_kind(kinds[each])}" + (f" = {member!r}" if has_default else "")
        elif isinstance(member, property):
            yield f"{name}.{each}: {_kind(member.fget.__annotations__['return'])}"
        elif member is not None:
            yield from _of_call(f"{name}.{each}", member)


def _of_call(name, function):
    signature = inspect.signature(function)
    given = [p for p in signature.parameters.values() if p.name not in {"self", *_OWN}]
    required = ", ".join(each.name for each in given if each.default is each.empty)
    yield f"{name}({required}) -> {_kind(signature.return_annotation)}"
    for place, each in enumerate(given, 1):
        how = "by name" if each.kind is each.KEYWORD_ONLY else f"in place {place}"
        default = "" if each.default is each.empty else f" = {each.default!r}"
        yield f"{name} takes {each.name}: {_kind(each.annotation)}{default}, {how}"


def _literals(hint):
    if typing.get_origin(hint) is typing.Literal:
        return typing.get_args(hint)
    return [each for inner in typing.get_args(hint) for each in _literals(inner)]


def _kind(annotation):
    return _MODULES.sub("", str(annotation))
