"""Starts the stand-in's process and controls it. Importing this loads neither moto nor boto3."""

import http.client
import json
import os
import subprocess
import sys
from functools import cached_property
from pathlib import Path

from tests.support.aws.knobs import REGION

CONTROL_PATH = "/_control"
BACKSTAGE_HEADER = "x-backstage"


def environment(url):
    """The variables that point an AWS SDK at `url` and at nothing else."""
    return {
        "AWS_ENDPOINT_URL": url,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_DEFAULT_REGION": REGION,
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
    }


def child_environment(url):
    """This process's environment, with nothing left in it that could lead to a real account."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("AWS_", "MOTO_"))}
    return inherited | environment(url)


class MotoServer:
    """The process ends when its standard input closes, so it cannot outlive a killed parent."""

    def __init__(self):
        self._process = subprocess.Popen(
            [sys.executable, "-m", "tests.support.aws.service"],
            cwd=Path(__file__).parents[3],
            env=child_environment("http://127.0.0.1:9") | {"MOTO_EC2_LOAD_DEFAULT_AMIS": "false"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.url = self._process.stdout.readline().strip()
        if not self.url:
            self.close()
            raise RuntimeError("the moto server did not start; see its standard error")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._process.kill()
        self._process.communicate()

    def control(self, command, **arguments):
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=60)
        try:
            connection.request("POST", f"{CONTROL_PATH}/{command}", json.dumps(arguments).encode())
            response = connection.getresponse()
            body = response.read().decode()
        finally:
            connection.close()
        if response.status != 200:
            raise ValueError(body)
        return json.loads(body)

    def client(self, service="ec2", *, url=None, region=REGION, key="testing", backstage=False):
        """A boto3 client that never retries. A `key` of twelve digits selects that account."""
        from botocore.config import Config

        client = self._session.client(
            service,
            endpoint_url=url or self.url,
            region_name=region,
            aws_access_key_id=key,
            aws_secret_access_key="testing",
            config=Config(retries={"total_max_attempts": 1}, max_pool_connections=128, proxies={}),
        )
        if backstage:
            client.meta.events.register("before-sign", _mark_backstage)
        return client

    @cached_property
    def backstage(self):
        return self.client(backstage=True)

    @cached_property
    def _session(self):
        import boto3

        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
        return boto3.Session()


def _mark_backstage(request, **_):
    request.headers[BACKSTAGE_HEADER] = "1"
