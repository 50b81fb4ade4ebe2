"""Holds the API to its own OpenAPI document, with generated requests."""

import subprocess
import sys

import pytest

from tests.api.served import serving, upload, value
from tests.support.sampling import sampled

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
{known}
"""
KNOWN = 'stack = "fuzzed"\nresource = "a"\nrun = 1\nid = 1'


@pytest.mark.parametrize("size", sampled(["small", "known", "unknown"], ["small"]))
def test_the_api_keeps_to_its_schema(size, tmp_path):
    whole = size != "small"
    known = "" if size == "unknown" else KNOWN
    config = CONFIG.format(examples=25 if whole else 2, whole=str(whole).lower(), known=known)
    (tmp_path / "schemathesis.toml").write_text(config)
    # Its own, since generated requests destroy and revoke. None of their files is a template.
    with serving(tmp_path / "fuzzed", "--rate-limit", "100000") as server:
        server.apply("fuzzed", upload({"a": value()}))
        server.post("/v1/tickets", {"tags": ["x"]})
        key = server.make_key("never-listed", "operator")
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/v1/openapi.json"]
        command += ["--header", f"Authorization: Bearer {key}", "--no-color"]
        ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=1200)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        assert not server.daemon.said("internal error")
