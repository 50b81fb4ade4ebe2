"""Whatever is sent to resalloc's port, the answer is XML-RPC, and never an internal error."""

import asyncio
import xmlrpc.client
from unittest.mock import Mock
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.template.test_any_input import fuzz
from trueup.app.settings import Settings, surroundings
from trueup.server.resalloc import Resalloc

# Not waitTicket, which is right to wait for ever for a ticket that another example has taken.
METHODS = ["takeTicket", "collectTicket", "closeTicket", "my_id", "system.methodHelp", "x", ""]
SCALARS = "string int i4 i8 biginteger double bigdecimal boolean nil base64 dateTime.iso8601 ex:nil"
STRUCTURE = "value array data struct member name param params fault methodName"
WORDS = ["", "0", "1", "-1", "9" * 18, "9" * 5000, "1e999", "NaN", "sNaN", "\u0663", "YQ==", "="]


def element(tag, inside):
    return f"<{tag}>{inside}</{tag}>"


def joined(items):
    return st.lists(items, max_size=3).map("".join)


texts = (st.sampled_from([*WORDS, "20200101T00:00:00"]) | st.text(max_size=5)).map(escape)
texts |= st.sampled_from(["&#13;", "&#x85;", "&#xFFFD;", "&#0;", "&x;", "<![CDATA[<]]>"])
scalars = st.builds(element, st.just("string") | st.sampled_from(SCALARS.split()), texts)
values = st.recursive(
    scalars.map(lambda each: element("value", each)),
    lambda inner: (
        joined(inner).map("<value><array><data>{}</data></array></value>".format)
        | joined(st.builds("<member><name>{}</name>{}</member>".format, texts, inner)).map(
            "<value><struct>{}</struct></value>".format
        )
        | st.builds(element, st.sampled_from(STRUCTURE.split()), joined(inner))
    ),
    max_leaves=5,
)
calls = st.builds(
    "{}<methodCall><methodName>{}</methodName><params>{}</params></methodCall>".format,
    st.just("")
    | st.sampled_from(["utf-8", "latin-1", "utf-16", "gbk", "hex", "idna", "x"]).map(
        "<?xml version='1.0' encoding='{}'?>".format
    ),
    st.sampled_from(METHODS),
    joined(values.map(lambda each: element("param", each))),
).map(lambda text: text.encode(errors="surrogatepass"))
damaged = st.builds(
    lambda call, at, cut, noise: call[:at] + noise + call[at + cut :],
    calls,
    st.integers(0, 300),
    st.integers(0, 20),
    st.binary(max_size=4),
)


@pytest.fixture
def answer():
    journal = Mock()

    async def started(around):
        return Resalloc(around, journal)

    with surroundings(Settings()) as around, asyncio.Runner() as runner:
        methods = runner.run(started(around))

        def answer(request):
            reply = runner.run(methods.answer(request))
            journal.failure.assert_not_called()
            return reply

        yield answer
        runner.run(methods.close())


@pytest.mark.sqlite_only
@fuzz
@given(calls | damaged)
def test_any_call_is_answered(answer, request_body):
    try:
        (result,), _ = xmlrpc.client.loads(answer(request_body))
    except xmlrpc.client.Fault as fault:
        assert "internal error" not in fault.faultString
    else:
        assert isinstance(result, int | str | dict | None)
