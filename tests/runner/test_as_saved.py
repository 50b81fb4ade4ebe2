"""Scripts and folders as people save and name them."""

from dataclasses import replace

import pytest

from tests.runner.support import finish
from trueup.model.errors import DriverError, ErrorClass
from trueup.runner import Attempt
from trueup.runner.peek import peek

WINDOWS = "if true; then\r\n  echo one \\\r\n two\r\nfi\r\nexit 4\r\n"


def save(path, text):
    path.write_bytes(text.encode())
    path.chmod(0o755)


def test_an_inline_script_with_crlf_runs_as_the_clean_one(attempt, script, either):
    outcome = finish(attempt().run, "x", script(WINDOWS))
    assert (outcome.code, outcome.output) == (4, "one two\n")
    assert peek([script(WINDOWS)])[0].cause == "exit 4: one two"


@pytest.mark.parametrize("first", ["#!/bin/sh", "#!/bin/sh -e", "#!/usr/bin/env python3"])
@pytest.mark.parametrize(
    "text", ["./make x", "sh -e make", "true && . ./make", 'A=1 "./make"', "x=$(bash ./make)"]
)
def test_a_script_file_with_crlf_is_refused_by_name(attempt, script, tmp_path, first, text):
    save(tmp_path / "make", f"{first}\r\ntouch made\r\n")
    with pytest.raises(DriverError, match=r"make has Windows line endings \(CRLF\)") as raised:
        attempt().run("x", script(text))
    assert raised.value.kind is ErrorClass.PERMANENT
    assert not list(tmp_path.glob("made*"))


@pytest.mark.parametrize(
    "text",
    [
        "cat ./make",
        "tr -d '\\r' <make >clean; sh clean; : ./make",
        "cp \\\n  ./make copy",
        "cat <<END\n./make\nEND",
        "echo 'one; ./make' \"two\n./make\"",
        "./data.csv || true",
    ],
)
def test_a_file_with_crlf_that_is_only_read_is_left_alone(attempt, script, tmp_path, text):
    save(tmp_path / "make", "#!/bin/sh\r\ntrue\r\n")
    save(tmp_path / "data.csv", "a,b\r\n")
    assert finish(attempt().run, "x", script(text)).code == 0


def test_output_that_is_not_utf8_is_logged_as_it_is(attempt, script, state, either):
    outcome = finish(attempt().run, "x", script(r"printf 'caf\351\n'; exit 1"))
    assert (outcome.output, outcome.cause) == ("caf\ufffd\n", "exit 1: caf\ufffd")
    assert (state / "log").read_bytes() == b"caf\xe9\n"


def test_folders_may_have_spaces_and_the_like(script, state, either):
    folder = state / "Mes données (v2) & 'co' *"
    folder.mkdir(parents=True)
    save(folder / "make vm", "#!/bin/sh\npwd\n")
    job = replace(script('"./make vm"'), folder=folder, log=folder / "the logs" / "a log")
    for number in 1, 2:
        assert finish(Attempt(folder / "my work", number).run, "x", job).output == f"{folder}\n"
    assert job.log.read_text() == f"{folder}\n" * 2
    assert peek([job])[0].code == 0
