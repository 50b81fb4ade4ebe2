"""What a page of resources costs on a large stack, beside a small one and beside the whole."""

import argparse
import statistics
import sys
import tempfile
import timeit
from pathlib import Path

import figures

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
        sides = {f"among {size:,}": each * 1000 for size, each in pages.items()}
        ratio = pages[large] / pages[SMALL]
        figures.report(
            "a page of 100 resources, large stack over small", ratio, "x", sides=sides, of="ms"
        )
        for what, query in ("summary", ""), ("whole status", "?resources=true"):
            figures.report(
                f"the {what} of {large:,}", took(f"/v1/stacks/s{large}{query}") * 1000, "ms"
            )
    sys.exit(figures.exit_status())


if __name__ == "__main__":
    main()
