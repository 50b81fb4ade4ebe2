import pytest


def stack(expression, data="{}"):
    return f"""
        parameters: {{p: {{type: string, hidden: true, default: s3cret}}}}
        resources: {{thing: {{type: Test::Thing}}}}
        outputs: {{out: {{value: {{yaql: {{expression: "{expression}", data: {data}}}}}}}}}
        """


@pytest.mark.parametrize(
    ("expression", "data", "expected"),
    [
        ("$.data.n.sum()", "{n: [1, 2]}", 3),
        ("$.data.ips.select($.toUpper())", "{get_attr: [thing, details]}", ["A", "B"]),
        ("$.data.toSet()", "[c, a, b, a]", ["a", "b", "c"]),
    ],
)
def test_values(files, expression, data, expected):
    assert files.output(stack(expression, data)) == expected


@pytest.mark.parametrize(
    ("expression", "data", "expected"),
    [
        ("$.data.(", "{get_attr: [thing, details]}", "the expression is not valid"),
        ("sequence().toList()", "{}", "CollectionTooLarge"),
        ("int($.data)", "{get_param: p}", "ValueError: (hidden)"),
        ("now()", "{}", "cannot be written as JSON"),
    ],
)
def test_mistakes(files, expression, data, expected):
    assert expected in files.mistake(stack(expression, data))


def test_a_condition_may_use_it_from_pike(files):
    text = """
        heat_template_version: VERSION
        conditions: {c: {yaql: {expression: 1 < 2}}}
        resources: {}
        outputs: {out: {value: {if: [c, a, b]}}}
        """
    assert files.output(text.replace("VERSION", "pike")) == "a"
    assert "needs heat_template_version 2017-09-01" in files.mistake(
        text.replace("VERSION", "ocata")
    )
