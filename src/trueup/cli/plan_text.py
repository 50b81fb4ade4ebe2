"""A plan as a diff."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from trueup.cli import diff, status_text
from trueup.cli.folding import spans
from trueup.cli.text import Line, Styled, count, cut, listed, one_line
from trueup.model.plans import Action, Plan

_MARKS = {
    "create": Styled("+", "green"),
    "update": Styled("~", "yellow"),
    "replace": Styled("-/+", "magenta"),
    "delete": Styled("-", "red"),
}
_ORDERS = {
    "create-first": "create the new one, then delete the old",
    "hand-over": "the old one lets go of what they share, then create the new, then delete the old",
    "delete-first": "delete the old one, then create the new",
}
# Reasons that the action already implies.
_OBVIOUS = ("it is new", "destroy")
# Past these, a plan is shortened unless it is asked for whole.
_MOST_DETAILED = 25
_MOST_CREATES = 100
_MOST_LINES = 40
_LONGEST_LINE = 400
_FEWEST_GATHERED = 4
_MEMBER = re.compile(r"(?P<group>.+?)\.(?P<index>0|[1-9][0-9]*)(?P<part>|\..+)")


def whole(plan: Plan, *, verbose: bool = False, with_outputs: bool = False) -> list[Line]:
    """Only creates are ever left out; whatever touches an existing object is always named."""
    entries = [[each] for each in plan.actions] if verbose else _gathered(plan.actions)
    creates = sum(alike[0].action == "create" for alike in entries)
    brief = not verbose and len(entries) > _MOST_DETAILED
    folded = not verbose and creates > _MOST_CREATES
    unnamed: Counter[str] = Counter()
    lines: list[Line] = []
    for alike in entries:
        action = alike[0]
        routine = action.action == "create" and not action.data_loss
        if routine and folded:
            unnamed[action.type] += len(alike)
            continue
        lines.append(_heading(alike))
        if not (routine and brief) and (body := list(_body(action, verbose))):
            others = (each for each in alike if each.properties != action.properties)
            if any(list(_body(each, verbose)) != body for each in others):
                note = f"    (values of {action.resource}; --verbose shows each member's)"
                body.append([Styled(note, "dim")])
            lines += [*body, []]
    lines += [[_MARKS["create"], f" create {n:,} of {kind}"] for kind, n in unnamed.items()]
    if brief and creates:
        lines.append([Styled("(--verbose shows each new resource with its properties)", "dim")])
    if with_outputs and plan.outputs and plan.actions:
        lines += status_text.outputs_section(plan.outputs)[0 if lines[-1] else 1 :]
    if lines and lines[-1]:
        lines.append([])
    lines.append([Styled(f"Plan for {plan.stack}: {summary(plan)}.", "bold")])
    if down := [each for each in plan.actions if each.downtime and each.action != "delete"]:
        lines.append([Styled(f"Downtime: {_names(down)}.", "yellow")])
    if lost := [each for each in plan.actions if each.data_loss]:
        lines.append([Styled(f"Data loss: {_names(lost)}.", "bold red")])
    return lines


def summary(plan: Plan) -> str:
    parts = [f"{number:,} to {kind}" for kind, number in plan.changes.items() if number]
    if plan.failures:
        parts.append(f"{len(plan.failures):,} that could not be checked")
    return ", ".join(parts) or "no changes"


def _gathered(actions: Sequence[Action]) -> list[list[Action]]:
    """The actions in their order, with the same one on many members of a group as one entry."""
    keys = [_likeness(action) for action in actions]
    sizes = Counter(keys)
    entries: dict[Hashable, list[Action]] = {}
    for position, (key, action) in enumerate(zip(keys, actions, strict=True)):
        many = key is not None and sizes[key] >= _FEWEST_GATHERED
        entries.setdefault(key if many else position, []).append(action)
    return list(entries.values())


def _likeness(action: Action) -> Hashable:
    """Equal for actions that differ only in a member's index and in values. None for others."""
    if (member := _MEMBER.fullmatch(action.resource)) is None:
        return None
    changed = tuple((change.name, change.forces_replacement) for change in action.properties)
    # A reason may name another part of the same member.
    reason = tuple(action.reason.split(f"{member['group']}.{member['index']}"))
    rest = replace(action, resource="", reason="", properties=())
    return member["group"], member["part"], reason, changed, rest


def _label(actions: Sequence[Action]) -> str:
    """For alike members, `web.{0..3,7}.disk`."""
    members = [found for each in actions if (found := _MEMBER.fullmatch(each.resource))]
    indexes = {int(member["index"]) for member in members}
    if len(indexes) < 2:
        return actions[0].resource
    return f"{members[0]['group']}.{{{','.join(spans(indexes))}}}{members[0]['part']}"


def _heading(alike: Sequence[Action]) -> Line:
    action = alike[0]
    mark = _MARKS[action.action]
    number = f"{len(alike):,} of " if len(alike) > 1 else ""
    return [
        Styled(f"{mark.text} {action.action} ", mark.style),
        Styled(_label(alike), "bold"),
        Styled(f" ({number}{action.type})", "dim"),
        "" if action.reason in _OBVIOUS else f": {one_line(action.reason)}",
        Styled(" [DATA LOSS]" if action.data_loss else "", "bold red"),
    ]


def _body(action: Action, verbose: bool) -> Iterator[Line]:
    for change in action.properties:
        rows = list(diff.rows(change.name, change.old, change.new))
        shown = rows if verbose else rows[:_MOST_LINES]
        for index, (text, style) in enumerate(shown):
            forces = "  # forces replacement" if change.forces_replacement and not index else ""
            text = text if verbose else cut(text, _LONGEST_LINE)
            yield ["    ", Styled(text, style), Styled(forces, "magenta")]
        if more := len(rows) - len(shown):
            yield [Styled(f"      ... {count(more, 'more line')}; --verbose shows them", "dim")]
    if action.order:
        yield [Styled("    order: ", "dim"), _ORDERS[action.order]]
    if action.action == "replace" or (action.action == "update" and action.downtime):
        downtime = Styled("yes", "yellow") if action.downtime else "none"
        yield [Styled("    downtime: ", "dim"), downtime]


def _names(actions: Sequence[Action]) -> str:
    return listed(list(dict.fromkeys(map(_label, _gathered(actions)))))
