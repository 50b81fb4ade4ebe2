"""Which worker does what: by scope, by room, and one for each thing that is watched."""

import os
import signal

import pytest
from cryptography.fernet import Fernet

from tests.stacks.conftest import OBJECT, command, gate, until
from tests.workers.team import PATIENCE
from tests.workers.yard import crate
from trueup.app.history import log_files
from trueup.app.why import why
from trueup.engine.sharing import AWAITS_SCRIPT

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
def test_a_worker_whose_credentials_are_refused_leaves_the_work_to_another(team, yard):
    yard.set("refuse bad")
    bad = team.start("bad")
    team.order("app", {f"c{n}": crate() for n in range(60)})
    bad.expect("the key has expired")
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


def test_a_worker_with_another_key_does_not_start(team, tmp_path):
    for name in "right", "wrong":
        (tmp_path / name).write_bytes(Fernet.generate_key())
    team.around.store.codec.key_file = tmp_path / "right"
    team.around.store.check_key()
    ran = team.run("a", "worker", TRUEUP_KEY_FILE=str(tmp_path / "wrong"))
    assert ran.returncode == 1
    assert f"{tmp_path / 'wrong'} is not the key" in ran.stderr.splitlines()[-1]
    assert team.present() == []
