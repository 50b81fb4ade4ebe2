import pytest

from trueup.cli import diff, plan_text
from trueup.cli.streams import Stream
from trueup.model.masking import HIDDEN
from trueup.model.plans import UNKNOWN, Action, Plan, PropertyChange


def shown(*actions, **options):
    lines = plan_text.whole(Plan("app", actions), **options)
    return [Stream(None).render(line) for line in lines]


@pytest.mark.parametrize(
    ("old", "new", "rows"),
    [
        (1, "1", ['~ p: 1 -> "1"']),
        ({"a": 1}, {"a": True}, ["~ p.a: 1 -> true"]),
        ("x", None, ['- p: "x"']),
        ("x", UNKNOWN, ['~ p: "x" -> (known after apply)']),
        (HIDDEN, HIDDEN, ["~ p: (hidden)"]),
        ({"a": 1, "b": 2}, {"a": 1, "c.d": 3}, ["- p.b: 2", '+ p["c.d"]: 3']),
        ({}, {"a": None}, ["+ p.a: null"]),
        ([1, 2], [0, 1, 2], ["+ p[0]: 0"]),
        ([{"port": 80, "to": "x"}], [{"port": 81, "to": "x"}], ["~ p[0].port: 80 -> 81"]),
        ("a" * 40, "b" * 40, [f'- p: "{"a" * 40}"', f'+ p: "{"b" * 40}"']),
    ],
)
def test_values(old, new, rows):
    assert [row.text for row in diff.rows("p", old, new)] == rows


def test_text_is_diffed_by_line_with_context():
    old = "1\n2\n3\n4\n5\n6\n7\n8\n"
    assert [row.text.strip() for row in diff.rows("p", old, old.replace("5", "five")[:-1])] == [
        "~ p:",
        "... 2 unchanged lines",
        *("3", "4", "- 5", "+ five", "6", "7"),
        "... 1 unchanged line",
        "- (the newline at the end)",
    ]


def test_a_replacement_says_why_in_which_order_and_at_what_cost():
    changes = (PropertyChange("zone", "a", "b", True), PropertyChange("size", 1, 2))
    reason = "zone cannot change in place"
    assert shown(Action("db", "T", "replace", reason, True, "delete-first", changes, True)) == [
        "-/+ replace db (T): zone cannot change in place [DATA LOSS]",
        '    ~ zone: "a" -> "b"  # forces replacement',
        "    ~ size: 1 -> 2",
        "    order: delete the old one, then create the new",
        "    downtime: yes",
        "",
        "Plan for app: 1 to replace.",
        "Downtime: db.",
        "Data loss: db.",
    ]


def test_a_long_plan_folds_creates_but_names_every_delete():
    actions = [Action(f"new{n}", "T", "create", "it is new") for n in range(2000)]
    actions += [Action(f"old{n}", "T", "delete", "destroy") for n in range(200)]
    lines = shown(*actions)
    assert "+ create 2,000 of T" in lines
    assert sum(line.startswith("- delete old") for line in lines) == 200
    assert "+ create new1999 (T)" in shown(*actions, verbose=True)


def test_a_long_value_is_cut_unless_it_is_asked_for():
    content = PropertyChange("content", None, "\x1b[2J\n" * 100)
    action = Action("a", "T", "create", "it is new", properties=(content,))
    assert "      ... 61 more lines; --verbose shows them" in shown(action)
    assert shown(action, verbose=True).count("        + \\x1b[2J") == 100
