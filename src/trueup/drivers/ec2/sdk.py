"""Makes botocore's session and clients. Only this module's importer pays for loading the SDK."""

from __future__ import annotations

import functools
import gzip
import json
import os
from contextlib import suppress
from datetime import datetime
from typing import Any

import botocore.session
from botocore.config import Config
from botocore.loaders import JSONFileLoader, Loader
from botocore.utils import parse_timestamp

from trueup.model.errors import DriverError, ErrorClass

CONNECT_TIMEOUT = 10
READ_TIMEOUT = 60
POOL_SIZE = 128


def new_session() -> Any:
    session = botocore.session.get_session()
    paths = session.get_component("data_loader").search_paths
    session.register_component("data_loader", _models(tuple(paths)))
    session.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=timestamp)
    # The AWS command line and the other SDKs read AWS_REGION; botocore does not.
    if region := os.environ.get("AWS_REGION"):
        session.set_config_variable("region", region)
    return session


def new_client(session: Any, service: str, region: str) -> Any:
    config = Config(
        # The SDK would resend a create that has no token, and one call could make several VPCs.
        retries={"mode": "standard", "total_max_attempts": 1},
        connect_timeout=CONNECT_TIMEOUT,
        read_timeout=READ_TIMEOUT,
        max_pool_connections=POOL_SIZE,
        user_agent_extra="trueup",
    )
    try:
        return session.create_client(service, region_name=region, config=config)
    except ValueError as error:
        raise DriverError(ErrorClass.CREDENTIALS, f"AWS configuration: {error}") from error


def timestamp(value: Any) -> datetime:
    """The SDK's parser guesses at the format, at a third of the cost of reading instances."""
    if isinstance(value, str) and "T" in value:
        with suppress(ValueError):
            return datetime.fromisoformat(value)
    parsed: datetime = parse_timestamp(value)
    return parsed


@functools.cache
def _models(paths: tuple[str, ...]) -> _Models:
    """Shared, so that the session which follows a credentials error does not read them again."""
    return _Models(list(paths), _PlainJson(), include_default_search_paths=False)


class _PlainJson(JSONFileLoader):  # type: ignore[misc]
    """The SDK reads its models into OrderedDicts, which takes twice as long."""

    def load_file(self, file_path: str) -> Any:
        for suffix, unpack in (".json", bytes), (".json.gz", gzip.decompress):
            if os.path.isfile(file_path + suffix):
                with open(file_path + suffix, "rb") as file:
                    return json.loads(unpack(file.read()))
        return None


class _Models(Loader):  # type: ignore[misc]
    def list_available_services(self, type_name: str) -> list[str]:
        """The SDK looks into each of some 400 folders, only to see that one service is there."""
        folders = filter(os.path.isdir, self.search_paths)
        return [name for folder in folders for name in os.listdir(folder)]
