"""Follows hidden values through the resources whose attributes are their properties over again.

They may come out in a form that masking would miss, so what reads them is marked as hidden.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from trueup.model.definition import Expression
from trueup.model.groups import MEMBER_TYPE
from trueup.template.expressions import ARGS, CALL, READS, REFERENCE, SECRET, calls_of, is_hidden
from trueup.template.terms import ID_OUTPUT, Term, encode

_ECHOING = (
    "OS::Heat::CloudConfig",
    "OS::Heat::MultipartMime",
    "OS::Heat::SoftwareConfig",
    "OS::Heat::Value",
)


class Echoes:
    """Encodes terms. It is given resources in dependency order."""

    def __init__(self) -> None:
        # By resource: the paths into its attributes that lead to something hidden.
        self._hidden: dict[str, list[tuple[str, ...]]] = {}

    def encoded(self, terms: Mapping[str, Term]) -> dict[str, Expression]:
        encoded = {name: encode(term) for name, term in terms.items()}
        for name, expression in encoded.items():
            if self._hidden and any(map(self._reveals, calls_of(expression))):
                encoded[name] = {CALL: SECRET, ARGS: [expression]}
        return encoded

    def properties(self, name: str, kind: str, terms: Mapping[str, Term]) -> dict[str, Expression]:
        if kind == MEMBER_TYPE:
            outputs = self.encoded(terms["outputs"])
            self._note(name, [(key,) for key, value in outputs.items() if is_hidden(value)])
            return {"outputs": outputs}
        properties = self.encoded(terms)
        if kind in _ECHOING and is_hidden(list(properties.values())):
            self._note(name, [()])
        return properties

    def entry(self, group: str, entry: Mapping[str, Term]) -> Expression:
        """One of a group's `members`."""
        own = self.encoded({key: term for key, term in entry.items() if key != "attributes"})
        read = self.encoded(dict(sorted(entry["attributes"].items())))
        self._note(group, [("attributes", key) for key, value in read.items() if is_hidden(value)])
        self._note(group, [("refs",), ("refs_map",)] if is_hidden(own) else [])
        return {**own, "attributes": read}

    def _note(self, name: str, paths: Sequence[tuple[str, ...]]) -> None:
        if paths:
            self._hidden[name] = list(dict.fromkeys([*self._hidden.get(name, ()), *paths]))

    def _reveals(self, call: Mapping[str, Expression]) -> bool:
        if call[CALL] not in READS:
            return False
        resource, *path = call[ARGS]
        path = [ID_OUTPUT] if call[CALL] == REFERENCE else path
        return any(
            all(ours == theirs for ours, theirs in zip(path, hidden, strict=False))
            for hidden in self._hidden.get(resource, ())
        )
