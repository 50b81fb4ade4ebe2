import gc
import sys
import tempfile
from pathlib import Path

from tests.simulator.cluster import Cluster
from tests.simulator.farm import Farm
from tests.simulator.fleet import Fleet
from tests.simulator.world import World


def main(story, first, last=None):
    failed = 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first, last or first + 1):
            world = story(seed, Path(folder))
            try:
                world.play()
            except Exception as broken:
                failed += 1
                print(f"seed {seed}: {broken!r:.300}", flush=True)
            finally:
                if last is None:
                    print("\n".join(world.transcript))
    print(f"{failed} of {(last or first + 1) - first} seeds failed")
    return bool(failed)


if __name__ == "__main__":
    gc.freeze()
    gc.set_threshold(100_000)
    stories = {"--fleet": Fleet, "--farm": Farm, "--cluster": Cluster}
    seeds = [int(each) for each in sys.argv[1:] if each not in stories]
    sys.exit(main(stories.get(sys.argv[1], World), *seeds))
