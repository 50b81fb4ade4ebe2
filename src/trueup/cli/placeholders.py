"""Lets a shell command name values in braces, without any value becoming part of the command."""

from __future__ import annotations

import string
from collections.abc import Collection, Mapping

from trueup.model.errors import InputError, did_you_mean

_CLOSERS = {"'": "'", '"': '"', "`": "`", "(": ")"}


def script_of(template: str, names: Collection[str]) -> str:
    """Each `{name}` becomes a variable of `variables_of`, quoted to suit the place it stands in.

    Misjudging that place can garble a value, but never run it.
    """
    try:
        pieces = list(string.Formatter().parse(template))
    except ValueError as error:
        raise InputError(f"--command: {error}; write a brace as {{{{ or }}}}") from None
    script, within = "", [""]
    for text, name, layout, conversion in pieces:
        _follow_quotes(text, within)
        script += text
        if name is None:
            continue
        if name not in names or layout or conversion:
            known = ", ".join(f"{{{each}}}" for each in names)
            hint = "" if name in names else did_you_mean(name, names)
            raise InputError(f"--command may hold only {known} in single braces{hint}")
        exact, word = f"${{TRUEUP_TEXT_{name}}}", f"${{TRUEUP_WORD_{name}}}"
        script += {'"': exact, "'": f"'\"{exact}\"'"}.get(within[-1], f'"{word}"')
    return script


def variables_of(values: Mapping[str, str]) -> dict[str, str]:
    """Outside quotes a value loses the space around it, as it would if the shell had read it."""
    variables = {}
    for name, value in values.items():
        variables[f"TRUEUP_TEXT_{name}"] = text = value.replace("\0", "")
        variables[f"TRUEUP_WORD_{name}"] = text.strip()
    return variables


def _follow_quotes(text: str, within: list[str]) -> None:
    """`within` holds what would close each quote and parenthesis that is open."""
    escaped, before = False, ""
    for each in text:
        if escaped or (each == "\\" and within[-1] != "'"):
            escaped, before = not escaped, ""
            continue
        if each == within[-1]:
            within.pop()
        elif within[-1] == '"':
            if each == "`" or before + each == "$(":
                within.append(_CLOSERS[each])
        elif within[-1] != "'" and each in _CLOSERS:
            within.append(_CLOSERS[each])
        before = each
