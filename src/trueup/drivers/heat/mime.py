"""OS::Heat::MultipartMime: several configurations as one piece of user data."""

from __future__ import annotations

import email
import hashlib
import os
from collections.abc import Iterator
from email.message import Message
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from typing import Literal

from pydantic import Field

from trueup.drivers.heat.base import Item
from trueup.drivers.heat.configs import FOR_AGENT, UNGROUPED, ConfigDriver
from trueup.model.driver import Spec

_ONE_LINE = r"^[^\r\n]*$"


class Part(Item):
    config: str = Field(description="Its text, or `get_resource` of another configuration.")
    filename: str = Field("", pattern=_ONE_LINE, description="A name for it in the guest.")
    type: Literal["text", "multipart"] = Field(
        "text", description="`multipart` adds each part of another MultipartMime."
    )
    subtype: str = Field(
        "",
        pattern=_ONE_LINE,
        description="Such as `x-shellscript`. By default the stem of `filename`, or else `plain`,"
        " which cloud-init tells by the first line.",
    )


class MultipartMimeSpec(Spec):
    parts: list[Part] = Field([], description="The parts.")
    group: str = Field(UNGROUPED, description=FOR_AGENT)


class MultipartMimeDriver(ConfigDriver[MultipartMimeSpec]):
    """A MIME message, whose parts cloud-init handles in order."""

    spec_type = MultipartMimeSpec

    def text(self, spec: MultipartMimeSpec) -> str:
        parts = [message for part in spec.parts for message in _messages(part)]
        # No part can hold its own digest, so this does for a boundary what a random one would.
        digest = hashlib.sha256("".join(part.as_string() for part in parts).encode()).hexdigest()
        return MIMEMultipart(boundary=f"=={digest[:32]}==", _subparts=parts).as_string()


def _messages(part: Part) -> Iterator[Message]:
    if part.type == "text":
        yield _text_part(part.config, part.subtype, part.filename)
        return
    whole = email.message_from_bytes(part.config.encode())
    for inner in whole.walk() if whole.is_multipart() else ():
        if isinstance(content := inner.get_payload(decode=True), bytes):
            text = content.decode(errors="replace")
            yield _text_part(text, inner.get_content_subtype(), inner.get_filename(""))


def _text_part(text: str, subtype: str, filename: str) -> Message:
    subtype = subtype or os.path.splitext(filename)[0] or "plain"
    message = MIMEText(text, subtype, "us-ascii" if text.isascii() else "utf-8")
    if filename:
        message.add_header("Content-Disposition", "attachment", filename=filename)
    return message
