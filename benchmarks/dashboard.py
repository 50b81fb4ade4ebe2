"""How long the dashboard's pages take on a large stack, beside one uncached `status` of it."""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import figures

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.api.served import serving
from tests.dashboard.support import Shop, Visit, large

PAGES = (
    "",
    "stack?stack=big",
    "stack?stack=big&text=v12",
    "resource?stack=big&name=needle",
    "run?stack=big&number=1",
)


def timed(do):
    began = time.perf_counter()
    do()
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resources", type=int, default=10_000)
    count = parser.parse_args().resources
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder), "--period", "1h") as server:
        shop, visit = Shop(server), Visit(server, server.key)
        shop.apply("big", large(count), timeout=3600)
        status = statistics.median(timed(lambda: shop.status("big")) for _ in range(3))
        figures.report(f"status of {count:,} resources", status * 1000, "ms")
        # The first request has the server load its framework and templates.
        visit.get("stacks")
        server.post("/v1/stacks/big/pause")
        for what, path in ("the first page", PAGES[0]), ("the stack's page", PAGES[1]):
            took = timed(lambda path=path: visit.get(path))
            figures.report(f"{what} after a change", took * 1000, "ms")
        asks = {f"/ui/{path}": lambda path=path: visit.get(path) for path in PAGES}
        asks["/metrics"] = lambda: server.request("GET", "/metrics").text
        for name, ask in asks.items():
            size, took = len(ask()), statistics.median(timed(ask) for _ in range(5))
            figures.report(f"{name}, {size / 1024:.0f} KiB", took * 1000, "ms")
    sys.exit(figures.exit_status())


if __name__ == "__main__":
    main()
