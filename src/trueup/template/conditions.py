"""Conditions, which are true, false, or None while they are unknown; and what hangs on them."""

from __future__ import annotations

from collections.abc import Callable

from trueup.template.dialects import PIKE, WALLABY, needs
from trueup.template.expressions import REFERENCE, UNSETTLED
from trueup.template.folding import Folder, Place, Site
from trueup.template.nodes import Node
from trueup.template.terms import ABSENT, Call, Term, deferred, peek, unwrapped
from trueup.template.values import BadValue, kind_of, quote

Truth = bool | None


def named(folder: Folder, name: str, line: int) -> Truth:
    if name not in folder.conditions:
        folder.report.unknown(line, "condition", name, folder.conditions)
        return None
    if name in folder.open_conditions:
        path = " -> ".join([*folder.open_conditions[folder.open_conditions.index(name) :], name])
        folder.report.add(line, f"conditions depend on each other in a cycle: {path}")
        return None
    if name not in folder.truths:
        folder.open_conditions.append(name)
        folder.truths[name] = truth(folder, folder.conditions[name])
        folder.open_conditions.pop()
    return folder.truths[name]


def truth(folder: Folder, node: Node) -> Truth:
    """A condition's name, a boolean, or a call that gives one."""
    folder.descend(node.line)
    try:
        if node.text is not None and (
            isinstance(node.value, str) or node.text in folder.conditions
        ):
            return named(folder, node.text, node.line)
        entry = node.sole_entry()
        operators = _HOT if folder.dialect.hot else _CFN
        if entry is None:
            return _boolean(folder, node)
        name, argument = entry
        if name == "yaql" and not folder.dialect.has(PIKE):
            folder.report.add(argument.line, f"yaql in a condition {needs(PIKE)}")
            return None
        if name not in operators:
            if folder.form_of(folder.dialect, name, argument):
                return _boolean(folder, node)
            folder.report.unknown(argument.line, "condition function", name, operators)
            return None
        try:
            return operators[name](folder, Site(name, argument, Place()))
        except BadValue as error:
            folder.report.add(argument.line, f"{name}: {error.explain(hidden=False)}")
            return None
    finally:
        folder.depth -= 1


def _boolean(folder: Folder, node: Node) -> Truth:
    found = folder.known(node, Place(), "a condition")
    if found is None:
        return None
    if isinstance(found.value, bool):
        return found.value
    if not folder.dialect.hot and found.value in ("true", "false"):
        return bool(found.value == "true")
    folder.report.add(node.line, f"a condition must be true or false, not {kind_of(found.value)}")
    return None


def _compare(folder: Folder, site: Site) -> Truth:
    if site.name == "contains" and not folder.dialect.has(PIKE):
        raise BadValue(needs(PIKE))
    nodes = site.listed(2, 2, "value, value")
    terms = [folder.fold(node, Place()) for node in nodes]
    if site.name in ("equals", "Fn::Equals") and _tests_id_for_empty(terms):
        return False
    result = folder.apply(site.name, terms, site.line)
    if folder.settled(result, site.line, "a condition") is None:
        return None
    if not peek(result) and not folder.dialect.hot:
        # Parameters keep their text, so `yes` must equal "yes" as well as YAML's "true".
        typed = [node.spelling or term for node, term in zip(nodes, terms, strict=True)]
        result = folder.apply(site.name, typed, site.line)
    return bool(peek(result))


def _tests_id_for_empty(terms: list[Term]) -> bool:
    """How a nested template asks whether it was given a resource. No id is ever empty."""
    ids = [t for t in map(unwrapped, terms) if isinstance(t, Call) and t.name == REFERENCE]
    return bool(ids) and any(term in ("", None) for term in terms)


def _not(folder: Folder, site: Site) -> Truth:
    operand = site.argument if folder.dialect.hot else site.listed(1, 1, "condition")[0]
    result = truth(folder, operand)
    return None if result is None else not result


def _connect(folder: Folder, site: Site) -> Truth:
    nodes = site.listed(2 if folder.dialect.hot else 1, None, "condition, condition, ...")
    results = [truth(folder, node) for node in nodes]
    decisive = site.name in ("or", "Fn::Or")
    if decisive in results:
        return decisive
    return None if None in results else not decisive


def _by_name(folder: Folder, site: Site) -> Truth:
    if site.argument.text is None:
        raise BadValue("expected the name of a condition")
    return named(folder, site.argument.text, site.line)


def _either(folder: Folder, site: Site) -> Truth:
    test, *branches = site.listed(3, 3, "condition, condition if true, condition if false")
    holds = truth(folder, test)
    first, second = (truth(folder, node) for node in branches)
    return None if holds is None else first if holds else second


_HOT: dict[str, Callable[[Folder, Site], Truth]] = {
    "equals": _compare,
    "contains": _compare,
    "not": _not,
    "and": _connect,
    "or": _connect,
}
_CFN: dict[str, Callable[[Folder, Site], Truth]] = {
    "Fn::Equals": _compare,
    "Fn::Contains": _compare,
    "Fn::EachMemberEquals": _compare,
    "Fn::EachMemberIn": _compare,
    "Fn::Not": _not,
    "Fn::And": _connect,
    "Fn::Or": _connect,
    "Fn::If": _either,
    "Condition": _by_name,
}


def choose(folder: Folder, site: Site) -> Term:
    """`if`. The branch not taken is not read, so it makes no dependency."""
    least = 2 if folder.dialect.hot else 3
    test, *branches = site.listed(least, 3, "condition, value if true, value if false")
    if len(branches) == 1 and not folder.dialect.has(WALLABY):
        raise BadValue(f"leaving out the third argument {needs(WALLABY)}")

    def branch(index: int, place: Place) -> Term:
        return folder.fold(branches[index], place, site.wanted) if index < len(branches) else ABSENT

    holds = truth(folder, test)
    if holds is not None:
        return branch(0 if holds else 1, site.place)
    doubtful = site.place.but(doubtful=True)
    return deferred(UNSETTLED, [branch(0, doubtful), branch(1, doubtful)])


def check_rules(folder: Folder, section: Node | None) -> None:
    """CloudFormation's Rules: assertions about parameters."""
    report = folder.report
    for name, rule in report.entries(section, "'Rules'").items():
        what = f"rule {quote(name)}"
        fields = report.fields(rule, what, ("RuleCondition", "Assertions"))
        applies = truth(folder, fields["RuleCondition"]) if "RuleCondition" in fields else True
        if "Assertions" not in fields:
            report.add(rule.line, f"{what} needs 'Assertions'")
        for item in report.items(fields.get("Assertions"), f"the assertions of {what}"):
            parts = report.fields(item, f"an assertion of {what}", ("Assert", "AssertDescription"))
            if "Assert" not in parts:
                report.add(item.line, f"an assertion of {what} needs 'Assert'")
            elif truth(folder, parts["Assert"]) is False and applies:
                why = " ".join((parts.get("AssertDescription", item).text or "").split())
                report.add(item.line, f"the parameters break {what}" + (f": {why}" if why else ""))
