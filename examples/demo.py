"""Kills an apply midway, reruns it, and shows that nothing leaks, doubles or sticks.

It needs no cloud and no root. Run it with the Python that Trueup is installed in.
"""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import psutil

EXAMPLE = Path(__file__).parent / "local-web" / "stack.yaml"
TRUEUP = [sys.executable, "-m", "trueup"]
STACK = "hello"
# Only bounds a demo that has gone wrong.
PATIENCE = 120


class Surprise(Exception):
    pass


def expect(holds: object, claim: str) -> None:
    if not holds:
        raise Surprise(f"it is not true that {claim}")
    print(f"  ok: {claim}")


def narrate(text: str) -> None:
    bold = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    print(f"\n\033[1m== {text}\033[0m" if bold else f"\n== {text}")


def show(*arguments: str) -> None:
    print(f"\n$ trueup {shlex.join(arguments)}")
    if code := subprocess.run([*TRUEUP, *arguments], timeout=PATIENCE).returncode:
        raise Surprise(f"`trueup {arguments[0]}` exited {code}")


def status() -> dict:
    command = [*TRUEUP, "status", STACK, "--json"]
    return json.loads(subprocess.check_output(command, timeout=PATIENCE))


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def survivors() -> list[psutil.Process]:
    """The demo's stack runs all its scripts and processes in the demo's folder."""
    here = os.getcwd()
    everyone = psutil.process_iter(["cwd"])
    return [each for each in everyone if each.info["cwd"] == here and each.pid != os.getpid()]


def kill_midway(*arguments: str) -> None:
    print(f"\n$ trueup {shlex.join(arguments)}")
    with subprocess.Popen([*TRUEUP, *arguments], stderr=subprocess.PIPE, text=True) as apply:
        try:
            for line in apply.stderr:
                print(line, end="")
                if "page: ready" in line:
                    break
        finally:
            apply.kill()
    print(f"\n$ kill -9 {apply.pid}")
    expect(apply.returncode == -signal.SIGKILL, "the apply died before it could finish")


def demonstrate() -> None:
    port = free_port()
    apply = ("apply", "stack.yaml", "--stack", STACK, "-P", f"port={port}")

    narrate("1. Apply a file, a slow script and a web server; kill -9 it once the file is there")
    kill_midway(*apply)

    narrate("2. Trueup knows where it stopped, and says what to do")
    show("status", STACK)
    show("why", f"{STACK}/web")
    expect(status()["state"] == "interrupted", "the run is known to be interrupted")

    narrate("3. Run the same command again: no lock to break, no state to mend")
    show(*apply)
    finished = status()
    expect([each["phase"] for each in finished["resources"]] == ["ready"] * 3, "all is ready")
    expect(len(list(Path().glob("db-*"))) == 1, "there is one database, not two")

    narrate("4. Fetch the page")
    url = finished["outputs"]["url"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(url, timeout=PATIENCE) as response:
        page = response.read().decode()
    print(f"\nGET {url}\n{page}")
    expect("Hello from Trueup" in page, "the server outlives the command that started it")

    narrate("5. Destroy the stack, and look for leftovers")
    show("destroy", STACK, "--yes")
    expect(not status()["resources"], "no resource is on record")
    expect(os.listdir() == ["stack.yaml"], "no file or folder is left")
    expect(not is_listening(port), f"nothing listens on port {port}")
    # The wrapper of the last script may still be on its way out.
    deadline = time.monotonic() + 10
    while survivors() and time.monotonic() < deadline:
        time.sleep(0.05)
    expect(not survivors(), "no process is left")


def clean_up() -> bool:
    command = [*TRUEUP, "destroy", STACK, "--yes", "--if-exists", "--timeout", str(PATIENCE)]
    return subprocess.run(command, stdout=subprocess.DEVNULL).returncode == 0


def main() -> int:
    sys.stdout.reconfigure(line_buffering=True)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    root = Path(tempfile.mkdtemp(prefix="trueup-demo-")).resolve()
    (root / "work").mkdir()
    shutil.copy(EXAMPLE, root / "work")
    os.chdir(root / "work")
    for name in [name for name in os.environ if name.startswith("TRUEUP_")]:
        del os.environ[name]
    os.environ["TRUEUP_STATE"] = str(root / "state")
    # The stack runs `python3`, and this one is sure to exist.
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])

    passed = False
    try:
        demonstrate()
        passed = True
    except (Surprise, OSError, subprocess.SubprocessError) as error:
        print(f"\ndemo failed: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        if passed or clean_up():
            shutil.rmtree(root)
        else:
            print(f"to clean up: trueup destroy {STACK} --state {root / 'state'}", file=sys.stderr)
    narrate("Killed midway and rerun: nothing leaked, doubled or stuck")
    return 0


if __name__ == "__main__":
    sys.exit(main())
