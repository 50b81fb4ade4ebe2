"""How long the dashboard's pages take on a large stack, beside one uncached `status` of it."""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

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
        print(f"status of {count:,} resources: {status * 1000:.0f} ms")
        print(f"the first page after a change: {timed(lambda: visit.get('')) * 1000:.0f} ms")
        asks = {f"/ui/{path}": lambda path=path: visit.get(path) for path in PAGES}
        asks["/metrics"] = lambda: server.request("GET", "/metrics").text
        for name, ask in asks.items():
            size, took = len(ask()), statistics.median(timed(ask) for _ in range(5))
            print(f"{name:36} {took * 1000:5.0f} ms {took / status:5.2f}x {size / 1024:4.0f} KiB")


if __name__ == "__main__":
    main()
