"""The plan of a large group stays short, and still names every member that it touches."""

from tests.cli.test_plan_text import shown
from trueup.model.plans import Action, PropertyChange


def replacement(index, part="", reason="image cannot change in place", **details):
    change = PropertyChange("image", "a", "b", True)
    return Action(f"g.{index}{part}", "T", "replace", reason, properties=(change,), **details)


def test_a_thousand_members_are_one_entry(fleet, trueup):
    fleet.write(1000)
    lines = trueup("plan", "app.yaml").out.splitlines()
    assert lines[:4] == [
        "+ create g.{0..999} (1,000 of Trueup::File)",
        '    + path: "world/0"',
        '    + content: "text"',
        "    (values of g.0; --verbose shows each member's)",
    ]
    assert len(lines) < 20


def test_gaps_and_exceptions_show():
    actions = [replacement(n, downtime=True) for n in (0, 1, 2, 7, 10, 11)]
    actions.insert(3, replacement(3, data_loss=True))
    lines = shown(*actions)
    assert [line for line in lines if line and not line.startswith(" ")] == [
        "-/+ replace g.{0..2,7,10..11} (6 of T): image cannot change in place",
        "-/+ replace g.3 (T): image cannot change in place [DATA LOSS]",
        "Plan for app: 7 to replace.",
        "Downtime: g.{0..2,7,10..11}.",
        "Data loss: g.3.",
    ]
    assert not any("values of" in line for line in lines)
    assert "-/+ replace g.11 (T): image cannot change in place" in shown(*actions, verbose=True)


def test_parts_are_gathered_across_members():
    actions = [
        each
        for n in range(4)
        for each in (
            replacement(n, ".vm"),
            replacement(n, ".app", f"its host g.{n}.vm is replaced"),
        )
    ]
    assert [line for line in shown(*actions) if line.startswith("-/+")] == [
        "-/+ replace g.{0..3}.vm (4 of T): image cannot change in place",
        "-/+ replace g.{0..3}.app (4 of T): its host g.0.vm is replaced",
    ]
