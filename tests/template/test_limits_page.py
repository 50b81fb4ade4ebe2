"""docs/limits.md states the figures that the code has."""

from pathlib import Path

import pytest

from trueup.app.pools import tickets
from trueup.app.serving import uploads
from trueup.drivers.local.scripts import VALUE_LIMIT
from trueup.runner.script import LOG_LIMIT, OUTPUT_LIMIT
from trueup.server import http, xml_rpc
from trueup.server.api import gate
from trueup.template import limits

PAGE = Path(__file__).parents[2] / "docs" / "limits.md"


def size(count):
    return f"{count >> 20:,} MiB" if count >> 20 else f"{count >> 10} KiB"


# By the start of the row.
ROWS = {
    "One file": size(limits.MAX_FILE_BYTES),
    "Values written": f"{limits.MAX_VALUES:,}",
    "Nesting": f"{limits.MAX_DEPTH} levels",
    "What aliases add": f"{size(limits.ALIAS_ALLOWANCE)} plus {limits.ALIAS_RATIO} times",
    "Its size": size(limits.MAX_TOTAL_SIZE),
    "Mistakes": f"{limits.MAX_MISTAKES:,};",
    "Resources": f"{limits.MAX_RESOURCES:,}",
    "Dependencies": f"{limits.MAX_DEPENDENCIES:,}",
    "Templates and groups": f"{limits.MAX_NESTING} levels",
    "The size of all": size(limits.MAX_TOTAL_SIZE),
    "A resource's full name": f"{limits.MAX_NAME_LENGTH} characters",
    "The size of one": size(limits.MAX_RESULT_SIZE),
    "`str_replace`": size(limits.MAX_SEARCH),
    "One match": f"{limits.MAX_PATTERN_SECONDS:g} s",
    "One `yaql`": f"{limits.MAX_YAQL_SECONDS:g} s",
    "Items in": f"{limits.MAX_YAQL_ITEMS:,}",
    "Memory": size(limits.MAX_CHILD_MEMORY),
    "A script": size(VALUE_LIMIT),
    "Attribute `output`": size(OUTPUT_LIMIT),
    "A log": f"About {size(LOG_LIMIT)}",
    "Tags": f"{tickets.MOST_TAGS} |",
    "A tag or": f"{tickets.LONGEST_WORD:,}",
    "A request's body": (
        f"{size(gate.LARGEST_BODY)} for an operator, and {size(gate.LARGEST_SMALL_BODY)}"
    ),
    "An upload |": f"{uploads.MOST_FILES:,} files and {size(uploads.MOST_BYTES)}",
    "A request |": size(http.LARGEST_REQUEST),
    "XML": f"{xml_rpc.DEEPEST} levels",
}


@pytest.mark.parametrize("start", ROWS)
def test_a_row_has_the_real_figure(start):
    (row,) = (line for line in PAGE.read_text().splitlines() if line.startswith(f"| {start}"))
    assert f"| {ROWS[start]}" in row
