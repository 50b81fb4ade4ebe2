"""A `postgresql://` URL, read by libpq so that it means what it does to `psql`."""

from __future__ import annotations

import re

import psycopg
import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict

from trueup.model.errors import InputError

# With a bare @ or / in a password, libpq takes the rest of it for a host or a name, and shows it.
_UNAMBIGUOUS = re.compile(r"\w+://([^@/]*@)?[^@?]*(\?.*)?")
_SECRET = re.compile("password|secret|^scram_")
_MALFORMED = (
    "the state URL should read postgresql://USER@HOST:PORT/NAME, with any @, / or % in a password"
    " written as %40, %2F or %25"
)


def parse(url: str) -> dict[str, str]:
    """libpq's parameters. No error repeats a part of the URL that could be a password."""
    try:
        parameters = {key: str(value) for key, value in conninfo_to_dict(url).items()}
    except (psycopg.Error, UnicodeError) as error:
        unknown = re.match(r'invalid URI query parameter: "(\w+)"', str(error))
        problem = unknown and f"the state URL has the option {unknown[1]}, which libpq lacks"
        raise InputError(problem or _MALFORMED) from None
    if not _UNAMBIGUOUS.fullmatch(url) or not re.fullmatch("[0-9,]*", parameters.get("port", "")):
        raise InputError(_MALFORMED)
    return parameters


def shown(parameters: dict[str, str]) -> sa.URL:
    """A URL for the same database, without secrets."""
    rest = {key: value for key, value in parameters.items() if not _SECRET.search(key)}
    host = port = None
    if re.fullmatch(r"[\w.:-]+", rest.get("host", "")) and "," not in rest.get("port", ""):
        host, port = rest.pop("host"), int(rest.pop("port", "") or 0) or None
    user, name = rest.pop("user", None), rest.pop("dbname", None)
    return sa.URL.create("postgresql+psycopg", user, None, host, port, name, rest)
