"""The command that resizes a group."""

from trueup.cli.invocation import Command

COMMANDS: dict[str, Command] = {}
