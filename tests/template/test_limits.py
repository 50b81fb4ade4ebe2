"""Past a limit, the real command refuses, in a process that has little memory and CPU time."""

import json
import os
import re
import resource
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.support.cli import run, wait_until
from tests.support.sampling import sampled
from tests.template.fakes import World
from trueup.template import EvaluationError, evaluate, isolated, limits
from trueup.template.terms import Call, encode
from trueup.template.values import BadValue

MEMORY, SECONDS = 1 << 30, 15
NONE = {"type": "OS::Heat::None"}


def stack(resources=None, out=None, **sections):
    return json.dumps({"resources": resources or {}, "outputs": {"o": {"value": out}}, **sections})


def holding(text):
    return f"resources: {{}}\noutputs: {{out: {{value: {text}}}}}\n"


def wrapped(times, start, wrap):
    for _ in range(times):
        start = wrap(start)
    return start


def group(count, member, **keys):
    properties = {"count": count, "resource_def": member}
    return {"type": "OS::Heat::ResourceGroup", "properties": properties, **keys}


def scaled(size, member=NONE):
    return {"type": "Trueup::Group", "properties": {"size": size, "member": member}}


def value(given):
    return {"type": "OS::Heat::Value", "properties": {"value": given}}


def many(count, each, prefix="r"):
    return {f"{prefix}{n}": each for n in range(count)}


def grown(inner):
    return {"str_replace": {"template": "x" * 100, "params": {"x": inner}}}


def yaql(expression):
    return stack(out={"yaql": {"expression": expression}})


def patterned(default):
    constraints = [{"allowed_pattern": "(a+)+"}]
    return {"p": {"type": "string", "default": default, "constraints": constraints}}


def aliases(levels, each):
    rows = (f"&a{n + 1} {each.replace('@', f'*a{n}')}" for n in range(levels))
    return holding(f"[&a0 x, {', '.join(rows)}]")


def templates(levels, uses):
    files = {f"{n}.yaml": stack(many(uses, {"type": f"{n + 1}.yaml"})) for n in range(levels)}
    return {"stack.yaml": stack({"a": {"type": "0.yaml"}}), f"{levels}.yaml": stack(), **files}


def neutron(kind, **properties):
    return {"type": f"OS::Neutron::{kind}", "properties": {"network": "n", **properties}}


DEEP, MANY = "more than 64 levels deep", "more resources than the limit of 250,000"
RESULT, TOTAL = "result is larger than the limit of 32 MiB", "the limit of 256 MiB"
TANGLED, SEARCH = "more dependencies than the limit", "placeholders times the size of the text"
NEARLY = "a" * 60 + "!"

# Each makes the stack file's text, or files by their names, and has words of the refusal.
CASES = {
    "file size": (lambda: "#" * (limits.MAX_FILE_BYTES + 1), "larger than the limit of 32 MiB"),
    "endless file": (lambda: stack(out={"get_file": "/dev/zero"}), "the limit of 32 MiB"),
    "flow nesting": (lambda: "[" * 200_000, DEEP),
    "block nesting": (lambda: "- " * 200_000, DEEP),
    "JSON nesting": (lambda: '{"a":' * 200_000, DEEP),
    "nesting by alias": (lambda: aliases(30, "[[[[@]]]]"), DEEP),
    "nesting by condition": (
        lambda: stack(conditions={f"c{n}": f"c{n + 1}" for n in range(2000)}),
        DEEP,
    ),
    "nesting in JSON text": (
        lambda: stack(
            out={"Fn::Select": [0, "[" * 500 + "]" * 500]}, heat_template_version="2013-05-23"
        ),
        DEEP,
    ),
    "aliases": (lambda: aliases(12, f"[{', '.join('@' * 9)}]"), "aliases expand"),
    "merge keys": (lambda: aliases(40, "{<<: {a: @}, b: @}"), "aliases expand"),
    "str_replace": (lambda: stack(out=wrapped(8, "x", grown)), RESULT),
    "str_replace's keys": (
        lambda: stack(out={"str_replace": {"template": "r" * 10**6, "params": many(20_000, "")}}),
        SEARCH,
    ),
    "repeat": (
        lambda: stack(out={"repeat": {"template": "x", "for_each": many(1000, ["a", "b"])}}),
        RESULT,
    ),
    "repeat's keys": (
        lambda: stack(out={"repeat": {"template": ["x"] * 9000, "for_each": many(9000, ["a"])}}),
        SEARCH,
    ),
    "list_join": (lambda: stack(out={"list_join": ["x" * 10**6, [""] * 10_000]}), RESULT),
    "Fn::Sub": (
        lambda: json.dumps(
            {
                "Resources": {"A": {"Type": "OS::Heat::None"}},
                "Outputs": {
                    "o": {
                        "Value": wrapped(
                            5, {"Ref": "A"}, lambda v: {"Fn::Sub": ["${a}" * 2000, {"a": v}]}
                        )
                    }
                },
            }
        ),
        RESULT,
    ),
    "copies of a parameter": (
        lambda: stack(
            many(1000, value({"get_param": "p"})),
            parameters={"p": {"type": "string", "default": "x" * 10**6}},
        ),
        TOTAL,
    ),
    "copies of a template": (
        lambda: {
            "stack.yaml": stack({"g": group(50_000, {"type": "m.yaml"})}),
            "m.yaml": stack({"a": value([0] * 20_000)}),
        },
        TOTAL,
    ),
    "a member's function": (
        lambda: stack({"g": scaled(50_000, value(wrapped(3, "%index%", grown)))}),
        TOTAL,
    ),
    "wide groups in groups": (lambda: stack({"g": group(1000, group(1000, NONE))}), MANY),
    "deep groups in groups": (lambda: stack({"g": wrapped(9, NONE, lambda m: group(5, m))}), MANY),
    "many groups": (lambda: stack(many(1000, scaled(200_000))), MANY),
    "templates in templates": (lambda: templates(9, 10), MANY),
    "a tower of templates": (lambda: templates(500, 1), "more than 10 levels deep"),
    "inherited dependencies": (
        lambda: stack({**many(500, NONE), "g": group(99_000, NONE, depends_on=[*many(500, 0)])}),
        TANGLED,
    ),
    "group after group": (
        lambda: stack({"a": group(2500, NONE), "b": group(2500, NONE, depends_on="a")}),
        TANGLED,
    ),
    "ports after subnets": (
        lambda: stack(
            many(2500, neutron("Port")) | many(2500, neutron("Subnet", cidr="10.0.0.0/8"), "s")
        ),
        TANGLED,
    ),
    "mistakes": (lambda: stack(many(5000, {})), "the limit of 1,000 mistakes"),
    "pattern": (lambda: stack(parameters=patterned(NEARLY)), "longer than the limit of 1 s"),
    "pattern of each member": (
        lambda: {
            "stack.yaml": stack({"g": group(1000, {"type": "m.yaml"})}),
            "m.yaml": stack(parameters=patterned(NEARLY)),
        },
        "longer than the limit of 1 s",
    ),
    "yaql's time": (lambda: yaql("pow(9, 999999999)"), "longer than the limit of 5 s"),
    "yaql's memory": (lambda: yaql("'x' * 999999999"), "more memory than the limit of 512 MiB"),
    "yaql's result": (lambda: yaql("'x' * 40000000"), RESULT),
    "yaql's items": (lambda: yaql("sequence().toList()"), "CollectionTooLarge"),
}


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))


@pytest.mark.parametrize("name", sampled(CASES, ["deep groups in groups"]))
def test_past_a_limit_the_refusal_is_cheap(tmp_path, name):
    make, cause = CASES[name]
    made = make()
    for file, text in ({"stack.yaml": made} if isinstance(made, str) else made).items():
        (tmp_path / file).write_text(text)
    ran = run("validate", "stack.yaml", cwd=tmp_path, preexec_fn=capped)
    assert ran.code == 2, ran.err[-2000:]
    assert cause in ran.err and re.search(r"\w\.yaml:", ran.err)


@pytest.mark.parametrize("text", ['{"resources": {"a": [0, 0, 0]}}', "resources: {a: [0, 0, 0]}"])
def test_the_values_in_a_file_are_counted(files, monkeypatch, text):
    monkeypatch.setattr(limits, "MAX_VALUES", 5)
    assert "more values than" in files.mistake(text)


def test_the_resource_count_is_limited(files, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RESOURCES", 1)
    assert "more resources than" in files.mistake("resources: {a: {}, b: {}}")


def test_groups_and_templates_up_to_the_limit_are_not_refused_by_an_estimate(files, monkeypatch):
    thing = {"type": "Test::Thing"}
    files.write("m.yaml", stack({"a": thing, "off": {"type": "m.yaml", "condition": False}}))
    text = stack({"g": group(3, group(4, {"type": "m.yaml"})), "s": scaled(5, thing)})
    monkeypatch.setattr(limits, "MAX_RESOURCES", 1 + 3 + 12 + 12 + 1 + 5)
    assert len(files.definition(text).resources) == 12 + 1 + 5
    monkeypatch.setattr(limits, "MAX_RESOURCES", limits.MAX_RESOURCES - 1)
    assert "more resources than" in files.mistake(text)


def test_a_chain_of_attributes_needs_no_recursion(files):
    row = " r%d: {type: Test::Thing, properties: {value: {get_attr: [r%d, address]}}}\n"
    rows = (row % (n, n + 1) for n in range(1500))
    text = f"resources:\n{''.join(rows)} r1500: {{type: Test::Thing}}\n"
    assert list(files.definition(text).resources) == [f"r{n}" for n in range(1500, -1, -1)]


def test_a_value_cannot_grow_deeper_from_resource_to_resource():
    class Deep(World):
        def attributes(self, resource, wanted):
            return {"value": wrapped(limits.MAX_DEPTH, "x", lambda inner: [inner])}

    with pytest.raises(EvaluationError, match=DEEP):
        evaluate(encode(Call("get_attr", ["a", "value"])), Deep())


def test_a_pattern_is_limited_during_the_apply_too(files, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PATTERN_SECONDS", 0.1)
    files.write("m.yaml", stack(out={"get_param": "p"}, parameters=patterned("a")))
    late = {"list_join": ["", ["a" * 60, {"get_resource": "t"}]]}
    resources = {"t": {"type": "Test::Thing"}, "m": {"type": "m.yaml", "properties": {"p": late}}}
    outputs = files.definition(stack(resources, {"get_attr": ["m", "o"]})).outputs
    with pytest.raises(EvaluationError, match=r"longer than the limit of 0\.1 s"):
        evaluate(outputs["o"], World())
    monkeypatch.undo()
    assert isolated.matches("a+", "aa")


def child():
    isolated.matches("", "")
    script = str(Path(isolated.__file__).with_name("isolated_child.py"))
    (found,) = (
        each
        for each in psutil.Process().children()
        if script in each.as_dict(["cmdline"], [])["cmdline"]
    )
    return found


def test_a_child_that_was_killed_is_replaced_and_threads_get_their_own_answers():
    first = child()
    first.kill()
    os.waitid(os.P_PID, first.pid, os.WEXITED | os.WNOWAIT)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda n: isolated.matches("(..)*", "x" * n), range(40)))
    assert answers == [True, False] * 20


def test_an_interrupted_question_leaves_no_answer_for_the_next(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    def once_it_works(process):
        wait_until(lambda: process.cpu_times().user > before + 0.03)
        signal.pthread_kill(main, signal.SIGUSR1)

    monkeypatch.setattr(limits, "MAX_PATTERN_SECONDS", 60)
    first, main = child(), threading.get_ident()
    before, previous = first.cpu_times().user, signal.signal(signal.SIGUSR1, interrupt)
    try:
        with ThreadPoolExecutor(1) as pool, pytest.raises(KeyboardInterrupt):
            pool.submit(once_it_works, first)
            isolated.matches("(a+)+", NEARLY)
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert not first.is_running() and isolated.matches("a", "a")


def test_a_child_that_cannot_start_is_a_plain_failure(monkeypatch):
    isolated._child.end()
    monkeypatch.setattr("sys.executable", "/absent/python")
    with pytest.raises(BadValue, match="cannot start a process"):
        isolated.matches("a", "a")
