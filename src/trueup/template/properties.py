"""Compiles a resource's properties and checks them against its driver's spec."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from trueup.model.driver import Driver
from trueup.model.masking import HIDDEN, mask_text
from trueup.model.specs import Path, SpecMistake, spec_mistakes
from trueup.template.expressions import UNSETTLED
from trueup.template.folding import Folder, Place
from trueup.template.nodes import Node
from trueup.template.terms import ABSENT, Call, Term, present, secret
from trueup.template.values import kind_of, quote, texts_in
from trueup.template.wanted import Wanted

_PLACEHOLDER = "unknown"


def fold_properties(
    folder: Folder, node: Node, place: Place, driver: Driver[Any] | None, wanted: Wanted, owner: str
) -> dict[str, Term] | None:
    """None if not even the properties' names are known."""
    verbatim = driver.verbatim if driver else ()
    as_typed = place.but(verbatim=True) if verbatim else place
    entry = node.sole_entry()
    is_call = entry is not None and folder.form_of(folder.dialect, *entry) is not None
    if entry and is_call and not (driver and entry[0] in driver.spec_type.model_fields):
        terms = _fold_call(folder, node, place, wanted, owner)
        texts = terms and verbatim and _fold_call(folder, node, as_typed, wanted, owner)
        if terms and isinstance(texts, dict):
            return terms | {name: texts[name] for name in verbatim if name in texts}
        return terms
    entries = folder.report.entries(node, f"the properties of {owner}")
    if not isinstance(node.value, dict | None):
        return None
    terms = {}
    for name, item in entries.items():
        own = wanted.at(driver.aliases.get(name, name) if driver else name)
        if (term := folder.fold(item, as_typed if name in verbatim else place, own)) is not ABSENT:
            terms[name] = term
    return terms


def _fold_call(
    folder: Folder, node: Node, place: Place, wanted: Wanted, owner: str
) -> dict[str, Term] | None:
    """One call that gives all the properties."""
    term = present(folder.fold(node, place.but(nested=True), wanted))
    return as_properties(folder, term, node.line, owner)


def as_properties(folder: Folder, term: Term, line: int, owner: str) -> dict[str, Term] | None:
    """None if not even their names are known."""
    if isinstance(term, Call):
        if term.known and isinstance(term.value, dict):
            return {name: secret(value) for name, value in term.value.items()}
        if not term.unsettled:
            message = f"the properties of {owner} must be a map whose keys are known beforehand"
            folder.report.add(line, message)
        return None
    if not isinstance(term, dict | None):
        folder.report.add(line, f"the properties of {owner} must be a map, not {kind_of(term)}")
        return None
    return term or {}


def translate(
    folder: Folder, node: Node, terms: dict[str, Term], driver: Driver[Any], owner: str
) -> tuple[dict[str, Term], Node]:
    """The properties under their present names, and a node in which those names have lines."""
    if terms.keys().isdisjoint(driver.aliases):
        return terms, node
    terms, lines = dict(terms), dict(node.value) if isinstance(node.value, dict) else {}
    for old, new in driver.aliases.items():
        term = terms.pop(old, None)
        if terms.get(new) in (None, "") and term is not None:
            terms[new], lines[new] = term, node.at([old])
        elif term not in (None, ""):
            message = f"{owner}: {quote(old)} is another name for {quote(new)}; give only one"
            folder.report.add(node.at([old]).line, message)
    return terms, Node(lines, node.line)


@dataclass(slots=True)
class _Sample:
    """Properties as plain data, with placeholders for what is not known yet."""

    # Which branch to take where a condition is unknown; None for neither.
    branch: int | None = None
    unknown: list[Path] = field(default_factory=list)
    forks: list[Path] = field(default_factory=list)
    hidden: dict[Path, Any] = field(default_factory=dict)

    def of(self, term: Term, path: Path = ()) -> Any:
        if isinstance(term, dict):
            return {key: self.of(item, (*path, key)) for key, item in term.items()}
        if isinstance(term, list):
            return [self.of(item, (*path, index)) for index, item in enumerate(term)]
        if not isinstance(term, Call):
            return term
        if term.known:
            self.hidden[path] = term.value
            return term.value
        if term.name == "text":
            (inner,) = term.args
            return self.of(_as_text(inner), path)
        if term.name == UNSETTLED and len(term.args) == 2:
            self.forks.append(path)
            if self.branch is not None and term.args[self.branch] is not ABSENT:
                return self.of(term.args[self.branch], path)
        self.unknown.append(path)
        return _PLACEHOLDER


def _as_text(term: Term) -> Term:
    """Push a pending conversion to text down to the parts that are known."""
    if isinstance(term, dict):
        return {key: _as_text(item) for key, item in term.items()}
    if isinstance(term, list):
        return [_as_text(item) for item in term]
    if isinstance(term, Call):
        if term.known:
            return secret(_as_text(term.value))
        return Call(term.name, _as_text(list(term.args))) if term.name == UNSETTLED else term
    return str(term).lower() if isinstance(term, int | float) else term


def check_properties(
    folder: Folder, node: Node, terms: dict[str, Term], driver: Driver[Any], owner: str
) -> None:
    for branch in (None, 0, 1):
        sample = _Sample(branch)
        data = sample.of(terms)
        for mistake in spec_mistakes(driver.spec_type, data, sample.unknown):
            # Branches of different conditions may never meet, so each is judged only on its own.
            in_branch = any(_within(mistake.path, fork) for fork in sample.forks)
            if branch is None or in_branch:
                message = _without_secrets(folder, mistake, sample)
                folder.report.add(node.at(mistake.path).line, f"{owner}: {message}")
        if not sample.forks:
            return


def _within(path: Path, outer: Path) -> bool:
    return path[: len(outer)] == outer


def _without_secrets(folder: Folder, mistake: SpecMistake, sample: _Sample) -> str:
    """A driver's own validators may quote the value, whole or in part, in any form."""
    near = [path for path in sample.hidden if _within(path, mistake.path[:1])]
    if not near or mistake.message.startswith("unsupported property"):
        return mistake.message
    subject, colon, cause = mistake.message.partition("': ") if mistake.path else ("", "", "")
    if mistake.path and not colon:
        return mistake.message
    cause = cause or mistake.message
    texts = {*folder.inputs.outside.secrets, *texts_in([sample.hidden[path] for path in near])}
    if any(_within(mistake.path, path) for path in near) and "should " not in cause[:14]:
        cause = f"the value {HIDDEN} is not valid"
    else:
        cause = mask_text(cause, texts | {repr(text)[1:-1] for text in texts})
    return subject + colon + cause
