import sys
import tempfile
from pathlib import Path

from tests.simulator.world import World


def main(first, last=None):
    failed = 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first, last or first + 1):
            world = World(seed, Path(folder))
            try:
                world.play()
            except AssertionError as broken:
                failed += 1
                print(f"seed {seed}: {str(broken)[:300]}", flush=True)
            finally:
                if last is None:
                    print("\n".join(world.transcript))
    print(f"{failed} of {(last or first + 1) - first} seeds failed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
