"""status, output, events, logs and graph."""

from contextlib import closing
from pathlib import Path

import pytest

from tests.cli.stacks import command, file, write
from trueup.app.reading.logs import LogReader


def test_status_of_none_of_all_and_of_one(trueup):
    assert "No stacks yet" in trueup("status").out
    write(a=command("""echo '{"id": "vm-1", "load": NaN}'"""))
    trueup("apply", "app.yaml")
    assert trueup("status").out.splitlines()[1].split()[:2] == ["app", "succeeded"]
    assert trueup("status", "--json").json["stacks"][0]["stack"] == "app"
    assert "a         Trueup::Command  ready  " in trueup("status", "app").out
    ran = trueup("status", "app", "--json")
    (resource,) = ran.json["resources"]
    assert resource.keys() >= {"name", "type", "phase", "id", "waiting_for", "attributes"}
    assert '"load": NaN' not in ran.out
    assert "did you mean 'app'" in trueup("status", "ap", code=2).last_line


def test_a_string_output_prints_raw_and_others_as_json(trueup):
    write(a=file("a"), outputs={"text": 'two\n"lines"', "items": [1, "x"]})
    trueup("apply", "app.yaml")
    assert trueup("output", "app", "text").out == 'two\n"lines"\n'
    assert trueup("output", "app", "text", "--json").json == 'two\n"lines"'
    assert trueup("output", "app", "items").json == [1, "x"]
    assert trueup("output", "app", "--json").json.keys() == {"text", "items"}
    assert 'items = [1, "x"]' in trueup("output", "app").out
    assert "did you mean 'text'" in trueup("output", "app", "txt", code=2).last_line


def test_a_hidden_value_shows_only_when_revealed(trueup):
    secret = {"get_param": "p"}
    write(
        parameters={"p": {"type": "string", "hidden": True}},
        a=command('echo "$P"', env={"P": secret}),
        outputs={"password": secret},
    )
    for arguments in [
        "apply app.yaml -P p=s3cret",
        "plan app.yaml -P p=s3cret2",
        "status app",
        "output app password",
        "events app",
        "logs app/a",
        "graph app",
        "why app/a",
    ]:
        for form in ([], ["--json"]):
            ran = trueup(*arguments.split(), *form)
            assert "s3cret" not in ran.out + ran.err
    assert trueup("output", "app", "password", "--reveal").out == "s3cret\n"


def test_events_oldest_first(trueup):
    write(a=file("a"))
    trueup("apply", "app.yaml")
    assert "apply started" in trueup("events", "app").out.splitlines()[0]
    (last,) = trueup("events", "app", "-n", 1, "--json").json["events"]
    assert last["text"] == "apply succeeded"
    assert trueup("events", "app", "--after", last["id"]).out == ""


def test_logs_of_every_incarnation_oldest_first(trueup):
    for word in ("first", "second"):
        write(a=command(f"printf {word}"), b=file("b"))
        trueup("apply", "app.yaml", "--yes")
    lines = trueup("logs", "app/a", "--json").json["lines"]
    assert lines.index("first") < lines.index("second")
    assert "logged nothing" in trueup("logs", "app/b").err
    assert "no resource 'nothing'" in trueup("logs", "app/nothing", code=2).last_line


def test_a_followed_log_loses_and_repeats_nothing_when_it_rotates():
    log = Path("log")
    with closing(LogReader()) as reader:
        log.write_text("one\ntw")
        assert list(reader.read([log], to_the_end=False)) == ["one"]
        with log.open("a") as appending:
            appending.write("o\n")
        log.rename("log.1")
        log.write_text("three\n")
        assert list(reader.read([log], to_the_end=False)) == ["two", "three"]


def test_what_scripts_print_stays_text(trueup):
    write(a=command(r"printf '\033[31m[bold]red[/bold]\033[2J\033]0;title\007\r' >&2; exit 1"))
    runs = [trueup("apply", "app.yaml", code=1)]
    runs += [
        trueup(*each.split()) for each in ("logs app/a", "status app", "events app", "why app")
    ]
    for ran in runs:
        assert "[bold]red[/bold]" in ran.out + ran.err
        assert not set("\x1b\x07\r") & set(ran.out + ran.err)


def test_graph_keeps_names_out_of_the_syntax(trueup):
    write(end=file("a"), _b_=file("b", contained_in="end"), c=file("c", depends_on=["end"]))
    trueup("apply", "app.yaml", "--stack", 'a"b')
    mermaid = trueup("graph", 'a"b').out
    assert 'n0["end<br/>Trueup::File"]' in mermaid and '["#95;b#95;<br/>' in mermaid
    assert " -. in .-> n0" in mermaid and " --> n0" in mermaid
    dot = trueup("graph", 'a"b', "--format", "dot").out
    assert dot.startswith('digraph "a\\"b" {') and '"c" -> "end";' in dot
    assert trueup("graph", 'a"b', "--json").json["resources"][-1]["depends_on"] == ["end"]


def test_only_an_incarnation_with_a_successor_is_called_old(trueup):
    write(a=command(delete="exit 1"))
    trueup("apply", "app.yaml")
    assert "a (old)" in trueup("replace", "app/a", "--yes", code=1).err
    assert all("a (old)" in trueup(each, "app").out for each in ("status", "why"))
    runs = [
        trueup("destroy", "app", "--yes", code=1),
        trueup("status", "app"),
        trueup("why", "app"),
    ]
    assert not any("(old)" in ran.out + ran.err for ran in runs)


@pytest.mark.parametrize(
    "usage", ["output [OPTIONS] STACK [KEY]", "resalloc-maint resource-logs [OPTIONS] ID|NAME..."]
)
def test_usage_is_written_as_in_the_manual(trueup, usage):
    ran = trueup(*usage.partition(" [")[0].split(), "--help")
    assert ran.out.splitlines()[0] == f"Usage: trueup {usage}"


def test_a_command_that_never_asks_takes_yes_and_does_not_offer_it(trueup):
    assert trueup("status", "--yes").out == trueup("status").out
    assert "--yes" not in trueup("status", "--help").out
    assert "--yes" in trueup("destroy", "--help").out
