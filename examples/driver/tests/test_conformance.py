import os
import sqlite3
from contextlib import closing

from trueup_sqlite import DatabaseDriver

from trueup.testing import check_driver


def switch_journal(target):
    with closing(sqlite3.connect(target.attributes["path"])) as database:
        database.execute("PRAGMA journal_mode=delete")


def test_the_driver_conforms():
    checked = check_driver(
        DatabaseDriver,
        {"name": "shop", "journal": "wal"},
        changed={"journal": "delete"},
        drift=switch_journal,
        vanish=lambda target: os.remove(target.attributes["path"]),
    )
    assert {"update", "drift", "vanish"} <= checked
