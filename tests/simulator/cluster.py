"""One seed's story of services on nodes that fail, under workers that fail."""

import itertools
import json

from tests.simulator.cluster_checker import ESSENTIAL, ClusterChecker, kind_of
from tests.simulator.fleet import PERIOD, Fleet
from tests.simulator.nodes import FAULTS, Driver, Network
from tests.simulator.processes import Killed, Loop, Process
from trueup.app import planning, services
from trueup.controllers.services import connect, services_worker
from trueup.drivers.catalog import DriverCatalog
from trueup.engine.watch import Watch
from trueup.model.errors import InputError
from trueup.model.services import INSTANCE_TYPE

ANNEX = "sim/services"
LOOPS = (lambda around: services_worker(around, ANNEX), lambda around: Watch(around, ANNEX, PERIOD))
KINDS = ("provision", "unprovision", "start", "stop", "restart", "switch", "giveback")
# Longer than the longest back-off, and a script that hangs on every node.
_LONG_ENOUGH = 600


class ClusterAuthor:
    def __init__(self, random):
        self.nodes = ["n1", "n2", "n3"][: random.choice([2, 3, 3, 3])]
        self.names = ["app", "db"][: random.choice([1, 1, 2])]
        self.target = random.choice([1, 1, 1, 2])
        self.fenced = random.random() < 0.8
        self.restart = random.choice([0, 1, 2])
        self.extras = random.choice([[], [], ["optional"], ["standby"]])
        self.placement = random.choice(["order", "spread"])
        self.version = self.release = 1
        self.disk, self.web, self.data = "disk", "web", random.choice([[], ["data"]])
        # By machine, where it differs from the machine's own name. With None, it is no node.
        self.node_names, self.addresses = {}, {}
        # Machines whose node was given another `host`, which leaves what it had there.
        self.abandoned = set()

    @property
    def machines(self):
        return [each for each in self.nodes if self.node_names.get(each, each)]

    @property
    def provisioned(self):
        return [self.disk, *self.data]

    def reshape(self, random):
        """Add, remove or rename a node or a resource, or give a node another address."""
        self.version += 1
        machine = random.choice(self.machines)
        spare = [each for each in self.nodes if each not in self.machines]
        what = random.choice(["node"] * 3 + ["name", "address", "host", "disk", "web", "data", "+"])
        if what == "node" and spare:
            self.node_names[spare[0]] = f"n{self.version}0"
        elif what == "node" and len(self.machines) > self.target:
            self.node_names[machine] = None
        elif what == "name":
            self.node_names[machine] = f"n{self.version}0"
        elif what == "address":
            self.addresses[machine] = random.choice([machine, f"{machine}.lan"])
        elif what == "host" and spare:
            self.node_names |= {spare[0]: self.node_names.get(machine, machine), machine: None}
            self.abandoned.add(machine)
        elif what in ("disk", "web"):
            setattr(self, what, f"{what}{self.version}")
        elif what == "data":
            self.data = random.choice([[], [f"data{self.version}"]])
        else:
            self.extras = random.choice([[], ["optional"], ["standby"]])

    def text(self):
        def part(name, *acts):
            scripts = ("start", "stop", "status", *acts)
            return {"name": name, "restart": self.restart} | {a: f"{a} {name}" for a in scripts}

        def node(machine):
            name, host = self.node_names.get(machine, machine), self.addresses.get(machine, machine)
            return {"name": name, "host": host} | (
                {"fence": f"fence {machine}"} if self.fenced else {}
            )

        provisioning = ("provision", "provisioned", "unprovision")
        properties = {
            "nodes": list(map(node, self.machines)),
            "resources": [
                part(self.disk, *provisioning) | {"shared": True},
                *({"name": n} | {act: f"{act} {n}" for act in provisioning} for n in self.data),
                *(part(trait) | {trait: True} for trait in self.extras),
                part(self.web) | {"start": f"start {self.web} v{self.release}"},
            ],
            "topology": "flex" if self.target > 1 else "failover",
            "target": self.target,
            "placement": self.placement,
            "restart_window": 100,
            "every": 10,
        }
        service = {"type": "Trueup::Service", "properties": properties, "timeout": 30}
        return json.dumps({"resources": dict.fromkeys(self.names, service)}, indent=1)


class Sited:
    """A process on one of two machines, either of which may be cut off from nodes."""

    site = 0

    def start(self, job, work):
        def work_here():
            network = self.world.network
            network.site, network.decided = self.site, job.calls[0].at
            return work()

        super().start(job, work_here)


class Command(Sited, Process):
    pass


class Daemon(Sited, Loop):
    pass


class Immortal(Process):
    """For commits inside a driver's call, where no kill could get out to its process."""

    def maybe_die(self, when):
        pass


class Cluster(Fleet):
    checker_type, author_type = ClusterChecker, ClusterAuthor

    def __init__(self, seed, folder, **shape):
        super().__init__(seed, folder)
        vars(self.author).update(shape)
        self.network = self.checker.network = Network(self, self.author.nodes)
        self.catalog = DriverCatalog({INSTANCE_TYPE: Driver(self.network)})
        connect(self._spawn(Immortal).around)

    def play(self):
        self.open()
        self._storm()
        self._calm()
        for name in self.author.names:
            self._eventually(lambda n=name: self._is_as_wished(n), "heals", f"{name} with a daemon")
        self.settle(self._apply)
        for name in self.author.names:
            on = self.checker.whole(name), self.checker.running(name)
            self._check(list(map(len, on)) == [self.author.target] * 2, f"{name} is on {on}")
        self._check_the_nodes()
        again = planning.plan_file(self._spawn().around, self._request()).plan
        self._check(not again.actions, f"a second plan is not empty: {again.actions}")
        self.checker.precious = set()
        self.settle(self._destroy)
        left = {n.name: (n.up, self._made_on(n)) for n in self.network.nodes}
        left = {name: things for name, things in left.items() if any(things)}
        self.checker.require(not left and not self.checker.stored(), "no leak", left)
        self._run(0)

    def _made_on(self, node):
        return set() if node.name in self.author.abandoned else node.made

    def _check_the_nodes(self):
        """They have what the file says, and nothing of what it said before."""
        author = self.author
        for node in self.network.nodes:
            names = author.names if node.name in author.machines else []
            made = set(itertools.product(names, author.provisioned))
            may_run = set(itertools.product(names, [author.disk, author.web, *author.extras]))
            in_order = self._made_on(node) <= made <= node.made and node.up <= may_run
            self._check(in_order, f"{node.name} has {node.made}, and runs {node.up}")

    def open(self):
        self.settle(self._apply)
        self.checker.precious = {(n.name, *thing) for n in self.network.nodes for thing in n.made}
        for site in range(self.random.choice([1, 1, 2])):
            self._loops += [(self._daemon(make, site), make) for make in LOOPS]
        self._supervise()

    def settle(self, request):
        process = request()
        self._check(self._await(process), "a run does not end")
        run = process.worker and process.worker.ended
        self._check(run and not run.verdict.failures, f"in fair weather: {run and run.verdict}")

    def orchestrate(self, kind, name="app", to=None):
        """With --wait. Returns what gives its present status."""
        around = self._spawn(Immortal).around
        number = services.ask(around, "sim", name, kind, to=to, attended=True).number

        def status():
            return services.orchestration(around, "sim", name, number)

        def is_over():
            row = self.checker.stored().get(name, {"orchestrations": []})
            return all(o["verdict"] for o in row["orchestrations"] if o["number"] == number)

        self._deputise(is_over)
        return status

    def _spawn(self, kind=Command):
        process = super()._spawn({Loop: Daemon}.get(kind, kind))
        process.site = self.random.randrange(2)
        return process

    def _daemon(self, make, site):
        loop = self._spawn(Loop)
        loop.site = site
        return loop.keep(make)

    def _begin(self, planned):
        process = self._spawn()
        process.begin(planned, allow_data_loss=True)
        self._deputise(lambda: not process.alive)
        return process

    def _deputise(self, is_over, deputy=None):
        """The worker that a command runs for as long as it waits."""
        if is_over():
            if deputy is not None and deputy.alive:
                deputy.end("its command is over")
            return
        if deputy is None and self.checker.stored():
            deputy = self._spawn(Loop).keep(lambda a: services_worker(a, ANNEX, commanded=True))
        elif deputy is not None:
            deputy.nudge()
        self.clock.after(0.5, lambda: self._deputise(is_over, deputy))

    def _request(self):
        (self.folder / "sim.json").write_text(self.author.text())
        return planning.FileRequest(self.folder / "sim.json")

    def _apply(self):
        self.log(f"apply {vars(self.author)}")
        return self._begin(lambda around: planning.plan_file(around, self._request()))

    def _storm(self):
        pick = self.random.choice
        self.mortality = pick([0, 0.002, 0.01])
        blows = [self._crash] * 3 + [self._power_cut, self._boot, self._boot, self._spoil]
        blows += [self._cut_a_node, self._cut_a_worker, self._heal, self._break_fences]
        blows += [self._kill_alone, self._freeze_alone]
        asked = [self._ask] * 5 + [self._abort, self._toggle, self._edit, self._apply]
        blows += pick([[], asked, asked + [self._reshape] * 6, [self._reshape] * 8])
        for _ in range(self.random.randint(4, 14)):
            self._run(pick([0.1, 0.5, 2, 8, 30]))
            blow = pick(blows)
            self.log(f"operator or fate: {blow.__name__}")
            blow()
        # Whatever is still wrong, each service comes to a verdict or to a stated wait.
        self.mortality = 0.0
        self._eventually(self._all_have_ended, "no mute ending", "an orchestration stays open")
        for name in self.author.names:
            explained = lambda name=name: self.checker.is_explained(name)  # noqa: E731
            self._eventually(explained, "no mute ending", f"{name} is amiss, and says nothing")

    def _calm(self):
        self.stormy = False
        self._heal()
        self.network.fences_fail = False
        for node in self.network.nodes:
            node.fault = None
        # A fence that is under way may yet cut a node's power.
        for _ in range(3):
            for node in self.network.nodes:
                self._boot(node)
            self._run(30)
        self.log("the faults have stopped")

    def _eventually(self, holds, promise, detail):
        for _ in range(_LONG_ENOUGH // 2):
            if holds():
                return
            self._run(2)
        self.checker.require(False, promise, detail)
        self._run(0)

    def _all_have_ended(self):
        return all(row["orchestrations"][-1]["verdict"] for row in self.checker.stored().values())

    def _is_as_wished(self, name):
        row, running = self.checker.stored()[name], self.checker.running(name)
        if row["frozen"] or row["wish"] == "none" or not row["applied"]:
            return True
        copies = self.author.target if row["wish"] == "up" else 0
        return len(running) == len(self.checker.whole(name)) == copies

    def _node(self):
        busy = [node for node in self.network.nodes if node.up]
        return self.random.choice(self.network.nodes + busy * 2)

    def _crash(self):
        node = self._node()
        if node.up:
            thing = self.random.choice(sorted(node.up))
            node.up.remove(thing)
            node.stale.discard(thing)

    def _power_cut(self):
        self._node().power_off()

    def _boot(self, node=None):
        node = node or self.random.choice(self.network.nodes)
        if not node.on:
            node.on, node.booted = True, self.clock.now
            name = self.random.choice(self.author.names)
            known = self.checker.in_force(name, node.name)
            parts = {(name, part) for part in known if kind_of(part) in ESSENTIAL}
            if self.random.random() < 0.3 and parts & node.made:
                self.log(f"{node.name} boots with {name} up")
                node.stale = parts
                node.up = set(node.stale)

    def _spoil(self):
        node = self._node()
        node.fault = self.random.choice(FAULTS[:-1])
        self.log(f"{node.name}: {node.fault}")

    def _cut_a_node(self):
        name = self._node().name
        self.network.cuts |= {
            (site, name) for site in self.random.choice([[0], [1], [0, 1], [0, 1]])
        }

    def _cut_a_worker(self):
        site = self.random.randrange(2)
        self.network.cuts |= {(site, node.name) for node in self.network.nodes}

    def _heal(self):
        self.network.cuts = set()

    def _break_fences(self):
        self.network.fences_fail = not self.network.fences_fail

    def _ask(self):
        kind, name = self.random.choice(KINDS), self.random.choice(self.author.names)
        nodes = [each["name"] for each in self.checker.stored()[name]["spec"]["nodes"]]
        to = self.random.choice([None, *nodes]) if kind == "switch" else None
        if kind == "unprovision":
            self.checker.precious = {each for each in self.checker.precious if each[1] != name}
        self.log(f"{kind} {name} {to or ''}")
        self.orchestrate(kind, name, to)

    def _as_an_operator(self, act, *arguments):
        try:
            self.log(
                act(self._spawn().around, "sim", self.random.choice(self.author.names), *arguments)
            )
        except (Killed, InputError) as error:
            self.log(repr(error))

    def _abort(self):
        self._as_an_operator(services.abort)

    def _toggle(self):
        self._as_an_operator(services.set_frozen, self.random.random() < 0.5)

    def _edit(self):
        self.author.release += 1
        self._apply()

    def _reshape(self):
        author = self.author
        for _ in range(self.random.choice([1, 1, 2])):
            author.reshape(self.random)
        # Under a new name and a new address too, a machine cannot be known again.
        unknown = set(author.node_names) & set(author.addresses)
        kept = (set(author.machines) - unknown, author.names, author.provisioned)
        self.checker.precious &= set(itertools.product(*kept))
        self._apply()
