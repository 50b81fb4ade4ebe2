"""The server's place in the daemon's process."""

import re
import resource
import socket
from contextlib import ExitStack, suppress

import pytest

from tests.api.served import serving, upload, value
from tests.cli.stacks import command, write
from tests.daemon.conftest import daemon, site  # noqa: F401
from tests.support.aws.errors import EXPIRED
from tests.support.cli import PATIENCE, finish, read_until, started, wait_until


def test_mistakes_in_a_request_are_named(server):
    wrong = server.request("PUT", "/v1/stacks/x/runs", status=405)
    assert wrong.headers["Allow"] == "GET, POST"
    assert "application/json" in server.post("/v1/tickets", data="{}", status=415)["detail"]
    assert "body.tag" in server.post("/v1/tickets", {"tags": [], "tag": 1}, status=422)["detail"]
    for text in '{"tags": [], "ttl": NaN}', '{"tags": ["\\ud800"]}', "[" * 100_000:
        server.post(
            "/v1/tickets", data=text, headers={"Content-Type": "application/json"}, status=400
        )
    server.get("/v1/stacks/a%00b", status=400)


@pytest.mark.sweep_only
def test_daemons_with_no_address_do_not_get_in_each_others_way(daemon):  # noqa: F811
    both = [daemon(command="serve") for _ in range(2)]
    urls = {each.expect("serving the API")["text"].rpartition(" ")[2] for each in both}
    assert len(urls) == 2 and all(re.fullmatch(r"http://127.0.0.1:\d+", url) for url in urls)
    assert sum(len(each.said("made the operator's key")) for each in both) == 1
    for each in both:
        each.stop()


@pytest.mark.sweep_only
def test_idle_connections_leave_the_engine_its_files_and_a_stream_lets_it_stop(tmp_path):
    with serving(tmp_path / "crowded") as server, ExitStack() as opened:
        server.apply("app", upload({"a": value()}))
        stream = server.request("GET", "/v1/stacks/app/events/stream", stream=True)
        opened.enter_context(stream)
        resource.prlimit(server.daemon.process.pid, resource.RLIMIT_NOFILE, (200, 200))
        address = ("127.0.0.1", int(server.url.rpartition(":")[2]))
        with ExitStack() as crowd:
            for _ in range(120):
                last = crowd.enter_context(socket.create_connection(address, PATIENCE))
            with suppress(ConnectionResetError):
                assert last.recv(1) == b""
        wait_until(lambda: answers(server))
        server.daemon.stop()
        assert b"apply succeeded" in stream.content


@pytest.mark.sweep_only
def test_refused_credentials_are_shown_while_the_daemon_waits(aws, tmp_path):
    write(vpc={"type": "AWS::EC2::VPC", "properties": {"CidrBlock": "10.0.0.0/16"}})
    with serving(tmp_path / "cloud", env=aws.environment) as server:
        refusing = aws.proxy.fail(EXPIRED, on="CreateVpc", times=None)
        env = {"TRUEUP_SERVER": server.url, "TRUEUP_API_KEY": server.key}
        with started("apply", "app.yaml", env=env) as applying:
            read_until(applying.stderr.fileno(), "credentials")
            refusing.lift()
            assert finish(applying).code == 0


def answers(server):
    with suppress(OSError):
        return server.get("/healthz")


@pytest.mark.sweep_only
def test_scripts_stay_with_the_server_that_accepted_them(tmp_path):
    # A label stands in for a machine.
    with (
        serving(tmp_path / "a", env={"TRUEUP_LABEL": "a"}) as first,
        serving(tmp_path / "b", state=first.state, env={"TRUEUP_LABEL": "b"}) as second,
    ):
        second.key, change = first.key, upload({"x": command("touch x", delete="rm x")})
        first.apply("app", change)
        assert (
            "cannot be reached from here" in second.start_run("app", change, status=400)["detail"]
        )
        assert (first.folder_of("app") / "x").exists()
        second.apply("app", {"kind": "destroy"})
        assert not (first.folder_of("app") / "x").exists()


@pytest.mark.sweep_only
def test_beside_resalloc_the_api_has_an_address_of_its_own(tmp_path, trueup):
    (tmp_path / "server.yaml").write_text("{}")
    (tmp_path / "pools.yaml").write_text("{}")
    options = ("--resalloc", tmp_path, "--no-import")
    assert "needs --api-listen" in trueup("serve", *options, "--rate-limit", "5", code=2).err
    with serving(tmp_path / "both", *options, "--api-listen", "127.0.0.1:0") as server:
        assert server.url not in server.daemon.expect("resalloc clients")["text"]
        assert [each["name"] for each in server.get("/v1/stacks")["items"]] == ["resalloc"]
