import shlex
import time
from pathlib import Path

from tests.cli.stacks import HELD, command, file, write
from trueup.app.reading.status import ResourceStatus, StackStatus
from trueup.app.reading.why import explain
from trueup.cli import why_text
from trueup.cli.text import styled


def commands(document):
    return [each["command"] for each in document["advice"]]


def waiting(name, reason, **fields):
    return ResourceStatus(name, "T", "pending", waiting_for=reason, **fields)


def test_a_chain_is_followed_to_its_cause(trueup):
    write(
        a=command("echo no room >&2; exit 1"),
        b=command(depends_on="a"),
        c=command(depends_on="b"),
        fine=file("fine"),
    )
    trueup("apply", "app.yaml", code=1)
    text = trueup("why", "app/c").out
    assert "c -> b -> a" in text and "no room" in text and "trueup retry app/a" in text
    (cause,) = trueup("why", "app", "--json").json["causes"]
    assert (cause["name"], cause["holds_up"]) == ("a", ["b", "c"])
    assert "fine is ready" in trueup("why", "app/fine").out
    assert "did you mean 'fine'" in trueup("why", "app/fin", code=2).last_line


def test_the_advice_for_an_interrupted_run_finishes_it(trueup):
    write(a=command(HELD))
    trueup("apply", "app.yaml", "--stack", "my app", "--timeout", "100ms", code=3)
    document = trueup("why", "my app", "--json").json
    assert "nothing is working on it: rerun" in document["summary"]
    Path("go").touch()
    trueup(*shlex.split(commands(document)[0])[1:])
    assert "Everything is ready" in trueup("why", "my app").out


def test_a_failure_without_a_record_is_explained(trueup):
    write(a=command())
    trueup("apply", "app.yaml")
    write(a=command(), outputs={"size": {"get_attr": ["a", "absent"]}})
    trueup("apply", "app.yaml", code=1)
    text = trueup("why", "app").out
    assert "output failed" in text and "absent" in text and "trueup rollback app" in text


def test_a_failed_delete_can_be_forgotten(trueup):
    write(a=file("a"), b=command(delete="exit 1", depends_on="a"))
    trueup("apply", "app.yaml")
    trueup("destroy", "app", "--yes", code=1)
    document = trueup("why", "app/a", "--json").json
    assert document["chain"] == ["a", "b"]
    assert {"trueup destroy app", "trueup forget app/b"} <= set(commands(document))


def test_a_back_off_shows_its_error_and_its_times():
    now = time.time()
    resource = waiting(
        "a", "quota", since=now, next_attempt=now + 600, deadline=now + 900, error="no quota"
    )
    status = StackStatus("app", "running", 1, "apply", since=now, resources=(resource,))
    lines = why_text.whole(explain(status, "a", None))
    text = "\n".join("".join(styled(part).text for part in line) for line in lines)
    for fact in ("waiting for", "since", "no quota", "next attempt", "deadline", "retry app/a"):
        assert fact in text


def test_waits_that_form_a_ring_or_a_long_chain_end():
    ring = (waiting("a", "dependency b"), waiting("b", "tcp:80, held by a"))
    assert explain(StackStatus("app", "failed", resources=ring), "b", None).chain == ("b", "a")
    chain = tuple(waiting(f"r{n}", f"dependency r{n + 1}") for n in range(10_000))
    (cause,) = explain(StackStatus("app", "failed", resources=chain), "r0", None).causes
    assert (cause.name, len(cause.holds_up)) == ("r9999", 9999)
