import os
import stat


def test_only_liveness_needs_no_key(server):
    assert server.get("/healthz", key="") == {"alive": True}
    for path in "/v1/openapi.json", "/metrics", "/v1/unheard-of":
        for key in "", "trueup_wrong":
            refusal = server.request("GET", path, key=key, status=401)
            assert refusal.headers["content-type"] == "application/problem+json"
    assert "/healthz" in server.get("/v1/openapi.json")["paths"]


def test_the_first_key_is_private_and_stored_hashed(server):
    assert stat.S_IMODE(os.stat(f"{server.state}/api-key").st_mode) == 0o600
    holding = [
        each.name
        for each in server.folder.rglob("*")
        if each.is_file() and server.key.encode() in each.read_bytes()
    ]
    assert holding == ["api-key"]
