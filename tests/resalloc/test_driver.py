"""The driver of resalloc's machines."""

import pytest

from trueup.drivers.local.resalloc import MachineDriver, trimmed
from trueup.testing import check_driver

LINE = b"x" * 255 + b"\n"


@pytest.mark.parametrize(
    ("printed", "data"),
    [
        (b"", b""),
        (b"\xff no newline", b"\xff no newline"),
        (LINE * 2, LINE * 2),
        (LINE * 2 + b"y", LINE * 2 + b"<< trimmed >>\n"),
        (LINE + b"y" + LINE + b"z\n", LINE + b"<< trimmed >>\n"),
        (b"x" * 512 + b"\n", b"x" * 512 + b"<< trimmed >>\n"),
    ],
)
def test_data_is_trimmed_as_resalloc_trims_it(printed, data):
    assert trimmed(printed) == data


def test_it_conforms(tmp_path):
    properties = {"cmd_new": 'touch "$TRUEUP_UID"', "cmd_delete": 'rm -f "$TRUEUP_UID"'}
    checked = check_driver(MachineDriver, properties, folder=tmp_path, timeout=30)
    assert "delete twice" in checked
    assert list(tmp_path.iterdir()) == []
