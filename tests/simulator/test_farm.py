import pytest

from tests.simulator.checker import Broken
from tests.simulator.drivers import Script
from tests.simulator.farm import LOOPS, Farm
from tests.simulator.hooks import BAD_SIZE
from tests.simulator.processes import Loop
from tests.simulator.test_simulator import play
from tests.support.sampling import sampled
from trueup.app.pools import tickets
from trueup.controllers.pools import demand, lending, steward, stock
from trueup.controllers.pools.review import Review
from trueup.driver import DriverError, ErrorClass
from trueup.model.copying import replace
from trueup.model.errors import DamagedStore
from trueup.model.pools import MachineState
from trueup.store import backups

BATCH = 10


@pytest.mark.parametrize("first", sampled(range(0, 200, BATCH), [0]))
def test_pools_keep_their_promises(first, tmp_path, request):
    for seed in range(first, first + (BATCH if request.config.getoption("--sweep") else 2)):
        assert play(seed, tmp_path, Farm).checker.ours() == []


def farm_of(folder, **settings):
    farm = Farm(0, folder)
    pool = farm.author.pools["a"] | {"max_prealloc": 3, "max_starting": 3} | settings
    farm.author.pools, farm.checker.undisturbed = {"a": pool}, False
    return farm


def take(farm, sandbox=None):
    return tickets.take(farm._spawn().around, ["any"], sandbox)


def lend_and_lend_again(farm):
    first = take(farm, "red")
    take(farm, "red")
    tickets.close(farm._spawn().around, first.id)
    farm._run(10)
    for _ in range(4):
        take(farm, "blue")


def fail_every_check(farm):
    for _ in range(3):
        take(farm)
    farm.hooks.blind_until = farm.clock.now + 200
    farm._run(150)


def lend_what_is_ill(farm):
    farm.checker.ours()[0].sickness = "lasting"
    farm._run(30)
    for _ in range(3):
        take(farm)


def keep_it_free(patch):
    real = lending._lend

    def lend(ledger, ticket, machine, now):
        lent = real(ledger, ticket, machine, now)
        ledger.save_machines([machine])
        return lent

    patch.setattr(lending, "_lend", lend)


def forget_the_sandbox(patch):
    real = lending._best
    patch.setattr(lending, "_best", lambda ledger, t: real(ledger, replace(t, sandbox="red")))


def ignore_max(patch):
    patch.setattr(demand, "room", lambda pool, now: 1)


def never_brake(patch):
    patch.setattr(steward.PoolSteward, "brake", lambda *_: None)


def trust_the_last_word(patch):
    patch.setattr(Review, "_unlent", lambda self, machine, source: machine)
    patch.setattr("trueup.store.Transaction.record", lambda self, uid: SoundRecord)


class SoundRecord:
    usable = verified = True


SABOTAGES = {
    "one holder": (keep_it_free, lend_and_lend_again),
    "one sandbox": (forget_the_sandbox, lend_and_lend_again),
    "within max": (ignore_max, lend_and_lend_again),
    "no collateral": (never_brake, fail_every_check),
    "no dead loan": (trust_the_last_word, lend_what_is_ill),
}


@pytest.mark.parametrize("promise", sampled(list(SABOTAGES), ["one holder"]))
def test_the_checker_catches_a_broken_pool(promise, monkeypatch, tmp_path):
    sabotage, story = SABOTAGES[promise]

    def tell():
        farm = farm_of(tmp_path, reuse_opportunity_time=100)
        farm.open()
        farm._run(20)
        story(farm)
        farm._run(5)

    tell()
    sabotage(monkeypatch)
    with pytest.raises(Broken) as caught:
        tell()
    assert caught.value.promise == promise


@pytest.mark.parametrize("elastic", [True, False])
def test_a_machine_kept_for_a_sandbox_makes_way_only_in_an_elastic_pool(elastic, tmp_path):
    farm = farm_of(tmp_path, max=2, max_prealloc=2, reuse_opportunity_time=900, elastic=elastic)
    farm.open()
    farm._run(20)
    for ticket in take(farm, "red"), take(farm, "red"):
        tickets.close(farm._spawn().around, ticket.id)
    farm._run(10)
    take(farm, "blue")
    farm._run(40)
    kept = [each for each in farm.checker.machines() if each["sandbox"] == "red"]
    assert (len(farm.checker.tickets("lent")), len(kept)) == ((1, 1) if elastic else (0, 2))


def test_several_workers_tell_of_each_loan_once(tmp_path):
    farm = farm_of(tmp_path, max=1, max_prealloc=1)
    farm.open()
    farm._loops += [(farm._spawn(Loop).keep(make), make) for make in LOOPS * 2]
    farm._run(20)
    # The first is lent by its taker, and the second by a worker.
    for ticket in take(farm), take(farm):
        farm._run(40)
        tickets.close(farm._spawn().around, ticket.id)
    farm._run(10)
    told = farm.checker.sql.execute("SELECT text FROM events WHERE text LIKE '% ticket %'")
    assert [text.partition(" is ")[2] for (text,) in told] == [
        f"{what} ticket {id}" for id in (1, 2) for what in ("lent to", "back from")
    ]


def refuse(*_, **__):
    raise DriverError(ErrorClass.PERMANENT, "the token has expired")


def full_farm(folder, size):
    farm = farm_of(folder, max=size, max_prealloc=size)
    farm.author.pools["a"]["member"]["type"] = "Sim::Token"
    farm.open()
    farm._run(20)
    take(farm)
    return farm, farm.checker.ours()


@pytest.mark.parametrize("size", sampled([1, 3], [3]))
def test_a_full_pool_whose_machines_all_die_comes_back(size, tmp_path):
    farm, things = full_farm(tmp_path, size)
    farm._plague()
    farm._run(300)
    assert len(farm.checker.tickets("failed")) == 1
    assert len(set(farm.checker.ours()) - set(things)) == len(farm.checker.ours()) == size


@pytest.mark.parametrize("size", sampled([1, 3], [1]))
def test_a_full_pool_loses_nothing_while_checks_and_deletes_fail(size, tmp_path, monkeypatch):
    farm, things = full_farm(tmp_path, size)
    farm.hooks.blind_until = farm.clock.now + 200
    with monkeypatch.context() as patch:
        patch.setattr(farm.cloud, "delete", refuse)
        farm._run(205)
    assert any("trial delete failed: the token has expired" in line for line in farm.transcript)
    farm._run(60)
    assert (farm.checker.ours(), len(farm.checker.tickets("lent"))) == (things, 1)
    assert [each["trouble"] for each in farm.checker.machines()] == [None] * size


@pytest.mark.sweep_only
def test_a_broken_check_costs_a_full_pool_one_unlent_machine(tmp_path):
    farm, things = full_farm(tmp_path, 3)
    farm.hooks.blind_until = farm.clock.now + 400
    farm._run(400)
    assert len(set(things) - set(farm.checker.ours())) == 1
    assert len(farm.checker.tickets("lent")) == 1


def locked_out_farm(folder, patch, **settings):
    """Every start fails, and so does every delete."""
    farm = farm_of(folder, max=2, max_prealloc=2, delete_tries=3, **settings)
    farm.author.pools["a"]["member"] = {"type": "Sim::Script", "properties": {"size": 1}}
    patch.setattr(farm.cloud, "create", refuse)
    patch.setattr(Script, "delete", refuse)
    patch.setattr(Script, "observe", refuse)
    farm.open()
    return farm


def slots(farm):
    return sorted((each["slot"], each["state"]) for each in farm.checker.machines())


def test_failed_starts_take_no_slot_beyond_max_while_credentials_are_expired(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        farm = locked_out_farm(tmp_path, patch, unknown={"list": "ls", "delete": "rm"})
        farm._run(1200)
        assert slots(farm) == [(0, "leaving"), (1, "leaving")]
        (pool,) = farm.checker._bodies("pools")
        assert farm.clock.now - 1210 < pool["failing_since"] <= pool["failed_at"]
    farm._run(950)
    assert [each["failing_since"] for each in farm.checker._bodies("pools")] == [None]
    assert slots(farm) == [(0, "free"), (1, "free")]
    assert len(farm.checker.ours()) == 2


def test_a_delete_that_always_fails_does_not_keep_a_pool_from_starting_again(tmp_path, monkeypatch):
    farm = locked_out_farm(tmp_path, monkeypatch)
    farm._run(850)
    assert slots(farm) == [(0, "leaving"), (1, "leaving")]
    monkeypatch.delattr(farm.cloud, "create")
    monkeypatch.setattr(Script, "observe", look_only_at_what_was_made)
    farm._run(300)
    assert slots(farm) == [(0, "leaked"), (1, "leaked"), (2, "free"), (3, "free")]


def look_only_at_what_was_made(driver, targets, observe=Script.observe):
    return observe(driver, targets) if targets[0].id else refuse()


@pytest.mark.sweep_only
def test_a_pool_with_no_listing_spends_four_further_slots_at_most(tmp_path, monkeypatch):
    monkeypatch.setattr(stock, "_LAST_CHANCES", [pause / 100 for pause in stock._LAST_CHANCES])
    farm = locked_out_farm(tmp_path, monkeypatch)
    farm._run(2 * 3600)
    assert [slot for slot, _ in slots(farm)] == list(range(2 + 4))


def test_a_store_with_pools_can_be_checked_for_a_backup(tmp_path):
    farm, _ = full_farm(tmp_path, 1)
    store = farm._spawn().around.store
    backups.check_rows(store)
    with store.write() as transaction:
        transaction.connection.exec_driver_sql("UPDATE tickets SET body = '{}'")
    with pytest.raises(DamagedStore, match="a ticket cannot be read"):
        backups.check_rows(store)


def test_failure_22_machines_that_never_get_ready_are_launched_ever_more_slowly(tmp_path, request):
    hours = 12 if request.config.getoption("--sweep") else 0.1
    farm = farm_of(tmp_path, max_prealloc=0)
    member = farm.author.pools["a"]["member"]
    member |= {"type": "Sim::Token", "properties": {"size": BAD_SIZE}, "timeout": 10}
    farm.open()
    ticket = take(farm)
    farm._run(hours * 3600)
    # The back-off doubles from a second to five minutes.
    assert 5 < len(farm.cloud.things) <= 10 + 12 * hours
    assert len(farm.checker.ours()) <= 1
    assert all(each["state"] != MachineState.FREE for each in farm.checker.machines())
    why = tickets.why_waiting(farm._spawn().around, ticket)
    assert "waiting for its health check to pass: it does not answer" in why[-1]
