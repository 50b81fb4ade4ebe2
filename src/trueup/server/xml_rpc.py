"""Reads an XML-RPC call from a stranger, and writes its answer."""

from __future__ import annotations

import xmlrpc.client
from typing import Any, NoReturn
from xml.parsers import expat

from trueup.model.errors import InputError

# Elements within elements. A list of tags needs 8.
DEEPEST = 32


def read_call(body: bytes) -> tuple[str, tuple[Any, ...]]:
    """The method's name and its arguments."""
    values = xmlrpc.client.Unmarshaller(use_builtin_types=True)
    values.xml(None, None)  # type: ignore[arg-type]
    depth = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > DEEPEST:
            raise InputError(f"a call may be nested at most {DEEPEST} elements deep")
        values.start(tag, attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        values.end(tag)

    parser = expat.ParserCreate()
    parser.buffer_text = True
    # Entities can be declared only in a DTD, so none is ever expanded or fetched.
    parser.StartDoctypeDeclHandler = _refuse_dtd
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = values.data
    try:
        parser.Parse(body, True)
        method, arguments = values.getmethodname(), values.close()
    except expat.ExpatError as error:
        raise InputError(f"the call is not XML: {error}") from None
    except (xmlrpc.client.Error, ArithmeticError, LookupError, TypeError, ValueError):
        raise InputError(f"the call is not XML-RPC: line {parser.CurrentLineNumber}") from None
    if not method:
        raise InputError("the call names no method")
    return method, arguments


def write_result(value: Any) -> bytes:
    return xmlrpc.client.dumps((value,), methodresponse=True, allow_none=True).encode()


def write_fault(text: str) -> bytes:
    printable = "".join(each if each.isprintable() else " " for each in text[:1000])
    return xmlrpc.client.dumps(xmlrpc.client.Fault(1, printable)).encode()


def _refuse_dtd(*_: object) -> NoReturn:
    raise InputError("a call may not have a DTD")
