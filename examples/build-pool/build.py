"""Runs six builds at once on the pool of stack.yaml, which has room for four."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import trueup


def build(number: int) -> str:
    with trueup.borrow("builder", sandbox="example", timeout=600) as machine:
        subprocess.run(["sh", "-c", "mkdir build && sleep 1"], cwd=machine.data, check=True)
        return f"build {number} ran on {machine.name}"


if __name__ == "__main__":
    with ThreadPoolExecutor(6) as threads:
        print(*threads.map(build, range(6)), sep="\n")
