"""Every `trueup` command that a page shows exists, with the options that it is given."""

import re

import pytest
import typer.main

from tests.docs.test_links import PAGES, ROOT
from trueup.cli.program import build_app

_CODE = re.compile(r"^```(?:sh|console)\n(.*?)^```|`([^`\n]+)`", re.DOTALL | re.MULTILINE)
# Up to a comment, a quoted script, or the shell's punctuation.
_COMMAND = re.compile(r"(?:^ *|\$ |\$\(|=\S+ )trueup ([^\n#|;&)']+)", re.MULTILINE)


@pytest.fixture(scope="module")
def program():
    return typer.main.get_command(build_app())


def unknown_words(text, program):
    for line in _COMMAND.findall("\n".join(map("".join, _CODE.findall(text)))):
        command, takes_a_value = program, False
        for word in line.split():
            options = {name: each for each in command.params for name in each.opts}
            verbs = getattr(command, "commands", None)
            if takes_a_value:
                takes_a_value = False
            elif word.startswith("-") and word in options:
                takes_a_value = not options[word].is_flag
            elif verbs and word in verbs:
                command = verbs[word]
            elif word != "--help" and re.match("[a-z-]" if verbs else "-", word):
                yield f"{word} in `trueup {line.strip()}`"


def test_the_commands_in_the_pages_exist(program):
    found = {str(p.relative_to(ROOT)): list(unknown_words(p.read_text(), program)) for p in PAGES}
    assert {page: words for page, words in found.items() if words} == {}


def test_an_unknown_verb_or_option_is_noticed(program):
    text = "`trueup ticket grab`\n```sh\nx=$(trueup plan f --stack -a --chek) --b\n```\n"
    assert [each.split()[0] for each in unknown_words(text, program)] == ["grab", "--chek"]
