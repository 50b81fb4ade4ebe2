"""An uploaded stack's scripts are in a backup, so it can be destroyed after a restore."""

import shutil
import sqlite3
from contextlib import closing

from trueup.app.serving.folders import StackFolder
from trueup.app.serving.uploads import Content

FILES = {"bin/drop": Content(b"#!/bin/sh\n", True), "empty/": Content(b"", False)}


def uploaded(state):
    folder = StackFolder(state / "uploads", "store", "app")
    with folder.installing(FILES) as install:
        install()
    return folder.path


def test_a_lost_state_folder_gets_its_uploads_back(trueup, own_state):
    files = uploaded(own_state)
    (files / "made by a script").touch()
    trueup("state", "backup", "copy.db")
    shutil.rmtree(own_state)
    trueup("state", "restore", "copy.db")
    assert sorted(each.name for each in files.rglob("*")) == ["bin", "drop", "empty"]
    assert (files / "bin/drop").read_bytes() == b"#!/bin/sh\n"
    assert (files / "bin/drop").stat().st_mode & 0o100

    (files / "bin/drop").write_text("mended since")
    trueup("state", "restore", "copy.db")
    assert (files / "bin/drop").read_text() == "mended since"


def test_a_damaged_path_in_a_backup_is_refused(trueup, own_state):
    uploaded(own_state)
    trueup("state", "backup", "copy.db")
    shutil.rmtree(own_state)
    with closing(sqlite3.connect("copy.db")) as backup, backup:
        backup.execute("UPDATE uploaded_files SET path = '../../drop' WHERE path LIKE '%drop'")
    assert "the backup is damaged" in trueup("state", "restore", "copy.db", code=2).err
    assert not list(own_state.rglob("drop"))
