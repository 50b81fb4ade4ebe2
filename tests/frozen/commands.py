"""The commands with their arguments, flags and exit codes, a line for each fact."""

from enum import Enum

import typer

from trueup.cli.invocation import Exit
from trueup.cli.program import build_app


def every_command(command=None, name="trueup"):
    command = command or typer.main.get_command(build_app())
    yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from every_command(inner, f"{name} {word}")


def facts():
    yield from (f"exit {each.value}: {each.name}" for each in Exit)
    for name, command in every_command():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        required = [
            p.name.upper() if p in arguments else p.opts[0] for p in command.params if p.required
        ]
        yield f"{name}: needs {' '.join(required) or 'nothing'}"
        for each in command.params:
            if each in arguments:
                yield f"{name}: argument {arguments.index(each) + 1} is {_shape(each)}"
            else:
                yield from (f"{name} {flag}: {_shape(each)}" for flag in each.opts)
            kind = each.type_descriptor.annotation
            if isinstance(kind, type) and issubclass(kind, Enum):
                yield from (f"{name} {each.opts[0]} may be {choice.value}" for choice in kind)


def _shape(parameter):
    if getattr(parameter, "is_flag", False):
        return "a switch"
    shape = "values" if parameter.multiple or parameter.nargs != 1 else "a value"
    default = getattr(parameter.default, "value", parameter.default)
    return shape if default in (None, (), []) else f"{shape}, by default {default}"
