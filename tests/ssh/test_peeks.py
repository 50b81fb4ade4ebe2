"""Looks that belong to no attempt behave the same here and on a host."""

import pytest

from tests.runner.support import alive, eventually, pid_in
from trueup.runner import Ending, masking


@pytest.fixture(params=["near", "far"])
def node(request):
    return request.getfixturevalue(request.param)


def test_it_tells_the_status_and_the_last_lines(node):
    outcome = node.peek('seq 100; printf "$WORD $TRUEUP_STACK" >&2; exit 3', env={"WORD": "down"})
    assert outcome.cause == "exit 3: 97 | 98 | 99 | 100 | down shop"
    assert not (node.here / "state").exists()
    assert not list(node.home.glob(f".local/state/*/{node.target.uid}*"))


def test_one_that_hangs_is_ended(node):
    outcome = node.peek('echo $$ >"$HERE/pid"; trap "" TERM; sleep 600', timeout=0.3)
    assert outcome.cause == "timed out after 300ms"
    if (node.here / "pid").exists() and (node.here / "pid").read_text():
        eventually(lambda: not alive(pid_in(node.here / "pid")))


def test_what_it_leaves_is_ended_and_not_waited_for(node):
    assert node.peek('sleep 600 & echo $! >"$HERE/pid"').code == 0
    eventually(lambda: not alive(pid_in(node.here / "pid")))


def test_one_that_kills_its_group_has_no_status_and_harms_no_other(node):
    killer, other = node.node.peek_all(
        node.target, [("kill 0; sleep 9", None), ("sleep 0.1", None)]
    )
    assert (killer.ending, other.code) == (Ending.VANISHED, 0)


def test_no_part_of_a_secret_shows(node):
    key = "\n".join(f"line{n}of-the-key" for n in range(9))
    node = node.but(secrets=("hunter2", key))
    assert node.peek('echo "$KEY"', env={"KEY": key}).last_lines == " | ".join(["***"] * 5)
    assert node.peek("printf '%0396dhunter2'").last_lines == "0" * 396


@pytest.mark.parametrize(
    ("output", "settled"),
    [(b"say abc", b"say "), (b"say abx", b"say abx"), (b"abcd", b"abcd"), (b"x abcde", b"x ")],
)
def test_output_is_held_back_while_it_may_become_a_secret(output, settled):
    assert masking.settled(output, [b"abcd", b"def"] if b"e" in output else [b"abcd"]) == settled
