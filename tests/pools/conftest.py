"""Pools of real scripts. The folder `world` is their provider: one file for each machine."""

import pytest

import trueup as api
from tests.cli.conftest import trueup  # noqa: F401
from tests.daemon.conftest import around, daemon  # noqa: F401
from tests.stacks.conftest import site, until  # noqa: F401
from trueup.app.pools import tickets
from trueup.app.pools.waiting import text_of

MACHINE = "world/$TRUEUP_MACHINE_NAME"


def logged(verb):
    return f"echo {verb} $TRUEUP_MACHINE_NAME >> journal"


def wait_for(file):
    return f"until [ -e {file} ]; do sleep 0.05; done"


def member(*, first=":", then=":", on_delete=":", keys=None, **properties):
    """`first` and `then` run in `create`, before and after the machine exists."""
    scripts = {
        "create": f"{logged('create')}; {first}; touch {MACHINE}; {then}; basename {MACHINE}",
        "delete": f"{logged('delete')}; {on_delete}; rm -f {MACHINE}",
    }
    return {"type": "Trueup::Command", "properties": scripts | properties, **(keys or {})}


def checked(grace="200ms", **options):
    """A member that is healthy for as long as its file is there."""
    health = {"run": f"test -e {MACHINE}", "every": "200ms", "grace": grace}
    return member(keys={"health": health}, **options)


def pool(of=None, **properties):
    usual = {"tags": ["x"], "max_prealloc": 1, "max_starting": 4}
    usual["name_pattern"] = "{pool_name}-{id}"
    return {"type": "Trueup::Pool", "properties": usual | properties | {"member": of or member()}}


class Farm:
    """The stack `app`, and its borrowers."""

    def __init__(self, site, around):  # noqa: F811
        self.site = site
        self.around = around

    def apply(self, **pools):
        self.site.write(pools).applied()

    def pool(self, name="p"):
        return next(each for each in api.status("app").pools if each.name == name)

    def holds(self, name="p", **counts):
        """Wait until it has just so many machines in each state."""
        until(lambda: self.pool(name).machines == counts)

    def take(self, *tags, **options):
        return tickets.take(self.around, tags or ["x"], **options).id

    def ticket(self, id):
        return tickets.check(self.around, id)

    def reaches(self, id, state):
        until(lambda: self.ticket(id).state == state)
        return self.ticket(id)

    def lent(self, id):
        """The name of the ticket's machine, once it has one. The provider must have it too."""
        ticket = self.reaches(id, "lent")
        assert text_of(ticket) == ticket.machine_name
        assert ticket.machine_name in self.site.objects()
        return ticket.machine_name

    def waits(self, id, reason):
        until(lambda: reason in "; ".join(tickets.why_waiting(self.around, self.ticket(id))))
        assert self.ticket(id).state == "waiting"

    def close(self, id):
        tickets.close(self.around, id)

    def goes(self, name):
        until(lambda: name not in self.site.objects())

    def ran(self, verb):
        """The machines for which the script has begun, in order."""
        path = self.site.folder / "journal"
        lines = path.read_text().splitlines() if path.exists() else []
        return [line.split()[1] for line in lines if line.startswith(f"{verb} ")]

    def remove(self, file):
        (self.site.folder / file).unlink()


@pytest.fixture
def farm(site, around):  # noqa: F811
    return Farm(site, around)
