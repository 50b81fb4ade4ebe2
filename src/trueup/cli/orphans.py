"""The command that finds, and deletes, objects that have no record."""

from trueup.cli.invocation import Command

COMMANDS: dict[str, Command] = {}
