"""The commands that run the daemon, and that suspend its work on a stack."""

from trueup.cli.invocation import Command

COMMANDS: dict[str, Command] = {}
