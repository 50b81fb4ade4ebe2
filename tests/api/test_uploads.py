import json
import os
from pathlib import Path

import pytest

from tests.api.served import upload, value
from tests.cli.stacks import command, write
from trueup.app.planning import FileRequest
from trueup.app.remote.packing import pack
from trueup.app.serving import uploads
from trueup.app.serving.folders import StackFolder
from trueup.app.serving.uploads import Content
from trueup.model.errors import InputError

NESTED = json.dumps({"resources": {"inner": value("on the server's disk")}})


def script(text):
    return {"content": f"#!/bin/sh\n{text}\n", "executable": True}


def test_a_template_reads_nothing_of_the_servers(server):
    # The server runs in this folder, and the stack's own has a link to the file as well.
    bait = server.folder / "bait.yaml"
    bait.write_text(NESTED)
    server.apply("confined", upload({"link": command(f"ln -s {bait} link.yaml")}))
    assert (server.folder_of("confined") / "link.yaml").read_text() == NESTED
    names = ["bait.yaml", "link.yaml", str(bait), f"file://{bait}", "../" * 20 + str(bait)[1:]]
    for name in [*names, f"{server.url}/bait.yaml"]:
        registry = {"env.yaml": json.dumps({"resource_registry": {"My::Type": name}})}
        for change in (
            upload({"a": value({"get_file": name})}),
            upload({"a": {"type": name}}),
            upload({"a": {"type": "My::Type"}}, registry, environments=["env.yaml"]),
            upload({}, environments=[name]),
            upload({}, file=name),
        ):
            refusal = server.post("/v1/stacks/confined/plans", {"change": change}, status=400)
            assert "no such file" in refusal["detail"] or "is a URL" in refusal["detail"]


def test_files_from_outside_the_folder_are_read_but_never_written(server, tmp_path):
    outside = dict.fromkeys(("../up.txt", "a/../../../up.txt", f"{tmp_path}/up.txt"), "text")
    resources = {f"r{n}": value({"get_file": name}) for n, name in enumerate(outside)}
    env = {"env.yaml": "parameters: {}", "kept.txt": ""}
    server.apply("outside", upload(resources, outside | env, environments=["env.yaml"]))
    assert os.listdir(server.folder_of("outside")) == ["kept.txt"]
    assert not [*server.folder.rglob("up.txt"), *tmp_path.rglob("up.txt")]


def test_the_folder_follows_applies_and_keeps_what_scripts_made(server):
    first = {"make": script("touch made"), "check": script("test -e made"), "old": "1"}
    server.apply("kept", upload({"a": command("./make", check="./check")}, first))
    folder = server.folder_of("kept")
    second = {"make": script("exit 1"), "bin/look": script("test -e made")}
    change = upload({"a": command("./make", check="bin/look")}, second)

    # A plan can run a new check, and leaves what the stack runs on as it was.
    assert server.post("/v1/stacks/kept/plans", {"change": change})["plan"]["failures"] == []
    assert sorted(os.listdir(folder)) == ["check", "made", "make", "old"]
    assert "touch" in (folder / "make").read_text()

    server.apply("kept", change)
    assert sorted(os.listdir(folder)) == ["bin", "made", "make"]
    assert "exit 1" in (folder / "make").read_text()


def test_nothing_is_written_through_a_link(tmp_path):
    folder, elsewhere = StackFolder(tmp_path / "uploads", "id", ".."), tmp_path / "elsewhere"
    elsewhere.mkdir()
    with folder.installing({}):
        (folder.path / "dir").symlink_to(elsewhere)
        (folder.path / "file").symlink_to(elsewhere / "file")
    with folder.installing({"file": Content(b"", False)}) as install:
        install()
    with (
        pytest.raises(InputError, match="through a link"),
        folder.installing({"dir/new": Content(b"", False)}),
    ):
        pass
    assert os.listdir(elsewhere) == []
    assert folder.path.is_relative_to(tmp_path / "uploads")


@pytest.mark.parametrize(
    ("files", "text"),
    [
        ({"a": "", "a/b": ""}, "both as a file and as a folder"),
        ({"a\0b": ""}, "cannot name an uploaded file"),
        ({"x" * 256: ""}, "a part is too long"),
        ({"a": {"content": "?", "encoding": "base64"}}, "not valid base64"),
        (dict.fromkeys(map(str, range(uploads.MOST_FILES)), ""), "limit of 2,000 files"),
    ],
)
def test_a_bad_upload_is_refused(server, files, text):
    assert text in server.start_run("never", upload({}, files), status=400)["detail"]
    server.get("/v1/stacks/never", status=404)


def test_the_command_sends_what_templates_read_and_the_folder_only_for_scripts(work):
    for name in "../shared.txt", "../unread.txt", "run", ".env", "big.iso", "sub/x", ".keep":
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("text")
    Path("empty").mkdir()
    Path("sub/loop").symlink_to(work)
    Path(".trueupignore").write_text("# images\n*.iso\n!.keep\n")
    reading = value({"get_file": "../shared.txt"})
    write(a=reading)
    assert pack(FileRequest(Path("app.yaml"))).files.keys() == {"app.yaml", "../shared.txt"}
    write(a=reading, b=command("./run"))
    sent = pack(FileRequest(Path("app.yaml"))).files.keys()
    assert sent == {"app.yaml", "../shared.txt", "run", "sub/x", "empty/", ".keep"}
    with Path("huge").open("w") as huge:
        huge.truncate(uploads.MOST_BYTES + 1)
    with pytest.raises(InputError, match=r"list what to leave out in \.trueupignore"):
        pack(FileRequest(Path("app.yaml")))


def test_a_default_name_is_not_taken_from_another_file(remote, trueup):
    for folder in "one", "two":
        Path(folder).mkdir()
        Path(folder, "twin.yaml").write_text(json.dumps({"resources": {"a": command("./make")}}))
        Path(folder, "make").write_text("#!/bin/sh\necho from the upload\n")
        Path(folder, "make").chmod(0o755)
    trueup("apply", "one/twin.yaml")
    assert "from the upload" in trueup("status", "twin", "--json").out
    assert "was last applied from" in trueup("apply", "two/twin.yaml", code=2).err
