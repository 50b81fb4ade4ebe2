import platform
from pathlib import Path

import pytest

HEAP = 64 << 20


def thread_heaps(pid):
    """glibc reserves 64 MiB for each, so aligned, and maps only the start of it."""
    maps = [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    spans = [(*(int(end, 16) for end in each[0].split("-")), each[1]) for each in maps]
    reserved = {start: end for start, end, rights in spans if rights == "---p"}
    return sum(start % HEAP == 0 and reserved.get(end) == start + HEAP for start, end, _ in spans)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators have no such heaps")
def test_its_threads_share_one_heap_unless_the_operator_says_otherwise(daemon):
    assert thread_heaps(daemon().process.pid) == 0
    assert thread_heaps(daemon(env={"MALLOC_ARENA_MAX": "4"}).process.pid) > 0
