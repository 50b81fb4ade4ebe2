import errno
import hashlib
import itertools
import os
import stat

import pytest

from tests.runner.workers import killed_at
from trueup.model.errors import DriverError


def tree(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def mode_of(path):
    return stat.S_IMODE(path.lstat().st_mode)


def converge(file):
    if not file.look():
        file.create()
    while undone := file.undone():
        file.step(undone[0]).run(file.look()[0])


def test_it_is_written_as_foreseen(thing, folder):
    file = thing("File", path="app.conf", content="é\r\n", mode="0666")
    path, sha256 = folder / "app.conf", hashlib.sha256("é\r\n".encode()).hexdigest()
    found = file.create()
    assert found.attributes == {"path": str(path), "sha256": sha256}
    assert file.driver.foresee(file.target.spec, file.target.scope) == {
        "id": found.id,
        **found.attributes,
    }
    assert (path.read_bytes(), mode_of(path)) == ("é\r\n".encode(), 0o666)
    assert file.claims == thing("File", path=str(path)).claims


def test_a_disk_that_fails_to_sync_the_folder_is_reported(thing, folder, monkeypatch):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", fsync)
    # A file system that never syncs folders has not failed.
    code = errno.EINVAL
    thing("File", path="a", content="x").create()
    assert (folder / "a").read_text() == "x"
    code = errno.EIO
    with pytest.raises(DriverError, match="Input/output error"):
        thing("File", path="b", content="x").create()


def test_drift_is_mended(thing, folder):
    file, path = thing("File", path="a", content="right"), folder / "a"
    file.create()
    path.chmod(0o600)
    assert file.undone() == ["mode"]
    path.write_text("wrong")
    assert file.undone() == ["content", "mode"]
    converge(file)
    assert (path.read_text(), mode_of(path)) == ("right", 0o644)


def test_a_link_in_its_place_is_replaced_and_not_followed(thing, folder):
    file = thing("File", path="a", content="ours")
    file.create()
    (folder / "theirs").write_text("theirs")
    (folder / "a").unlink()
    (folder / "a").symlink_to("theirs")
    converge(file)
    assert [(folder / name).read_text() for name in ("a", "theirs")] == ["ours", "theirs"]


def test_a_file_that_appeared_meanwhile_is_neither_clobbered_nor_deleted(thing, folder):
    file = thing("File", path="a", content="ours")
    assert file.look() == []
    (folder / "a").write_text("theirs")
    with pytest.raises(DriverError, match="already exists"):
        file.create()
    assert file.look() == []
    file.delete()
    assert (tree(folder), (folder / "a").read_text()) == (["a"], "theirs")

    (folder / "a").unlink()
    file.driver.create(file.next())
    assert len(file.look()) == 1


def test_a_repeated_create_knows_its_own_file(thing):
    file = thing("File", path="a")
    assert file.driver.create(file.next()) == file.driver.create(file.next())


def test_made_folders_go_with_the_last_file_and_no_others_do(thing, folder):
    (folder / "mine").mkdir()
    first, second = (thing("File", path=f"mine/made/too/{name}") for name in "ab")
    first.create()
    second.create()
    first.delete()
    assert "mine/made/too/b" in tree(folder)
    second.delete()
    second.delete()
    assert tree(folder) == ["mine"]


def test_a_path_that_cannot_be_written_says_why(thing, folder):
    (folder / "plain").touch()
    with pytest.raises(DriverError, match=r"cannot write .*plain/a: Not a directory"):
        thing("File", path="plain/a").create()


def test_an_import_is_by_path(thing, folder):
    (folder / "a").touch()
    (folder / "b").touch()
    for name, expected in (("a", []), ("b", [f"`path` is {folder}/a, not {folder}/b"])):
        file = thing("File", path="a").set(id=name)
        assert file.driver.mismatches(file.target, file.look()[0]) == expected


@pytest.mark.parametrize("then", ["rerun", "destroy"])
@pytest.mark.parametrize("during", ["create", "update", "delete"])
def test_a_kill_at_any_point_leaks_nothing_and_shows_nothing(thing, folder, during, then):
    for point in itertools.count():
        file = thing("File", path="made/key", content="old", mode="0600")
        if during != "create":
            file.create()
        file.edit(content="new")
        killed = killed_at(point, *([file.delete] if during == "delete" else [converge, file]))

        assert all(mode_of(path) == 0o600 for path in folder.glob("made/*"))
        assert all(path.read_text() in ("old", "new") for path in folder.glob("made/key"))
        if then == "rerun":
            converge(file)
            assert tree(folder) == ["made", "made/key"]
            assert (folder / "made/key").read_text() == "new"
        # What a look finds absent may never be asked to delete itself.
        if file.look():
            file.delete()
        assert os.listdir(folder) == []
        if not killed:
            break
