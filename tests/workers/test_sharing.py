"""Which worker does what: by scope, by room, and one for each thing that is watched."""

import os
import signal

import pytest
from cryptography.fernet import Fernet

import trueup as api
from tests.pools.conftest import pool
from tests.stacks.conftest import OBJECT, command, gate, until
from tests.support.sshd import running_sshd
from tests.workers.team import PATIENCE
from tests.workers.yard import crate
from trueup.app.reading.history import log_files
from trueup.app.reading.why import why
from trueup.drivers.catalog import DriverCatalog
from trueup.engine.sharing import AWAITS_SCRIPT
from trueup.store import paces

SAYS_WHERE = "echo $MACHINE >> makers; echo made on $MACHINE >&2"


def test_a_worker_takes_only_what_it_reaches_and_the_rest_says_so(team, yard, site, trueup):
    team.folder = site.folder
    team.gather(stranger := team.start("far", YARD_ACCOUNT="theirs"))
    resources = {
        "vm": command(then=SAYS_WHERE),
        "c": crate(),
        "value": {"type": "OS::Heat::Value", "properties": {"value": 1}},
    }
    team.order("app", resources)
    until(lambda: team.resources("app")["value"].phase == "ready")
    until(lambda: all(team.resources("app")[name].unreachable for name in ("vm", "c")))
    shown = trueup("why", "app", "--state", team.url).out
    assert f"a worker that can reach it (pid {stranger.process.pid} on " in shown
    assert "made on another machine" in shown and "it is in the account ours" in shown
    assert "trueup worker --stack app" in [each.command for each in why(team.around, "app").advice]
    assert (team.verdict("app"), site.objects(), yard.requests()) == (None, [], [])

    home = team.start("home", MACHINE="")
    team.finish("app")
    assert not any(each.unreachable for each in team.resources("app").values())
    assert {each.caller for each in yard.requests()} == {"home"}
    # Its log is in the other worker's state folder.
    until(lambda: "made on" in trueup("logs", "app/vm", "--state", team.url).out)
    for each in stranger, home:
        each.stop()


@pytest.mark.sweep_only
def test_work_spreads_and_one_worker_watches_until_it_dies(team, yard):
    workers = team.gather(*(team.start(n, "--parallel", 2, "--period", "200ms") for n in "abc"))
    yard.set("hold")
    team.order("app", {f"c{n}": crate() for n in range(9)})
    until(lambda: len(yard.requests("create")) == 6)
    assert sorted(each.caller for each in yard.requests("create")) == list("aabbcc")
    yard.set("hold", False)
    team.finish("app")

    def sole_watcher():
        start = len(yard.requests("list"))
        until(lambda: len(yard.requests("list")) >= start + 10, PATIENCE)
        (name,) = {each.caller for each in yard.requests("list")[start:]}
        return next(each for each in workers if each.name == name)

    until(lambda: all(each.reaches for each in team.present()))
    for each in workers:
        each.expect("apply succeeded")
    first = sole_watcher()
    first.kill()
    unsealed = yard.crates()[0]
    (yard.folder / "sealed" / unsealed).unlink()
    until(lambda: yard.is_sealed(unsealed), PATIENCE)
    assert len(yard.crates()) == len(yard.requests("create")) == 9


@pytest.mark.sweep_only
@pytest.mark.parametrize("option", ["--find-orphans 1s", "--delete-orphans --orphan-grace 1s"])
def test_the_oldest_daemon_alone_searches_for_orphans_until_it_leaves(option, team, yard):
    def searches_alone(name):
        return [each.caller for each in yard.requests("search")[-4:]] == [name] * 4

    def start(name):
        # With no region, the yard is the only provider.
        return team.start(name, *option.split(), AWS_DEFAULT_REGION="")

    (old,) = team.gather(start("old"))
    team.gather(old, start("young"))
    until(lambda: all(each.chores for each in team.present()), PATIENCE)
    before = len(yard.requests("search"))
    until(lambda: len(yard.requests("search")) >= before + 4 and searches_alone("old"), PATIENCE)
    old.stop()
    until(lambda: searches_alone("young"), PATIENCE)


@pytest.mark.sweep_only
def test_a_worker_whose_credentials_are_refused_leaves_the_work_to_another(team, yard):
    yard.set("refuse bad")
    bad = team.start("bad")
    team.order("app", {f"c{n}": crate() for n in range(60)})
    bad.expect("the key has expired")

    def pauses():
        with team.around.store.read() as transaction:
            return [
                each for each in paces.current(transaction, team.around.clock()) if each.refused
            ]

    assert until(pauses)[0].place == 'yard {"account": "ours"}'
    team.start("good")
    team.finish("app")
    assert len(yard.crates()) == 60


@pytest.mark.sweep_only
def test_a_labelled_script_goes_to_another_machine_only_once_it_must_be_over(
    team, site, monkeypatch
):
    monkeypatch.setenv("TRUEUP_LABEL", "builders")
    team.folder = site.folder
    then = f"{SAYS_WHERE}; if [ $MACHINE = a ]; then {gate('first')}; fi"
    alive = "[ $MACHINE = a ] || ! kill -0 $(cat first.at) || touch overlapped"
    vm = command(
        then=then, delete=f"{alive}; rm -f {OBJECT}", keys={"timeout": "20s", "retries": 1}
    )
    first, unlabelled = team.gather(team.start("a"), team.start("none", TRUEUP_LABEL=""))
    team.order("app", {"vm": vm})
    site.reached("first")
    until(lambda: any(path.exists() for path in log_files(team.around, "app", "vm")))
    first.kill()
    team.start("b")
    until(lambda: team.resources("app")["vm"].waiting_for == AWAITS_SCRIPT, PATIENCE)
    team.finish("app")
    assert (site.folder / "makers").read_text().split() == ["a", "b"]
    assert site.names() == ["vm"] and not (site.folder / "overlapped").exists()
    shown = team.run("none", "logs", "app/vm", TRUEUP_LABEL="").stdout
    assert shown.index("made on a") < shown.index("made on b")
    unlabelled.stop()


@pytest.mark.sweep_only
def test_a_labelled_script_is_picked_up_by_the_next_worker_on_its_machine(team, site, monkeypatch):
    monkeypatch.setenv("TRUEUP_LABEL", "builders")
    team.folder = site.folder
    team.gather(first := team.start("a"))
    team.order("app", {"vm": command(then=f"{SAYS_WHERE}; {gate('first')}")})
    script = site.reached("first")
    try:
        team.gather(first, team.start("b"))
        first.kill()
        team.start("a")
        site.touch("first.open")
        team.finish("app")
    except BaseException:
        os.kill(script, signal.SIGKILL)
        raise
    assert site.journal() == ["create vm"]


@pytest.mark.sweep_only
def test_a_script_on_a_host_is_picked_up_from_any_machine(team, monkeypatch):
    with running_sshd() as sshd:
        monkeypatch.setenv("TRUEUP_SSH_CONFIG", str(sshd.config))
        (sshd.home / "world").mkdir()
        team.gather(first := team.start("a"))
        team.order("app", {"vm": command(then=gate("first"), host=sshd.address)})
        until((sshd.home / "first.at").exists)
        team.start("b")
        first.kill()
        (sshd.home / "first.open").touch()
        team.finish("app")
        assert (sshd.home / "journal").read_text() == "create vm\n"
        assert len(os.listdir(sshd.home / "world")) == 1


@pytest.mark.sweep_only
def test_a_destroy_deletes_the_machines_that_no_daemon_can_reach(team, site):
    team.folder = site.folder
    home, _ = team.gather(team.start("home", MACHINE=""), team.start("far"))
    team.order("app", {"p": pool()})
    until(lambda: team.resources("app").get("p.0") and team.resources("app")["p.0"].id)
    home.stop()
    site.destroyed(state=team.url)


@pytest.mark.sweep_only
def test_ec2_is_in_reach_in_any_region_of_the_same_account_only(aws, tmp_path):
    driver = DriverCatalog().driver("AWS::EC2::VPC")
    scope = driver.scope(tmp_path)
    assert driver.out_of_reach({**scope, "region": "eu-west-1"}) is None
    assert "account 1 " in driver.out_of_reach({**scope, "account": "1"})


@pytest.mark.sweep_only
def test_a_worker_that_lacks_a_later_key_says_so_in_status(team):
    team.gather(keyless := team.start("a"))
    file = team.write("app", {"c": crate(), "word": {"type": "OS::Heat::RandomString"}})
    assert api.apply(file, state=team.url).ok
    keyless.expect("TRUEUP_KEY_FILE", level="error", stack="app")
    assert "see its log" in until(lambda: team.resources("app")["c"].unreachable)


@pytest.mark.sweep_only
def test_a_worker_with_another_key_does_not_start(team, tmp_path):
    for name in "right", "wrong":
        (tmp_path / name).write_bytes(Fernet.generate_key())
    team.around.store.codec.key_file = tmp_path / "right"
    team.around.store.check_key()
    ran = team.run("a", "worker", TRUEUP_KEY_FILE=str(tmp_path / "wrong"))
    assert ran.returncode == 1
    assert f"{tmp_path / 'wrong'} is not the key" in ran.stderr.splitlines()[-1]
    assert team.present() == []
