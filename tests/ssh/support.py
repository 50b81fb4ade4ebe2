import uuid
from dataclasses import replace

from tests.runner.support import begin, eventually, finish, pid_in
from trueup.drivers.local.command import CommandDriver, CommandSpec
from trueup.model.driver import Shared, Target


class Scripts:
    """One incarnation on one node. Its scripts know the test's folder as $HERE."""

    def __init__(self, node, here, home):
        self.node, self.here, self.home = node, here, home
        uid = uuid.uuid4().hex
        self.target = Target(
            store="store",
            uid=uid,
            stack="shop",
            resource="thing",
            spec=CommandSpec(create="true", env={"HERE": str(here)}),
            scope=CommandDriver(Shared()).scope(here),
            attempt=1,
            timeout=60,
            workdir=here / "state" / "work" / uid,
            log=here / "state" / "logs" / uid,
        )

    def but(self, node=None, **fields):
        other = Scripts(replace(self.node, **node or {}), self.here, self.home)
        other.target = replace(self.target, **fields)
        return other

    def call(self, text, name="job", **options):
        return self.node.run(self.target, name, text, **{"heading": name, **options})

    def run(self, *arguments, **options):
        return finish(lambda: self.call(*arguments, **options))

    def start(self, text, name="job", **options):
        """Returns the pid of the script's shell, once it has begun."""
        file = self.here / f"{name}.pid"
        text = f'echo $$ >"$HERE/{name}.pid"; {text}'

        def started():
            begin(lambda: self.call(text, name, **options))
            return file.exists()

        eventually(started)
        return pid_in(file)

    def enter(self):
        finish(self.node.enter, self.target)

    def peek(self, text, **options):
        return self.node.peek(self.target, text, **options)

    @property
    def log(self):
        return self.target.log.read_text() if self.target.log.exists() else ""

    @property
    def folder(self):
        """Its own, on the host."""
        (folder,) = self.home.glob(f".local/state/trueup-node/{self.target.uid}-*")
        return folder

    def go(self):
        (self.here / "go").touch()


# Shell text that counts its runs, and waits for `go`.
HELD = 'echo x >>"$HERE/runs"; until [ -e "$HERE/go" ]; do sleep 0.05; done'
