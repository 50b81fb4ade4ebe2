"""What a page of resources costs on a large stack, beside a small one and beside the whole."""

import argparse
import statistics
import sys
import tempfile
import timeit
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.api.served import serving, upload, value

SMALL = 200


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resources", type=int, default=10_000)
    large = parser.parse_args().resources
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder), "--period", "1h") as server:

        def took(path):
            return statistics.median(timeit.repeat(lambda: server.get(path), number=1, repeat=9))

        pages = {}
        for size in SMALL, large:
            server.start_run(f"s{size}", upload({f"r{n:06}": value() for n in range(size)}))
            while not (ending := server.verdict(f"s{size}", 1)["ending"]):
                pass
            assert ending == "succeeded"
        for size in SMALL, large:
            pages[size] = took(f"/v1/stacks/s{size}/resources?after=r{size // 2 - 1:06}")
            print(f"a page of 100 among {size:,}: {pages[size] * 1000:.1f} ms")
        whole = took(f"/v1/stacks/s{large}?resources=true")
        print(f"all {large:,} at once: {whole * 1000:.0f} ms")
        print(f"large page / small page: {pages[large] / pages[SMALL]:.2f}x")


if __name__ == "__main__":
    main()
