"""Holds the API to its own OpenAPI document, with generated requests."""

import subprocess
import sys

import pytest

from tests.api.served import serving, upload, value

# Left out is only "valid data is accepted": no schema can say which templates are valid.
CONFIG = """
seed = 1
generation.database = "none"
generation.max-examples = {examples}
checks.positive_data_acceptance.enabled = false
phases.stateful.enabled = false
phases.coverage.enabled = {whole}
[parameters]
wait = 0
seconds = 0
# Or it would revoke its own key.
name = "spare"
{known}
"""
KNOWN = 'stack = "fuzzed"\nresource = "a"\nservice = "s"\nrun = 1\nnumber = 1\nid = 1'
SERVICE = {"nodes": [{"name": "n"}], "resources": [{"name": "r", "provision": "true"}]}


def fuzz(server, folder, *options, **config):
    (folder / "schemathesis.toml").write_text(CONFIG.format(**config))
    server.make_key("spare", "viewer")
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/v1/openapi.json"]
    command += ["--header", f"Authorization: Bearer {server.key}", "--no-color", *options]
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=1800)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    server.get("/v1/stacks")
    assert not server.daemon.said("internal error")


def test_a_sample_of_the_api_keeps_to_its_schema(server, tmp_path):
    server.apply("fuzzed", upload({"a": value()}))
    sample = ("--include-path-regex", "/(runs|events|resources|keys)")
    fuzz(server, tmp_path, *sample, examples=2, whole="false", known=KNOWN)


@pytest.mark.sweep_only
@pytest.mark.parametrize("known", [KNOWN, ""], ids=["what exists", "any address"])
def test_the_whole_api_keeps_to_its_schema(known, tmp_path):
    # Its own, since generated requests take tickets and destroy.
    with serving(tmp_path / "fuzzed", "--rate-limit", "100000") as server:
        service = {"type": "Trueup::Service", "properties": SERVICE}
        server.apply("fuzzed", upload({"a": value(), "s": service}))
        server.post("/v1/tickets", {"tags": ["x"]})
        fuzz(server, tmp_path, examples=25, whole=str(bool(known)).lower(), known=known)
