import datetime
import http.client
import ipaddress
import json
import os
import re
import stat

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.api.conftest import point_at
from tests.api.served import serving, upload, value
from tests.cli.stacks import command
from tests.daemon.conftest import around  # noqa: F401
from tests.dashboard.support import Visit
from tests.support.cli import PATIENCE
from trueup.app.serving import keys
from trueup.app.settings import Settings
from trueup.model.errors import InputError
from trueup.server.api.gate import LARGEST_BODY, LARGEST_SMALL_BODY, Rates
from trueup.server.web import Web, WebOptions

SECRET = "hunter2-s3cret"


def routes(server):
    paths = server.get("/v1/openapi.json")["paths"]
    found = [(method.upper(), path) for path, each in paths.items() for method in each]
    return [(m, re.sub("{.*?}", "77777", path)) for m, path in found if path != "/healthz"]


def holding(server, text):
    files = (each for each in server.folder.rglob("*") if each.is_file())
    return [each.name for each in files if text.encode() in each.read_bytes()]


def test_only_liveness_needs_no_key(server):
    assert server.get("/healthz", key="") == {"alive": True}
    others = [("GET", path) for path in ("/v1/openapi.json", "/metrics", "/unheard-of")]
    for method, path in routes(server) + others:
        refusal = server.request(method, path, key="", status=401)
        assert refusal.headers["content-type"] == "application/problem+json"
    server.get("/v1/stacks", key=f"{server.key}x", status=401)


def test_each_role_gets_only_its_routes(server):
    def allowed(role):
        key = server.make_key(f"a-{role}", role)
        asked = [each for each in routes(server) if "orphans" not in each[1] or role != "viewer"]
        return {f"{m} {p}" for m, p in asked if server.status(m, p, key) != 403}

    assert {each.split("/")[2] for each in allowed("borrower")} == {"tickets", "tags"}
    viewed = allowed("viewer")
    assert {each.split()[0] for each in viewed} == {"GET"}
    assert "GET /v1/stacks" in viewed and "GET /v1/keys" not in viewed
    assert server.status("POST", "/v1/orphans/deletions", server.make_key("v", "viewer")) == 403


def test_a_borrower_has_only_its_own_tickets_keys_and_sandboxes(server):
    ann, bob = (server.make_key(name, "borrower") for name in ("ann", "bob"))
    order = {"tags": ["own"], "key": "job", "sandbox": "box"}
    hers, his = (server.post("/v1/tickets", order, key=key) for key in (ann, bob))
    assert (hers["owner"], hers["key"], hers["sandbox"]) == ("ann", "job", "box")
    assert server.post("/v1/tickets", order, key=ann)["id"] == hers["id"] != his["id"]
    assert [each["id"] for each in server.get("/v1/tickets", key=bob)["items"]] == [his["id"]]
    for method, rest in ("GET", ""), ("POST", "/renew"), ("POST", "/close"):
        server.request(method, f"/v1/tickets/{hers['id']}{rest}", key=bob, status=404)
    boxes = [server.post(f"/v1/tickets/{each['id']}/close")["sandbox"] for each in (hers, his)]
    assert boxes == ["ann::box", "bob::box"]


def test_keys_are_private_stored_hashed_and_revoked_at_once(remote, trueup):
    assert stat.S_IMODE(os.stat(f"{remote.state}/api-key").st_mode) == 0o600
    assert holding(remote, remote.key) == ["api-key"]
    key = trueup("key", "create", "eve", "--role", "viewer").out.strip()
    assert holding(remote, key) == []
    assert "already" in trueup("key", "create", "eve", "--role", "operator", code=2).err
    trueup("status", "--api-key", key)
    assert "needs the role operator" in trueup("pause", "x", "--api-key", key, code=2).err
    trueup("key", "revoke", "eve")
    trueup("status", "--api-key", key, code=2)


def test_the_first_key_is_made_once(around):  # noqa: F811
    text = keys.make_first(around).read_text().strip()
    assert keys.identify(around, keys.digest(text)).role == "operator"
    keys.revoke(around, "admin")
    assert keys.make_first(around) is None
    assert keys.list_keys(around) == []


def test_a_secret_is_in_no_reply_log_or_file(server):
    declared = {"password": {"type": "string", "hidden": True}}
    given = {"get_param": "password"}
    resources = {
        "a": value(given),
        "b": command('echo "$P"; echo "no $P" >&2; exit 1', env={"P": given}),
    }
    more = {"declared": declared, "outputs": {"o": {"value": given}}}
    environment = {"env.yaml": json.dumps({"parameters": {"password": SECRET}})}
    change = upload(resources, environment, environments=["env.yaml"], **more)
    replies = [server.post("/v1/stacks/secret/plans", {"change": change})]
    replies += [server.start_run("secret", change, headers={"Idempotency-Key": "secret"})]
    replies += [server.verdict("secret", 1)]
    assert "no ***" in replies[-1]["verdict"]
    for method, path in routes(server):
        if method == "GET" and "/stacks/" in path:
            path = path.replace("stacks/77777", "stacks/secret")
            path = re.sub("(runs|orchestrations)/77777", r"\1/1", path)
            path = f"{path.replace('77777', 'b')}?resources=true&seconds=0"
            status = 404 if "/services/" in path else 200
            replies.append(server.request("GET", path, status=status).text)
    replies.append(server.request("GET", "/metrics").text)
    for wrong in (
        {"change": change | {"parameters": [SECRET]}},
        {"change": change | {"kind": SECRET}},
        {"change": {"kind": "apply", "parameters": {"password": SECRET}}},
        {"change": change, "yes": SECRET},
    ):
        replies.append(server.post("/v1/stacks/secret/runs", wrong, status=422))
    cut = {"data": f'{{"a": "{SECRET}', "headers": {"Content-Type": "application/json"}}
    replies.append(server.post("/v1/stacks/secret/runs", status=400, **cut))
    assert SECRET not in json.dumps(replies)
    # Its scripts are told it by their environment, of which the runner keeps no copy.
    assert holding(server, SECRET) == []


def test_a_large_body_is_refused_before_it_is_read(server):
    def status(key, headers, body=None):
        connection = http.client.HTTPConnection(server.url[7:], timeout=PATIENCE)
        headers |= {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        connection.request("POST", "/v1/tickets", body, headers)
        with connection.getresponse() as response:
            connection.close()
            return response.status

    borrower = server.make_key("large", "borrower")
    assert status(server.key, {"Content-Length": str(LARGEST_BODY + 1)}) == 413
    assert status("none", {"Content-Length": str(LARGEST_BODY)}) == 401
    assert status(borrower, {}, iter([b" " * LARGEST_SMALL_BODY, b"{}"])) == 413


def test_a_rate_is_each_callers_own():
    rates = Rates(2)
    assert [rates.delay("a", 0) for _ in range(11)] == [0] * 10 + [0.5]
    assert rates.delay("b", 0) == 0
    assert [rates.delay("a", 1) for _ in range(3)] == [0, 0, 0.5]


def test_beyond_loopback_takes_tls_or_a_flag(trueup, tmp_path):
    assert "--allow-plain-http" in trueup("serve", "--listen", "0.0.0.0:0", code=2).err
    # Making it binds nothing.
    Web(WebOptions("0.0.0.0:0", allow_plain_http=True), Settings())
    Web(WebOptions("0.0.0.0:0", tls_cert=certificate(tmp_path)), Settings())
    (tmp_path / "bad.pem").write_text("text")
    with pytest.raises(InputError, match="in PEM"):
        Web(WebOptions(tls_cert=tmp_path / "bad.pem"), Settings())
    assert "needs --tls-cert" in trueup("serve", "--tls-key", "key.pem", code=2).err


@pytest.mark.sweep_only
def test_tls_and_the_rate_limit(trueup, tmp_path, monkeypatch):
    pem = certificate(tmp_path)
    with serving(tmp_path / "tls", "--tls-cert", pem, "--rate-limit", "1") as server:
        point_at(server, monkeypatch)
        assert "cannot trust https://" in trueup("status", code=1).err
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        trueup("status")
        for key in "", server.key:
            asked = (server.send("GET", "/v1/keys", key=key, verify=pem) for _ in range(1000))
            assert next(each for each in asked if each.status_code == 429).headers["Retry-After"]
        # A command waits its turn.
        assert trueup("key", "list").err == ""


@pytest.mark.sweep_only
def test_a_sign_in_over_tls_gets_a_cookie_for_tls_only(tmp_path):
    pem = certificate(tmp_path)
    with serving(tmp_path / "tls", "--tls-cert", pem) as server:
        visit = Visit(server)
        visit.session.verify = str(pem)
        visit.get("stacks", 303)
        cookie = visit.sign_in(server.key).headers["Set-Cookie"]
        assert {"Secure", "HttpOnly", "SameSite=lax"} <= set(cookie.split("; "))
        assert "There are none yet" in visit.get("stacks")
        assert visit.post("sign-out").status_code == 303
        visit.get("stacks", 303)


def certificate(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    path = folder / "server.pem"
    path.write_bytes(
        signed.public_bytes(pem) + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    )
    return path
