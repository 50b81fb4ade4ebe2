"""Kills the real command on either side of every commit, with files, scripts and a server."""

import signal
import socket
import urllib.request

import psutil

from tests.stacks.conftest import OBJECT, command, is_running

# More commits than any of these runs makes, readiness polls aside. A run that outlives its point
# must converge all the same.
COMMITS = {"create": 24, "replace": 36, "destroy": 14}


def pytest_generate_tests(metafunc):
    points = [
        (run, f"{commit}{side}", "destroy" if (commit + bool(side)) % 2 else "rerun")
        for run, commits in COMMITS.items()
        for commit in range(2, commits + 1)
        for side in ("", ".5")
    ]
    whole = metafunc.config.getoption("sweep")
    metafunc.parametrize(("run", "point", "then"), points if whole else points[7::82])


def declare(site, port, version):
    page = {"path": "www/index.html", "content": version}
    step = {"name": "configure", "run": f"echo done > {OBJECT}", "check": f"test -s {OBJECT}"}
    server = {
        "command": f"echo $$ >> pids; exec python3 -m http.server {port} -b 127.0.0.1 -d www",
        "env": {"VERSION": version},
        "ready": {"tcp": port},
    }
    site.write(
        {
            "page": {"type": "Trueup::File", "properties": page},
            "vm": command(env={"VERSION": version}, steps=[step]),
            "web": {"type": "Trueup::Process", "depends_on": ["page", "vm"], "properties": server},
        }
    )


def servers(site):
    path = site.folder / "pids"
    pids = map(int, path.read_text().split()) if path.exists() else ()
    return [p for p in pids if is_running(p) and psutil.Process(p).cwd() == str(site.folder)]


def test_every_point_converges(site, run, point, then):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    if run != "create":
        declare(site, port, "one")
        site.applied()
    declare(site, port, "two")
    arguments = ("destroy", "app") if run == "destroy" else ("apply", site.file)

    child = site.start(*arguments, "--yes", module="tests.stacks.mortal", DIE_AT=point)
    child.communicate()
    assert child.returncode == -signal.SIGKILL or (child.returncode == 0 and float(point) > 8)

    if then == "rerun":
        site.applied()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert opener.open(f"http://127.0.0.1:{port}/").read() == b"two"
        (vm,) = site.objects()
        assert (site.folder / "world" / vm).read_text() == "done\n"
        assert len(servers(site)) == 1
        assert site.actions() == {}
    site.destroyed()
    assert servers(site) == []
    assert not (site.folder / "www").exists()
