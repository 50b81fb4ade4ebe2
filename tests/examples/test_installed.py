"""The wheel, installed outside the checkout with only what it declares."""

import http.client
import os
import re
import shutil
import subprocess
import sys
import venv
import zipfile
from contextlib import closing

import pytest

from tests.examples.transcripts import EXAMPLES, PATIENCE, ROOT, follow, use_a_free_port
from tests.support.cli import read_until

pytestmark = pytest.mark.sweep_only

MIGRATE = """
import sqlalchemy
from trueup.store.database import migrate
with sqlalchemy.create_engine("sqlite://").begin() as connection:
    migrate(connection)
    print(*sqlalchemy.inspect(connection).get_table_names())
"""
FAR = "resources: {far: {type: Trueup::Command, properties: {host: '127.0.0.1:9', create: ls}}}"
NEEDING = {
    "aws": ["plan", EXAMPLES / "aws/ec2-web.yaml", "-PImageId=ami-1"],
    "openstack": ["plan", EXAMPLES / "openstack-web/stack.yaml", "-Pimage=a", "-Pflavor=b"],
    "postgres": ["status", "--state", "postgresql://127.0.0.1:9/trueup"],
    "server": ["serve"],
    "ssh": ["apply", "far.yaml", "--state", "far"],
}


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


def install(programs, requirement):
    pins = f"--constraint={ROOT / 'constraints.txt'}"
    pip("--python", programs / "python", "install", "--no-compile", pins, requirement)


def test_it_works_from_a_wheel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    pip("wheel", "--no-deps", ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    holds_all_the_source(wheel)

    venv.create("venv", symlinks=True)
    programs = tmp_path / "venv" / "bin"
    install(programs, wheel)
    does_what_the_first_page_says(programs, tmp_path / "clone")
    assert b"incarnations" in subprocess.check_output([programs / "python", "-c", MIGRATE])
    names_each_missing_extra(programs, tmp_path)

    install(programs, f"{wheel}[server]")
    serves_the_dashboard(programs)


def holds_all_the_source(wheel):
    source = ROOT / "src"
    files = (each for each in source.glob("trueup/**/*") if each.is_file())
    wanted = {str(each.relative_to(source)) for each in files if each.suffix != ".pyc"}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if name.startswith("trueup/")} == wanted


def does_what_the_first_page_says(programs, clone):
    example = clone / "examples" / "local-web"
    example.mkdir(parents=True)
    shutil.copy(EXAMPLES / "local-web" / "stack.yaml", example)
    shutil.copy(ROOT / "README.md", clone)
    use_a_free_port(8000, example / "stack.yaml")
    follow(clone / "README.md", programs)
    assert os.listdir(example) == ["stack.yaml"]


def names_each_missing_extra(programs, folder):
    (folder / "far.yaml").write_text(FAR)
    for extra, arguments in NEEDING.items():
        command = [programs / "trueup", *arguments]
        ran = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        assert ran.returncode and "Traceback" not in ran.stderr, ran
        assert f"trueup[{extra}]" in ran.stderr.splitlines()[-1], ran


def serves_the_dashboard(programs):
    def get(path):
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as client:
            client.request("GET", path)
            response = client.getresponse()
            assert response.status == 200, path
            return response.read().decode()

    command = [programs / "trueup", "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as server:
        try:
            log = read_until(server.stderr.fileno(), "started: ").decode()
            port = int(re.search(r"http://127\.0\.0\.1:(\d+)", log)[1])
            assets = re.findall(r'"(/ui/static/[^"]+)"', get("/ui/sign-in"))
            assert assets and all(map(get, assets))
        finally:
            server.kill()
