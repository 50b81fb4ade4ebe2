"""How throughput grows with workers on one PostgreSQL, and how soon a lost one is succeeded.

The provider is a stand-in whose creates and deletes are slow, and each worker may have a fixed
number of calls open. 1, 2 and 4 workers make and delete one group.
"""

import argparse
import os
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path

import figures

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.store.postgres import find_binaries, running_cluster
from tests.workers.team import Team
from tests.workers.yard import Yard, crate
from trueup.app.settings import Settings, surroundings

# For four workers against one.
LEAST_GAIN = 3.2


@contextmanager
def new_team(cluster):
    with tempfile.TemporaryDirectory() as folder:
        yard, url = Yard(Path(folder, "yard")).open(), cluster.new_database()
        os.environ.update(YARD=str(yard.folder), XDG_STATE_HOME=folder)
        sys.path.insert(0, str(yard.folder))
        with (
            surroundings(Settings(url)) as around,
            closing(Team(folder, url, yard, around)) as team,
        ):
            yield team


def wait_for(condition):
    while not condition():
        time.sleep(0.1)


def timed(team, resources):
    began = time.monotonic()
    team.order("app", resources)
    wait_for(lambda: team.verdict("app"))
    team.finish("app")
    return time.monotonic() - began


def throughput(cluster, count, options):
    """Seconds to make the group, and to delete it."""
    group = {"size": options.size, "member": crate(options.seconds)}
    with new_team(cluster) as team:
        team.gather(*(team.start(f"w{n}", "--parallel", options.parallel) for n in range(count)))
        making = timed(team, {"c": {"type": "Trueup::Group", "properties": group}})
        creates = Counter(each.caller for each in team.yard.requests("create"))
        if not creates.total() == len(team.yard.crates()) == options.size:
            sys.exit(f"{creates.total()} creates for {options.size} members")
        deleting = timed(team, None)
        if team.yard.crates():
            sys.exit("objects were left behind")
    shares = "/".join(str(each) for each in sorted(creates.values()))
    print(f"{count} worker(s): apply {making:.1f} s, destroy {deleting:.1f} s, creates {shares}")
    return making, deleting


def take_over(cluster, fault):
    """Seconds from the fault until another worker looks for the object of its create."""
    with new_team(cluster) as team:
        (first,) = team.gather(team.start("first", wired=True))
        team.yard.set("hold")
        team.order("app", {"c": crate()})
        wait_for(lambda: team.yard.requests("create"))
        team.gather(first, team.start("second"))
        began = time.monotonic()
        {"killed": first.kill, "frozen": first.freeze, "cut off": first.wire.cut}[fault]()
        wait_for(lambda: team.yard.requests(caller="second"))
        return team.yard.requests(caller="second")[0].at - began


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--size", type=int, default=96, help="members of the group")
    parser.add_argument("--seconds", type=float, default=2.0, help="for each create and delete")
    parser.add_argument("--parallel", type=int, default=4, help="calls at once for each worker")
    options = parser.parse_args()
    if (binaries := find_binaries()) is None:
        figures.leave_out("several workers", "install PostgreSQL's server")
        return 0
    with running_cluster(binaries, fsync=True) as cluster:
        for fault in "killed", "frozen", "cut off":
            figures.report(
                f"take-over from a worker that is {fault}", take_over(cluster, fault), "s"
            )
        times = {count: throughput(cluster, count, options) for count in (1, 2, 4)}
    for count in 2, 4:
        for phase, one, many in zip(("apply", "destroy"), times[1], times[count], strict=True):
            what, sides = f"{phase}: {count} workers over 1", {"one": one, str(count): many}
            least = LEAST_GAIN if count == 4 else None
            figures.report(what, one / many, "x", at_least=least, sides=sides)
    return figures.exit_status()


if __name__ == "__main__":
    sys.exit(main())
